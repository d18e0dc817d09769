package store

import (
	"context"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// transact persists with a transaction that is safe to repeat.
func (s *Store) transact(ctx context.Context, what string, when []clientv3.Cmp, then, otherwise []clientv3.Op) (resp *clientv3.TxnResponse, err error) {
	err = s.persist(ctx, what, func(ctx context.Context) (err error) {
		resp, err = s.client.Txn(ctx).If(when...).Then(then...).Else(otherwise...).Commit()
		return err
	})
	return resp, err
}

func gets(keys []string) []clientv3.Op {
	ops := make([]clientv3.Op, len(keys))
	for i, key := range keys {
		ops[i] = clientv3.OpGet(key)
	}
	return ops
}

// firstFound returns the first key that any of a transaction's gets found, or nil.
func firstFound(responses []*etcdserverpb.ResponseOp) *mvccpb.KeyValue {
	for _, r := range responses {
		if kvs := r.GetResponseRange().GetKvs(); len(kvs) > 0 {
			return kvs[0]
		}
	}
	return nil
}

func (s *Store) countKeys(ctx context.Context, prefix string) (int, error) {
	count := clientv3.OpGet(prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
	resp, err := s.transact(ctx, "count "+prefix, nil, []clientv3.Op{count}, nil)
	if err != nil {
		return 0, err
	}
	return int(resp.Responses[0].GetResponseRange().GetCount()), nil
}

func absent(key string) clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(key), "=", 0)
}

func present(key string) clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(key), ">", 0)
}

// unchanged holds if the key was last written at rev, or is absent and rev is 0.
func unchanged(key string, rev int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), "=", rev)
}

// got returns what a transaction's first operation, a get, found; nil if nothing.
func got(resp *clientv3.TxnResponse) *mvccpb.KeyValue { return firstFound(resp.Responses[:1]) }
