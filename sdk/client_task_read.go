package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

const defaultTaskPage = 100

// errTaskMoved means that a task changed its state while that was being read.
var errTaskMoved = errors.New("the task has moved")

// taskAddress names a task, and the way to it.
type taskAddress struct {
	job   jobAddress
	key   string
	store *store.App
}

func (t taskAddress) String() string { return fmt.Sprintf("task %q of job %s", t.key, t.job) }

func (c *Client) withTask(ctx context.Context, job, key string, f func(context.Context, taskAddress) error) error {
	at, err := c.parseJob(job)
	if err = cmp.Or(err, checkTaskKey(key)); err != nil {
		return err
	}
	return c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		return f(ctx, taskAddress{at, key, st.App(at.app)})
	})
}

// Task returns a task and its state, or fails with [ErrUnknownTask].
func (c *Client) Task(ctx context.Context, job, key string) (info TaskInfo, err error) {
	err = c.withTask(ctx, job, key, func(ctx context.Context, t taskAddress) error {
		for {
			found, err := t.store.FindTask(ctx, t.job.name, key)
			if err != nil {
				return err
			}
			if info, err = c.describeTask(ctx, t, found); !errors.Is(err, errTaskMoved) {
				return err
			}
		}
	})
	return info, err
}

// describeTask finds out what the queue cannot tell.
func (c *Client) describeTask(ctx context.Context, t taskAddress, found store.StoredTask) (TaskInfo, error) {
	if found.Place == store.TaskUnknown {
		v, err := c.readJob(ctx, t.store.Store, t.job)
		if err != nil {
			return TaskInfo{}, err
		}
		return TaskInfo{}, cmp.Or(v.takesTasks(), refuse(ErrUnknownTask, "unknown %s: it was never enqueued, or ended long ago", t))
	}
	if found.Place != store.TaskTaken {
		return storedTaskInfo(found), nil
	}
	running, err := c.runningTasks(ctx, t.store, t.job)
	if err != nil {
		return TaskInfo{}, err
	}
	if info, ok := running[t.key]; ok {
		return info, nil
	}
	// It has left the leader's hands, and only a success leaves no trace.
	if now, err := t.store.FindTask(ctx, t.job.name, t.key); err != nil || now.Revision != found.Revision {
		return TaskInfo{}, cmp.Or(err, errTaskMoved)
	}
	info := taskInfo(found.Task, TaskSucceeded)
	info.Attempts++
	return info, nil
}

// runningTasks reads the claims before the ledger, since tasks go that way.
func (c *Client) runningTasks(ctx context.Context, app *store.App, at jobAddress) (map[string]TaskInfo, error) {
	claimed, err := app.ClaimedTasks(ctx, at.name)
	if err != nil {
		return nil, err
	}
	v, err := c.readJob(ctx, app.Store, at)
	if err != nil {
		return nil, err
	}
	running := map[string]TaskInfo{}
	for _, t := range claimed {
		running[t.Key] = taskInfo(t, TaskRunning)
	}
	for shard, t := range v.job.Tasks {
		info := taskInfo(t, TaskRunning)
		info.RunID, info.Shard = store.RunID(at.app, at.name, v.job.RunName(shard.Run)), int(shard.Index)
		running[t.Key] = info
	}
	return running, nil
}

func taskInfo(t *storepb.Task, state TaskState) TaskInfo {
	return TaskInfo{
		Task:  Task{Key: t.Key, Payload: slices.Clone(t.Payload), Due: time.UnixMicro(t.Due).UTC()},
		State: state, Attempts: int(t.Attempts), Error: t.Error, Enqueued: time.UnixMicro(t.EnqueuedAt).UTC(),
	}
}

func storedTaskInfo(t store.StoredTask) TaskInfo {
	info := taskInfo(t.Task, TaskPending)
	switch {
	case t.Place == store.TaskFailed:
		info.State, info.Ended = TaskFailed, t.At.UTC()
	case t.Place == store.TaskCancelled:
		info.State, info.Ended = TaskCancelled, t.At.UTC()
	case t.Attempts > 0:
		info.NextAttempt = t.At.UTC()
	}
	return info
}

// ListTasks returns a page of a job's tasks: the pending ones, soonest first, the
// failed ones, oldest first, or the running ones by key. A task that changes
// between two pages may be on both, or on neither.
func (c *Client) ListTasks(ctx context.Context, job string, q TaskQuery) (page TaskPage, err error) {
	q.State, q.Limit = cmp.Or(q.State, TaskPending), cmp.Or(q.Limit, defaultTaskPage)
	if q.Limit < 0 || q.Limit > MaxTaskPage {
		return page, refuse(ErrInvalid, "the limit is %d; ask for 1 to %d tasks", q.Limit, MaxTaskPage)
	}
	if !slices.Contains([]TaskState{TaskPending, TaskRunning, TaskFailed}, q.State) {
		return page, refuse(ErrInvalid, "tasks in the state %.50q cannot be listed; choose pending, running or failed, or look one up by its key", q.State)
	}
	err = c.withJob(ctx, job, func(ctx context.Context, v jobView) (err error) {
		if q.State == TaskRunning {
			page, err = c.listRunning(ctx, v, q)
		} else {
			page, err = listStored(ctx, v, q)
		}
		// A job that has been given another mode still shows what it had.
		if err == nil && len(page.Tasks) == 0 {
			return v.takesTasks()
		}
		return err
	})
	return page, err
}

func listStored(ctx context.Context, v jobView, q TaskQuery) (page TaskPage, err error) {
	place := store.TaskQueued
	if q.State == TaskFailed {
		place = store.TaskFailed
	}
	tasks, next, err := v.store.ListTasks(ctx, v.address.name, place, q.After, q.Limit)
	if errors.Is(err, store.ErrBadCursor) {
		return page, refuse(ErrInvalid, "%.300q is %w; pass the Next of the page before, or nothing for the first", q.After, err)
	}
	for _, t := range tasks {
		page.Tasks = append(page.Tasks, storedTaskInfo(t))
	}
	page.Next = next
	return page, err
}

func (c *Client) listRunning(ctx context.Context, v jobView, q TaskQuery) (page TaskPage, err error) {
	running, err := c.runningTasks(ctx, v.store, v.address)
	for key, info := range running {
		if key > q.After {
			page.Tasks = append(page.Tasks, info)
		}
	}
	slices.SortFunc(page.Tasks, func(a, b TaskInfo) int { return strings.Compare(a.Key, b.Key) })
	if len(page.Tasks) > q.Limit {
		page.Tasks, page.Next = page.Tasks[:q.Limit], page.Tasks[q.Limit-1].Key
	}
	return page, err
}

// CountTasks counts a job's pending, running and failed tasks.
func (c *Client) CountTasks(ctx context.Context, job string) (n TaskCounts, err error) {
	err = c.withJob(ctx, job, func(ctx context.Context, v jobView) (err error) {
		// In the order that tasks go, so that one on its way is not missed.
		if n.Pending, n.PendingAtLeast, err = v.store.CountTasks(ctx, v.address.name, store.TaskQueued); err != nil {
			return err
		}
		running, err := c.runningTasks(ctx, v.store, v.address)
		if err != nil {
			return err
		}
		n.Running = len(running)
		n.Failed, n.FailedAtLeast, err = v.store.CountTasks(ctx, v.address.name, store.TaskFailed)
		return err
	})
	return n, err
}
