package check

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// flowCase is two faultless runs. In the first, one of extract's two shards fails,
// so page runs and load does not. The second resumes it.
type flowCase struct {
	history
	Workflow
	// By step and run, as in "load2"; and by run alone, the update that ends it.
	steps   map[string]*storepb.Step
	updates map[string]*storepb.RunUpdate
}

func newFlowCase() *flowCase {
	c := &flowCase{steps: map[string]*storepb.Step{}, updates: map[string]*storepb.RunUpdate{}}
	c.Spec = job.Spec{Name: "flow", Steps: map[string]job.Step{
		"extract": {}, "load": {After: []string{"extract"}}, "page": {After: []string{"extract"}, When: job.WhenFailure},
	}}
	c.note(1, 0)
	c.run(1, "extract", &storepb.Run{Total: 2, Outcome: failed}, Attempt{State: Finished, Result: "a"}, Attempt{Shard: 1, State: Failed})
	c.end(1, "load", &storepb.Step{Outcome: skipped, Blocked: true})
	c.run(1, "page", &storepb.Run{Total: 1, Outcome: succeeded}, Attempt{State: Finished, Upstream: map[string][]string{"extract": {"a"}}})
	c.updates["1"] = c.note(1, failed)

	c.note(2, 0)
	c.run(2, "extract", &storepb.Run{Total: 2, OnlyOf: 2, Outcome: succeeded}, Attempt{Shard: 1, State: Finished, Result: "b"})
	c.run(2, "load", &storepb.Run{Total: 1, Outcome: succeeded}, Attempt{State: Finished, Upstream: map[string][]string{"extract": {"a", "b"}}})
	c.end(2, "page", &storepb.Step{Outcome: skipped})
	c.updates["2"] = c.note(2, succeeded)
	return c
}

func (c *flowCase) note(id uint64, outcome storepb.Outcome) *storepb.RunUpdate {
	return c.commit(&storepb.RunUpdate{Job: "flow", Param: "eu", Run: &storepb.Run{Id: id, Lineage: 1, Total: 3, Outcome: outcome}})
}

func (c *flowCase) run(id uint64, step string, run *storepb.Run, attempts ...Attempt) {
	run.Id, run.Parent = id, &storepb.Parent{Workflow: "flow", Run: id, Step: step}
	done := &storepb.ShardsEnded{Outcome: succeeded}
	for _, a := range attempts {
		a.Step, a.Param, a.Fire = run.Parent, "eu", time.UnixMicro(0)
		if c.attempt(a); a.State == Finished {
			done.Lanes |= 1 << a.Shard
		}
	}
	c.updates[step+strconv.FormatUint(id, 10)] = c.commit(&storepb.RunUpdate{Job: step, Run: run, Shards: []*storepb.ShardsEnded{done}})
	c.end(id, step, &storepb.Step{Outcome: run.Outcome})
}

func (c *flowCase) end(id uint64, name string, step *storepb.Step) {
	c.steps[name+strconv.FormatUint(id, 10)] = step
	c.note(id, 0).Steps = map[uint32]*storepb.Step{uint32(slices.Index(c.Spec.StepOrder(), name)): step}
}

func (c *flowCase) check() error { return c.Check(c.record, c.journal) }

func TestAWorkflowCatchesEachKindOfFault(t *testing.T) {
	const page, rerun, load = 2, 3, 4 // in the record
	catches(t, newFlowCase, map[string]func(*flowCase){
		"never ended":    func(c *flowCase) { c.updates["2"].Run.Outcome = 0 },
		"overlaps":       func(c *flowCase) { c.note(1, failed) },
		"has no outcome": func(c *flowCase) { c.steps["page2"].Outcome = 0 },
		"started twice": func(c *flowCase) {
			c.commit(&storepb.RunUpdate{Job: "load", Run: &storepb.Run{Id: 3, Parent: c.record[load].Step}})
		},
		"although its condition held": func(c *flowCase) { c.steps["load2"].Outcome = skipped },
		"for the wrong reason":        func(c *flowCase) { c.steps["load1"].Blocked = false },
		"and never ran":               func(c *flowCase) { c.steps["page2"].Outcome = succeeded },
		"condition did not hold":      func(c *flowCase) { c.Spec.Steps["page"] = c.Spec.Steps["load"] },
		"before its job's run did":    func(c *flowCase) { c.commit(c.updates["extract1"]) },
		"and its job's run failed":    func(c *flowCase) { c.steps["extract1"].Outcome = succeeded },
		`parameter, "eu"`:             func(c *flowCase) { c.record[load].Fire = c.now },
		`parameter, "us"`:             func(c *flowCase) { c.record[load].Param = "us" },
		"page: it started before":     func(c *flowCase) { c.record[1].End = c.record[page].End },
		"load: it started before":     func(c *flowCase) { c.record[load].Start = c.record[rerun].End },
		`it read ["b"]`:               func(c *flowCase) { c.record[load].Upstream["extract"] = []string{"b"} },
		"a shard that had succeeded":  func(c *flowCase) { c.record[rerun].Shard = 0 },
		"with 1 of 2 shards done":     func(c *flowCase) { c.updates["extract2"].Shards = nil },
		"was carried over":            func(c *flowCase) { c.steps["page2"].Outcome, c.steps["page2"].Carried = succeeded, true },
		"failed, unlike its steps":    func(c *flowCase) { c.updates["2"].Run.Outcome = failed },
		"succeeded, unlike its steps": func(c *flowCase) { c.updates["1"].Run.Outcome = succeeded },
	})
}
