package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/etcdtest"
	"github.com/shardcron/shardcron/sdk"
)

// serveTasks runs a job "expire", and returns once it takes tasks.
func (o operated) serveTasks(j sdk.Job, h sdk.Tasks) (stop func()) {
	o.t.Helper()
	j.Name = "expire"
	stop = o.serve("one", h, j)
	o.await("expire", "the job to be known", func(sdk.JobState) bool { return true })
	return stop
}

func (o operated) enqueue(tasks ...sdk.Task) []bool {
	o.t.Helper()
	added, err := o.Enqueue(o.ctx, "expire", tasks...)
	o.ok(err)
	return added
}

func (o operated) awaitTask(key string, want sdk.TaskState, attempts int) (info sdk.TaskInfo) {
	o.t.Helper()
	var err error
	if !poll(func() bool {
		info, err = o.Task(o.ctx, "expire", key)
		return err == nil && info.State == want && info.Attempts == attempts
	}) {
		o.t.Fatalf("%s is %+v (%v), want %s after %d attempts", key, info, err, want, attempts)
	}
	return info
}

func (o operated) listed(q sdk.TaskQuery) (keys []string) {
	o.t.Helper()
	for {
		page, err := o.ListTasks(o.ctx, "expire", q)
		o.ok(err)
		for _, info := range page.Tasks {
			keys = append(keys, info.Key)
		}
		if q.After = page.Next; q.After == "" {
			return keys
		}
	}
}

func doNothing(context.Context, sdk.Shard, sdk.Task) error { return nil }

func TestATaskRunsOnceAtItsTimeHoweverOftenItIsEnqueued(t *testing.T) {
	o := operate(t)
	ran := make(chan sdk.Task, 10)
	o.serveTasks(sdk.Job{}, func(_ context.Context, _ sdk.Shard, task sdk.Task) error {
		if early := time.Until(task.Due); early > 0 {
			t.Errorf("%s started %v early", task.Key, early)
		}
		ran <- task
		return nil
	})
	order := sdk.Task{Key: "order/7 für Ü", Payload: []byte{0, 0xff}, Due: time.Now().Add(200 * time.Millisecond).Truncate(time.Microsecond)}
	if added := o.enqueue(order, sdk.Task{Key: order.Key}); !slices.Equal(added, []bool{true, false}) {
		t.Errorf("added: %v", added)
	}
	if got := receive(t, ran); got.Key != order.Key || !slices.Equal(got.Payload, order.Payload) || !got.Due.Equal(order.Due) {
		t.Errorf("the handler got %+v", got)
	}
	o.awaitTask(order.Key, sdk.TaskSucceeded, 1)
	if added := o.enqueue(order, sdk.Task{Key: "next"}); !slices.Equal(added, []bool{false, true}) {
		t.Errorf("added after the end: %v", added)
	}
	if got := receive(t, ran); got.Key != "next" {
		t.Errorf("%s ran", got.Key)
	}
	o.refused(o.CancelTask(o.ctx, "expire", order.Key), sdk.ErrEnded, "it has succeeded")
	o.refused(o.RetryTask(o.ctx, "expire", order.Key), sdk.ErrNothingToRetry, "is succeeded")
}

func TestTasksAreEnqueuedAndChangedWhileTheAppIsDown(t *testing.T) {
	o := operate(t)
	stop := o.serveTasks(sdk.Job{}, doNothing)
	o.enqueue(sdk.Task{Key: "first"})
	o.awaitTask("first", sdk.TaskSucceeded, 1)
	stop()

	later := time.Now().Add(time.Hour)
	o.enqueue(sdk.Task{Key: "paid"}, sdk.Task{Key: "put off"}, sdk.Task{Key: "hurried", Due: later}, sdk.Task{Key: "left", Due: later})
	o.ok(o.CancelTask(o.ctx, "expire", "paid"))
	o.ok(o.CancelTask(o.ctx, "expire", "paid"))
	o.ok(o.RescheduleTask(o.ctx, "expire", "put off", later.Add(time.Minute)))
	o.ok(o.RescheduleTask(o.ctx, "expire", "hurried", time.Time{}))
	o.refused(o.RescheduleTask(o.ctx, "expire", "paid", later), sdk.ErrEnded, "has been cancelled")
	if got := o.listed(sdk.TaskQuery{Limit: 1}); !slices.Equal(got, []string{"hurried", "left", "put off"}) {
		t.Errorf("pending: %v", got)
	}

	o.serveTasks(sdk.Job{}, doNothing)
	o.awaitTask("hurried", sdk.TaskSucceeded, 1)
	o.awaitTask("put off", sdk.TaskPending, 0)
	if info := o.awaitTask("paid", sdk.TaskCancelled, 0); info.Ended.Before(info.Enqueued) {
		t.Errorf("got %+v", info)
	}
}

func TestOnlyTheTasksBeyondTheLimitCanStillBeCancelled(t *testing.T) {
	o := operate(t)
	started, release := make(chan sdk.Shard, 10), make(chan struct{})
	o.serveTasks(sdk.Job{Concurrency: 2}, func(_ context.Context, s sdk.Shard, _ sdk.Task) error {
		started <- s
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return nil
	})
	o.enqueue(sdk.Task{Key: "a"}, sdk.Task{Key: "b"}, sdk.Task{Key: "c"}, sdk.Task{Key: "d"})
	s := receive(t, started)
	receive(t, started)

	if info := o.awaitTask(s.Task.Key, sdk.TaskRunning, 0); info.RunID != s.RunID || info.Shard != s.Index {
		t.Errorf("got %+v, want shard %d of %s", info, s.Index, s.RunID)
	}
	if got := o.listed(sdk.TaskQuery{State: sdk.TaskRunning, Limit: 1}); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("running: %v", got)
	}
	if n, err := o.CountTasks(o.ctx, "expire"); n != (sdk.TaskCounts{Pending: 2, Running: 2}) || err != nil {
		t.Errorf("counted %+v, %v", n, err)
	}
	o.refused(o.CancelTask(o.ctx, "expire", "a"), sdk.ErrTaskStarted, `task "a" of job billing/expire`)
	o.refused(o.RescheduleTask(o.ctx, "expire", "b", time.Time{}), sdk.ErrTaskStarted, "it has started")
	o.ok(o.CancelTask(o.ctx, "expire", "c"))
	close(release)
	if next := receive(t, started); next.Task.Key != "d" {
		t.Errorf("%s ran", next.Task.Key)
	}
}

