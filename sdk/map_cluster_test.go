package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

var thrice = job.Retry{Attempts: 3, Backoff: time.Millisecond}

// mapApp is a cluster with one job, named count.
type mapApp struct {
	*sdktest.Cluster
	tb     testing.TB
	client *sdk.Client
	etcd   *clientv3.Client
}

func startMap(tb testing.TB, instances int, j sdk.Job, h sdk.Handler, configure ...sdktest.Configure) mapApp {
	tb.Helper()
	j.Name = "count"
	return watchMap(tb, sdktest.Start(tb, instances, func(e *sdk.Executor) error { return e.Register(j, h) }, configure...))
}

func watchMap(tb testing.TB, c *sdktest.Cluster) mapApp {
	tb.Helper()
	etcd, err := clientv3.New(clientv3.Config{Endpoints: c.Config().Endpoints})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = etcd.Close() })
	return mapApp{c, tb, c.Client(), etcd}
}

func (a mapApp) trigger() string {
	a.tb.Helper()
	id, err := a.client.Trigger(a.tb.Context(), "count", sdk.TriggerOptions{})
	if err != nil {
		a.tb.Fatal(err)
	}
	return id
}

// shelved counts the keys that hold payloads and results.
func (a mapApp) shelved() int64 {
	a.tb.Helper()
	found, err := a.etcd.Get(a.tb.Context(), "/shardcron/default/app/test/data/", clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err != nil {
		a.tb.Fatal(err)
	}
	return found.Count
}

// await returns a run that must end as wanted and leave no data behind.
func (a mapApp) await(id string, want sdk.Outcome) sdk.RunResult {
	a.tb.Helper()
	ctx, cancel := context.WithTimeout(a.tb.Context(), 5*patience)
	defer cancel()
	run, err := a.client.Wait(ctx, id)
	if err != nil || run.Outcome != want {
		a.tb.Fatalf("the run ended as %+v, %v; want it %s", run, err, want)
	}
	if n := a.shelved(); n > 0 {
		a.tb.Errorf("the run has left %d keys of data in etcd", n)
	}
	return run
}

func (a mapApp) run(want sdk.Outcome) sdk.RunResult {
	a.tb.Helper()
	return a.await(a.trigger(), want)
}

// around has a function take the place of each call of a handler.
func around(f func(ctx context.Context, s sdk.Shard, next sdk.Handler) error) sdktest.Configure {
	return func(_ int, cfg *sdk.Config) {
		cfg.Middleware = append(cfg.Middleware, func(next sdk.Handler) sdk.Handler {
			return sdk.Simple(func(ctx context.Context, s sdk.Shard) error { return f(ctx, s, next) })
		})
	}
}

// mapCalls lists what was called, in order.
type mapCalls struct {
	mu    sync.Mutex
	calls []string
}

func (l *mapCalls) add(call string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
}

func (l *mapCalls) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls)
}

func TestAMapCallsEachPartOnceInOrderAndThroughMiddleware(t *testing.T) {
	t.Parallel()
	for _, n := range []int{0, 1, 64, 700} {
		t.Run(fmt.Sprint(n, " subtasks"), func(t *testing.T) {
			var log, keys mapCalls
			hear := func(call string) func(context.Context, sdk.Run) error {
				return func(context.Context, sdk.Run) error { log.add(call); return nil }
			}
			h := sdk.WithListener(doubling(n), sdk.RunListener{Before: hear("before"), After: hear("after")})
			run := startMap(t, 3, sdk.Job{}, h, around(func(ctx context.Context, s sdk.Shard, next sdk.Handler) error {
				log.add(string(s.Phase))
				keys.add(s.IdempotencyKey())
				return next.Run(ctx, s)
			})).run(sdk.Succeeded)
			want := slices.Concat([]string{"before", "split"}, slices.Repeat([]string{"map"}, n), []string{"reduce", "after"})
			if got := log.all(); !slices.Equal(got, want) || run.Total != n || run.Succeeded != n {
				t.Errorf("called %v, for a run of %+v", got, run)
			}
			if got := len(slices.Compact(slices.Sorted(slices.Values(keys.all())))); got != n+2 {
				t.Errorf("%d calls have %d idempotency keys", n+2, got)
			}
		})
	}
}

func TestAMapFromTheConfigGetsItsModeAndNeedsNoReduce(t *testing.T) {
	t.Parallel()
	var sum atomic.Int64
	m := sdk.Map[int]{Split: upTo(100), Map: func(_ context.Context, _ sdk.Shard, n int) error { sum.Add(int64(n)); return nil }}
	c := sdktest.Start(t, 2, func(e *sdk.Executor) error { return e.Handle("count", m) },
		func(_ int, cfg *sdk.Config) { cfg.Jobs = []sdk.Job{{Name: "count"}} })
	watchMap(t, c).run(sdk.Succeeded)
	if sum.Load() != 4950 {
		t.Errorf("the payloads add up to %d", sum.Load())
	}
}

