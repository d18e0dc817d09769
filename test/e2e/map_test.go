//go:build unix

package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/cluster"
	"github.com/shardcron/shardcron/test/proc"
)

const (
	subtasks       = 1000
	subtasksAtOnce = 8
	// mapPatience bounds a whole test. Only a broken one uses it up.
	mapPatience = 90 * time.Second
)

// mapOrder starts an executor whose map stands still in mid-phase until a file exists.
type mapOrder struct {
	Name, Endpoint string
	Hold           sdk.Phase
	Release        string
}

// mapEvent is something that such an executor has done.
type mapEvent struct {
	Executor, What string
	Index, Attempt int
	Results        []string
}

// mapRole's payloads name the attempt at the split that made them, and its
// results are its payloads. So the reduce sees which split's work it was given.
var mapRole = proc.Role[mapOrder, mapEvent]{Name: "map", Main: runMapExecutor}

func payloadOf(split, index int) string { return fmt.Sprintf("%d of split %d", index, split) }

func runMapExecutor(ctx context.Context, orders <-chan mapOrder, send func(mapEvent)) error {
	order := <-orders
	note := func(what string, s sdk.Shard, results ...string) {
		send(mapEvent{order.Name, what, s.Index, s.Attempt, results})
	}
	hold := func(ctx context.Context, s sdk.Shard) {
		for said := false; s.Phase == order.Hold && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(order.Release); err == nil {
				return
			} else if !said {
				said = true
				note("held", s)
			}
		}
	}
	executor, err := sdk.New(sdk.Config{
		App: "library", Name: order.Name, Endpoints: []string{order.Endpoint}, LeaseTTL: cluster.LeaseTTL,
		Logger:    slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Listeners: sdk.Listeners{Leadership: func(leading bool) { note(fmt.Sprint("leading ", leading), sdk.Shard{}) }},
	})
	if err != nil {
		return err
	}
	err = executor.Register(sdk.Job{Name: "count", MaxShardsPerInstance: subtasksAtOnce}, sdk.MapReduce[string, string]{
		Split: func(ctx context.Context, s sdk.Shard, emit func(string) error) error {
			for i := range subtasks {
				if i == subtasks/2 {
					hold(ctx, s)
				}
				if err := emit(payloadOf(s.Attempt, i)); err != nil {
					return err
				}
			}
			note("split", s)
			return nil
		},
		Map: func(ctx context.Context, s sdk.Shard, payload string) (string, error) {
			if s.Index >= subtasks/2 {
				hold(ctx, s)
			}
			note("mapped", s)
			return payload, nil
		},
		Reduce: func(ctx context.Context, s sdk.Shard, results []string) error {
			hold(ctx, s)
			note("reduced", s, results...)
			return nil
		},
	})
	if err != nil {
		return err
	}
	return executor.Run(ctx)
}

// mapFleet is the processes of one test, and what they have said.
type mapFleet struct {
	t         *testing.T
	etcd      *cluster.Etcd
	order     mapOrder
	processes map[string]*proc.Process[mapOrder]

	mu     sync.Mutex
	events []mapEvent
}

func (f *mapFleet) note(e mapEvent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.events = append(f.events, e)
}

func (f *mapFleet) seen(what string) []mapEvent {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.events), func(e mapEvent) bool { return e.What != what })
}