func TestATaskThatFailsForGoodStaysListedAndCanBeRetried(t *testing.T) {
	o := operate(t)
	var mended atomic.Bool
	attempts := make(chan sdk.Shard, 10)
	o.serveTasks(sdk.Job{Retry: sdk.Retry{Attempts: 2}}, func(_ context.Context, s sdk.Shard, _ sdk.Task) error {
		if attempts <- s; mended.Load() {
			return nil
		}
		return sdk.RetryAfter(errors.New("the bank is closed"), time.Hour)
	})
	o.enqueue(sdk.Task{Key: "a", Payload: []byte("7")})
	if info := o.awaitTask("a", sdk.TaskPending, 1); time.Until(info.NextAttempt) < 50*time.Minute || info.Error == "" {
		t.Errorf("between attempts: %+v", info)
	}
	o.ok(o.RescheduleTask(o.ctx, "expire", "a", time.Now()))
	if info := o.awaitTask("a", sdk.TaskFailed, 2); !strings.Contains(info.Error, "the bank is closed") || string(info.Payload) != "7" {
		t.Errorf("failed: %+v", info)
	}
	if got := o.listed(sdk.TaskQuery{State: sdk.TaskFailed}); !slices.Equal(got, []string{"a"}) || o.enqueue(sdk.Task{Key: "a"})[0] {
		t.Errorf("failed: %v, or the key was free", got)
	}

	mended.Store(true)
	o.ok(o.RetryTask(o.ctx, "expire", "a"))
	o.awaitTask("a", sdk.TaskSucceeded, 1)
	first := receive(t, attempts)
	for _, want := range []int{2, 1} {
		if s := receive(t, attempts); s.Attempt != want || s.IdempotencyKey() != first.IdempotencyKey() || string(s.Task.Payload) != "7" {
			t.Errorf("got %+v, want attempt %d of %+v", s, want, first)
		}
	}
	if got := o.listed(sdk.TaskQuery{State: sdk.TaskFailed}); got != nil {
		t.Errorf("still failed: %v", got)
	}
}

func TestABadBatchOfTasksIsRefusedWhole(t *testing.T) {
	o := operate(t)
	o.declare(sdk.Job{Name: "settle"})
	o.serveTasks(sdk.Job{}, doNothing)
	heavy := slices.Repeat([]sdk.Task{{Key: "k", Payload: make([]byte, sdk.MaxTaskPayload)}}, 257)
	for text, tasks := range map[string][]sdk.Task{
		"task 2 of 2: the key is empty": {{}},
		"the key has 257 bytes":         {{Key: strings.Repeat("k", 257)}},
		"line break":                    {{Key: "k\n"}},
		"not UTF-8":                     {{Key: "\xff"}},
		"the payload has 65537 bytes":   {{Key: "k", Payload: make([]byte, sdk.MaxTaskPayload+1)}},
		"100 years":                     {{Key: "k", Due: time.Unix(time.Now().UnixMilli(), 0)}},
		"at most 10000 at a time":       make([]sdk.Task, sdk.MaxTaskBatch),
		"the batch's payloads":          heavy,
	} {
		_, err := o.Enqueue(o.ctx, "expire", append([]sdk.Task{{Key: "good"}}, tasks...)...)
		o.refused(err, sdk.ErrInvalid, text)
	}
	o.refused(o.CancelTask(o.ctx, "expire", "good"), sdk.ErrUnknownTask, `"good"`)
	_, err := o.Enqueue(o.ctx, "settle", sdk.Task{Key: "k"})
	o.refused(err, sdk.ErrInvalid, "takes no delayed tasks")
	_, err = o.Enqueue(o.ctx, "expirr", sdk.Task{Key: "k"})
	o.refused(err, sdk.ErrUnknownJob, `did you mean "expire"`)
	for text, q := range map[string]sdk.TaskQuery{"the page before": {After: "x"}, "cannot be listed": {State: sdk.TaskSucceeded}, "1 to 500": {Limit: 501}} {
		_, err := o.ListTasks(o.ctx, "expire", q)
		o.refused(err, sdk.ErrInvalid, text)
	}
}

func TestAnEtcdThatIsNearlyFullTakesNoTasksAndStillRunsThem(t *testing.T) {
	t.Parallel()
	o := operated{t: t, ctx: t.Context(), etcd: etcdtest.Start(t, etcdtest.WithQuota(16<<20))}.another()
	o.serveTasks(sdk.Job{}, doNothing)
	var err error
	for n := 0; err == nil; n++ {
		_, err = o.Enqueue(o.ctx, "expire", sdk.Task{Key: fmt.Sprint(n), Payload: make([]byte, sdk.MaxTaskPayload), Due: time.Now().Add(time.Hour)})
	}
	o.refused(err, sdk.ErrNoSpace, "of its 16 MiB are in use")
	o.ok(o.RescheduleTask(o.ctx, "expire", "0", time.Now()))
	o.awaitTask("0", sdk.TaskSucceeded, 1)
}
