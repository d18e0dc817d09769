package wide

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/gauge"
	"github.com/shardcron/shardcron/test/proc"
)

// patience bounds every wait.
const patience = 2 * time.Minute

var profiles = flag.String("profiles", "", "a folder for the executors' CPU profiles")

// rig is an etcd of its own, and the executors on it.
type rig struct {
	b         *testing.B
	endpoint  string
	etcd      *proc.Process[string]
	store     *store.Store
	executors []*executor
}

// executor is a process of executors, seen from outside.
type executor struct {
	*proc.Process[setup]
	b              *testing.B
	name           string
	began, handled chan time.Time
	usages         chan usage
}

// withRig calls f with a new rig, and then ends its processes.
func withRig(b *testing.B, f func(*rig)) {
	r, endpoints := &rig{b: b}, make(chan string, 1)
	var err error
	r.etcd, err = etcdRole.Start(b.TempDir(), func(endpoint string) { endpoints <- endpoint }, func(line string) { b.Log("etcd:", line) })
	must(b, err)
	defer r.etcd.Kill()
	r.endpoint = receive(b, endpoints)
	r.store, err = store.Open(b.Context(), store.Config{Endpoints: []string{r.endpoint}, Namespace: "default", Logger: slog.Default()})
	must(b, err)
	defer r.store.Close()
	defer func() {
		for _, e := range r.executors {
			e.Kill()
		}
	}()
	f(r)
}

func (r *rig) start(s setup) *executor {
	s.Endpoint, s.Name, s.Profiles = r.endpoint, fmt.Sprint("executor-", len(r.executors)), *profiles
	e := &executor{b: r.b, name: s.Name, began: make(chan time.Time, 1), handled: make(chan time.Time, 1), usages: make(chan usage, 1)}
	var err error
	e.Process, err = executorRole.Start(s, e.take, func(line string) { r.b.Log(e.name+":", line) })
	must(r.b, err)
	r.executors = append(r.executors, e)
	return e
}

// startApp starts n executors, and returns the leader once each of them has shards.
func (r *rig) startApp(n int, s setup) *executor {
	for range n {
		r.start(s)
	}
	leader := r.await(func(now *mirror.Snapshot) bool {
		return now.Leader != nil && len(now.Jobs) == s.Jobs && owners(now) == n
	}).Leader
	return r.executors[slices.IndexFunc(r.executors, func(e *executor) bool { return strings.HasPrefix(leader.Record.GetName(), e.name+"-") })]
}

// owners counts the instances that own shards, once all jobs have been placed.
func owners(s *mirror.Snapshot) int {
	ids := map[uint64]bool{}
	for _, j := range s.Jobs {
		if j.Layout.Total() == 0 {
			return 0
		}
		for _, id := range j.Layout.GetInstances() {
			ids[id] = true
		}
	}
	return len(ids)
}

// await returns the first state of the app that done accepts.
func (r *rig) await(done func(*mirror.Snapshot) bool) *mirror.Snapshot {
	ctx, stop := context.WithTimeout(r.b.Context(), patience)
	defer stop()
	var changed mirror.Signal
	m, ended := mirror.New(app, &changed), make(chan error, 1)
	go func() { ended <- m.Run(ctx, r.store) }()
	for {
		next := changed.Next()
		if s := m.Snapshot(); s != nil && done(s) {
			return s
		}
		select {
		case <-next:
		case err := <-ended:
			r.b.Fatal("gave up waiting for the app:", err)
		}
	}
}

func (r *rig) newClient() *sdk.Client {
	client, err := sdk.NewClient(sdk.Config{App: app, Client: r.store.Client()})
	must(r.b, err)
	return client
}

// usage returns what all executors have done since they were last asked.
func (r *rig) usage() (all usage) {
	for _, e := range r.executors {
		u := e.usage()
		all.CPU, all.Attempts, all.WorstLag = all.CPU+u.CPU, all.Attempts+u.Attempts, max(all.WorstLag, u.WorstLag)
		all.Skipped += u.Skipped
	}
	return all
}

func (e *executor) take(n news) {
	switch {
	case n.Usage != nil:
		e.usages <- *n.Usage
	case n.Began.IsZero():
		e.handled <- n.Handled
	default:
		e.began <- n.Began
	}
}

func (e *executor) usage() usage {
	select {
	case <-e.Done(): // it has left its last one
	default:
		must(e.b, e.Send(setup{}))
	}
	return receive(e.b, e.usages)
}

func receive[T any](b *testing.B, from <-chan T) (value T) {
	b.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		b.Fatal("a process does not answer")
	}
	return value
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// timings gathers a benchmark's figures, by name.
type timings map[string][]time.Duration

func (t timings) add(name string, d time.Duration) { t[name] = append(t[name], d) }

// report gives percentiles of each figure in place of ns/op, which would count the setting up.
func (t timings) report(b *testing.B, percentiles ...int) {
	b.ReportMetric(0, "ns/op")
	for name, all := range t {
		for _, p := range percentiles {
			b.ReportMetric(gauge.Percentile(all, p).Seconds()*1000, fmt.Sprintf("%s-p%d-ms", name, p))
		}
	}
}
