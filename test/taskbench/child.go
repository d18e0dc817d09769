//go:build unix

package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/shardcron/shardcron/internal/devetcd"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/gauge"
	"github.com/shardcron/shardcron/test/proc"
)

const app, taskJob = "bench", "work"

var (
	etcdRole     = proc.Role[order, sample]{Name: "etcd", Main: runEtcd}
	executorRole = proc.Role[order, sample]{Name: "executor", Main: runExecutor}
)

// The first order starts a child. Each one, that included, asks for a sample.
type order struct {
	Name, DataDir, Endpoint string
	AtOnce                  int
}

// A sample is what a process has done.
type sample struct {
	Endpoint  string // etcd's
	CPU       time.Duration
	PeakBytes int64
	// Elected is when it last became the leader.
	Elected time.Time
	// These are since the sample before.
	Tasks   []start
	CronLag []time.Duration
}

// A start is a call of the tasks' handler.
type start struct {
	Key int           `json:"k"`
	Lag time.Duration `json:"l"`
}

// sampler gathers a process's next sample.
type sampler struct {
	mu   sync.Mutex
	next sample
}

func (s *sampler) note(change func(*sample)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.next)
}

func (s *sampler) take() (taken sample) {
	s.note(func(next *sample) { taken, next.Tasks, next.CronLag = *next, nil, nil })
	taken.CPU, taken.PeakBytes = gauge.Self()
	return taken
}

func (s *sampler) answer(orders <-chan order, send func(sample)) {
	for send(s.take()); ; send(s.take()) {
		<-orders
	}
}

func runEtcd(ctx context.Context, orders <-chan order, send func(sample)) error {
	server, err := devetcd.Start(ctx, devetcd.Config{Dir: (<-orders).DataDir, Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	go (&sampler{next: sample{Endpoint: server.Endpoint()}}).answer(orders, send)
	return <-server.Err()
}

// electionLog notes when the executor is elected, and passes on its warnings.
type electionLog struct {
	slog.Handler
	sampler *sampler
}

func (l electionLog) WithAttrs([]slog.Attr) slog.Handler { return l }

func (l electionLog) Handle(ctx context.Context, r slog.Record) error {
	if r.Message == "leading" {
		l.sampler.note(func(s *sample) { s.Elected = r.Time })
	}
	if r.Level < slog.LevelWarn {
		return nil
	}
	return l.Handler.Handle(ctx, r)
}

func runExecutor(ctx context.Context, orders <-chan order, send func(sample)) error {
	o, s := <-orders, &sampler{}
	executor, err := sdk.New(sdk.Config{
		App: app, Name: o.Name, Endpoints: []string{o.Endpoint}, Logger: slog.New(electionLog{slog.NewTextHandler(os.Stderr, nil), s}),
	})
	if err != nil {
		return err
	}
	work := sdk.Tasks(func(_ context.Context, _ sdk.Shard, t sdk.Task) error {
		key, err := strconv.Atoi(t.Key)
		s.note(func(s *sample) { s.Tasks = append(s.Tasks, start{key, time.Since(t.Due)}) })
		return err
	})
	tick := sdk.Simple(func(_ context.Context, shard sdk.Shard) error {
		s.note(func(s *sample) { s.CronLag = append(s.CronLag, time.Since(shard.FireTime)) })
		return nil
	})
	err = errors.Join(executor.Register(sdk.Job{Name: taskJob, MaxShardsPerInstance: o.AtOnce}, work),
		executor.Register(sdk.Job{Name: "tick", Every: 100 * time.Millisecond, Shards: executors}, tick))
	if err != nil {
		return err
	}
	go s.answer(orders, send)
	return executor.Run(ctx)
}
