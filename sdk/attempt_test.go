package sdk

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// attemptOnce runs a dispatch of one lane with no etcd, and returns its result.
func attemptOnce(t *testing.T, h Handler, d *storepb.Dispatch) *storepb.Result {
	t.Helper()
	e, err := New(Config{App: "shop", Logger: slog.New(slog.DiscardHandler), Jobs: []Job{{Name: "cancel"}}, Handlers: map[string]Handler{"cancel": h}})
	if err != nil {
		t.Fatal(err)
	}
	var handlers sync.WaitGroup
	in := e.newInstance(&store.Lease{TTL: time.Hour, Granted: time.Now()}, &handlers)
	d.Job, d.Attempt = "cancel", 1
	in.launch(in.worker.Take(1, &storepb.Inbox{Dispatches: []*storepb.Dispatch{d}}))
	handlers.Wait()
	return in.worker.NextReport().Results[0].Attempts[0]
}

func TestATaskKeepsItsKeyAndCountsItsAttemptsAcrossRuns(t *testing.T) {
	seen := func(run uint64, task *storepb.Task) (s Shard) {
		keep := Tasks(func(_ context.Context, shard Shard, _ Task) error { s = shard; return nil })
		attemptOnce(t, keep, &storepb.Dispatch{Shape: storepb.Shape_SHAPE_TASKS, Run: run, Lanes: 1 << run, Tasks: []*storepb.Task{task}})
		return s
	}
	first := seen(1, &storepb.Task{Key: "order 7", EnqueuedAt: 1})
	retry := seen(2, &storepb.Task{Key: "order 7", EnqueuedAt: 1, Attempts: 2, Due: 9e6, Payload: []byte("unpaid")})
	if retry.Attempt != 3 || retry.FireTime.Unix() != 9 || string(retry.Task.Payload) != "unpaid" || retry.IdempotencyKey() != first.IdempotencyKey() {
		t.Errorf("a retry of %+v is %+v", first, retry)
	}
	for _, other := range []*storepb.Task{{Key: "order 8", EnqueuedAt: 1}, {Key: "order 7", EnqueuedAt: 2}} {
		if seen(1, other).IdempotencyKey() == first.IdempotencyKey() {
			t.Errorf("%v has the idempotency key of another task", other)
		}
	}
}

func TestADispatchOfAnotherShapeFailsAndSaysWhy(t *testing.T) {
	plain := Simple(func(context.Context, Shard) error { return nil })
	tasks := Tasks(func(context.Context, Shard, Task) error { return nil })
	m := Map[int]{
		Split: func(context.Context, Shard, func(int) error) error { return nil },
		Map:   func(context.Context, Shard, int) error { return nil },
	}
	split := func() *storepb.Dispatch {
		return &storepb.Dispatch{Shape: storepb.Shape_SHAPE_MAP, Chunk: lanes.ListenerChunk, Lanes: lanes.Split}
	}
	for want, result := range map[string]*storepb.Result{
		"is no Map or MapReduce":    attemptOnce(t, plain, split()),
		"handler needs mode: tasks": attemptOnce(t, tasks, split()),
		"handler needs mode: map":   attemptOnce(t, m, &storepb.Dispatch{Lanes: 1}),
		"the job's own handler":     attemptOnce(t, Simple(m.Run), &storepb.Dispatch{Lanes: 1}),
	} {
		if result.Ending != storepb.Ending_ENDING_FAILED || !strings.Contains(result.Error, want) {
			t.Errorf("got %v, want a failure with %q", result, want)
		}
	}
}
