package machine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// flow returns the workflow settle, and a job for each step that names none.
// Each job has two shards.
func flow(workflow job.Spec, steps map[string]job.Step) []job.Spec {
	workflow.Name, workflow.Steps = "settle", steps
	specs := []job.Spec{workflow}
	for name, step := range steps {
		if step.Job == "" {
			step.Job = name
			steps[name], specs = step, append(specs, job.Spec{Name: name, Shards: 2})
		}
	}
	return specs
}

func after(steps ...string) job.Step { return job.Step{After: steps} }

func diamond(workflow job.Spec) []job.Spec {
	return flow(workflow, map[string]job.Step{
		"extract": {}, "left": after("extract"), "right": after("extract"), "load": after("left", "right"),
		"page":  {After: []string{"load"}, When: job.WhenFailure},
		"clean": {After: []string{"load"}, When: job.WhenAlways},
	})
}

func of(name string, shards ...int) filter {
	return func(a *attempt) bool { return a.Job == name && (shards == nil || slices.Contains(shards, a.shard)) }
}

func (w *world) wantAt(want ...string) {
	w.Helper()
	var got []string
	for _, a := range w.running(all) {
		got = append(got, fmt.Sprint(a.Job, a.shard))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.Fatalf("running: %q, want %q", got, want)
	}
}

func (w *world) wantLast(want storepb.Outcome) {
	w.Helper()
	if p := w.state().Jobs["settle"].Progress; len(p.Runs) > 0 || p.Last.GetOutcome() != want {
		w.Fatalf("the runs are %v and the last is %v, want it %v", p.Runs, p.Last, want)
	}
}

func (w *world) resume() {
	w.trigger(0, &storepb.Trigger{Resumes: w.state().Jobs["settle"].Progress.Last.Lineage})
	w.settle()
}

func (w *world) wantNothingKept() {
	w.Helper()
	if state := w.state(); len(state.Steps)+len(state.Kept)+len(state.Tasks)+len(w.parcels)+len(w.requests) > 0 {
		w.Fatalf("left behind: %v %v %v %v %v", state.Steps, state.Kept, state.Tasks, w.shelved(), w.requests)
	}
}

func TestAStepStartsAfterAllShardsOfAllStepsBeforeIt(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(diamond(job.Spec{Cron: "* * * * *", Param: "full"})...)
		w.until(60)
		w.end(succeeded, of("extract", 0))
		w.wantAt("extract1")
		w.reportAs(&storepb.Result{Ending: succeeded, Output: []byte("rows")}, all)
		w.until(65)
		w.wantAt("left0", "left1", "right0", "right1")
		w.wantShelved("step/extract/1=rows")
		w.wantCount(4, func(a *attempt) bool {
			return seconds(a.FireTime) == 60 && a.Param == "full" && slices.Equal(a.Parent.After, []string{"extract"})
		})
		w.end(succeeded, of("left"))
		w.wantAt("right0", "right1")
		w.end(succeeded, all)
		w.wantAt("load0", "load1")
		w.end(succeeded, all)
		w.wantAt("clean0", "clean1")
		w.end(succeeded, all)
		w.wantLast(storepb.Outcome_OUTCOME_SUCCEEDED)
		w.wantNothingKept()
	})
}

func TestAResumedWorkflowRunsOnlyWhatFailedAndWhatFollows(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(diamond(job.Spec{})...)
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		w.reportAs(&storepb.Result{Ending: succeeded, Output: []byte("x")}, all)
		w.settle()
		first := w.running(of("left", 1))[0].RunName
		w.end(failed, of("left", 1))
		w.end(succeeded, all)
		w.wantAt("clean0", "clean1", "page0", "page1")
		w.reportAs(&storepb.Result{Ending: succeeded, Output: []byte("old")}, of("page", 0))
		w.end(succeeded, all)
		w.wantLast(storepb.Outcome_OUTCOME_FAILED)

		if f := w.state().Jobs["settle"].Progress.LastFailure; !strings.Contains(f.GetError(), "out of paper") {
			w.Fatalf("the workflow's last failure is %v, want that of its step", f)
		}

		// A resumption that is killed changes nothing for the next.
		w.resume()
		w.wantAt("left1")
		w.kill(&storepb.Kill{})
		w.end(killed, wasKilled)
		w.wantLast(storepb.Outcome_OUTCOME_CANCELLED)

		w.resume()
		w.wantAt("left1")
		w.wantCount(1, func(a *attempt) bool { return a.RunName == first })
		w.end(succeeded, all)
		w.wantAt("load0", "load1")
		w.end(succeeded, all)
		w.wantAt("clean0", "clean1")
		w.wantShelved("step/extract/0=x", "step/extract/1=x")
		w.end(succeeded, all)
		w.wantLast(storepb.Outcome_OUTCOME_SUCCEEDED)
		w.wantNothingKept()

		w.resume()
		w.wantLast(storepb.Outcome_OUTCOME_CANCELLED)
	})
}

func TestOverlapAppliesToAWorkflowAsAWhole(t *testing.T) {
	for overlap, next := range map[job.Overlap]float64{job.OverlapCoalesce: 180, job.OverlapQueue: 120, job.OverlapSkip: 0} {
		t.Run(string(overlap), func(t *testing.T) {
			scenario(t, func(w *world) {
				w.join(flow(job.Spec{Cron: "* * * * *", Overlap: overlap}, map[string]job.Step{"a": {}, "b": after("a")})...)
				w.until(60)
				w.end(succeeded, all)
				w.until(190)
				w.wantAt("b0", "b1")
				w.end(succeeded, all)
				if next == 0 {
					w.wantAt()
					return
				}
				w.wantCount(2, func(a *attempt) bool { return a.Job == "a" && seconds(a.FireTime) == next })
			})
		})
	}
}

