//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/cluster"
	"github.com/shardcron/shardcron/test/proc"
)

const stepShards = 4

// nightly belongs to the app "etl", and one branch of it to "crm".
var nightly = sdk.Workflow{Name: "nightly", Steps: map[string]sdk.Step{
	"extract":   {Job: "work"},
	"orders":    {Job: "work", After: []string{"extract"}},
	"customers": {Job: "crm/work", After: []string{"extract"}},
	"load":      {Job: "work", After: []string{"orders", "customers"}},
}}

// stepOrder starts an executor. A file STEP.hold in Dir keeps that step's shards
// from ending, and STEP.SHARD.fail fails one.
type stepOrder struct{ App, Name, Endpoint, Dir string }

// stepCall is sent as a handler starts, and again as it succeeds.
type stepCall struct {
	Step, Key, Executor string
	Shard, Read         int
	At                  time.Time
	Succeeded           bool
}

var stepRole = proc.Role[stepOrder, stepCall]{Name: "workflow-executor", Main: runStepExecutor}

func runStepExecutor(ctx context.Context, orders <-chan stepOrder, send func(stepCall)) error {
	order := <-orders
	cfg := sdk.Config{
		App: order.App, Name: order.Name, Endpoints: []string{order.Endpoint}, LeaseTTL: cluster.LeaseTTL,
		Jobs:     []sdk.Job{{Name: "work", Shards: stepShards}},
		Handlers: map[string]sdk.Handler{"work": sdk.Simple(func(ctx context.Context, s sdk.Shard) error { return order.work(ctx, s, send) })},
	}
	if order.App == "etl" {
		cfg.Workflows = []sdk.Workflow{nightly}
	}
	executor, err := sdk.New(cfg)
	if err != nil {
		return err
	}
	return executor.Run(ctx)
}

func (o stepOrder) work(ctx context.Context, s sdk.Shard, send func(stepCall)) error {
	call := stepCall{Step: s.Step.Name, Key: s.IdempotencyKey(), Executor: o.Name, Shard: s.Index, At: time.Now()}
	send(call)
	for _, step := range s.Step.After {
		results, err := s.Upstream(ctx, step)
		if err != nil {
			return err
		}
		call.Read += len(results)
	}
	for o.has(call.Step + ".hold") {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	if o.has(fmt.Sprintf("%s.%d.fail", call.Step, s.Index)) {
		return errors.New("told to fail")
	}
	call.At, call.Succeeded = time.Now(), true
	send(call)
	return s.SetResult([]byte("done"))
}

func (o stepOrder) has(file string) bool {
	_, err := os.Stat(filepath.Join(o.Dir, file))
	return err == nil
}

// twoApps runs "etl" and "crm" on two processes each.
type twoApps struct {
	*sdk.Client
	t             *testing.T
	ctx           context.Context
	endpoint, dir string
	store         *store.Store
	processes     map[string]*proc.Process[stepOrder]
	killed        []string

	mu    sync.Mutex
	calls []stepCall
}

func startTwoApps(t *testing.T) *twoApps {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	a := &twoApps{t: t, ctx: ctx, endpoint: cluster.StartEtcd(t, 1).Endpoint(), dir: t.TempDir(), processes: map[string]*proc.Process[stepOrder]{}}
	var err error
	a.store, err = store.Open(ctx, store.Config{Endpoints: []string{a.endpoint}, Namespace: "default", Logger: slog.Default()})
	a.ok(err)
	t.Cleanup(a.store.Close)
	a.Client, err = sdk.NewClient(sdk.Config{App: "etl", Endpoints: []string{a.endpoint}})
	a.ok(err)
	t.Cleanup(func() { _ = a.Close() })
	for _, app := range []string{"etl", "etl", "crm", "crm"} {
		a.launch(app)
	}
	a.leader("etl")
	return a
}

func (a *twoApps) ok(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a *twoApps) launch(app string) {
	name := fmt.Sprint(app, "-", len(a.processes))
	p, err := stepRole.Start(stepOrder{app, name, a.endpoint, a.dir}, func(call stepCall) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.calls = append(a.calls, call)
	}, func(line string) { a.t.Log(name, line) })
	a.ok(err)
	a.t.Cleanup(p.Kill)
	a.processes[name] = p
}

func (a *twoApps) leader(app string) (name string) {
	cmdtest.Eventually(a.t, "a leader of "+app, func() bool {
		view, err := mirror.Read(a.ctx, a.store, app)
		if a.ok(err); view.Leader != nil {
			name = view.Leader.Record.GetName()
		}
		return name != "" && !slices.Contains(a.killed, name)
	})
	return name
}

