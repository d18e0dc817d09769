package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// maxDelayYears is far beyond real use, and catches seconds mistaken for milliseconds.
const maxDelayYears = 100

// Enqueue adds tasks to a job that has the mode tasks, and returns once etcd has
// stored them. added says which were new. A task is left out if the job knows its
// key: if that task has yet to end, has failed, or ended within about a day.
//
// If any task is invalid, none is added. After [ErrUnavailable] some may have
// been, so make the same call again.
func (c *Client) Enqueue(ctx context.Context, job string, tasks ...Task) (added []bool, err error) {
	at, err := c.parseJob(job)
	if err != nil {
		return nil, err
	}
	e := store.Enqueueing{Job: at.name, At: time.Now()}
	if e.Tasks, err = newTasks(tasks, e.At); err != nil {
		return nil, err
	}
	err = c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		if err := st.CheckRoom(ctx, c.gauge, proto.Size(&storepb.Tasks{Tasks: e.Tasks})); err != nil {
			return refuse(ErrNoSpace, "%w, so no task was added; let tasks run or cancel some, or raise etcd's --quota-backend-bytes", err)
		}
		return c.onRecalled(ctx, st, at, jobView.takesTasks, func(v jobView, premise *store.Premise) (err error) {
			e.Premise = premise
			added, err = v.store.Enqueue(ctx, e)
			return err
		})
	})
	return added, err
}

func newTasks(tasks []Task, now time.Time) ([]*storepb.Task, error) {
	if len(tasks) > MaxTaskBatch {
		return nil, refuse(ErrTooLarge, "the batch has %d tasks; enqueue at most %d at a time", len(tasks), MaxTaskBatch)
	}
	stored, size := make([]*storepb.Task, len(tasks)), 0
	for i, t := range tasks {
		due, err := checkDue(t.Due, now)
		if len(t.Payload) > MaxTaskPayload {
			err = refuse(ErrTooLarge, "the payload has %d bytes, and the limit is %d; pass an id, not the data", len(t.Payload), MaxTaskPayload)
		}
		if err = cmp.Or(checkTaskKey(t.Key), err); err != nil {
			return nil, fmt.Errorf("task %d of %d: %w", i+1, len(tasks), err)
		}
		stored[i], size = &storepb.Task{Key: t.Key, Payload: t.Payload, Due: due.UnixMicro()}, size+len(t.Payload)
	}
	if size > MaxTaskBatchBytes {
		return nil, refuse(ErrTooLarge, "the batch's payloads have %d bytes; enqueue at most %d at a time", size, MaxTaskBatchBytes)
	}
	return stored, nil
}

func checkTaskKey(key string) error {
	switch {
	case key == "":
		return refuse(ErrInvalid, "the key is empty; give one that names the work, such as an order's id")
	case strings.ContainsFunc(key, unicode.IsControl):
		return refuse(ErrInvalid, "the key %.300q has a line break or another control character; remove it", key)
	}
	return checkArgument("key", key, MaxTaskKey)
}

// checkDue returns a due time with its default applied.
func checkDue(due, now time.Time) (time.Time, error) {
	switch {
	case due.IsZero():
		return now, nil
	case due.Unix() < 0 || due.After(now.AddDate(maxDelayYears, 0, 0)):
		return due, refuse(ErrInvalid, "the due time %s is before 1970 or over %d years ahead; give a nearer time, or none for now", due.Format(time.RFC3339), maxDelayYears)
	}
	return due, nil
}

func (v jobView) takesTasks() error {
	spec, _, err := v.resolve()
	switch {
	case err != nil && v.job.Layout.GetShape() == storepb.Shape_SHAPE_TASKS:
		return nil // A newer release declared it, and the leader can read it.
	case err == nil && spec.Mode != job.ModeTasks:
		return refuse(ErrInvalid, "job %s takes no delayed tasks; register an sdk.Tasks handler for it, or give it the mode tasks", v.address)
	}
	return err
}

// CancelTask ends a pending or failed task. If it returns nil, no attempt of the
// task is running and none will start; it does so too if the task was cancelled
// before. Otherwise it fails with [ErrTaskStarted], with [ErrEnded] if the task
// has succeeded, or with [ErrUnknownTask].
func (c *Client) CancelTask(ctx context.Context, job, key string) error {
	return c.changeTask(ctx, job, key, func(ctx context.Context, t taskAddress) (store.StoredTask, bool, error) {
		return t.store.CancelTask(ctx, t.job.name, key, time.Now())
	}, func(t taskAddress, state TaskState) error {
		if state == TaskCancelled {
			return nil
		}
		return t.tooLate("cancel", state)
	})
}

// RescheduleTask gives a pending task another due time, earlier or later. If it
// returns nil, no attempt starts before then. Otherwise it fails with
// [ErrTaskStarted], [ErrEnded] or [ErrUnknownTask].
func (c *Client) RescheduleTask(ctx context.Context, job, key string, due time.Time) error {
	due, err := checkDue(due, time.Now())
	if err != nil {
		return err
	}
	return c.changeTask(ctx, job, key, func(ctx context.Context, t taskAddress) (store.StoredTask, bool, error) {
		return t.store.RescheduleTask(ctx, t.job.name, key, due, time.Now())
	}, func(t taskAddress, state TaskState) error { return t.tooLate("reschedule", state) })
}

// RetryTask makes a failed task pending, to start now with all the job's attempts
// before it. For a task in another state it fails with [ErrNothingToRetry].
func (c *Client) RetryTask(ctx context.Context, job, key string) error {
	return c.changeTask(ctx, job, key, func(ctx context.Context, t taskAddress) (store.StoredTask, bool, error) {
		return t.store.RetryTask(ctx, t.job.name, key, time.Now())
	}, func(t taskAddress, state TaskState) error {
		return refuse(ErrNothingToRetry, "the state of %s is %s; only a failed task can be retried", t, state)
	})
}

func (t taskAddress) tooLate(verb string, state TaskState) error {
	switch state {
	case TaskRunning:
		return refuse(ErrTaskStarted, "too late to %s %s: it has started; kill its shard to stop it", verb, t)
	case TaskFailed:
		return refuse(ErrEnded, "too late to %s %s: it has failed; retry it instead", verb, t)
	case TaskCancelled:
		return refuse(ErrEnded, "too late to %s %s: it has been cancelled; enqueue a task with another key", verb, t)
	default:
		return refuse(ErrEnded, "too late to %s %s: it has succeeded", verb, t)
	}
}

// changeTask makes a change, and if the task is in no state for it, has explain
// say why. Only then does it read more than the task's own records.
func (c *Client) changeTask(ctx context.Context, job, key string,
	change func(context.Context, taskAddress) (found store.StoredTask, done bool, err error),
	explain func(taskAddress, TaskState) error,
) error {
	return c.withTask(ctx, job, key, func(ctx context.Context, t taskAddress) error {
		for {
			found, done, err := change(ctx, t)
			if err != nil || done {
				return err
			}
			info, err := c.describeTask(ctx, t, found)
			if err == nil {
				return explain(t, info.State)
			}
			if !errors.Is(err, errTaskMoved) {
				return err
			}
		}
	})
}
