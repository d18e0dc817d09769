//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

const stepShards = 4

// nightly belongs to the app "etl", and one branch of it to "crm".
var nightly = sdk.Workflow{Name: "nightly", Steps: map[string]sdk.Step{
	"extract":   {Job: "work"},
	"orders":    {Job: "work", After: []string{"extract"}},
	"customers": {Job: "crm/work", After: []string{"extract"}},
	"load":      {Job: "work", After: []string{"orders", "customers"}},
}}

// stepCall is sent as a handler starts, and again as it succeeds.
type stepCall struct {
	Step, Key, Executor string
	Shard, Read         int
	At                  time.Time
	Succeeded           bool
}

var stepRole = fleetRole("workflow", declareSteps)

func declareSteps(m member, executor *sdk.Executor, send func(stepCall)) error {
	work := sdk.Simple(func(ctx context.Context, s sdk.Shard) error { return runStep(ctx, m, s, send) })
	if err := executor.Register(sdk.Job{Name: "work", Shards: stepShards}, work); err != nil || m.App != "etl" {
		return err
	}
	return executor.RegisterWorkflow(nightly)
}

// runStep does not end while a file STEP.hold exists, and fails if STEP.SHARD.fail does.
func runStep(ctx context.Context, m member, s sdk.Shard, send func(stepCall)) error {
	call := stepCall{Step: s.Step.Name, Key: s.IdempotencyKey(), Executor: m.Name, Shard: s.Index, At: time.Now()}
	send(call)
	for _, step := range s.Step.After {
		results, err := s.Upstream(ctx, step)
		if err != nil {
			return err
		}
		call.Read += len(results)
	}
	if err := m.waitWhile(ctx, call.Step+".hold"); err != nil {
		return err
	}
	if m.has(fmt.Sprintf("%s.%d.fail", call.Step, s.Index)) {
		return errors.New("told to fail")
	}
	call.At, call.Succeeded = time.Now(), true
	send(call)
	return s.SetResult([]byte("done"))
}

// twoApps runs "etl" and "crm" on two processes each.
type twoApps struct{ *fleet[stepCall] }

func startTwoApps(t *testing.T) twoApps {
	t.Parallel()
	a := twoApps{newFleet(t, stepRole, "etl")}
	for _, app := range []string{"etl", "etl", "crm", "crm"} {
		a.launch(app)
	}
	a.leader("etl")
	return a
}

func (a twoApps) launch(app string) { a.start(app, fmt.Sprint(app, "-", len(a.processes))) }

// killLeaders sends KILL to the leaders of apps, and starts others in their place.
func (a twoApps) killLeaders(apps ...string) {
	for _, app := range apps {
		a.kill(a.leader(app))
	}
	for _, app := range apps {
		a.launch(app)
	}
}

func (a twoApps) starts(step string) []stepCall {
	return a.where(func(c stepCall) bool { return c.Step == step && !c.Succeeded })
}

func (a twoApps) awaitStart(step string) {
	a.await(step+" to start", func() bool { return len(a.starts(step)) >= stepShards })
}

func (a twoApps) wait(id string, want sdk.Outcome) sdk.RunResult {
	a.t.Helper()
	result, err := a.Wait(a.ctx, id)
	if a.must(err); result.Outcome != want {
		a.t.Fatalf("got %+v, want it %s", result, want)
	}
	return result
}

// wantInOrder checks that each step was one run, which succeeded before any
// step after it began, and which read all the results before it.
func (a twoApps) wantInOrder() {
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
	a.must(err)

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
	a.must(err)
	if failures := a.wait(id, sdk.Failed).Failures; len(failures) != 1 || failures[0].Step != "customers" || !strings.HasPrefix(failures[0].StepRunID, "crm:work:") {
		t.Fatalf("got %+v", failures)
	}

	mend()
	a.killLeaders("etl", "crm")
	id, err = a.RetryFailed(a.ctx, id)
	a.must(err)

	a.wait(id, sdk.Succeeded)
	a.wantInOrder()
	for step, want := range map[string]int{"extract": stepShards, "orders": stepShards, "customers": stepShards + 1, "load": stepShards} {
		if starts := a.starts(step); len(starts) != want {
			t.Errorf("want %d starts, got %+v", want, starts)
		}
	}
}
