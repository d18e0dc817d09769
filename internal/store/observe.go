package store

import (
	"context"
	"errors"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Ping fails unless etcd answers a read with a quorum behind it.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := s.client.Get(ctx, s.appsDir(), clientv3.WithCountOnly())
	return err
}

// Apps returns the names of the namespace's apps.
func (s *Store) Apps(ctx context.Context) (apps []string, err error) {
	kvs, _, err := s.listNow(ctx, under(s.appsDir()))
	for _, kv := range kvs {
		apps = append(apps, string(kv.Key[len(s.appsDir()):]))
	}
	return apps, err
}

// WatchApps tells found the names of the namespace's apps, first of all that
// exist, even if none do, and then of new ones. A name may come twice. It runs
// until ctx ends.
func (s *Store) WatchApps(ctx context.Context, found func(apps []string)) error {
	apply := func(changes []*clientv3.Event) {
		var apps []string
		for _, c := range changes {
			if c.Type == mvccpb.PUT {
				apps = append(apps, string(c.Kv.Key[len(s.appsDir()):]))
			}
		}
		found(apps)
	}
	return s.mirror(ctx, under(s.appsDir()), apply, apply)
}

// Observation is some changes to an app's leader, ledger, instances, their
// statuses, the operator layers and the waiting requests.
type Observation struct {
	Events []Event
	// Fresh says that the events are the whole state, and replace all that came before.
	Fresh bool
	// Revision is that of the last change, or later.
	Revision int64
}

// RequestGone says that the leader has acted on a request. Only an observer gets it.
type RequestGone struct{ Job, Name string }

func (RequestGone) isEvent() {}

// observed has the reports in its midst. They are taken along so that one
// ordered watch shows a request go and its run come.
func (a *App) observed() span { return a.between(latestDir, sequenceKey) }

// Observe hands apply the app's state, and then its changes, until ctx ends.
func (a *App) Observe(ctx context.Context, apply func(Observation)) error {
	return a.mirror(ctx, a.observed(),
		func(all []*clientv3.Event) { apply(a.observation(all, true)) },
		func(changes []*clientv3.Event) { apply(a.observation(changes, false)) })
}

func (a *App) observation(changes []*clientv3.Event, fresh bool) Observation {
	o := Observation{Fresh: fresh}
	requests, reports := a.key(requestDir), a.key(reportDir)
	for i, c := range changes {
		o.Revision = max(o.Revision, c.Kv.ModRevision)
		key := string(c.Kv.Key)
		if request, ok := strings.CutPrefix(key, requests); ok && c.Type == mvccpb.DELETE {
			job, name, _ := strings.Cut(request, "/")
			o.Events = append(o.Events, RequestGone{job, name})
		} else if !strings.HasPrefix(key, reports) {
			o.Events = append(o.Events, a.decode(changes[i:i+1])...)
		}
	}
	return o
}

// LastWrite returns the revision that an observer must reach to have seen all
// that has been written by now. It returns since if that is enough. The end of a
// lease is no write.
func (a *App) LastWrite(ctx context.Context, since int64) (int64, error) {
	keys := a.observed()
	newer := clientv3.OpGet(keys.from, clientv3.WithRange(keys.to), clientv3.WithMinModRev(since+1), clientv3.WithKeysOnly())
	resp, err := a.transact(ctx, "catch up with app "+a.name, nil, []clientv3.Op{newer}, nil)
	if err != nil {
		return 0, err
	}
	for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
		since = max(since, kv.ModRevision)
	}
	return since, nil
}

// listNow lists a span, and starts over if etcd compacts between two pages.
func (s *Store) listNow(ctx context.Context, keys span) ([]*mvccpb.KeyValue, int64, error) {
	for {
		if kvs, rev, err := s.list(ctx, keys, 0); !errors.Is(err, rpctypes.ErrCompacted) {
			return kvs, rev, err
		}
	}
}
