package sdk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/logship"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/sharding"
)

// interruptGrace is how long a shutdown waits for interrupted handlers. With
// the default drain timeout it fits the 30 s that Kubernetes gives a pod.
const interruptGrace = 3 * time.Second

// ErrStuck is returned by [Executor.Run] when a handler ignores its context.
var ErrStuck = errors.New("handlers have not returned although their contexts have ended")

// Executor is one process's membership in an app: it declares jobs, runs the
// shards that it is given, and leads the app when elected.
type Executor struct {
	config  Config
	log     *slog.Logger
	metrics *metrics
	planner *sharding.Planner

	transport *http.Transport // of HTTP jobs
	observer  *observer
	tracer    trace.Tracer     // nil if nothing traces
	shipper   *logship.Shipper // nil if no logs are sent

	announced atomic.Pointer[instance] // the last instance to have registered

	reloading sync.Mutex // is taken before mu

	mu           sync.RWMutex
	jobs         map[string]*registered
	catalog      []byte // the jobs, packed; nil after a change
	catalogBound int    // no less than its size
	started      bool
	// instances is the current instance, and earlier ones with handlers left.
	instances []*instance
}

// New checks the config and returns an executor. It does not reach for etcd yet.
func New(cfg Config) (*Executor, error) {
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	e := &Executor{
		config:  cfg,
		log:     cfg.Logger.With("app", cfg.App, "instance", cfg.Name),
		planner: sharding.NewPlanner(cfg.Strategies),
		// Every shard of an HTTP job needs a connection at each fire.
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 1024, IdleConnTimeout: 90 * time.Second},
	}
	var err error
	if e.jobs, err = cfg.bindAll(); err != nil {
		return nil, err
	}
	if e.metrics, err = newMetrics(cfg.Registerer, cfg.App); err != nil {
		return nil, err
	}
	e.observer = &observer{cfg.Listeners, e.metrics, e.log, make(chan []func(), listenerBacklog)}
	if cfg.TracerProvider != nil {
		e.tracer = cfg.TracerProvider.Tracer(tracerName)
	}
	if !cfg.NoSendLogs {
		e.shipper = logship.NewShipper(cfg.Name, e.log)
	}
	return e, nil
}

// Run joins the app and runs shards until ctx ends. It waits for etcd for as
// long as it takes, and joins again whenever it has lost its lease.
//
// When ctx ends it drains: it takes no more shards, waits up to the config's
// DrainTimeout for the running ones, interrupts what remains, reports, and
// returns nil. Handlers' contexts do not end with ctx. If a handler still does
// not return, Run returns [ErrStuck], and the lease lives on for as long as that
// handler does, so that its shard does not start elsewhere.
//
// Run also returns an error when etcd refuses the executor for good. It may be
// called once.
func (e *Executor) Run(ctx context.Context) error {
	if err := e.start(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- e.serve(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(e.config.DrainTimeout + interruptGrace):
	}
	if stuck := e.running(); len(stuck) > 0 {
		return fmt.Errorf("%w: %q; make them watch ctx", ErrStuck, few(stuck))
	}
	return <-done
}

// serve lives one instance after another, and returns once no handler is left.
func (e *Executor) serve(ctx context.Context) error {
	c := e.config
	st, err := store.Open(ctx, store.Config{
		Endpoints: c.Endpoints, Username: c.Username, Password: c.Password, TLS: c.TLS, Client: c.Client,
		Namespace: c.Namespace, Logger: e.log,
	})
	if err != nil {
		return unlessEnded(ctx, err)
	}
	defer st.Close()
	defer e.transport.CloseIdleConnections()
	defer e.observer.start()()
	if e.shipper != nil {
		defer e.shipper.Start(st)()
	}
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		lease, err := st.App(c.App).Grant(ctx, c.LeaseTTL)
		if err != nil {
			return unlessEnded(ctx, err)
		}
		err = e.newInstance(lease, &handlers).live(ctx)
		if !errors.Is(err, store.ErrLeaseLost) || ctx.Err() != nil {
			return err
		}
		e.log.Warn("lost the lease; joining again as a new instance", "cause", err)
		e.metrics.leaseLost()
	}
}

// unlessEnded makes a stop before the executor has joined no error.
func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the caller asked for the stop
	}
	return err
}

// track remembers a new instance, and forgets earlier ones that have wound down.
func (e *Executor) track(in *instance) {
	kept := slices.DeleteFunc(e.tracked(), func(old *instance) bool { return len(old.worker.Running()) == 0 })
	e.mu.Lock()
	defer e.mu.Unlock()
	e.instances = slices.Concat(kept, []*instance{in})
}

// tracked lets go of the lock before a worker is called, since workers call back.
func (e *Executor) tracked() []*instance {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return slices.Clone(e.instances)
}

// running names the attempts whose handlers have not returned.
func (e *Executor) running() (names []string) {
	for _, in := range e.tracked() {
		for _, a := range in.worker.Running() {
			names = append(names, a.Job+" shard "+lanes.Name(a.Shard))
		}
	}
	slices.Sort(names)
	return names
}
