package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// isStep reports whether a run is a step of a workflow.
func isStep(r *storepb.Run) bool { return r.Parent != nil }

func parentBulk(p *storepb.Parent) (size int) {
	if p == nil {
		return 0
	}
	for _, name := range p.After {
		size += 2 + len(name)
	}
	for _, name := range p.Failed {
		size += 2 + len(name)
	}
	return size + recordBytes + len(p.App) + len(p.Workflow) + len(p.RunName) + len(p.Step)
}

// noteUndone remembers the shards of a step that a resumption would run again.
func noteUndone(run *storepb.Run, c *chunk, set uint64, outcome storepb.Outcome) {
	if isStep(run) && runsSingly(run) && outcome != storepb.Outcome_OUTCOME_SUCCEEDED && outcome != storepb.Outcome_OUTCOME_UNSPECIFIED {
		put(&run.Undone, c.index, run.Undone[c.index]|set)
	}
}

// runsSingly reports whether a shard of the run means the same in a later one.
func runsSingly(run *storepb.Run) bool { return run.Shape == 0 && !isBroadcast(run) }

// answer tells a run's workflow, if it has one, that the run has ended.
func (m *Machine) answer(j *jobState, run *storepb.Run) {
	if !isStep(run) {
		return
	}
	ended := &storepb.StepEnded{Outcome: run.Outcome}
	if run.Outcome != storepb.Outcome_OUTCOME_SUCCEEDED {
		ended.Reason = j.explain(run)
		if runsSingly(run) {
			ended.Total, ended.Undone = run.Total, make([]uint64, lanes.Chunks(int(run.Total)))
			for i := range ended.Undone {
				ended.Undone[i] = run.Undone[uint32(i)]
			}
		}
	}
	if run.Outcome == storepb.Outcome_OUTCOME_SKIPPED || run.Outcome == storepb.Outcome_OUTCOME_PARTIAL {
		ended.Outcome = storepb.Outcome_OUTCOME_FAILED // later steps need all of its shards
	}
	m.postAnswer(run.Parent, ended)
	run.Parent = &storepb.Parent{
		App: run.Parent.App, Workflow: run.Parent.Workflow, Run: run.Parent.Run, RunName: run.Parent.RunName,
		Lineage: run.Parent.Lineage, Index: run.Parent.Index, Step: run.Parent.Step,
	}
	run.Undone = nil
}

func (m *Machine) postAnswer(p *storepb.Parent, ended *storepb.StepEnded) {
	ended.Run, ended.Lineage, ended.Index = p.Run, p.Lineage, p.Index
	m.post(p.App, p.Workflow, fmt.Sprintf("a-%x-%d", p.Run, p.Index), &storepb.Request{Action: &storepb.Request_StepEnded{StepEnded: ended}})
}

// explain says why a run did not succeed.
func (j *jobState) explain(run *storepb.Run) string {
	var parts []string
	if n := run.Total - run.Succeeded - run.Omitted; n > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d shards did not succeed", n, run.Total))
	}
	if f := j.progress.LastFailure; f.GetRun() == run.Label() {
		parts = append(parts, "shard "+lanes.Name(int(f.Shard))+": "+f.Error)
	} else if run.Killed != "" {
		parts = append(parts, run.Killed)
	}
	return strings.Join(parts, "; ")
}

// withdrawStep cancels a step that waits for a job which cannot take it in.
func (m *Machine) withdrawStep(job string, k *storepb.Kill) {
	i := slices.IndexFunc(m.triggers[job], func(e store.RequestFiled) bool { return e.Name == k.Run && e.Request.GetTrigger().Parent != nil })
	if i >= 0 {
		parent := m.leaveLine(job, i).Request.GetTrigger().Parent
		m.postAnswer(parent, &storepb.StepEnded{Outcome: storepb.Outcome_OUTCOME_CANCELLED, Reason: cmp.Or(k.Reason, "killed")})
	}
}
