package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

const (
	// schemaVariable makes a process a worker.
	schemaVariable = "RIVER_BENCH_SCHEMA"
	readyLine      = "ready"
)

type task struct {
	Key     int    `json:"key" river:"unique"`
	Payload string `json:"payload"`
}

func (task) Kind() string { return "work" }

// work prints the key of each task as it starts, until the parent has gone.
func work(ctx context.Context, pool *pgxpool.Pool, schema string) error {
	var mu sync.Mutex
	out := bufio.NewWriter(os.Stdout)
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[task]) error {
		mu.Lock()
		defer mu.Unlock()
		_, err := fmt.Fprintln(out, job.Args.Key)
		return err
	}))
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Schema:            schema,
		Workers:           workers,
		Logger:            slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2000}},
		FetchCooldown:     2 * time.Millisecond,
		FetchPollInterval: 20 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	fmt.Println(readyLine)
	go func() {
		for range time.Tick(20 * time.Millisecond) {
			mu.Lock()
			_ = out.Flush() // the next write reports a failure
			mu.Unlock()
		}
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
