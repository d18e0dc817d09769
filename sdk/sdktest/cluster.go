package sdktest

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/etcdtest"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/sdk"
)

const (
	app       = "test"
	namespace = "default"
	// leaseTTL is short, so that a crash is noticed soon, yet outlasts the stalls
	// of a busy build machine.
	leaseTTL     = 3 * time.Second
	drainTimeout = 10 * time.Second
	patience     = time.Minute
)

// Setup registers an executor's jobs, before it runs. It may be nil.
type Setup func(e *sdk.Executor) error

// Configure changes the config of an instance. Instances count from 0, in the
// order of their starts. The app, the namespace and etcd must stay as they are.
type Configure func(index int, cfg *sdk.Config)

// Cluster is one app on an etcd of its own. It ends with its test.
//
// Its methods, and those of its instances, fail the test when something goes
// wrong, so call them from the test's goroutine.
type Cluster struct {
	tb        testing.TB
	etcd      *etcdtest.Server
	log       *slog.Logger
	setup     Setup
	configure []Configure
	instances []*Instance

	mirror  *mirror.Mirror
	changed mirror.Signal
}

// Start runs n executors, named instance-0, instance-1 and so on, and returns
// once all have joined and a leader has taken up their jobs. A job that is due
// may fire before that. Warnings and errors go to the test's log.
func Start(tb testing.TB, n int, setup Setup, configure ...Configure) *Cluster {
	tb.Helper()
	level := new(slog.LevelVar)
	level.Set(slog.LevelWarn)
	c := &Cluster{
		tb: tb, etcd: etcdtest.Start(tb), setup: setup, configure: configure,
		log: slog.New(slog.NewTextHandler(tb.Output(), &slog.HandlerOptions{Level: level})),
	}
	// What the end of the test interrupts is no news.
	silence := func() { level.Set(math.MaxInt32) }
	context.AfterFunc(tb.Context(), silence)
	tb.Cleanup(silence)
	c.observe()
	tb.Cleanup(c.close)
	for range n {
		c.launch(setup, configure)
	}
	c.awaitJoined(c.instances...)
	return c
}

// Config returns a config that reaches the cluster, for an executor or a client
// of your own.
func (c *Cluster) Config() sdk.Config {
	return sdk.Config{
		App: app, Namespace: namespace, Endpoints: []string{c.etcd.Endpoint()},
		LeaseTTL: leaseTTL, DrainTimeout: drainTimeout, Logger: c.log,
	}
}

// Client returns a client of the cluster, which closes with the test.
func (c *Cluster) Client() *sdk.Client {
	c.tb.Helper()
	client, err := sdk.NewClient(c.Config())
	c.must("make a client", err)
	c.tb.Cleanup(func() { _ = client.Close() })
	return client
}

// Add starts one more instance like the others, and returns once it has joined.
// Its Configure functions come after those given to [Start].
func (c *Cluster) Add(configure ...Configure) *Instance {
	c.tb.Helper()
	return c.AddWith(c.setup, configure...)
}

// AddWith is [Cluster.Add] with other jobs or handlers, as in a new release.
func (c *Cluster) AddWith(setup Setup, configure ...Configure) *Instance {
	c.tb.Helper()
	in := c.launch(setup, slices.Concat(c.configure, configure))
	c.awaitJoined(in)
	return in
}

// Instances returns those that have not been stopped or crashed, oldest first.
func (c *Cluster) Instances() []*Instance {
	return slices.DeleteFunc(slices.Clone(c.instances), func(in *Instance) bool { return in.gone })
}

// Instance returns the live instance with this name, such as a shard's Instance.
func (c *Cluster) Instance(name string) *Instance {
	c.tb.Helper()
	in := c.find(name)
	if in == nil {
		c.tb.Fatalf("sdktest: no live instance is named %q", name)
	}
	return in
}

// Leader returns the instance that leads, and waits for one if need be.
func (c *Cluster) Leader() (leader *Instance) {
	c.tb.Helper()
	c.await("a leader", func(s *mirror.Snapshot) bool {
		if s.Leader != nil {
			leader = c.find(s.Leader.Record.GetName())
		}
		return leader != nil
	})
	return leader
}

func instanceName(index int) string { return "instance-" + strconv.Itoa(index) }

func (c *Cluster) find(name string) *Instance {
	for _, in := range c.Instances() {
		if in.Name == name {
			return in
		}
	}
	return nil
}

// observe keeps a mirror of the app until the test has been cleaned up.
func (c *Cluster) observe() {
	c.tb.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	st, err := store.Open(ctx, store.Config{Client: c.etcd.Client(c.tb), Namespace: namespace, Logger: c.log})
	c.tb.Cleanup(func() { cancel(); following.Wait() })
	c.must("connect to etcd", err)
	c.mirror = mirror.New(app, &c.changed)
	following.Go(func() {
		if err := c.mirror.Run(ctx, st); ctx.Err() == nil {
			c.tb.Errorf("sdktest: follow the app: %v", err)
		}
	})
}

func (c *Cluster) await(what string, holds func(*mirror.Snapshot) bool) {
	c.tb.Helper()
	for deadline := time.After(patience); ; {
		changed := c.changed.Next()
		if s := c.mirror.Snapshot(); s != nil && holds(s) {
			return
		}
		select {
		case <-changed:
		case <-deadline:
			c.tb.Fatalf("sdktest: waited %s in vain for %s", patience, what)
		}
	}
}

func (c *Cluster) awaitJoined(instances ...*Instance) {
	c.tb.Helper()
	for _, in := range instances {
		c.await(in.Name+" to join", func(s *mirror.Snapshot) bool {
			c.tb.Helper()
			select {
			case <-in.ended:
				in.gone = true
				c.tb.Fatalf("sdktest: %s did not start: %v", in.Name, in.err)
			default:
			}
			member := in.in(s)
			if member == nil || s.Leader == nil {
				return false
			}
			jobs, err := store.DecodeCatalog(member.Record.Catalog)
			c.must("read the jobs of "+in.Name, err)
			for _, declared := range jobs {
				if j := s.Job(declared.Name); j == nil || j.Layout == nil && takes(member, j) {
					return false
				}
			}
			return true
		})
	}
}

// takes reports whether an instance can be given shards of a job. The leader
// places none while no instance can.
func takes(member *mirror.Instance, j *mirror.Job) bool {
	spec, _, err := job.Resolve(j.Name, j.Declared.GetSpec(), j.Control.GetOverrides())
	return err == nil && member.Takes(j.Name, spec.Selector)
}

// close stops all instances at once, so that they hand nothing to each other.
func (c *Cluster) close() {
	for _, in := range c.instances {
		in.stop()
	}
	for _, in := range c.instances {
		in.close()
	}
}

func (c *Cluster) must(what string, err error) {
	c.tb.Helper()
	if err != nil {
		c.tb.Fatalf("sdktest: %s: %v", what, err)
	}
}
