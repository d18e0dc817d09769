package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/internal/etcdtest"
)

// caller makes the kinds of request that package store does, on a few keys.
type caller struct {
	*rand.Rand
	keys *keyspace
}

func (c caller) key() []byte { return []byte{'a' + byte(c.IntN(8))} }

func (c caller) op() *pb.RequestOp {
	key := c.key()
	var end []byte
	if c.IntN(3) == 0 {
		end = []byte{key[0] + 1 + byte(c.IntN(3))}
	}
	switch n := c.IntN(10); {
	case n < 6:
		put := &pb.PutRequest{Key: key, Value: c.key(), Lease: int64(max(c.IntN(6)-3, 0))}
		return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: put}}
	case n < 8:
		return &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: key, RangeEnd: end}}}
	}
	get := &pb.RangeRequest{Key: key, RangeEnd: end, Limit: int64(c.IntN(3)), CountOnly: c.IntN(4) == 0, KeysOnly: c.IntN(4) == 0}
	return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: get}}
}

func (c caller) txn() *pb.TxnRequest {
	r := &pb.TxnRequest{}
	for range c.IntN(3) {
		rev := max(c.keys.revision-int64(c.IntN(6)), 0) * int64(c.IntN(2))
		compare := &pb.Compare{Key: c.key(), Result: pb.Compare_CompareResult(c.IntN(4)),
			Target: pb.Compare_MOD, TargetUnion: &pb.Compare_ModRevision{ModRevision: rev}}
		if c.IntN(2) == 0 {
			compare.Target, compare.TargetUnion = pb.Compare_CREATE, &pb.Compare_CreateRevision{CreateRevision: rev}
		}
		r.Compare = append(r.Compare, compare)
	}
	for range 1 + c.IntN(3) {
		r.Success = append(r.Success, c.op())
	}
	if c.IntN(4) == 0 {
		r.Success[0] = &pb.RequestOp{Request: &pb.RequestOp_RequestTxn{RequestTxn: c.txn()}}
		slices.Reverse(r.Success)
	}
	r.Failure = []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: c.key()}}}}
	return r
}

func describeKV(kv *mvccpb.KeyValue) string {
	return fmt.Sprintf("%06d %s=%s created %d version %d lease %d", kv.ModRevision, kv.Key, kv.Value, kv.CreateRevision, kv.Version, kv.Lease)
}

func describeTxn(r *pb.TxnResponse, err error) string {
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprint(r.Succeeded, " at ", r.GetHeader().GetRevision())
	for _, op := range r.Responses {
		if nested := op.GetResponseTxn(); nested != nil {
			text += "; (" + describeTxn(nested, nil) + ")"
		}
		if get := op.GetResponseRange(); get != nil {
			text += fmt.Sprint("; count ", get.Count, " more ", get.More)
			for _, kv := range get.Kvs {
				text += ", " + describeKV(kv)
			}
		}
	}
	return text
}

// describeEvents sorts them, since the order within a revision is not promised.
func describeEvents(events []*clientv3.Event) (lines []string) {
	for _, e := range events {
		lines = append(lines, describeKV(e.Kv)+" "+e.Type.String())
	}
	slices.Sort(lines)
	return lines
}

func TestTheSimulatedStoreAnswersAsARealEtcdDoes(t *testing.T) {
	ctx, client := t.Context(), etcdtest.Start(t).Client(t)
	kv, leases := pb.NewKVClient(client.ActiveConnection()), pb.NewLeaseClient(client.ActiveConnection())
	changes := client.Watch(ctx, "a", clientv3.WithFromKey(), clientv3.WithRev(1))
	c := caller{rand.New(rand.NewPCG(1, 0)), newKeyspace()}
	for i := range 1500 {
		if id := int64(1 + c.IntN(2)); c.IntN(10) == 0 {
			var err error
			if c.keys.leases[id] {
				c.keys.revoke(id)
				_, err = leases.LeaseRevoke(ctx, &pb.LeaseRevokeRequest{ID: id})
			} else {
				c.keys.leases[id] = true
				_, err = leases.LeaseGrant(ctx, &pb.LeaseGrantRequest{ID: id, TTL: 3600})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		r := c.txn()
		if got, want := describeTxn(c.keys.txn(r)), describeTxn(kv.Txn(ctx, r)); got != want {
			t.Fatalf("request %d, %v:\nsimulated: %s\n     real: %s", i, r, got, want)
		}
	}
	var seen []*clientv3.Event
	for len(seen) == 0 || seen[len(seen)-1].Kv.ModRevision < c.keys.revision {
		seen = append(seen, (<-changes).Events...)
	}
	if got, want := describeEvents(c.keys.history), describeEvents(seen); !slices.Equal(got, want) {
		t.Errorf("the simulated watch has %d events, and the real one %d others", len(got), len(want))
	}
}
