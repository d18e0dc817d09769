package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/proto/storepb"
)

// opsPerLevel fits etcd's default of 128 operations: a nested transaction gets
// what its parent leaves of that number, and siblings do not share.
const opsPerLevel = 64

// MaxOps is the most operations that one Batch may hold.
const MaxOps = (opsPerLevel - recallOps) * opsPerLevel

var errOutOfSequence = errors.New("etcd refused the commit: the term is over, or the records have changed under this leader")

// Batch is the writes of one transaction of the leader.
type Batch struct {
	// Number names the batch's pack, journal record and inbox records. It is
	// higher than that of every batch before.
	Number  uint64
	Pack    []byte
	Journal []byte
	// Packs and journal records up to these numbers are deleted; 0 for none.
	DropPacks, DropJournal uint64
	Mail                   []Mail
	// Retired lists the jobs whose operator layer is deleted.
	Retired []string
	// Handled lists the requests that are deleted.
	Handled []RequestFiled
	// Posted lists the requests that are filed.
	Posted []Posted
	// Recalled lists triggers that were posted and then killed, by earlier batches.
	Recalled []Recall
	// Parcels are stored, and those on DropShelves deleted. No parcel may be on one of those.
	Parcels     []Parcel
	DropShelves []Shelf
	// Tasks lists the delayed tasks that leave the leader's hands.
	Tasks []TaskEnd
}

// Posted is a request that a leader files, with its own app or another. Being
// part of a commit, it is filed exactly once.
type Posted struct {
	App, Job, Name string
	// Request is an encoded [storepb.Request].
	Request []byte
}

// Recall takes back a posted trigger and its kill, if the trigger still waits and
// its app has no leader. A leader would deal with both itself, and one that is
// elected later sees neither. Without this they would pile up in an app that is gone.
type Recall struct{ App, Job, Trigger, Kill string }

// recallOps is how many operations the nested transaction of a Recall has.
const recallOps = 2

func (s *Store) recall(r Recall) clientv3.Op {
	app := s.App(r.App)
	trigger, kill := app.requestsOf(r.Job)+r.Trigger, app.requestsOf(r.Job)+r.Kill
	return clientv3.OpTxn([]clientv3.Cmp{absent(app.key(leaderKey)), present(trigger)},
		[]clientv3.Op{clientv3.OpDelete(trigger), clientv3.OpDelete(kill)}, nil)
}

// TaskEnd says what becomes of a task that was taken off its queue. Each costs a
// commit up to three operations, but for those that succeeded, which share a few.
type TaskEnd struct {
	Job  string
	Task *storepb.Task
	Fate Fate
	// At is the time of the end, or for FateAgain when the task is next due.
	At int64
}

// Fate is where a task goes.
type Fate int

// The fates.
const (
	FateSucceeded Fate = iota
	FateFailed
	FateAgain
)

// Mail is what a Batch does to one instance's inbox and reports.
type Mail struct {
	Instance InstanceID
	// Inbox is a new inbox record, if not empty.
	Inbox []byte
	// Inbox records up to this number are deleted; 0 for none.
	DropInbox uint64
	// Reports from FirstReport to DropReports are deleted; none if that is 0.
	FirstReport, DropReports uint64
}

// Load shuts out every transaction that was sent before, whether by an earlier
// leader or by this one with an unknown outcome, and returns the app's records
// as they then stand.
func (t *Term) Load(ctx context.Context) ([]Event, error) {
	for {
		if err := t.fence(ctx); err != nil {
			return nil, err
		}
		kvs, _, err := t.list(ctx, t.between(ledgerDir, sequenceKey), t.sequence)
		if !errors.Is(err, rpctypes.ErrCompacted) {
			t.loadQueues(kvs)
			return t.decode(asPuts(kvs)), err
		}
	}
}

