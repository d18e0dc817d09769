//go:build unix

package e2e

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/cluster"
	"github.com/shardcron/shardcron/test/proc"
)

// fleetPatience bounds a whole test. Only a broken one uses it up.
const fleetPatience = 2 * time.Minute

// member starts an executor of a fleet.
type member struct {
	App, Name, Endpoint string
	// Dir has the files by which the test steers the handlers.
	Dir string
}

// fleetRole returns the role of an executor with the jobs that declare gives it.
func fleetRole[Event any](name string, declare func(m member, e *sdk.Executor, send func(Event)) error) proc.Role[member, Event] {
	return proc.Role[member, Event]{Name: name, Main: func(ctx context.Context, orders <-chan member, send func(Event)) error {
		m := <-orders
		executor, err := sdk.New(sdk.Config{
			App: m.App, Name: m.Name, Endpoints: []string{m.Endpoint}, LeaseTTL: cluster.LeaseTTL,
			Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		})
		if err != nil {
			return err
		}
		if err := declare(m, executor, send); err != nil {
			return err
		}
		return executor.Run(ctx)
	}}
}

// has reports whether the test has touched a file.
func (m member) has(file string) bool {
	_, err := os.Stat(filepath.Join(m.Dir, file))
	return err == nil
}

// waitWhile returns once the file is not there, or ctx has ended.
func (m member) waitWhile(ctx context.Context, file string) error {
	for m.has(file) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// fleet is an etcd, a client, and executors with handlers of the test's own,
// whose events it gathers. Plain sharded jobs have [cluster.Cluster].
type fleet[Event any] struct {
	*sdk.Client
	t         *testing.T
	ctx       context.Context
	etcd      *cluster.Etcd
	role      proc.Role[member, Event]
	dir       string
	processes map[string]*proc.Process[member]
	killed    []string

	mu      sync.Mutex
	events  []Event
	leaders map[string]string // by app: the executor that was elected last
}

// newFleet has no executors yet. Its client is one of the given app.
func newFleet[Event any](t *testing.T, role proc.Role[member, Event], app string) *fleet[Event] {
	ctx, cancel := context.WithTimeout(t.Context(), fleetPatience)
	t.Cleanup(cancel)
	f := &fleet[Event]{
		t: t, ctx: ctx, etcd: cluster.StartEtcd(t, 1), role: role, dir: t.TempDir(),
		processes: map[string]*proc.Process[member]{}, leaders: map[string]string{},
	}
	var err error
	f.Client, err = sdk.NewClient(sdk.Config{App: app, Endpoints: []string{f.etcd.Endpoint()}})
	f.must(err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func (f *fleet[Event]) must(err error) {
	if f.t.Helper(); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fleet[Event]) await(what string, done func() bool) {
	f.t.Helper()
	cmdtest.Eventually(f.t, what, done)
}

// start returns once the executor has registered.
func (f *fleet[Event]) start(app, name string) {
	f.t.Helper()
	var registered atomic.Bool
	note := func(e Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.events = append(f.events, e)
	}
	p, err := f.role.Start(member{app, name, f.etcd.Endpoint(), f.dir}, note, func(line string) {
		f.t.Log(name, line)
		switch words := strings.Fields(line); {
		case !strings.HasPrefix(line, "time="):
			f.t.Errorf("%s wrote what is no log line", name)
		case slices.Contains(words, "msg=registered"):
			registered.Store(true)
		case slices.Contains(words, "msg=leading"):
			f.mu.Lock()
			defer f.mu.Unlock()
			f.leaders[app] = name
		}
	})
	f.must(err)
	f.processes[name] = p
	f.t.Cleanup(p.Kill)
	f.await(name+" to register", registered.Load)
}

// startPair starts two executors, whose names are "leader" and "follower".
func (f *fleet[Event]) startPair(app string) {
	f.t.Helper()
	f.start(app, "leader")
	f.leader(app)
	f.start(app, "follower")
}

// leader waits for a live executor of an app to lead, and returns its name.
func (f *fleet[Event]) leader(app string) (name string) {
	f.t.Helper()
	f.await("a leader of "+app, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		name = f.leaders[app]
		return name != "" && !slices.Contains(f.killed, name)
	})
	return name
}

// kill is kill -9. It returns once the executor's last events have come.
func (f *fleet[Event]) kill(name string) {
	f.processes[name].Kill()
	f.killed = append(f.killed, name)
}

// where returns the events so far that keep accepts.
func (f *fleet[Event]) where(keep func(Event) bool) (kept []Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range f.events {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (f *fleet[Event]) touch(file string) (remove func()) {
	path := filepath.Join(f.dir, file)
	f.must(os.WriteFile(path, nil, 0o600))
	return func() { f.must(os.Remove(path)) }
}
