//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shardcron/shardcron/console"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/sdk"
)

const app = "bench"

var (
	consoleRole  = role{Name: "console", Main: runConsole}
	executorRole = role{Name: "executor", Main: runExecutor}
)

func startShardcron(ctx context.Context, r *rig) error {
	endpoints, err := r.startEtcd(ctx)
	if err != nil {
		return err
	}
	if r.Console {
		token := rand.Text()
		p, err := r.startChild(consoleRole, order{Name: "console", Endpoints: endpoints, Token: token})
		if err != nil {
			return err
		}
		address, err := await(ctx, p, p.ready, patience)
		if err != nil {
			return err
		}
		r.history = &historyReader{address: address, token: token}
	}
	st, err := store.Open(ctx, store.Config{Endpoints: endpoints, Namespace: "default", Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer st.Close()
	err = r.startExecutors(ctx, executors, func(name string) (*part, error) {
		return r.startChild(executorRole, order{Name: name, Endpoints: endpoints})
	})
	if err != nil {
		return err
	}
	return awaitJobs(ctx, st, r.Jobs)
}

// awaitJobs waits until the leader has stored the next fire of every job.
func awaitJobs(ctx context.Context, st *store.Store, jobs int) error {
	view := mirror.New(app, new(mirror.Signal))
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(view.Run(ctx, st)) }()
	unscheduled := func(j *mirror.Job) bool { return j.Progress.GetNextFire() == 0 }
	return poll(ctx, patience, func() (bool, error) {
		now := view.Snapshot()
		return now != nil && len(now.Jobs) == jobs && !slices.ContainsFunc(now.Jobs, unscheduled), nil
	})
}

func runConsole(ctx context.Context, orders <-chan order, send func(message)) error {
	o := <-orders
	server, err := console.Listen(console.Port{Address: anyPort})
	if err != nil {
		return err
	}
	return new(meter).serve(ctx, orders, send, func() error {
		return server.Serve(ctx, console.Config{
			Endpoints: o.Endpoints,
			Tokens:    []console.Token{{Name: "bench", Role: console.Viewer, Secret: o.Token}},
			History:   filepath.Join(o.Dir, "history.db"),
			Started:   func() { send(message{Ready: new(server.Addr())}) },
			Logger:    slog.New(slog.NewTextHandler(os.Stderr, nil)),
		})
	})
}

func runExecutor(ctx context.Context, orders <-chan order, send func(message)) error {
	o := <-orders
	send(message{Began: time.Now()})
	executor, err := sdk.New(sdk.Config{
		App:       app,
		Name:      o.Name,
		Endpoints: o.Endpoints,
		Logger:    slog.New(slog.NewTextHandler(os.Stderr, nil)),
	})
	if err != nil {
		return err
	}
	var m meter
	for job := range o.Jobs {
		if err := executor.Register(o.spec(job), o.handler(job, &m)); err != nil {
			return err
		}
	}
	go func() {
		if poll(ctx, patience, func() (bool, error) { return executor.Ready() == nil, nil }) == nil {
			send(message{Ready: new("")})
		}
	}()
	return m.serve(ctx, orders, send, func() error { return executor.Run(ctx) })
}
