//go:build unix

package cluster

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shardcron/shardcron/test/check"
)

// LeaseTTL is an executor's lease_ttl, unless its cluster says otherwise.
const LeaseTTL = 3 * time.Second

const (
	app          = "billing"
	pollInterval = 10 * time.Millisecond
	// patience bounds every wait. Only a broken cluster uses it up.
	patience = 60 * time.Second
)

// Cluster is the executors of one app. Use it from the test's own goroutine.
type Cluster struct {
	// Etcd and Jobs are the YAML of those two sections of the config file. A
	// change reaches only the executors started after it, as a deploy does.
	Etcd, Jobs string

	LeaseTTL time.Duration
	// Steady, Accepted and Failovers are what the test knows; see [check.Account].
	Steady    map[string]time.Duration
	Accepted  map[string][]string
	Failovers map[string]int

	t         *testing.T
	etcd      *Etcd // nil if the test has made its own
	dir       string
	executors []*Executor

	mu     sync.Mutex
	record check.Record
}

// New returns a cluster with no executors yet.
func New(t *testing.T, endpoint, jobs string) *Cluster {
	t.Helper()
	c := &Cluster{Jobs: jobs, LeaseTTL: LeaseTTL, t: t, dir: t.TempDir()}
	c.UseEndpoint(endpoint)
	t.Cleanup(c.finish)
	return c
}

// UseEndpoint sets Etcd to one plain endpoint.
func (c *Cluster) UseEndpoint(endpoint string) {
	c.Etcd = fmt.Sprintf("{endpoints: [%q]}", endpoint)
}

func (c *Cluster) config() []byte {
	return fmt.Appendf(nil, "app: %s\nlease_ttl: %v\netcd: %s\njobs: %s\n", app, c.LeaseTTL, c.Etcd, c.Jobs)
}

// Start launches n executors, and waits until they have registered.
func (c *Cluster) Start(n int) []*Executor {
	c.t.Helper()
	started := make([]*Executor, n)
	for i := range started {
		started[i] = c.Launch()
	}
	for _, e := range started {
		e.AwaitLog("registered", 1)
	}
	return started
}

// note records the start or the end of an attempt.
func (c *Cluster) note(a check.Attempt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if a.State == check.Running {
		c.record = append(c.record, a)
		return
	}
	for i, open := range slices.Backward(c.record) {
		if open.State == check.Running && open.Executor == a.Executor && open.RunID == a.RunID &&
			open.Shard == a.Shard && open.Start.Equal(a.Start) {
			c.record[i].State, c.record[i].End = a.State, a.End
			return
		}
	}
}

// Record returns what the handlers have done so far.
func (c *Cluster) Record() check.Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(c.record), func(a, b check.Attempt) int { return a.Start.Compare(b.Start) })
}

// Await returns the first record that done accepts. It fails the test if there
// is none for a long time, or if an executor exits unasked.
func (c *Cluster) Await(what string, done func(check.Record) bool) check.Record {
	c.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pollInterval) {
		i := slices.IndexFunc(c.Live(), (*Executor).exited)
		if r := c.Record(); done(r) {
			return r
		}
		if i >= 0 {
			c.t.Fatalf("%s exited while waiting until %s", c.Live()[i].Name, what)
		}
	}
	c.t.Fatalf("gave up waiting until %s", what)
	return nil
}

// AwaitRun returns the attempts of the first complete run of job that fired
// after the given time.
func (c *Cluster) AwaitRun(job string, after time.Time) check.Record {
	c.t.Helper()
	var run check.Record
	c.Await("a run of "+job+" completes", func(r check.Record) bool {
		r = r.Where(func(a check.Attempt) bool { return a.Job == job && a.Fire.After(after) })
		return slices.ContainsFunc(r.Fires(), func(fire time.Time) bool {
			run = r.Fire(fire)
			return run.Complete()
		})
	})
	return run
}

// Hold keeps shards of job from finishing, starting with a coming fire. It
// returns their attempts once all have started. Until release, any other attempt
// of these shards is held too.
func (c *Cluster) Hold(job string, shards ...int) (held check.Record, release func()) {
	c.t.Helper()
	from := time.Now().Add(200 * time.Millisecond) // so that all the shards are held in one run
	text, err := from.MarshalText()
	must(c.t, err)
	for _, shard := range shards {
		must(c.t, os.WriteFile(holdFile(c.dir, job, shard), text, 0o600))
	}
	c.Await("the held shards start", func(r check.Record) bool {
		held = r.Job(job).In(check.Running).Where(func(a check.Attempt) bool {
			return slices.Contains(shards, a.Shard) && !a.Fire.Before(from)
		})
		return len(held) == len(shards)
	})
	return held, func() {
		for _, shard := range shards {
			must(c.t, os.Remove(holdFile(c.dir, job, shard)))
		}
	}
}

// finish ends the executors, judges the record, and shows the evidence for a failure.
func (c *Cluster) finish() {
	var harmed []string
	for _, e := range c.executors {
		if e.harmed || len(e.Logged(lapsed))+len(e.Logged(LostLease)) > 0 {
			harmed = append(harmed, e.Name)
		}
		e.Kill()
	}
	r := c.Record()
	c.judge(r, harmed)
	if !c.t.Failed() {
		return
	}
	c.t.Log("the handlers last recorded:", r[max(len(r)-300, 0):])
	for _, e := range c.executors {
		for _, entry := range e.log {
			fmt.Fprintf(c.t.Output(), "%s: %s\n", e.Name, entry.line)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