// killLeaders sends KILL to the leaders of apps, and starts others in their place.
func (a *twoApps) killLeaders(apps ...string) {
	for _, app := range apps {
		name := a.leader(app)
		a.processes[name].Kill()
		a.killed = append(a.killed, name)
		a.launch(app)
	}
}

func (a *twoApps) touch(file string) (remove func()) {
	path := filepath.Join(a.dir, file)
	a.ok(os.WriteFile(path, nil, 0o600))
	return func() { a.ok(os.Remove(path)) }
}

func (a *twoApps) where(keep func(stepCall) bool) []stepCall {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.calls), func(c stepCall) bool { return !keep(c) })
}

func (a *twoApps) starts(step string) []stepCall {
	return a.where(func(c stepCall) bool { return c.Step == step && !c.Succeeded })
}

func (a *twoApps) awaitStart(step string) {
	cmdtest.Eventually(a.t, step+" to start", func() bool { return len(a.starts(step)) >= stepShards })
}

func (a *twoApps) wait(id string, want sdk.Outcome) sdk.RunResult {
	a.t.Helper()
	result, err := a.Wait(a.ctx, id)
	if a.ok(err); result.Outcome != want {
		a.t.Fatalf("got %+v, want it %s", result, want)
	}
	return result
}

// wantInOrder checks that each step was one run, which succeeded before any
// step after it began, and which read all the results before it.
func (a *twoApps) wantInOrder() {
	a.t.Helper()
	for name, step := range nightly.Steps {
		for shard := range stepShards {
			calls := a.where(func(c stepCall) bool { return c.Step == name && c.Shard == shard })
			slices.SortFunc(calls, func(x, y stepCall) int { return x.At.Compare(y.At) })
			if len(calls) == 0 {
				a.t.Fatalf("shard %d of %s never ran", shard, name)
			}
			last := calls[len(calls)-1]
			if !last.Succeeded || last.Read != stepShards*len(step.After) || slices.ContainsFunc(calls, func(c stepCall) bool { return c.Key != last.Key }) {
				a.t.Errorf("want a success with all results read, and one key: %+v", calls)
			}
			if late := a.where(func(c stepCall) bool { return slices.Contains(step.After, c.Step) && c.At.After(calls[0].At) }); len(late) > 0 {
				a.t.Errorf("%+v came before %+v", calls[0], late)
			}
		}
	}
}

func TestAWorkflowOverTwoAppsOutlivesTheirLeadersAtEachStep(t *testing.T) {
	a := startTwoApps(t)
	releaseExtract, releaseCustomers, releaseLoad := a.touch("extract.hold"), a.touch("customers.hold"), a.touch("load.hold")
	id, err := a.Trigger(a.ctx, "nightly", sdk.TriggerOptions{})
	a.ok(err)

	a.awaitStart("extract")
	a.killLeaders("etl")
	releaseExtract()
	a.awaitStart("customers")
	a.killLeaders("crm", "etl")
	releaseCustomers()
	a.awaitStart("load")
	releaseLoad()
	a.killLeaders("etl") // as the run ends

	a.wait(id, sdk.Succeeded)
	a.wantInOrder()
	for step := range nightly.Steps {
		survivors := slices.DeleteFunc(a.starts(step), func(c stepCall) bool { return slices.Contains(a.killed, c.Executor) })
		keys := map[string]bool{}
		for _, c := range survivors {
			keys[c.Key] = true
		}
		if len(keys) != len(survivors) {
			t.Errorf("a shard ran twice on instances that lived: %+v", survivors)
		}
	}
}

func TestANewLeaderResumesAWorkflowWithJustItsFailedShards(t *testing.T) {
	a := startTwoApps(t)
	mend := a.touch("customers.2.fail")
	id, err := a.Trigger(a.ctx, "nightly", sdk.TriggerOptions{})
	a.ok(err)
	if failures := a.wait(id, sdk.Failed).Failures; len(failures) != 1 || failures[0].Step != "customers" || !strings.HasPrefix(failures[0].StepRunID, "crm:work:") {
		t.Fatalf("got %+v", failures)
	}

	mend()
	a.killLeaders("etl", "crm")
	id, err = a.RetryFailed(a.ctx, id)
	a.ok(err)

	a.wait(id, sdk.Succeeded)
	a.wantInOrder()
	for step, want := range map[string]int{"extract": stepShards, "orders": stepShards, "customers": stepShards + 1, "load": stepShards} {
		if starts := a.starts(step); len(starts) != want {
			t.Errorf("want %d starts, got %+v", want, starts)
		}
	}
}
