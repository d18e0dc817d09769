package store

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrDeposed means that a term is over: the leader key is gone or another's.
var ErrDeposed = errors.New("this instance is not the leader any more")

// Term is one instance's time as leader.
type Term struct {
	*App
	elected  int64 // revision that created the leader key
	sequence int64 // revision of this term's last write to the sequence key
	// swept has the lowest number that may be left in each folder. Until etcd
	// compacts, a range costs it time for every key that was ever in it.
	swept  map[string]uint64
	queues *queues // since the last Load
}

// TryClaim takes the leader key if it is free. Otherwise it returns no term, and
// the revision at which it found the key taken.
//
// The key lives under the instance's lease, so a term cannot outlast it, and
// every write of the term compares the key.
func (l *Lease) TryClaim(ctx context.Context) (term *Term, taken int64, err error) {
	key := l.key(leaderKey)
	resp, err := l.transact(ctx, "stand for leader", []clientv3.Cmp{absent(key)},
		[]clientv3.Op{clientv3.OpPut(key, l.ID.String(), clientv3.WithLease(l.ID.lease()))}, gets([]string{key}))
	switch {
	case err != nil:
		return nil, 0, err
	case resp.Succeeded:
		return &Term{App: l.App, elected: resp.Header.GetRevision()}, 0, nil
	case InstanceID(got(resp).Lease) == l.ID: // an earlier try landed after all
		return &Term{App: l.App, elected: got(resp).CreateRevision}, 0, nil
	}
	return nil, resp.Header.GetRevision(), nil
}

// Claim is TryClaim, but if the key is taken it waits until that changes, and
// the caller may then claim again.
func (l *Lease) Claim(ctx context.Context) (term *Term, won bool, err error) {
	term, taken, err := l.TryClaim(ctx)
	if term != nil || err != nil {
		return term, err == nil, err
	}
	watching, changed := context.WithCancel(ctx)
	defer changed()
	if err = l.follow(watching, only(l.key(leaderKey)), taken, func([]*clientv3.Event) { changed() }); errors.Is(err, errMissed) {
		return nil, false, nil
	}
	return nil, false, ctx.Err()
}

// Leader returns the instance that leads the app, or 0 if none does.
func (a *App) Leader(ctx context.Context) (InstanceID, error) {
	kvs, _, err := a.list(ctx, only(a.key(leaderKey)), 0)
	if len(kvs) == 0 {
		return 0, err
	}
	return InstanceID(kvs[0].Lease), nil
}

// Resign ends the term, if it is not over already.
func (t *Term) Resign(ctx context.Context) error {
	return t.persist(ctx, "resign", func(ctx context.Context) error {
		_, err := t.client.Txn(ctx).If(t.leading()).Then(clientv3.OpDelete(t.key(leaderKey))).Commit()
		return err
	})
}

func (t *Term) leading() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(t.key(leaderKey)), "=", t.elected)
}
