package machine

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// A workflow's run has a shard for each step. In place of dispatching one, the
// leader triggers the step's job, and the end of that run comes back as a request
// (steps.go). Both are filed by a commit, so each happens once, in any app.

// killPatience is how long a workflow waits for the end of a step that it has
// killed. The step's app may be down, or may never have existed.
const killPatience = 30 * second

func (j *jobState) stepKey(lineage uint64, index int) ledger.Key {
	return ledger.Key{Kind: storepb.Kind_KIND_STEP, Job: j.name, Index: uint64(index), Run: lineage}
}

// step returns what the run's lineage last recorded of a step, or nil.
func (j *jobState) step(run *storepb.Run, index int) *storepb.Step {
	return j.steps[j.stepKey(run.Lineage, index)]
}

// changeStep returns a step's record, which is stored as the batch leaves it.
func (m *Machine) changeStep(j *jobState, run *storepb.Run, index int) *storepb.Step {
	key, step := j.stepKey(run.Lineage, index), cmp.Or(j.step(run, index), &storepb.Step{})
	if step.By != run.Id { // this batch's journal may hold it, as the end of an earlier run
		step = proto.CloneOf(step)
	}
	step.By = run.Id
	put(&j.steps, key, step)
	m.ledger.Put(key, step)
	put(&m.update(j, run).Steps, uint32(index), step)
	m.out.bytes += 4*recordBytes + 16*len(step.Undone)
	return step
}

// advanceSteps is advance for a workflow.
func (m *Machine) advanceSteps(j *jobState, c *chunk) {
	c.wake = never
	for w := range m.whileRoom(j, c) {
		run := j.run(w.Run)
		switch {
		case run.Killed != "":
		case j.retiring:
			m.killRun(j, run, reasonRetired)
		case j.pauses(w) && w.Stage != delegated && j.blocksTrigger():
			m.killRun(j, run, "it was paused, and gave way to a triggered run")
		}
		switch {
		case w.Stage == delegated:
			m.watchStep(j, c, w, run)
		case run.Killed != "": // what earlier runs recorded of these steps stands
			m.end(j, c, w, w.Lanes, storepb.Outcome_OUTCOME_CANCELLED, run.Killed)
		case !j.pauses(w):
			m.reachSteps(j, c, w, run)
		}
	}
	m.saveChunk(j, c)
}

// upstream is how the steps directly before one have ended.
type upstream struct {
	succeeded bool     // all of them
	failed    []string // or blocked
	doneIn    uint64   // the latest
}

// upstreamOf reports false if one of them has yet to end.
func (j *jobState) upstreamOf(run *storepb.Run, node *storepb.Node) (upstream, bool) {
	up := upstream{succeeded: true}
	for _, i := range node.After {
		step := j.step(run, int(i))
		if step.GetBy() != run.Id || step.Outcome == storepb.Outcome_OUTCOME_UNSPECIFIED {
			return up, false
		}
		if step.Failed() {
			up.failed = append(up.failed, j.layout.Steps[i].Name)
		}
		up.succeeded, up.doneIn = up.succeeded && step.Outcome == storepb.Outcome_OUTCOME_SUCCEEDED, max(up.doneIn, step.DoneIn)
	}
	return up, true
}

// skips says why a step with this condition does not run, or returns "".
func (up upstream) skips(when storepb.When) string {
	switch {
	case when == storepb.When_WHEN_ALWAYS:
	case when == storepb.When_WHEN_FAILURE:
		if len(up.failed) == 0 {
			return "it runs on failure, and no step before it failed"
		}
	case len(up.failed) > 0:
		return "step " + up.failed[0] + " did not succeed"
	case !up.succeeded:
		return "a step before it was not needed"
	}
	return ""
}

// reachSteps starts, skips or carries over the waiting steps whose turn has come.
func (m *Machine) reachSteps(j *jobState, c *chunk, w *storepb.Work, run *storepb.Run) {
	for index := range lanes.Shards(c.index, w.Lanes) {
		node := j.layout.Steps[index]
		up, ready := j.upstreamOf(run, node)
		if !ready {
			continue
		}
		if m.full() {
			j.touch(c)
			return
		}
		step := m.changeStep(j, run, index)
		if step.DoneIn == 0 || step.DoneIn < up.doneIn { // what it did rests on results that are gone
			if step.Run != "" {
				m.dropShelf(store.StepShelf(m.app, j.name, run.Lineage, node.Name))
			}
			step.Reset()
			step.By, step.DoneIn = run.Id, run.Id
		}
		switch reason := up.skips(node.When); {
		case step.Outcome == storepb.Outcome_OUTCOME_SUCCEEDED:
			step.Carried = true
			m.endStep(j, c, w, index, step.Outcome, "it succeeded before the run was resumed")
		case reason != "":
			step.Blocked = len(up.failed) > 0
			m.endStep(j, c, w, index, storepb.Outcome_OUTCOME_SKIPPED, reason)
		case run.KilledShards[c.index]&lanes.Of(index) != 0:
			m.endStep(j, c, w, index, storepb.Outcome_OUTCOME_CANCELLED, cmp.Or(run.ShardKilled, reasonShardKilled))
		default:
			c.split(w, lanes.Of(index), delegated).Attempts++
			m.startStep(j, run, index, up)
		}
	}
}

