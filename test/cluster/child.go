//go:build unix

package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/check"
	"github.com/shardcron/shardcron/test/proc"
)

// RunChild takes over the process if the harness started it, and otherwise returns.
func RunChild() {
	executorRole.RunIfChosen()
	etcdRole.RunIfChosen()
}

const vitals = "vitals"

// executorOrder starts an executor. Each further one asks for its vitals.
type executorOrder struct {
	Name, ConfigFile, HoldDir string
}

// executorRole is a user's service. It sends each attempt twice: as it starts,
// and as it ends.
var executorRole = proc.Role[executorOrder, check.Attempt]{Name: "executor", Main: runExecutor}

func runExecutor(ctx context.Context, orders <-chan executorOrder, send func(check.Attempt)) error {
	order := <-orders
	cfg, err := sdk.LoadConfig(order.ConfigFile)
	if err != nil {
		return err
	}
	cfg.Name = order.Name
	cfg.Logger = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	executor, err := sdk.New(cfg)
	if err != nil {
		return err
	}
	go func() {
		for range orders {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			cfg.Logger.Info(vitals, "goroutines", runtime.NumGoroutine(), "heap", memory.HeapAlloc)
		}
	}()
	handler := sdk.Simple(func(ctx context.Context, s sdk.Shard) error {
		a := check.Attempt{
			Job: s.Job, RunID: s.RunID, Fire: s.FireTime, Shard: s.Index, Total: s.Total,
			Number: s.Attempt, Token: s.FencingToken, Executor: s.Instance,
			Start: time.Now(), State: check.Running,
		}
		send(a)
		a.State = check.Panicked
		defer func() {
			a.End = time.Now()
			send(a)
		}()
		err := work(ctx, s, order.HoldDir)
		if a.State = check.Finished; err != nil {
			a.State = check.Cancelled
		}
		return err
	})
	for _, job := range cfg.Jobs {
		if err := executor.Handle(job.Name, handler); err != nil {
			return err
		}
	}
	return executor.Run(ctx)
}

func work(ctx context.Context, s sdk.Shard, holdDir string) error {
	if s.ShardParam == "panic" {
		panic("the handler was told to")
	}
	if s.ShardParam == "crash" {
		os.Exit(2)
	}
	length, err := time.ParseDuration(cmp.Or(s.Param, "0"))
	if err != nil {
		return err
	}
	for pause := length; ; pause = pollInterval {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		hold, err := os.ReadFile(holdFile(holdDir, s.Job, s.Index))
		var from time.Time
		if err != nil || from.UnmarshalText(hold) != nil || s.FireTime.Before(from) {
			return nil
		}
	}
}

// holdFile exists while a shard is held, and has the time of the first fire to hold.
func holdFile(dir, job string, shard int) string {
	return filepath.Join(dir, fmt.Sprintf("%s.%d.hold", job, shard))
}
