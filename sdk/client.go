package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
)

// clientTimeout is how long a call waits for etcd. It outlasts an election there.
const clientTimeout = 10 * time.Second

// Client operates jobs from any process: it triggers, waits for, pauses, kills
// and changes them. It talks to etcd alone, so it works while an app is down.
// It is safe for concurrent use; make one and keep it.
//
// A job is addressed as "app/job", or as "job" within the config's App. A call
// that etcd does not answer within 10 s, or by its context's deadline, fails
// with [ErrUnavailable].
type Client struct {
	config Config
	life   context.Context // ends with Close
	end    context.CancelFunc
	calls  sync.WaitGroup
	// connection holds the store, nil before the first call. Taking it out is a
	// lock that a caller can give up waiting for.
	connection chan *store.Store
	memo       store.Memo
	gauge      *store.Gauge

	mu   sync.Mutex
	apps map[string]*knownApp
}

// knownApp is an app that a client has read.
type knownApp struct {
	*mirror.Reader
	last *mirror.Snapshot // nil until the first read has ended
}

// NewClient checks the config and returns a client. It does not reach for etcd
// yet. It uses the config's App, which may be empty, Namespace, Logger and the
// fields that say how to reach etcd.
func NewClient(cfg Config) (*Client, error) {
	cfg = Config{
		App: cfg.App, Namespace: cfg.Namespace, Logger: cfg.Logger,
		Endpoints: cfg.Endpoints, Username: cfg.Username, Password: cfg.Password, TLS: cfg.TLS, Client: cfg.Client,
	}.withDefaults()
	checked := cfg
	checked.App = cmp.Or(cfg.App, "any")
	if err := checked.validateSettings(); err != nil {
		return nil, err
	}
	c := &Client{config: cfg, connection: make(chan *store.Store, 1), gauge: store.NewGauge(), apps: map[string]*knownApp{}}
	c.life, c.end = context.WithCancel(context.Background())
	c.connection <- nil
	return c, nil
}

// Close ends the calls under way with [ErrClosed], and then the connection.
// Requests that have been accepted stay. The error is always nil.
func (c *Client) Close() error {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.calls.Wait()
	if st := <-c.connection; st != nil {
		st.Close()
	}
	c.connection <- nil
	return nil
}

// untilClosed calls f with a context that also ends when the client is closed.
func (c *Client) untilClosed(ctx context.Context, f func(context.Context) error) error {
	c.mu.Lock()
	if c.life.Err() != nil {
		c.mu.Unlock()
		return ErrClosed
	}
	c.calls.Add(1)
	c.mu.Unlock()
	defer c.calls.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(ErrClosed) })()
	return f(ctx)
}

// withStore calls f once etcd is connected, and bounds how long both may take.
func (c *Client) withStore(ctx context.Context, f func(context.Context, *store.Store) error) error {
	return c.untilClosed(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, clientTimeout)
		defer cancel()
		st, err := c.connect(ctx)
		if err == nil {
			err = f(ctx, st)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("%w: %w; check that it runs, has a quorum, and is at the config's endpoints", ErrUnavailable, err)
		}
		return err
	})
}

func (c *Client) connect(ctx context.Context) (st *store.Store, err error) {
	select {
	case st = <-c.connection:
	case <-ctx.Done():
		return nil, fmt.Errorf("connect: %w", context.Cause(ctx))
	}
	if cfg := c.config; st == nil {
		st, err = store.Open(ctx, store.Config{
			Endpoints: cfg.Endpoints, Username: cfg.Username, Password: cfg.Password, TLS: cfg.TLS, Client: cfg.Client,
			Namespace: cfg.Namespace, Logger: cfg.Logger,
		})
	}
	c.connection <- st
	return st, err
}
