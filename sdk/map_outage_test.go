package sdk_test

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

func TestAnOutageWhileDataIsReadCostsNoAttempt(t *testing.T) {
	const timeout = time.Second
	t.Parallel()
	for _, shelf := range []string{"/in/", "/out/"} {
		t.Run(shelf, func(t *testing.T) {
			t.Parallel()
			var refusals atomic.Int64
			outageEnds := sync.OnceValue(func() time.Time { return time.Now().Add(2 * timeout) })
			refuse := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, call grpc.UnaryInvoker, opts ...grpc.CallOption) error {
				if read, ok := request.(*etcdserverpb.RangeRequest); ok && bytes.Contains(read.Key, []byte(shelf)) && time.Now().Before(outageEnds()) {
					refusals.Add(1)
					return status.Error(codes.Unavailable, "etcd is away")
				}
				return call(ctx, method, request, reply, conn, opts...)
			}
			c := sdktest.Start(t, 0, nil)
			cfg := c.Config()
			client, err := clientv3.New(clientv3.Config{
				Endpoints: cfg.Endpoints, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(refuse)},
			})
			must(t, err)
			t.Cleanup(func() { _ = client.Close() })
			cfg.Client, cfg.Logger = client, quiet
			exec, err := sdk.New(cfg)
			must(t, err)
			must(t, exec.Register(sdk.Job{Name: "count", Timeout: timeout, Failover: new(false)}, doubling(3)))
			var run sync.WaitGroup
			run.Go(func() { _ = exec.Run(t.Context()) })
			t.Cleanup(run.Wait)
			eventually(t, "the executor to join", func() bool { return exec.Ready() == nil })

			watchMap(t, c).run(sdk.Succeeded)
			if refusals.Load() == 0 {
				t.Error("no read met the outage")
			}
		})
	}
}