func TestASlowInstanceTakesNoMoreThanItHasRoomFor(t *testing.T) {
	t.Parallel()
	const subtasks, room = 300, 4
	var stuck, done atomic.Int64
	release := make(chan struct{})
	m := doubling(subtasks)
	m.Map = func(ctx context.Context, s sdk.Shard, n int) (int, error) {
		if s.Instance == "instance-0" {
			stuck.Add(1)
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		done.Add(1)
		return 2 * n, nil
	}
	a := startMap(t, 3, sdk.Job{}, m, func(index int, cfg *sdk.Config) { cfg.MaxConcurrent = room * (1 + 4*index) })
	id := a.trigger()
	eventually(t, "the others to do all the rest", func() bool { return stuck.Load() == room && done.Load() == subtasks-room })
	if a.shelved() == 0 {
		t.Error("no data is found in etcd in mid-run")
	}
	close(release)
	a.await(id, sdk.Succeeded)
}

func TestConcurrencyLimitsTheSubtasksOfTheWholeApp(t *testing.T) {
	t.Parallel()
	const limit = 5
	var running atomic.Int64
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	m := doubling(100)
	m.Map = func(ctx context.Context, _ sdk.Shard, n int) (int, error) {
		defer running.Add(-1)
		if now := running.Add(1); now > limit {
			return 0, fmt.Errorf("%d subtasks run at once", now)
		} else if now == limit {
			fill()
		}
		select {
		case <-full:
		case <-ctx.Done():
		}
		return 2 * n, nil
	}
	startMap(t, 3, sdk.Job{Concurrency: limit}, m).run(sdk.Succeeded)
}

func TestTheSplitASubtaskAndTheReduceAreEachRetried(t *testing.T) {
	t.Parallel()
	m := doubling(100)
	m.Split = func(ctx context.Context, s sdk.Shard, emit func(int) error) error {
		if s.Attempt > 1 {
			return upTo(100)(ctx, s, emit)
		}
		for range 50_000 { // enough for some to be stored, and none is to be seen again
			_ = emit(-1)
		}
		return nil
	}
	var mu sync.Mutex
	retried := map[string]int{}
	a := startMap(t, 2, sdk.Job{Retry: thrice}, m, around(func(ctx context.Context, s sdk.Shard, next sdk.Handler) error {
		err := next.Run(ctx, s)
		if s.Attempt > 1 {
			mu.Lock()
			defer mu.Unlock()
			retried[strings.TrimPrefix(s.IdempotencyKey(), s.RunID)]++
		} else if s.Phase != sdk.PhaseMap || s.Index == 70 {
			return errors.New("not this time")
		}
		return err
	}))
	a.run(sdk.Succeeded)
	mu.Lock()
	defer mu.Unlock()
	if want := map[string]int{":split": 1, ":70": 1, ":reduce": 1}; !maps.Equal(retried, want) {
		t.Errorf("retried %v, want %v", retried, want)
	}
}

// sized is a map of n subtasks whose payloads and results have these sizes as JSON.
func sized(n, payloadSize, resultSize int, reduced *atomic.Int64) sdk.MapReduce[string, string] {
	result := textOfSize(resultSize)
	return sdk.MapReduce[string, string]{
		Split: repeating(n, textOfSize(payloadSize)).Split,
		Map:   func(context.Context, sdk.Shard, string) (string, error) { return result, nil },
		Reduce: func(_ context.Context, _ sdk.Shard, results []string) error {
			reduced.Add(int64(len(results)))
			return nil
		},
	}
}

func TestTheLargestPayloadsAndResultsGetThrough(t *testing.T) {
	t.Parallel()
	var reduced atomic.Int64
	startMap(t, 2, sdk.Job{}, sized(100, sdk.MaxSubtaskData, sdk.MaxSubtaskData, &reduced)).run(sdk.Succeeded)
	if reduced.Load() != 100 {
		t.Errorf("reduced %d results of 100", reduced.Load())
	}
}

func TestARunPastALimitFailsWithNoRetryAndNoReduce(t *testing.T) {
	t.Parallel()
	var reduced atomic.Int64
	for want, m := range map[string]sdk.Handler{
		"the payload has 65537 bytes": sized(2, sdk.MaxSubtaskData+1, 2, &reduced),
		"the result has 65537 bytes":  sized(2, 2, sdk.MaxSubtaskData+1, &reduced),
		"more than 100000 subtasks":   sized(sdk.MaxSubtasks+1, 2, 2, &reduced),
		"64 MiB":                      sized(1025, 2, sdk.MaxSubtaskData, &reduced),
	} {
		t.Run(want, func(t *testing.T) {
			run := startMap(t, 1, sdk.Job{Retry: job.Retry{Attempts: 2, Backoff: time.Hour}}, m).run(sdk.Failed)
			if said := fmt.Sprintf("%+v", run); !strings.Contains(said, want) || reduced.Load() > 0 {
				t.Errorf("reduced %d results, and the run is %s", reduced.Load(), said)
			}
		})
	}
}

func TestMiddlewareCannotMakeARunOfHalfASplit(t *testing.T) {
	t.Parallel()
	m := doubling(0)
	m.Split = func(ctx context.Context, s sdk.Shard, emit func(int) error) error {
		return errors.Join(upTo(3)(ctx, s, emit), errors.New("the cursor broke"))
	}
	run := startMap(t, 1, sdk.Job{}, m, around(func(ctx context.Context, s sdk.Shard, next sdk.Handler) error {
		_ = next.Run(ctx, s)
		wantError(t, next.Run(ctx, s), "called a split again")
		return nil
	})).run(sdk.Failed)
	if run.Total != 0 || !strings.Contains(run.SplitError, "the cursor broke") {
		t.Errorf("the run is %+v", run)
	}
}

func TestAKilledMapLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, phase := range []sdk.Phase{sdk.PhaseSplit, sdk.PhaseMap, sdk.PhaseReduce} {
		t.Run(string(phase), func(t *testing.T) {
			reached := make(chan struct{}, 1)
			a := startMap(t, 2, sdk.Job{}, doubling(500), around(func(ctx context.Context, s sdk.Shard, next sdk.Handler) error {
				err := next.Run(ctx, s)
				if s.Phase == phase {
					offer(reached, struct{}{})
					<-ctx.Done()
				}
				return err
			}))
			id := a.trigger()
			receive(t, reached)
			eventually(t, "payloads in etcd", func() bool { return a.shelved() > 0 })
			must(t, a.client.Kill(t.Context(), id, "enough"))
			a.await(id, sdk.Cancelled)
		})
	}
}
