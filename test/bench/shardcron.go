//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/console"
	"github.com/shardcron/shardcron/internal/devetcd"
	"github.com/shardcron/shardcron/sdk"
)

const app = "bench"

var (
	etcdRole     = role{Name: "etcd", Main: runEtcd}
	consoleRole  = role{Name: "console", Main: runConsole}
	executorRole = role{Name: "executor", Main: runExecutor}
)

func jobName(job int) string { return fmt.Sprintf("job-%06d", job) }

func startShardcron(ctx context.Context, r *rig) error {
	endpoint, err := r.startServer(ctx, etcdRole, order{Name: "etcd"})
	if err != nil {
		return err
	}
	if r.Console {
		token := rand.Text()
		address, err := r.startServer(ctx, consoleRole, order{Name: "console", Endpoint: endpoint, Token: token})
		if err != nil {
			return err
		}
		r.history = &historyReader{address: address, token: token}
	}
	client, err := sdk.NewClient(sdk.Config{App: app, Endpoints: []string{endpoint}})
	if err != nil {
		return err
	}
	defer client.Close()
	err = r.startExecutors(ctx, executors, func(name string) (*part, error) {
		return r.startChild(executorRole, order{Name: name, Endpoint: endpoint})
	})
	if err != nil {
		return err
	}
	// A job is registered once the leader has stored its next fire. It takes them in order of name.
	return poll(ctx, patience, func() (bool, error) {
		state, err := client.State(ctx, jobName(r.Jobs-1))
		if errors.Is(err, sdk.ErrUnknownJob) {
			return false, nil
		}
		return !state.NextFire.IsZero(), err
	})
}

func (r *rig) startServer(ctx context.Context, role role, o order) (address string, err error) {
	p, err := r.startChild(role, o)
	if err != nil {
		return "", err
	}
	return await(ctx, p, p.ready, patience)
}

func runEtcd(ctx context.Context, orders <-chan order, send func(message)) error {
	server, err := devetcd.Start(ctx, devetcd.Config{Dir: filepath.Join((<-orders).Dir, "etcd"), Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Endpoint()}})
	if err != nil {
		return err
	}
	send(message{Ready: new(server.Endpoint())})

	// Each transaction that writes makes one revision.
	o := <-orders
	time.Sleep(time.Until(o.Opens))
	before, beforeErr := client.Get(ctx, "any")
	u, usageErr := watchSelf(o)
	after, afterErr := client.Get(ctx, "any")
	if err := errors.Join(beforeErr, usageErr, afterErr); err != nil {
		return err
	}
	u.Writes = after.Header.GetRevision() - before.Header.GetRevision()
	send(message{Usage: &u})
	return <-server.Err()
}

func runConsole(ctx context.Context, orders <-chan order, send func(message)) error {
	o := <-orders
	server, err := console.Listen(console.Port{Address: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	return new(meter).serve(orders, send, func() error {
		return server.Serve(ctx, console.Config{
			Endpoints: []string{o.Endpoint},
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
		Endpoints: []string{o.Endpoint},
		Logger:    slog.New(slog.NewTextHandler(os.Stderr, nil)),
	})
	if err != nil {
		return err
	}
	var m meter
	for job := range o.Jobs {
		err := executor.Register(
			sdk.Job{Name: jobName(job), Cron: everySecond, Shards: o.Shards},
			sdk.Simple(func(_ context.Context, s sdk.Shard) error {
				m.started(job, s.Index, s.FireTime, time.Since(s.FireTime))
				return nil
			}))
		if err != nil {
			return err
		}
	}
	go func() {
		if poll(ctx, patience, func() (bool, error) { return executor.Ready() == nil, nil }) == nil {
			send(message{Ready: new("")})
		}
	}()
	return m.serve(orders, send, func() error { return executor.Run(ctx) })
}
