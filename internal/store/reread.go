package store

import (
	"context"
	"errors"
	"math"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Bookmark is how far an app has been read. The zero value is before the start.
type Bookmark struct {
	// pack is the newest pack's key. Packs never change and go oldest first, so
	// while that one is there, so are all that have been written since.
	pack    string
	written int64 // the revision that wrote it
	// others has the revision that last wrote each key outside the ledger.
	others map[string]int64
}

// Read returns what [App.Observe] would start with, but for the requests.
func (a *App) Read(ctx context.Context) (Observation, error) {
	return a.Reread(ctx, &Bookmark{})
}

// Reread returns what has changed since a bookmark, and moves that along. Where
// it cannot tell, it returns the whole state, as [App.Read] does.
func (a *App) Reread(ctx context.Context, mark *Bookmark) (Observation, error) {
	changes, rev, err := a.changesSince(ctx, *mark)
	fresh := errors.Is(err, errMissed) || errors.Is(err, rpctypes.ErrCompacted)
	if fresh {
		var kvs []*mvccpb.KeyValue
		kvs, rev, err = a.listNow(ctx, a.between(latestDir, reportDir))
		changes, *mark = asPuts(kvs), Bookmark{others: map[string]int64{}}
	}
	if err != nil {
		return Observation{}, err
	}
	packs := a.key(ledgerDir)
	for _, c := range changes {
		switch key := string(c.Kv.Key); {
		case c.Type == mvccpb.DELETE:
			delete(mark.others, key)
		case strings.HasPrefix(key, packs):
			mark.pack, mark.written = key, c.Kv.ModRevision
		default:
			mark.others[key] = c.Kv.ModRevision
		}
	}
	return Observation{Events: a.decode(changes), Fresh: fresh, Revision: rev}, nil
}

// changesSince returns the changes from a bookmark up to the present revision, or errMissed.
func (a *App) changesSince(ctx context.Context, mark Bookmark) (changes []*clientv3.Event, rev int64, err error) {
	if mark.pack == "" {
		return nil, 0, errMissed
	}
	others := []span{a.between(latestDir, ledgerDir), a.between(liveDir, reportDir)}
	reads := []clientv3.Op{clientv3.OpGet(mark.pack+"\x00", clientv3.WithRange(under(a.key(ledgerDir)).to), clientv3.WithLimit(pageSize))}
	for _, keys := range others {
		reads = append(reads, clientv3.OpGet(keys.from, clientv3.WithRange(keys.to), clientv3.WithKeysOnly()))
	}
	resp, err := a.transact(ctx, "read app "+a.name, []clientv3.Cmp{unchanged(mark.pack, mark.written)}, reads, nil)
	if err != nil {
		return nil, 0, err
	}
	if !resp.Succeeded || resp.Responses[0].GetResponseRange().GetMore() {
		return nil, 0, errMissed
	}
	changes, rev = asPuts(resp.Responses[0].GetResponseRange().GetKvs()), resp.Header.GetRevision()

	present := make(map[string]bool, len(mark.others))
	for i, keys := range others {
		oldest := int64(math.MaxInt64) // of the writes that are news
		for _, kv := range resp.Responses[1+i].GetResponseRange().GetKvs() {
			if present[string(kv.Key)] = true; mark.others[string(kv.Key)] != kv.ModRevision {
				oldest = min(oldest, kv.ModRevision)
			}
		}
		if oldest > rev {
			continue
		}
		kvs, _, err := a.list(ctx, keys, rev, clientv3.WithMinModRev(oldest))
		if err != nil {
			return nil, 0, err
		}
		changes = append(changes, asPuts(kvs)...)
	}
	for key := range mark.others {
		if !present[key] {
			changes = append(changes, &clientv3.Event{Type: mvccpb.DELETE, Kv: &mvccpb.KeyValue{Key: []byte(key)}})
		}
	}
	return changes, rev, nil
}
