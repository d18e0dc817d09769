package store

import (
	"bytes"
	"context"
	"errors"
	"math"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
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

// RunSearch says which run to look for in the journal, and where.
type RunSearch struct {
	Job, Name string
	// Floor is a number that all of the run's records are above; 0 if none is known.
	Floor uint64
	// Newest is about the number of the newest record. It bears only on the cost.
	Newest uint64
}

// ReadRun returns all that the journal holds of the newest run with a name, in
// order, and the revision that it read. News of earlier runs with that name may
// come before it.
func (a *App) ReadRun(ctx context.Context, s RunSearch) (news []RunNews, rev int64, err error) {
	for {
		if news, rev, err = a.readBack(ctx, s); !errors.Is(err, rpctypes.ErrCompacted) {
			return news, rev, err
		}
	}
}

// readBack goes back from the present in ever longer strides, until it has passed
// the run's id, which was issued before any of its records' numbers. So a run
// costs by its age, not by the journal's size.
func (a *App) readBack(ctx context.Context, s RunSearch) (news []RunNews, rev int64, err error) {
	dir := a.key(journalDir)
	keys := under(dir)
	// Numbers keep up with the clock, in microseconds.
	for stride := uint64(time.Second / time.Microsecond); ; stride = 4 * min(stride, math.MaxUint64/4) {
		from := max(s.Newest-min(stride, s.Newest), s.Floor)
		keys.from = dir + hex(from)
		var kvs []*mvccpb.KeyValue
		if kvs, rev, err = a.list(ctx, keys, rev); err != nil {
			return nil, 0, err
		}
		if news = append(a.sift(asPuts(kvs), s.Job, s.Name), news...); len(news) > 0 {
			s.Floor = max(s.Floor, news[len(news)-1].Update.GetRun().GetId())
		}
		if from <= s.Floor {
			return news, rev, nil
		}
		keys.to, s.Newest = keys.from, from
	}
}

// FollowRun hands take what the journal says of a run after a revision. It
// returns when ctx ends, or etcd no longer has the changes since then.
func (a *App) FollowRun(ctx context.Context, job, name string, after int64, take func(RunNews)) {
	keys, follow := under(a.key(journalDir)), a.follow
	if last := a.lastBatchAt(ctx, after); last != "" {
		keys.from, follow = keys.from+last+"\x00", a.followLog
	}
	err := follow(ctx, keys, after, func(changes []*clientv3.Event) {
		for _, news := range a.sift(changes, job, name) {
			take(news)
		}
	})
	if errors.Is(err, errMissed) {
		a.log.Debug("cannot follow a run from its start", "job", job, "run", name, "cause", err)
	}
}

// lastBatchAt returns the number of the last batch up to a revision, as keys have
// it. It is empty if etcd cannot tell, or the sequence key did not say.
func (a *App) lastBatchAt(ctx context.Context, rev int64) string {
	if kvs, _, _ := a.list(ctx, only(a.key(sequenceKey)), rev); len(kvs) > 0 {
		return string(kvs[0].Value)
	}
	return ""
}

func (a *App) sift(changes []*clientv3.Event, job, name string) (news []RunNews) {
	for _, c := range changes {
		// Most records are about other jobs, and need no decoding to tell.
		if c.Type == mvccpb.DELETE || !bytes.Contains(c.Kv.Value, []byte(job)) {
			continue
		}
		record := a.journalRecord(c.Kv)
		for _, u := range record.GetRuns() {
			if u.Job == job && u.Run.Label() == name {
				news = append(news, RunNews{c.Kv.ModRevision, u, record.Instances})
			}
		}
	}
	return news
}

// FollowJournal hands take the journal's records with a number above after, in
// order, and then new ones as they come, until ctx ends.
func (a *App) FollowJournal(ctx context.Context, after uint64, take func(number uint64, record *storepb.JournalRecord)) error {
	dir := a.key(journalDir)
	apply := func(changes []*clientv3.Event) {
		for _, c := range changes {
			number, err := parseHex(string(c.Kv.Key[len(dir):]))
			if c.Type == mvccpb.DELETE || err != nil || number <= after {
				continue
			}
			after = number
			if record := a.journalRecord(c.Kv); record != nil {
				take(number, record)
			}
		}
	}
	return a.mirror(ctx, span{dir + hex(after+1), under(dir).to}, apply, apply)
}

// journalRecord decodes a record, or logs that it is damaged and returns nil.
func (a *App) journalRecord(kv *mvccpb.KeyValue) *storepb.JournalRecord {
	record := &storepb.JournalRecord{}
	if err := unmarshal(kv, record); err != nil {
		a.log.Error("a stored record is damaged", "key", string(kv.Key), "cause", err)
		return nil
	}
	return record
}
