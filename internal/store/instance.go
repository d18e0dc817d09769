package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

// Format is the version of the stored records that this release writes.
const Format = 1

// errNewerFormat means that a later release has stored this app's records.
var errNewerFormat = errors.New("the app's records in etcd are in a newer format")

// enlist lists the app in its namespace, and checks the format of its records.
func (a *App) enlist(ctx context.Context) error {
	key := a.appsDir() + a.name
	info := &storepb.AppInfo{Format: Format}
	ours, err := proto.Marshal(info)
	if err != nil {
		return err
	}
	var resp *clientv3.TxnResponse
	err = a.persist(ctx, "list the app", func(ctx context.Context) (err error) {
		resp, err = a.client.Txn(ctx).If(absent(key)).
			Then(clientv3.OpPut(key, string(ours))).Else(clientv3.OpGet(key)).Commit()
		return err
	})
	if err != nil || resp.Succeeded {
		return err
	}
	if err := unmarshal(got(resp), info); err != nil {
		return err
	}
	if info.GetFormat() > Format {
		return fmt.Errorf("%w: app %q has format %d and this release knows up to %d; upgrade shardcron in this program",
			errNewerFormat, a.name, info.GetFormat(), Format)
	}
	return nil
}

// Announce writes the instance's record. The first call registers it. Calls
// must not overlap.
func (l *Lease) Announce(ctx context.Context, instance *storepb.Instance) error {
	key := l.liveKey(l.ID)
	value, err := proto.Marshal(instance)
	if err != nil {
		return err
	}
	return l.persist(ctx, "register the instance", func(ctx context.Context) error {
		for {
			// The compare keeps a try that timed out from landing on a later record.
			resp, err := l.client.Txn(ctx).If(unchanged(key, l.announced)).
				Then(clientv3.OpPut(key, string(value), clientv3.WithLease(l.ID.lease()))).
				Else(clientv3.OpGet(key)).Commit()
			switch {
			case err != nil:
				return err
			case resp.Succeeded:
				l.announced = resp.Header.GetRevision()
				return nil
			case got(resp) == nil:
				return ErrLeaseLost
			}
			l.announced = got(resp).ModRevision
		}
	})
}

// Report files a report, unless the instance is dead: then its shards are
// someone else's. The report is not attached to the lease, so it outlives its
// sender. Numbers must rise. A try that timed out may land late, as a copy.
func (l *Lease) Report(ctx context.Context, number uint64, report *storepb.Report) error {
	value, err := proto.Marshal(report)
	if err != nil {
		return err
	}
	rev, err := l.write(ctx, "report results",
		clientv3.OpPut(l.reportsOf(l.ID)+hex(number), string(value)),
		clientv3.OpPut(l.filedKey(l.ID), "", clientv3.WithLease(l.ID.lease())))
	if err == nil {
		l.filed.Store(rev)
	}
	return err
}

// Post writes the instance's status. It is also how an idle instance finds out
// that it is not registered any more.
func (l *Lease) Post(ctx context.Context, status *storepb.Status) error {
	value, err := proto.Marshal(status)
	if err != nil {
		return err
	}
	_, err = l.write(ctx, "post the status",
		clientv3.OpPut(l.key(latestDir)+l.ID.String(), string(value), clientv3.WithLease(l.ID.lease())))
	return err
}

// write commits ops if etcd still has the instance and all that it reported. A
// lease survives in a backup, but after a restore the leader would wait for
// ever for results that it has been sent once.
func (l *Lease) write(ctx context.Context, what string, ops ...clientv3.Op) (rev int64, err error) {
	remembered := clientv3.Compare(clientv3.ModRevision(l.filedKey(l.ID)), ">", l.filed.Load()-1)
	err = l.persist(ctx, what, func(ctx context.Context) error {
		resp, err := l.client.Txn(ctx).If(present(l.liveKey(l.ID)), remembered).Then(ops...).Commit()
		if err != nil {
			return err
		}
		if rev = resp.Header.GetRevision(); !resp.Succeeded {
			return ErrLeaseLost
		}
		return nil
	})
	return rev, err
}

// PeerClocks returns the wall clocks that the other instances last posted.
func (l *Lease) PeerClocks(ctx context.Context) (clocks []time.Time, err error) {
	kvs, _, err := l.listNow(ctx, under(l.key(latestDir)))
	for _, kv := range kvs {
		if status := (&storepb.Status{}); InstanceID(kv.Lease) != l.ID && unmarshal(kv, status) == nil {
			clocks = append(clocks, time.UnixMicro(status.Clock))
		}
	}
	return clocks, err
}

// Inbox returns the feed that hands take the instance's inbox records in order. A
// record may come again after a broken watch; its number tells. At a damaged
// record it calls lost, and takes no more: only this instance's end can free the
// lanes that the record named.
func (l *Lease) Inbox(take func(number uint64, inbox *storepb.Inbox), lost func(error)) Feed {
	keys, damaged := under(l.inboxOf(l.ID)), false
	return Feed{From: keys.from, To: keys.to, Apply: func(changes []*clientv3.Event) {
		for _, c := range changes {
			if c.Type == mvccpb.DELETE || damaged {
				continue
			}
			inbox := &storepb.Inbox{}
			number, err := parseHex(string(c.Kv.Key[len(keys.from):]))
			if err = errors.Join(err, unmarshal(c.Kv, inbox)); err != nil {
				damaged = true
				lost(fmt.Errorf("%w: %w", ErrLeaseLost, err))
				return
			}
			take(number, inbox)
		}
	}}
}