// startStep triggers a step's job. If an earlier run of the lineage got somewhere,
// only what that left is run, under the same idempotency keys.
func (m *Machine) startStep(j *jobState, run *storepb.Run, index int, up upstream) {
	node, step := j.layout.Steps[index], j.step(run, index)
	if step.Run != "" && step.Total == 0 {
		m.dropShelf(store.StepShelf(m.app, j.name, run.Lineage, node.Name))
	}
	step.Alias, step.Run = cmp.Or(step.Alias, step.Run), store.StepRunName(m.app, j.name, run.Id, index)
	step.Outcome, step.StartedAt, step.EndedAt, step.DoneIn = storepb.Outcome_OUTCOME_UNSPECIFIED, m.now, 0, run.Id
	trigger := &storepb.Trigger{FireTime: run.FireTime, Alias: step.Alias, Only: step.Undone, Total: step.Total, Parent: &storepb.Parent{
		App: m.app, Workflow: j.name, Run: run.Id, RunName: run.Label(), Lineage: run.Lineage,
		Index: uint32(index), Step: node.Name, Failed: up.failed,
	}}
	for _, i := range node.After {
		trigger.Parent.After = append(trigger.Parent.After, j.layout.Steps[i].Name)
	}
	if param := cmp.Or(node.Param, j.progress.Params[run.Param]); param != "" {
		trigger.Param = &param
	}
	m.post(cmp.Or(node.App, m.app), node.Job, step.Run, &storepb.Request{Action: &storepb.Request_Trigger{Trigger: trigger}})
}

// watchStep passes a kill on to a running step, and in time stops waiting for it.
func (m *Machine) watchStep(j *jobState, c *chunk, w *storepb.Work, run *storepb.Run) {
	index := int(c.index)*lanes.Width + bits.TrailingZeros64(w.Lanes)
	node, name := j.layout.Steps[index], j.step(run, index).GetRun()
	to := store.Recall{App: cmp.Or(node.App, m.app), Job: node.Job, Trigger: name, Kill: "o-" + name}
	if w.Killed == "" && (run.Killed != "" || run.KilledShards[c.index]&w.Lanes != 0) {
		w.Killed, w.NotBefore, c.changed = cmp.Or(run.Killed, run.ShardKilled, reasonShardKilled), m.now+killPatience, true
		m.post(to.App, to.Job, to.Kill, &storepb.Request{Action: &storepb.Request_Kill{Kill: &storepb.Kill{Run: name, Reason: w.Killed}}})
	}
	switch {
	case w.Killed == "":
	case w.NotBefore > m.now:
		c.wake = min(c.wake, w.NotBefore)
	default:
		m.out.recalled = append(m.out.recalled, to)
		m.countWrite(4 * (keyBytes + len(to.App) + len(to.Job) + len(to.Kill)))
		m.endStep(j, c, w, index, storepb.Outcome_OUTCOME_CANCELLED, fmt.Sprintf("%s; its run had not ended %d s later", w.Killed, killPatience/second))
	}
}

// stepEnded takes in the end of a step's run.
func (m *Machine) stepEnded(workflow string, e *storepb.StepEnded) {
	index := int(e.Index)
	j, c := m.find(workflow, e.Index/lanes.Width)
	i := -1
	if c != nil && c != j.listeners {
		i = slices.IndexFunc(c.Work, func(w *storepb.Work) bool {
			return w.Run == e.Run && w.Stage == delegated && w.Lanes == lanes.Of(index)
		})
	}
	if i < 0 { // the workflow had stopped waiting, and the step may have left results since
		if !j.hasLineage(e.Lineage) {
			m.dropShelf(store.StepShelf(m.app, workflow, e.Lineage, "").Whole())
		}
		return
	}
	if step := m.changeStep(j, j.run(e.Run), index); e.Total > 0 {
		step.Undone, step.Total = e.Undone, e.Total
		m.out.bytes += 16 * len(e.Undone)
	}
	m.endStep(j, c, c.Work[i], index, cmp.Or(e.Outcome, storepb.Outcome_OUTCOME_FAILED), e.Reason)
	m.saveChunk(j, c)
	m.saveProgress(j)
}

func (m *Machine) endStep(j *jobState, c *chunk, w *storepb.Work, index int, outcome storepb.Outcome, reason string) {
	step := m.changeStep(j, j.run(w.Run), index)
	if step.Outcome = outcome; !step.Carried {
		step.EndedAt = m.now
	}
	if outcome == storepb.Outcome_OUTCOME_FAILED || outcome == storepb.Outcome_OUTCOME_LOST {
		m.noteFailure(j, w, index, reason)
	}
	m.end(j, c, w, lanes.Of(index), outcome, reason)
	j.touchAll()
}