func (f *mapFleet) await(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(mapPatience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// start returns once the executor has registered.
func (f *mapFleet) start(name string) {
	f.t.Helper()
	f.order.Name = name
	joined := len(f.seen("joined"))
	p, err := mapRole.Start(f.order, f.note, func(line string) {
		if f.t.Log(line); strings.Contains(line, "msg=registered") {
			f.note(mapEvent{What: "joined"})
		} else if !strings.HasPrefix(line, "time=") {
			f.t.Errorf("%s wrote what is no log line", name)
		}
	})
	if err != nil {
		f.t.Fatal(err)
	}
	f.processes[name] = p
	f.t.Cleanup(p.Kill)
	f.await(name+" registers", func() bool { return len(f.seen("joined")) > joined })
}

// shelved counts the keys that hold payloads and results.
func (f *mapFleet) shelved() (n int64) {
	f.etcd.Do(func(ctx context.Context, client *clientv3.Client) error {
		found, err := client.Get(ctx, "/shardcron/default/app/library/data/", clientv3.WithPrefix(), clientv3.WithCountOnly())
		if err == nil {
			n = found.Count
		}
		return err
	})
	return n
}

func TestAMapSurvivesAKillInEachPhase(t *testing.T) {
	t.Parallel()
	for _, phase := range []sdk.Phase{sdk.PhaseSplit, sdk.PhaseMap, sdk.PhaseReduce} {
		for _, victim := range []string{"leader", "follower"} {
			t.Run(string(phase)+" "+victim, func(t *testing.T) {
				t.Parallel()
				etcd := cluster.StartEtcd(t, 1)
				f := &mapFleet{t: t, etcd: etcd, processes: map[string]*proc.Process[mapOrder]{}}
				f.order = mapOrder{Endpoint: etcd.Endpoint(), Hold: phase, Release: filepath.Join(t.TempDir(), "release")}
				f.runAndKill(victim)
				f.judge(victim)
			})
		}
	}
}

// runAndKill kills the victim while the phase is held, and waits for the run to
// succeed. A split and a reduce go to the follower, since the leader is drained.
func (f *mapFleet) runAndKill(victim string) {
	t := f.t
	ctx, cancel := context.WithTimeout(t.Context(), mapPatience)
	defer cancel()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	f.start("leader")
	f.await("it leads", func() bool { return len(f.seen("leading true")) > 0 })
	f.start("follower")
	client, err := sdk.NewClient(sdk.Config{App: "library", Endpoints: []string{f.order.Endpoint}})
	must(err)
	defer client.Close()
	held := 2 * subtasksAtOnce
	if f.order.Hold != sdk.PhaseMap {
		must(client.Drain(ctx, "leader"))
		held = 1
	}
	id, err := client.Trigger(ctx, "count", sdk.TriggerOptions{})
	must(err)
	f.await("the phase is held, with payloads in etcd", func() bool { return len(f.seen("held")) == held && f.shelved() > 0 })
	if f.order.Hold == sdk.PhaseSplit && len(f.seen("mapped")) > 0 {
		t.Error("subtasks have started in mid-split")
	}
	must(client.Undrain(ctx, "leader"))

	f.processes[victim].Kill()
	must(os.WriteFile(f.order.Release, nil, 0o600))

	if run, err := client.Wait(ctx, id); err != nil || run.Outcome != sdk.Succeeded || run.Total != subtasks || run.Succeeded != subtasks {
		t.Fatalf("the run ended as %+v, %v", run, err)
	}
	f.await("word of the reduce has come", func() bool { return len(f.seen("reduced")) > 0 })
}

// judge wants just what the victim held to have started again.
func (f *mapFleet) judge(victim string) {
	t := f.t
	orphans := slices.DeleteFunc(f.seen("held"), func(e mapEvent) bool { return e.Executor != victim })
	splits, reduces, mapped := f.seen("split"), f.seen("reduced"), f.seen("mapped")
	if len(splits) != 1 || len(reduces) != 1 || len(mapped) != subtasks {
		t.Fatalf("%d splits, %d subtasks and %d reduces came to their ends", len(splits), len(mapped), len(reduces))
	}
	restarts := slices.DeleteFunc(slices.Concat(splits, mapped, reduces), func(e mapEvent) bool { return e.Attempt == 1 })
	if len(restarts) != len(orphans) {
		t.Errorf("%d attempts were restarts, and the victim held %d", len(restarts), len(orphans))
	}
	want := make([]string, subtasks)
	for i := range want {
		want[i] = payloadOf(splits[0].Attempt, i)
	}
	if got := reduces[0].Results; !slices.Equal(got, want) {
		t.Errorf("reduced %q, want the subtasks of split %d in order", got, splits[0].Attempt)
	}
	if n := f.shelved(); n > 0 {
		t.Errorf("the run has left %d keys of data in etcd", n)
	}
}
