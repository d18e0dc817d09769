package sim

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/shardcron/shardcron/internal/store"
)

// errUnknown is a call that timed out. It is marked as permanent, so that package
// store does not wait in real time; the simulation calls again itself.
var errUnknown = errors.New("timed out")

// network is etcd as processes reach it: with delays, timeouts and outages. It
// stands in for the connection of a real client.
type network struct {
	pb.KVClient
	pb.LeaseClient
	*world
	keys      *keyspace
	caller    *process // nil for an operator
	sure      bool     // calls go through, whatever else is going on
	meanwhile func()   // happens once, just before the next transaction that compares
	downUntil time.Duration
	compacted int // how much of the history is gone
	leases    []*lease
	watches   []*watch
}

type lease struct {
	id      int64
	expires time.Duration
}

// NewClient returns a client that never connects, for [Run] to route. Making one
// is slow, so keep it for one seed after another.
func NewClient() (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: []string{"127.0.0.1:1"}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return nil, errUnknown }),
	}})
}

// route sends a client's calls here, until the returned function is called.
func (n *network) route(client *clientv3.Client) (undo func()) {
	kv, leases := client.KV, client.Lease
	client.KV, client.Lease = clientv3.NewKVFromKVClient(n, client), clientv3.NewLeaseFromLeaseClient(n, client, time.Second)
	return func() {
		_ = client.Lease.Close()
		client.KV, client.Lease = kv, leases
	}
}

func (n *network) reaches(p *process) bool {
	return n.now >= n.downUntil && (p == nil || n.now >= p.cutUntil)
}

// send delivers a call, or times it out. One that times out may still arrive, at
// once or much later.
func (n *network) send(apply func() error) error {
	timedOut := backoff.Permanent(errUnknown)
	switch {
	case n.sure:
		return n.commit(apply)
	case !n.reaches(n.caller):
		return timedOut
	case !n.faulty || !n.chance(n.plan.timeouts):
		return n.commit(apply)
	case n.chance(0.3):
		n.log(n.caller, "a call times out, although it has arrived")
		_ = n.commit(apply)
	case n.chance(0.7):
		n.log(n.caller, "a call times out, and is still on its way")
		from := n.caller
		n.after(nil, n.skewed(time.Millisecond, 5*time.Second), func() {
			if n.now >= n.downUntil {
				n.log(from, "a call that timed out arrives")
				_ = n.commit(apply)
			}
		})
	}
	return timedOut
}

func (n *network) commit(apply func() error) error {
	before := len(n.keys.history)
	err := apply()
	changes := n.keys.history[before:]
	n.witness(changes)
	for _, w := range n.watches {
		if slices.ContainsFunc(changes, w.covers) {
			n.notify(w)
		}
	}
	return err
}

// Txn implements [pb.KVClient].
func (n *network) Txn(_ context.Context, r *pb.TxnRequest, _ ...grpc.CallOption) (*pb.TxnResponse, error) {
	if do, caller := n.meanwhile, n.caller; do != nil && len(r.Compare) > 0 {
		n.meanwhile, n.caller = nil, nil
		do()
		n.caller = caller
	}
	var resp *pb.TxnResponse
	err := n.send(func() (err error) {
		resp, err = n.keys.txn(r)
		return err
	})
	// A deposed leader hears of its successor's writes, and may decide nonsense.
	if errors.Is(err, rpctypes.ErrGRPCDuplicateKey) && !n.keys.allHold(r.Compare) {
		return nil, backoff.Permanent(err)
	}
	return resp, backoff.Permanent(n.screen(err))
}

// Range implements [pb.KVClient].
func (n *network) Range(_ context.Context, r *pb.RangeRequest, _ ...grpc.CallOption) (*pb.RangeResponse, error) {
	return n.keys.get(r), n.send(func() error { return nil })
}