func TestANewerFireReplacesAWorkflowOnceItsStepsHaveReturned(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(diamond(job.Spec{Cron: "* * * * *", Overlap: job.OverlapReplace})...)
		w.until(121)
		w.wantCount(2, wasKilled)
		w.end(killed, all)
		w.wantRunning("120/0", "120/1")
		w.wantAt("extract0", "extract1")
	})
}

func TestAPausedWorkflowStartsNoFurtherStep(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(flow(job.Spec{Cron: "* * * * *"}, map[string]job.Step{"a": {}, "b": after("a")})...)
		w.until(60)
		w.control(&storepb.Control{Paused: true})
		w.end(succeeded, all)
		w.wantAt()
		w.control(&storepb.Control{ResumedAt: w.now.UnixMicro()})
		w.wantAt("b0", "b1")
	})
}

func TestAKillEndsAWorkflowWhoseStepsNobodyRuns(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(flow(job.Spec{}, map[string]job.Step{"a": {Job: "billing/gone"}, "b": {Job: "crm/export"}})...)
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		w.kill(&storepb.Kill{Reason: "stuck"})
		kill := &storepb.Request{}
		w.check(proto.Unmarshal(w.abroad[1].Request, kill))
		if kill.GetKill().GetRun() != w.abroad[0].Name || len(w.requests) > 0 {
			w.Fatalf("the other app got %v, and this one has %v waiting", w.abroad, w.requests)
		}
		w.until(29)
		if run := w.state().Jobs["settle"].Progress.Runs[0]; run.Cancelled != 1 {
			w.Fatalf("the run is %v, want one step cancelled and one awaited", run)
		}
		w.until(31)
		w.wantLast(storepb.Outcome_OUTCOME_CANCELLED)
		if len(w.abroad) > 0 {
			w.Fatalf("left behind in the other app: %v", w.abroad)
		}
	})
}

func TestADisabledShardFailsItsStep(t *testing.T) {
	scenario(t, func(w *world) {
		w.controls["a"] = &storepb.Control{DisabledShards: []uint32{1}}
		w.join(flow(job.Spec{}, map[string]job.Step{"a": {}, "b": after("a")})...)
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		w.end(succeeded, all)
		w.wantAt()
		w.wantLast(storepb.Outcome_OUTCOME_FAILED)
	})
}

func TestARunKeepsItsStepsThroughADeploy(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(flow(job.Spec{}, map[string]job.Step{"a": {}, "b": after("a")})...)
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		w.join(flow(job.Spec{}, map[string]job.Step{"b": {}, "a": after("b"), "c": after("a")})...)
		w.end(succeeded, all)
		w.wantAt("b0", "b1")
		w.end(failed, all)
		w.resume()
		w.wantLast(storepb.Outcome_OUTCOME_CANCELLED)
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		w.end(succeeded, all)
		w.wantAt("a0", "a1")
	})
}

func TestKeptRunsAreBoundedInNumberAndAge(t *testing.T) {
	w := newWorld(t)
	w.join(flow(job.Spec{}, map[string]job.Step{"a": {}})...)
	for range 25 {
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		w.reportAs(&storepb.Result{Ending: succeeded, Output: []byte("x")}, shard(0))
		w.end(failed, all)
	}
	if state := w.state(); len(state.Kept) != 20 || len(state.Steps) != 20 || len(w.parcels) != 20 {
		t.Fatalf("%d runs, %d steps and %d parcels are kept, want 20 of each", len(state.Kept), len(state.Steps), len(w.parcels))
	}
	w.jump((31 * 24 * time.Hour).Seconds())
	w.settle()
	w.wantNothingKept()
}

func TestAWideWorkflowFitsItsTransactions(t *testing.T) {
	w := newWorld(t)
	steps, last := map[string]job.Step{}, job.Step{}
	for i := range 1500 {
		steps[fmt.Sprint("s", i)], last.After = job.Step{}, append(last.After, fmt.Sprint("s", i))
	}
	steps["z"] = last
	w.join(flow(job.Spec{Param: fmt.Sprintf("%4000s", "")}, steps)...)
	w.trigger(0, &storepb.Trigger{})
	w.settle()
	w.wantCount(3000, all)
	w.end(succeeded, all)
	w.wantAt("z0", "z1")
}

func TestAResumptionLeavesTheJournalOfTheRunBeforeItAlone(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(flow(job.Spec{}, map[string]job.Step{"a": {}})...)
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		// It waits in line, and so opens in the transaction that ends the first run.
		first := w.state().Jobs["settle"].Progress.Runs[0].Id
		w.trigger(0, &storepb.Trigger{Resumes: first})
		w.settle()
		w.end(failed, all)
		w.wantAt("a0", "a1")
		var step *storepb.Step
		for _, record := range w.journal {
			for _, u := range record.Runs {
				if u.Run.Id == first && u.Run.Outcome != 0 {
					step = u.Steps[0]
				}
			}
		}
		if step.GetBy() != first || step.Outcome != storepb.Outcome_OUTCOME_FAILED {
			w.Fatalf("the first run ended with its step as %v, want it failed", step)
		}
	})
}