func (t *Term) fence(ctx context.Context) error {
	t.swept = nil // the last commit may have deleted nothing
	err := t.persist(ctx, "take over as leader", func(ctx context.Context) error {
		resp, err := t.client.Txn(ctx).If(t.leading()).Then(t.bump()).Commit()
		if t.sequence = 0; err == nil && resp.Succeeded {
			t.sequence = resp.Header.GetRevision()
		}
		return err
	})
	if err == nil && t.sequence == 0 {
		return ErrDeposed
	}
	return err
}

// Feed returns the feed that hands apply, in order, what executors and operators
// write after the last Load. Call it before the first Commit. A write to a queue
// of tasks is no event, but apply is called for it all the same, so that a Claim follows.
func (t *Term) Feed(apply func([]Event)) Feed {
	keys, queues := t.between(liveDir, sequenceKey), t.queues
	return Feed{keys.from, keys.to, t.sequence, func(changes []*clientv3.Event) {
		changes, rung := queues.overhear(t.App, changes)
		if events := t.decode(changes); len(events) > 0 || rung {
			apply(events)
		}
	}}
}

// Commit writes a batch, all or nothing. After any error it is unknown whether
// it did, or still will: the caller must Load again.
func (t *Term) Commit(ctx context.Context, b *Batch) error {
	var resp *clientv3.TxnResponse
	err := t.try(ctx, func(ctx context.Context) (err error) {
		resp, err = t.client.Txn(ctx).
			If(t.leading(), unchanged(t.key(sequenceKey), t.sequence)).
			Then(nest(t.operations(b))...).Commit()
		return err
	})
	if err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	if !resp.Succeeded {
		return errOutOfSequence
	}
	t.sequence = resp.Header.GetRevision()
	return nil
}

// bump leaves out the last batch's number, so a FollowRun from there takes the slower way.
func (t *Term) bump() clientv3.Op { return clientv3.OpPut(t.key(sequenceKey), "") }

func (t *Term) operations(b *Batch) []clientv3.Op {
	if t.swept == nil || len(t.swept) > MaxOps { // most are of instances that have gone
		t.swept = map[string]uint64{}
	}
	ops := []clientv3.Op{clientv3.OpPut(t.key(sequenceKey), hex(b.Number))} // for FollowRun
	write := func(dir string, value []byte, drop uint64) {
		if len(value) > 0 {
			ops = append(ops, clientv3.OpPut(dir+hex(b.Number), string(value)))
		}
		if from := t.swept[dir]; drop > 0 && drop >= from {
			ops, t.swept[dir] = append(ops, deleteNumbers(dir, from, drop)), drop+1
		}
	}
	write(t.key(ledgerDir), b.Pack, b.DropPacks)
	write(t.key(journalDir), b.Journal, b.DropJournal)
	for _, m := range b.Mail {
		write(t.inboxOf(m.Instance), m.Inbox, m.DropInbox)
		if m.DropReports > 0 {
			ops = append(ops, deleteNumbers(t.reportsOf(m.Instance), m.FirstReport, m.DropReports))
		}
	}
	for _, job := range b.Retired {
		ops = append(ops, clientv3.OpDelete(t.overrideKey(job)))
	}
	for _, r := range b.Handled {
		ops = append(ops, clientv3.OpDelete(t.requestsOf(r.Job)+r.Name))
	}
	for _, r := range b.Posted {
		ops = append(ops, clientv3.OpPut(t.Store.App(r.App).requestsOf(r.Job)+r.Name, string(r.Request)))
	}
	for _, r := range b.Recalled {
		ops = append(ops, t.recall(r))
	}
	return slices.Concat(ops, t.parcelOperations(b), t.taskOperations(b))
}

// nest groups operations that are too many for one level.
func nest(ops []clientv3.Op) []clientv3.Op {
	if len(ops) <= 2*opsPerLevel-recallOps {
		return ops
	}
	var groups []clientv3.Op
	for group := range slices.Chunk(ops, opsPerLevel) {
		groups = append(groups, clientv3.OpTxn(nil, group, nil))
	}
	return groups
}