// LeaseGrant implements [pb.LeaseClient].
func (n *network) LeaseGrant(_ context.Context, r *pb.LeaseGrantRequest, _ ...grpc.CallOption) (*pb.LeaseGrantResponse, error) {
	id := n.rand.Int64N(1<<62) + 1
	return &pb.LeaseGrantResponse{ID: id, TTL: r.TTL}, n.send(func() error {
		n.keys.leases[id], n.leases = true, append(n.leases, &lease{id, n.now + n.plan.ttl})
		return nil
	})
}

// LeaseRevoke implements [pb.LeaseClient].
func (n *network) LeaseRevoke(_ context.Context, r *pb.LeaseRevokeRequest, _ ...grpc.CallOption) (*pb.LeaseRevokeResponse, error) {
	return &pb.LeaseRevokeResponse{}, n.send(func() error { n.keys.revoke(r.ID); return nil })
}

// expire ends the leases that have run out, twice a second as etcd does.
func (n *network) expire() {
	for _, l := range slices.Clone(n.leases) {
		if n.keys.leases[l.id] && n.now >= n.downUntil && n.now >= l.expires {
			n.log(nil, "lease %s ends", short(store.InstanceID(l.id)))
			_ = n.commit(func() error { n.keys.revoke(l.id); return nil })
		}
	}
	n.leases = slices.DeleteFunc(n.leases, func(l *lease) bool { return !n.keys.leases[l.id] })
	n.after(nil, 500*time.Millisecond, n.expire)
}

// outage stops etcd for a while. It comes back with every lease extended.
func (n *network) outage(d time.Duration) {
	n.downUntil = max(n.downUntil, n.now+d)
	for _, l := range n.leases {
		l.expires = n.downUntil + n.plan.ttl + time.Second
	}
}

// watch is a feed that a process follows.
type watch struct {
	store.Feed
	by      *process
	next    int // in the history
	pending bool
	closed  bool
	missed  func() // nil to list again
}

func (w *watch) covers(e *clientv3.Event) bool {
	return string(e.Kv.Key) >= w.From && string(e.Kv.Key) < w.To
}

// follow starts a watch from now.
func (n *network) follow(p *process, feed store.Feed, missed func()) *watch {
	w := &watch{Feed: feed, by: p, next: len(n.keys.history), missed: missed}
	if feed.After == 0 && missed == nil {
		w.next = -1
		n.notify(w)
	}
	n.watches = append(slices.DeleteFunc(n.watches, func(w *watch) bool { return w.closed || w.by.dead }), w)
	return w
}

func (w *watch) close() {
	if w != nil {
		w.closed = true
	}
}

func (n *network) notify(w *watch) {
	if w.pending || w.closed {
		return
	}
	w.pending = true
	n.after(w.by, n.latency(), func() {
		switch w.pending = false; {
		case w.closed:
		case !n.reaches(w.by):
			w.pending = true
			n.after(w.by, 300*time.Millisecond, func() { w.pending = false; n.notify(w) })
		case w.next >= n.compacted:
			n.deliver(w)
		case w.missed != nil:
			w.missed()
		default:
			from, to := n.keys.bounds([]byte(w.From), []byte(w.To))
			var all []*clientv3.Event
			for _, kv := range n.keys.kvs[from:to] {
				all = append(all, &clientv3.Event{Type: mvccpb.PUT, Kv: kv})
			}
			w.next = len(n.keys.history)
			w.Apply(all)
		}
	})
}

// deliver hands a watch some whole revisions, not always all that there are.
func (n *network) deliver(w *watch) {
	var changes []*clientv3.Event
	for history := n.keys.history; w.next < len(history); w.next++ {
		e := history[w.next]
		if !w.covers(e) {
			continue
		}
		if k := len(changes); k > 0 && changes[k-1].Kv.ModRevision < e.Kv.ModRevision && n.faulty && n.chance(0.2) {
			n.notify(w)
			break
		}
		changes = append(changes, e)
	}
	if len(changes) > 0 {
		w.Apply(changes)
	}
}
