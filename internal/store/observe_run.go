package store

import (
	"bytes"
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/proto/storepb"
)

// RunNews is what one journal record says of one run.
type RunNews struct {
	Revision int64
	Update   *storepb.RunUpdate
	// Instances names the instances in Update.
	Instances map[uint64]string
}

// ReadRun hands take all that the journal holds of the runs with this name, in
// order, and returns the revision that it read.
func (a *App) ReadRun(ctx context.Context, job, name string, take func(RunNews)) (int64, error) {
	kvs, rev, err := a.listNow(ctx, under(a.key(journalDir)))
	a.sift(asPuts(kvs), job, name, take)
	return rev, err
}

// FollowRun hands take what the journal says of a run after a revision. It
// returns when ctx ends, or etcd no longer has the changes since then.
func (a *App) FollowRun(ctx context.Context, job, name string, after int64, take func(RunNews)) {
	keys, follow := under(a.key(journalDir)), a.follow
	if last := a.lastBatchAt(ctx, after); last != "" {
		keys.from, follow = keys.from+last+"\x00", a.followLog
	}
	err := follow(ctx, keys, after, func(changes []*clientv3.Event) { a.sift(changes, job, name, take) })
	if errors.Is(err, errMissed) {
		a.log.Debug("cannot follow a run from its start", "job", job, "run", name, "cause", err)
	}
}

// lastBatchAt returns the number of the last batch up to a revision, as keys have
// it. It is empty if etcd cannot tell, or the sequence key did not say.
func (a *App) lastBatchAt(ctx context.Context, rev int64) string {
	key := a.key(sequenceKey)
	if kvs, _, _ := a.list(ctx, span{key, key + "\x00"}, rev); len(kvs) > 0 {
		return string(kvs[0].Value)
	}
	return ""
}

func (a *App) sift(changes []*clientv3.Event, job, name string, take func(RunNews)) {
	for _, c := range changes {
		// Most records are about other jobs, and need no decoding to tell.
		if c.Type == mvccpb.DELETE || !bytes.Contains(c.Kv.Value, []byte(job)) {
			continue
		}
		record := a.journalRecord(c.Kv)
		for _, u := range record.GetRuns() {
			if u.Job == job && u.Run.Label() == name {
				take(RunNews{c.Kv.ModRevision, u, record.Instances})
			}
		}
	}
}
