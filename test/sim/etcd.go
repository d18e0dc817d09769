package sim

import (
	"bytes"
	"cmp"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"
)

// etcd's default limits on one request.
const (
	maxRequestBytes = 3 << 19
	maxTxnOps       = 128
)

// keyspace is etcd's data model, as far as package store uses it. It reads only
// at the present revision.
type keyspace struct {
	revision int64
	kvs      []*mvccpb.KeyValue // by key
	leases   map[int64]bool
	history  []*clientv3.Event
}

func newKeyspace() *keyspace { return &keyspace{revision: 1, leases: map[int64]bool{}} }

func (k *keyspace) index(key []byte) int {
	i, _ := slices.BinarySearchFunc(k.kvs, key, func(kv *mvccpb.KeyValue, key []byte) int { return bytes.Compare(kv.Key, key) })
	return i
}

// bounds returns where the keys of a range lie. With no end, it is one key.
func (k *keyspace) bounds(key, end []byte) (from, to int) {
	if len(end) == 0 {
		end = append(slices.Clip(key), 0)
	}
	from = k.index(key)
	return from, max(from, k.index(end))
}

func (k *keyspace) header() *pb.ResponseHeader { return &pb.ResponseHeader{Revision: k.revision} }

func (k *keyspace) get(r *pb.RangeRequest) *pb.RangeResponse {
	from, to := k.bounds(r.Key, r.RangeEnd)
	resp := &pb.RangeResponse{Header: k.header(), Count: int64(to - from)}
	if !r.CountOnly {
		if resp.More = r.Limit > 0 && resp.Count > r.Limit; resp.More {
			to = from + int(r.Limit)
		}
		resp.Kvs = slices.Clone(k.kvs[from:to])
	}
	for i, kv := range resp.Kvs {
		if r.KeysOnly {
			resp.Kvs[i] = &mvccpb.KeyValue{Key: kv.Key, CreateRevision: kv.CreateRevision, ModRevision: kv.ModRevision, Version: kv.Version}
		}
	}
	return resp
}

func (k *keyspace) holds(c *pb.Compare) bool {
	kv := &mvccpb.KeyValue{}
	if from, to := k.bounds(c.Key, nil); from < to {
		kv = k.kvs[from]
	}
	order := cmp.Compare(kv.ModRevision, c.GetModRevision())
	if c.Target == pb.Compare_CREATE {
		order = cmp.Compare(kv.CreateRevision, c.GetCreateRevision())
	}
	switch c.Result {
	case pb.Compare_EQUAL:
		return order == 0
	case pb.Compare_GREATER:
		return order > 0
	case pb.Compare_LESS:
		return order < 0
	default:
		return order != 0
	}
}

func (k *keyspace) allHold(compares []*pb.Compare) bool {
	return !slices.ContainsFunc(compares, func(c *pb.Compare) bool { return !k.holds(c) })
}

// txn applies a transaction, all or nothing, at one revision.
func (k *keyspace) txn(r *pb.TxnRequest) (*pb.TxnResponse, error) {
	if proto.Size(r) > maxRequestBytes {
		return nil, rpctypes.ErrGRPCRequestTooLarge
	}
	if _, err := flatten(r, maxTxnOps); err != nil {
		return nil, err
	}
	resp, steps := k.choose(r)
	if slices.ContainsFunc(steps, func(s operation) bool {
		lease := s.GetRequestPut().GetLease()
		return lease != 0 && !k.leases[lease]
	}) {
		return nil, rpctypes.ErrGRPCLeaseNotFound
	}
	before := len(k.history)
	for _, op := range steps {
		if get := op.GetRequestRange(); get != nil {
			op.answer.Response = &pb.ResponseOp_ResponseRange{ResponseRange: k.get(get)}
		} else if put := op.GetRequestPut(); put != nil {
			k.put(put)
		} else {
			k.remove(k.bounds(op.GetRequestDeleteRange().Key, op.GetRequestDeleteRange().RangeEnd))
		}
	}
	k.seal(before)
	resp.Header = k.header()
	return resp, nil
}

