// Package sample declares what the manual's Go samples may use without declaring it.
package sample

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
	"github.com/shardcron/shardcron/sharding"
)

var (
	ctx context.Context
	err error
	t   *testing.T

	cfg     sdk.Config
	exec    *sdk.Executor
	client  *sdk.Client
	job     sdk.Job
	handler sdk.Handler
	flow    sdk.Dataflow[Order]
	s       sdk.Shard
	setup   sdktest.Setup
)

// The reader's own code.

type Order struct{ ID int64 }

var (
	db interface {
		Unshipped(ctx context.Context, total, index, limit int) ([]Order, error)
		Ship(ctx context.Context, orders []Order) error
		CancelIfUnpaid(ctx context.Context, key string) error
	}
	settle     func(ctx context.Context, index, total int, day time.Time) error
	withTenant func(ctx context.Context, tenant string) context.Context
	openBooks  func(ctx context.Context, day time.Time) error
	closeBooks func(ctx context.Context, outcome sdk.Outcome) error
	countWords func(ctx context.Context, file string) (int, error)
	saveTotal  func(ctx context.Context, day time.Time, counts []int) error

	httpClient  *http.Client
	order       struct{ ID string }
	first, last time.Time
	id, path    string
	files       []string
	next        []byte
	n           int
)
