package store

import (
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

// A transaction of Enqueue holds groups of bundles. Each group is a nested
// transaction, which lands if none of its keys is taken. The two levels share
// etcd's 128 operations.
var (
	groupRoom = load{ops: 108, bytes: 128 << 10}
	writeRoom = load{ops: 16, bytes: 512 << 10}
)

// Enqueueing is tasks to be added to one job's queue.
type Enqueueing struct {
	Job string
	// Each task has a key, and may have a payload. One that is overdue goes in line as due now.
	Tasks []*storepb.Task
	// Premise, if set, is what the job was checked against.
	Premise *Premise
	// At is the caller's clock. It becomes the tasks' EnqueuedAt.
	At time.Time
}

// Enqueue adds the tasks whose keys the job does not know, and says which those
// were. It needs no leader. After ErrOutdated none has been added, and after any
// other error some may have been, each one whole.
func (a *App) Enqueue(ctx context.Context, e Enqueueing) (added []bool, err error) {
	w := enqueuer{
		queue: queue{a, e.Job}, premise: e.Premise, at: e.At.UnixMicro(),
		index: make(map[string]int, len(e.Tasks)), added: make([]bool, len(e.Tasks)),
	}
	for i, t := range e.Tasks {
		if _, repeated := w.index[t.Key]; !repeated {
			w.index[t.Key], t.EnqueuedAt = i, w.at
			w.putOff(t)
		}
	}
	for len(w.left) > 0 {
		groups := slices.Collect(batches(bundled(waitingLine, w.left, uint64(w.at)), groupRoom, w.weigh))
		w.left = nil
		for some := range batches(groups, writeRoom, w.weighGroup) {
			if err := w.add(ctx, some); err != nil {
				return nil, err
			}
		}
	}
	return w.added, nil
}

// enqueuer is one call of Enqueue.
type enqueuer struct {
	queue
	premise *Premise
	at      int64
	index   map[string]int // of each key among the caller's tasks
	added   []bool
	left    []placing // for the next round
	// unsure says that a write had an unknown outcome, so a key that is found
	// taken may have been taken by this call.
	unsure bool
}

func (w *enqueuer) putOff(t *storepb.Task) { w.left = append(w.left, placing{t, max(t.Due, w.at)}) }

func (w *enqueuer) weigh(b bundle) load {
	// A pointer's key is sent twice, to be compared and to be put.
	const framing = 64
	l := load{ops: len(b.tasks) + 1, bytes: len(w.prefix) + len(w.job) + framing}
	for _, t := range b.tasks {
		l.bytes += proto.Size(t) + 2*(len(w.prefix)+len(w.job)+len(t.Key)+framing)
	}
	return l
}

func (w *enqueuer) weighGroup(group []bundle) load {
	l := load{ops: 1}
	for _, b := range group {
		l.bytes += w.weigh(b).bytes
	}
	return l
}

// add writes groups in one transaction, and sorts out those that did not land.
func (w *enqueuer) add(ctx context.Context, groups [][]bundle) error {
	var ops []clientv3.Op
	for _, group := range groups {
		var isNew []clientv3.Cmp
		var writes []clientv3.Op
		for _, b := range group {
			for _, t := range b.tasks {
				isNew = append(isNew, absent(w.pointerKey(t.Key)))
			}
			writes = append(writes, w.insert(b)...)
		}
		ops = append(ops, clientv3.OpTxn(isNew, writes, nil))
	}
	resp, err := w.commit(ctx, append(ops, w.ring(groups[0][0])))
	if err != nil {
		return err
	}
	for i, group := range groups {
		var tasks []*storepb.Task
		for _, b := range group {
			tasks = append(tasks, b.tasks...)
		}
		if resp.Responses[i].GetResponseTxn().GetSucceeded() {
			for _, t := range tasks {
				w.added[w.index[t.Key]] = true
			}
		} else if err := w.sift(ctx, tasks); err != nil {
			return err
		}
	}
	return nil
}

// commit makes the writes once the tasks of the job's last life, if any, are gone.
func (w *enqueuer) commit(ctx context.Context, ops []clientv3.Op) (resp *clientv3.TxnResponse, err error) {
	for {
		err := w.persist(ctx, "enqueue tasks for job "+w.job, func(ctx context.Context) (err error) {
			resp, err = w.client.Txn(ctx).If(append(w.holds(w.premise, w.job), absent(w.purgeKey()))...).
				Then(ops...).Else(clientv3.OpGet(w.purgeKey())).Commit()
			if err != nil {
				// The job was there when this was first sent, and a caller who was told
				// to start over could not learn what had been added.
				w.unsure, w.premise = true, nil
			}
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case resp.Succeeded:
			w.premise = nil
			return resp, nil
		case got(resp) == nil:
			return nil, ErrOutdated
		}
		if err := w.purge(ctx, got(resp).ModRevision); err != nil {
			return nil, err
		}
	}
}

// sift leaves for the next round those of a group's tasks whose keys are free.
func (w *enqueuer) sift(ctx context.Context, tasks []*storepb.Task) error {
	keys := make([]string, len(tasks))
	for i, t := range tasks {
		keys[i] = w.pointerKey(t.Key)
	}
	resp, err := w.transact(ctx, "look up tasks of job "+w.job, nil, gets(keys), nil)
	if err != nil {
		return err
	}
	for i, t := range tasks {
		pointer := &storepb.TaskPointer{}
		if kv := firstFound(resp.Responses[i : i+1]); kv == nil {
			w.putOff(t)
		} else if w.unsure && unmarshal(kv, pointer) == nil {
			w.added[w.index[t.Key]] = pointer.EnqueuedAt == w.at
		}
	}
	return nil
}
