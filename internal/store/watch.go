package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	pageSize = 500
	// probeInterval is how long a watch may be silent before it is asked for a
	// sign of life. After as long again it is reopened.
	probeInterval = 2 * time.Second
	reopenDelay   = 100 * time.Millisecond
)

var (
	errSilent = errors.New("the watch went silent")
	errMissed = errors.New("the watch has missed changes: etcd has compacted them, or was restored or replaced")
)

// Feed is a range of keys, and what to do with each change to them.
type Feed struct {
	From, To string
	// After is the revision that the changes follow. If it is 0, they start
	// with all that is there, and do so again whenever changes were missed.
	After int64
	Apply func([]*clientv3.Event)
}

// Follow drives a feed until ctx ends, or changes after its revision were missed.
func (s *Store) Follow(ctx context.Context, f Feed) error {
	if f.After == 0 {
		return s.mirror(ctx, span{f.From, f.To}, f.Apply, f.Apply)
	}
	return s.follow(ctx, span{f.From, f.To}, f.After, f.Apply)
}

// list reads a span as it was at one revision, the current one if rev is 0, and
// returns that revision.
func (s *Store) list(ctx context.Context, keys span, rev int64, filters ...clientv3.OpOption) ([]*mvccpb.KeyValue, int64, error) {
	var kvs []*mvccpb.KeyValue
	for {
		var page *clientv3.GetResponse
		err := s.persist(ctx, "read "+keys.from, func(ctx context.Context) (err error) {
			page, err = s.client.Get(ctx, keys.from,
				append(filters, clientv3.WithRange(keys.to), clientv3.WithRev(rev), clientv3.WithLimit(pageSize))...)
			return err
		})
		if err != nil {
			return nil, 0, err
		}
		if rev == 0 {
			rev = page.Header.GetRevision()
		}
		kvs = append(kvs, page.Kvs...)
		if !page.More {
			return kvs, rev, nil
		}
		keys.from = string(kvs[len(kvs)-1].Key) + "\x00"
	}
}

// follow hands apply every change to a span after revision rev, in order and
// with no gap, until ctx ends or it returns errMissed.
func (s *Store) follow(ctx context.Context, keys span, rev int64, apply func([]*clientv3.Event)) error {
	// etcd answers no probe of a watch that starts at a revision yet to come, so
	// on an idle etcd the first stream goes silent. Later ones start a revision
	// back; the first does not, since catching up can take etcd 100 ms.
	for start := rev + 1; ; start = rev {
		err := s.watchOnce(ctx, keys, start, &rev, apply)
		if errors.Is(err, rpctypes.ErrCompacted) || errors.Is(err, errMissed) {
			return errMissed
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.log.Debug("reopening a watch", "keys", keys.from, "cause", err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(reopenDelay):
		}
	}
}

// followLog is follow for keys that are written once, in order, of which few are
// older than rev. A watch that starts in the past waits up to 100 ms for etcd to
// catch it up. This one starts at the present, and lists what lies before.
func (s *Store) followLog(ctx context.Context, keys span, rev int64, apply func([]*clientv3.Event)) error {
	if _ = s.watchOnce(ctx, keys, 0, &rev, apply); ctx.Err() != nil {
		return ctx.Err()
	}
	return s.follow(ctx, keys, rev, apply) // it meets the same fault, if that lasts
}

// watchOnce follows one stream for as long as it gives signs of life. It hands
// apply the changes after rev, and moves rev along. A start of 0 is the present.
func (s *Store) watchOnce(ctx context.Context, keys span, start int64, rev *int64, apply func([]*clientv3.Event)) error {
	// A watcher of its own has a stream of its own: it goes to the next member,
	// logs in afresh, and no slower watch can hold up the answer to a probe.
	watcher := clientv3.NewWatcher(s.client)
	defer watcher.Close()
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	// Opening and probing both block on a dead connection.
	giveUp := time.AfterFunc(2*probeInterval, cancel)
	defer giveUp.Stop()
	probe := time.NewTimer(probeInterval)
	defer probe.Stop()

	responses := watcher.Watch(ctx, keys.from, clientv3.WithRange(keys.to), clientv3.WithRev(start), clientv3.WithCreatedNotify())
	for {
		select {
		case <-probe.C:
			if err := watcher.RequestProgress(ctx); err != nil {
				return err
			}
		case r, open := <-responses:
			if !open {
				return errSilent
			}
			if err := r.Err(); err != nil {
				return err
			}
			// A first stream is exempt: its member may be a moment behind the one
			// that was listed. If etcd has gone back, it goes silent and is reopened.
			if r.Created && start == *rev && r.Header.GetRevision() < start {
				return errMissed
			}
			if r.Created && start == 0 {
				kvs, _, err := s.list(ctx, keys, r.Header.GetRevision())
				if err != nil {
					return err
				}
				r.Events = asPuts(kvs)
			}
			giveUp.Stop()
			unseen := slices.DeleteFunc(slices.Clone(r.Events), func(e *clientv3.Event) bool { return e.Kv.ModRevision <= *rev })
			if n := len(unseen); n > 0 {
				// Not the header's revision: that runs ahead while catching up.
				*rev = unseen[n-1].Kv.ModRevision
				apply(unseen)
			} else if r.IsProgressNotify() {
				*rev = max(*rev, r.Header.GetRevision())
			}
			giveUp.Reset(2 * probeInterval)
			probe.Reset(probeInterval)
		}
	}
}

// mirror hands reset all of a span and then apply its changes, and starts over
// whenever changes were missed. It returns when ctx ends or etcd refuses.
func (s *Store) mirror(ctx context.Context, keys span, reset, apply func([]*clientv3.Event)) error {
	for {
		kvs, rev, err := s.list(ctx, keys, 0)
		if err == nil {
			reset(asPuts(kvs))
			err = s.follow(ctx, keys, rev, apply)
		}
		if !errors.Is(err, rpctypes.ErrCompacted) && !errors.Is(err, errMissed) {
			return err
		}
	}
}

func asPuts(kvs []*mvccpb.KeyValue) []*clientv3.Event {
	events := make([]*clientv3.Event, len(kvs))
	for i, kv := range kvs {
		events[i] = &clientv3.Event{Type: mvccpb.PUT, Kv: kv}
	}
	return events
}