// operation is a get, put or delete, and where its answer goes.
type operation struct {
	*pb.RequestOp
	answer *pb.ResponseOp
}

// choose decides all compares, nested ones too, before anything is written.
func (k *keyspace) choose(r *pb.TxnRequest) (resp *pb.TxnResponse, chosen []operation) {
	resp = &pb.TxnResponse{Succeeded: k.allHold(r.Compare)}
	ops := r.Failure
	if resp.Succeeded {
		ops = r.Success
	}
	for _, op := range ops {
		answer := &pb.ResponseOp{}
		resp.Responses = append(resp.Responses, answer)
		if nested := op.GetRequestTxn(); nested != nil {
			inner, more := k.choose(nested)
			answer.Response, chosen = &pb.ResponseOp_ResponseTxn{ResponseTxn: inner}, append(chosen, more...)
		} else {
			chosen = append(chosen, operation{op, answer})
		}
	}
	return resp, chosen
}

// flatten checks a transaction as etcd does, and lists all that it may write.
// Package store puts only gets in the branch for a failed compare.
func flatten(r *pb.TxnRequest, budget int) (flat []*pb.RequestOp, err error) {
	if budget -= max(len(r.Compare), len(r.Success), len(r.Failure)); budget < 0 {
		return nil, rpctypes.ErrGRPCTooManyOps
	}
	for _, op := range r.Success {
		inner := []*pb.RequestOp{op}
		if nested := op.GetRequestTxn(); nested != nil {
			if inner, err = flatten(nested, budget); err != nil {
				return nil, err
			}
		}
		flat = append(flat, inner...)
	}
	return flat, checkPuts(flat)
}

func checkPuts(ops []*pb.RequestOp) error {
	var puts []string
	for _, op := range ops {
		if put := op.GetRequestPut(); put != nil {
			puts = append(puts, string(put.Key))
		}
	}
	slices.Sort(puts)
	clash := len(slices.Compact(slices.Clone(puts))) < len(puts)
	for _, op := range ops {
		if del := op.GetRequestDeleteRange(); del != nil {
			i, exact := slices.BinarySearch(puts, string(del.Key))
			clash = clash || exact || i < len(puts) && puts[i] < string(del.RangeEnd)
		}
	}
	if clash {
		return rpctypes.ErrGRPCDuplicateKey
	}
	return nil
}

func (k *keyspace) put(r *pb.PutRequest) {
	kv := &mvccpb.KeyValue{Key: r.Key, Value: r.Value, Lease: r.Lease, Version: 1, CreateRevision: k.revision + 1, ModRevision: k.revision + 1}
	if from, to := k.bounds(r.Key, nil); from < to {
		kv.CreateRevision, kv.Version, k.kvs[from] = k.kvs[from].CreateRevision, k.kvs[from].Version+1, kv
	} else {
		k.kvs = slices.Insert(k.kvs, from, kv)
	}
	k.history = append(k.history, &clientv3.Event{Type: mvccpb.PUT, Kv: kv})
}

func (k *keyspace) remove(from, to int) {
	for _, kv := range k.kvs[from:to] {
		k.history = append(k.history, &clientv3.Event{Type: mvccpb.DELETE, Kv: &mvccpb.KeyValue{Key: kv.Key, ModRevision: k.revision + 1}})
	}
	k.kvs = slices.Delete(k.kvs, from, to)
}

// seal takes a new revision, if anything has changed since the history had this length.
func (k *keyspace) seal(before int) {
	if len(k.history) > before {
		k.revision++
	}
}

// revoke ends a lease, and deletes its keys at one revision.
func (k *keyspace) revoke(lease int64) {
	delete(k.leases, lease)
	before := len(k.history)
	for i := 0; i < len(k.kvs); {
		if k.kvs[i].Lease == lease {
			k.remove(i, i+1)
		} else {
			i++
		}
	}
	k.seal(before)
}
