package store

import (
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

// CancelTask ends a queued or failed task. Like the two methods after it, it
// returns the task as it was found, and whether it was in a place to be changed.
func (a *App) CancelTask(ctx context.Context, job, key string, now time.Time) (found StoredTask, done bool, err error) {
	return queue{a, job}.move(ctx, key, []TaskPlace{TaskQueued, TaskFailed}, endedLine, func(t *storepb.Task) placing {
		return placing{&storepb.Task{Key: key, Due: t.Due, EnqueuedAt: t.EnqueuedAt, Attempts: t.Attempts}, now.UnixMicro()}
	})
}

// RescheduleTask gives a queued task another due time.
func (a *App) RescheduleTask(ctx context.Context, job, key string, due, now time.Time) (found StoredTask, done bool, err error) {
	return queue{a, job}.move(ctx, key, []TaskPlace{TaskQueued}, waitingLine, func(t *storepb.Task) placing {
		moved := proto.CloneOf(t)
		moved.Due = due.UnixMicro()
		return placing{moved, max(moved.Due, now.UnixMicro())}
	})
}

// RetryTask queues a failed task, to start now with all its attempts before it.
func (a *App) RetryTask(ctx context.Context, job, key string, now time.Time) (found StoredTask, done bool, err error) {
	return queue{a, job}.move(ctx, key, []TaskPlace{TaskFailed}, waitingLine, func(t *storepb.Task) placing {
		return placing{&storepb.Task{Key: key, Payload: t.Payload, Due: t.Due, EnqueuedAt: t.EnqueuedAt}, now.UnixMicro()}
	})
}

// move takes a task that is in one of some places out of its bundle, and puts
// what change makes of it in a bundle of its own.
func (q queue) move(ctx context.Context, key string, from []TaskPlace, to storepb.Line, change func(*storepb.Task) placing) (found StoredTask, done bool, err error) {
	var sent bundle
	for {
		last := found
		if found, err = q.FindTask(ctx, q.job, key); err != nil {
			return found, false, err
		}
		// A write that is repeated after an unknown outcome loses to itself.
		if sent.tasks != nil && found.in.line == to && found.in.name() == sent.name() {
			return last, true, nil
		}
		if !slices.Contains(from, found.Place) {
			return found, false, nil
		}
		rest, i := found.in, found.in.indexOf(key)
		rest.tasks = slices.Concat(rest.tasks[:i], rest.tasks[i+1:])
		sent = bundled(to, []placing{change(found.Task)}, uint64(found.Revision))[0]
		ops := append(q.insert(sent), q.write(rest))
		if to == waitingLine {
			ops = append(ops, q.ring(sent))
		}
		resp, err := q.transact(ctx, "change a task of job "+q.job,
			[]clientv3.Cmp{unchanged(q.bundleKey(rest), rest.revision), absent(q.purgeKey())}, ops, nil)
		if err != nil || resp.Succeeded {
			return found, err == nil, err
		}
	}
}
