package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

// demo returns jobs that only pass time, but give the console something to show.
func demo() sdk.Config {
	return withDemoWorkflow(sdk.Config{
		App:      "demo",
		LeaseTTL: 5 * time.Second,
		Logger:   slog.New(withoutRuns{newLogger(slog.LevelWarn).Handler()}),
		Jobs: []sdk.Job{
			{
				Name: "charge-cards", Description: "Shards fail now and then, and are retried", Every: 10 * time.Second, Shards: 4,
				Retry: sdk.Retry{Attempts: 3, Backoff: time.Second},
			},
			{Name: "export-ledger", Description: "Runs only when triggered, and long enough to kill", Shards: 8, Param: "last-month"},
			{Name: "heartbeat", Description: "One shard, so one instance", Every: 2 * time.Second},
			{Name: "rebuild-index", Description: "Slow enough to watch", Cron: "0/5 * * * * *", Shards: 12},
			{
				Name: "regional-report", Description: "A parameter for each shard", Every: 3 * time.Second, Shards: 6,
				ShardParams: map[int]string{0: "Beijing", 1: "Shanghai", 2: "Frankfurt", 3: "Lagos", 4: "São Paulo", 5: "Seattle"},
			},
			{Name: "sync-orders", Description: "Dataflow: fetches until empty", Every: 4 * time.Second, Shards: 9},
		},
		Handlers: map[string]sdk.Handler{
			"charge-cards":  sdk.Simple(chargeCards),
			"export-ledger": sdk.Simple(exportLedger),
			"heartbeat":     sdk.Simple(func(ctx context.Context, _ sdk.Shard) error { return busy(ctx, 100*time.Millisecond) }),
			"rebuild-index": sdk.Simple(func(ctx context.Context, s sdk.Shard) error {
				return inSteps(ctx, s, "indexed a segment", 5, 900*time.Millisecond)
			}),
			"regional-report": sdk.Simple(func(ctx context.Context, s sdk.Shard) error {
				s.Logger().Info("writing the report", "region", s.ShardParam)
				return busy(ctx, 1500*time.Millisecond)
			}),
			"sync-orders": sdk.Dataflow[int]{
				Streaming: true,
				// Zero to three orders, so the stream soon runs dry.
				Fetch: func(context.Context, sdk.Shard, int) ([]int, error) { return rand.Perm(rand.N(4)), nil },
				Process: func(ctx context.Context, s sdk.Shard, orders []int) error {
					s.Logger().Info("copying a batch", "orders", len(orders))
					return busy(ctx, time.Duration(len(orders))*200*time.Millisecond)
				},
			},
		},
	})
}

// chargeCards has one bad shard, whose attempts fail half of the time. So one run
// in eight uses up its three attempts.
func chargeCards(ctx context.Context, s sdk.Shard) error {
	if err := inSteps(ctx, s, "charged a batch", 3, 500*time.Millisecond); err != nil {
		return err
	}
	if s.Index == s.Total/2 && rand.N(2) == 0 {
		s.Logger().Error("the bank did not confirm the charges", "status", 503)
		return fmt.Errorf("confirm the charges of shard %d: the bank is unavailable", s.Index)
	}
	return nil
}

func exportLedger(ctx context.Context, s sdk.Shard) error {
	s.Logger().Info("starting the export", "period", cmp.Or(s.Param, "all"))
	return inSteps(ctx, s, "exported a page", 20, time.Second)
}

// inSteps passes time in steps, and reports each as progress and in the log.
// Asked to yield, as at Ctrl-C, it leaves the other steps to the next attempt.
func inSteps(ctx context.Context, s sdk.Shard, did string, steps int64, longest time.Duration) error {
	done, _ := strconv.ParseInt(string(s.Checkpoint), 10, 64) // 0 with no checkpoint
	for ; done < steps; done++ {
		s.SetProgress(done, steps)
		if s.ShouldYield() {
			return cmp.Or(s.SaveCheckpoint(ctx, strconv.AppendInt(nil, done, 10)), sdk.ErrYielded)
		}
		if err := busy(ctx, longest); err != nil {
			return err
		}
		s.Logger().Info(did, "number", done+1, "of", steps)
	}
	return nil
}

// busy takes from a third of longest up to all of it.
func busy(ctx context.Context, longest time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(longest - rand.N(longest*2/3)):
		return nil
	}
}

// withoutRuns drops what is logged about a run. The demo's failures are staged for
// the console, and in a terminal they would look like real ones.
type withoutRuns struct{ slog.Handler }

func namesRun(a slog.Attr) bool { return a.Key == "run" }

func (h withoutRuns) WithAttrs(attrs []slog.Attr) slog.Handler {
	if slices.ContainsFunc(attrs, namesRun) {
		return slog.DiscardHandler
	}
	return withoutRuns{h.Handler.WithAttrs(attrs)}
}

func (h withoutRuns) Handle(ctx context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if namesRun(a) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, r)
}
