package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/proto/storepb"
)

// TaskPlace is where a task is, as far as its queue can tell.
type TaskPlace int

// The places.
const (
	TaskUnknown TaskPlace = iota
	TaskQueued
	// TaskTaken is in a claim, or in the ledger, or else has succeeded. It goes
	// through these in that order, so a reader that does too cannot miss it.
	TaskTaken
	TaskFailed
	TaskCancelled
)

// StoredTask is a task and its place. One that is taken or cancelled has no
// payload or error.
type StoredTask struct {
	*storepb.Task
	Place TaskPlace
	// At is when it may start, or when it failed or was cancelled.
	At time.Time
	// Revision changes when the task goes back in line, fails or is edited.
	Revision int64

	in bundle
}

func placeOf(line storepb.Line) TaskPlace {
	switch line {
	case failedLine:
		return TaskFailed
	case endedLine:
		return TaskCancelled
	default:
		return TaskQueued
	}
}

// FindTask looks up a task by its key.
func (a *App) FindTask(ctx context.Context, job, key string) (StoredTask, error) {
	q, found := queue{a, job}, StoredTask{}
	// Each read gets the bundle that the one before was pointed to.
	for keys := []string{q.pointerKey(key), q.purgeKey()}; ; keys = append(keys[:2], q.bundleKey(found.in)) {
		resp, err := a.transact(ctx, "look up a task of job "+job, nil, gets(keys), nil)
		if err != nil || got(resp) == nil || firstFound(resp.Responses[1:2]) != nil {
			return StoredTask{}, err
		}
		if got(resp).ModRevision == found.Revision {
			if kv := firstFound(resp.Responses[2:]); kv != nil {
				if found.in = q.readBundle(found.in.line, kv); len(found.in.tasks) == 0 {
					return StoredTask{}, fmt.Errorf("the stored record %s is damaged", kv.Key)
				}
			}
			if i := found.in.indexOf(key); i >= 0 {
				found.Task = found.in.tasks[i]
			} else {
				found.Place = TaskTaken
			}
			return found, nil
		}
		p := &storepb.TaskPointer{}
		if err := unmarshal(got(resp), p); err != nil {
			return StoredTask{}, err
		}
		found = StoredTask{
			Task:  &storepb.Task{Key: key, Due: p.Due, EnqueuedAt: p.EnqueuedAt, Attempts: p.Attempts},
			Place: placeOf(p.Line), At: position(p.Position).time(), Revision: got(resp).ModRevision,
			in: bundle{line: p.Line, position: position(p.Position), id: p.Id},
		}
		if found.Place == TaskCancelled {
			return found, nil
		}
	}
}

func (b bundle) indexOf(key string) int {
	return slices.IndexFunc(b.tasks, func(t *storepb.Task) bool { return t.Key == key })
}

// ClaimedTasks returns the job's tasks that the leader has taken off the queue,
// and not yet put in a run.
func (a *App) ClaimedTasks(ctx context.Context, job string) (tasks []*storepb.Task, err error) {
	kvs, _, err := a.listNow(ctx, under(a.requestsOf(job)+claimPrefix))
	if err != nil {
		return nil, err
	}
	for _, kv := range kvs {
		claim := &storepb.Request{}
		if err := unmarshal(kv, claim); err != nil {
			return nil, err
		}
		tasks = append(tasks, claim.GetTasks().GetTasks()...)
	}
	return tasks, nil
}

// ErrBadCursor means that ListTasks was to go on from something that it did not return.
var ErrBadCursor = errors.New("not a place in a list of tasks")

// ListTasks returns up to limit of a job's queued or failed tasks, in order of
// time, and what to pass as after for the next page, if there is one.
func (a *App) ListTasks(ctx context.Context, job string, place TaskPlace, after string, limit int) (tasks []StoredTask, next string, err error) {
	// A cursor is a bundle's name and a task's key.
	name, key := after, ""
	if n := len(bundle{}.name()); len(after) > n {
		name, key = after[:n], after[n:]
	}
	if _, _, err := parseBundleName(name); after != "" && (err != nil || key == "") {
		return nil, "", ErrBadCursor
	}
	// The first bundle may have nothing new, and one task more shows a next page.
	bundles, _, err := queue{a, job}.head(ctx, place, name, limit+2)
	for _, b := range bundles {
		if b.name() == name {
			b.tasks = b.tasks[b.indexOf(key)+1:]
		}
		for _, t := range b.tasks {
			if len(tasks) == limit {
				return tasks, next, nil
			}
			tasks, next = append(tasks, StoredTask{Task: t, Place: place, At: b.position.time()}), b.name()+t.Key
		}
	}
	return tasks, "", err
}

// CountTasks counts a job's queued or failed tasks. To bound its cost it looks
// into the first bundles only, and takes each of the others for one task.
func (a *App) CountTasks(ctx context.Context, job string, place TaskPlace) (n int, atLeast bool, err error) {
	const opened = 200
	bundles, unread, err := queue{a, job}.head(ctx, place, "", opened)
	for _, b := range bundles {
		n += len(b.tasks)
	}
	return n + unread, unread > 0, err
}

// head reads the first bundles from a name on, and counts those after them.
func (q queue) head(ctx context.Context, place TaskPlace, from string, limit int) (bundles []bundle, unread int, err error) {
	line := waitingLine
	if place == TaskFailed {
		line = failedLine
	}
	dir := q.lineDir(line)
	get := clientv3.OpGet(dir+from, clientv3.WithRange(under(dir).to), clientv3.WithLimit(int64(limit)))
	resp, err := q.transact(ctx, "list the tasks of job "+q.job, []clientv3.Cmp{absent(q.purgeKey())}, []clientv3.Op{get}, nil)
	if err != nil || !resp.Succeeded {
		return nil, 0, err
	}
	found := resp.Responses[0].GetResponseRange()
	for _, kv := range found.GetKvs() {
		bundles = append(bundles, q.readBundle(line, kv))
	}
	return bundles, int(found.GetCount()) - len(bundles), nil
}
