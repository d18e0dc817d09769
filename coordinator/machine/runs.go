package machine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// A job opens no more runs past these, which bound the size of its progress.
// Only lanes that are each stuck on another run can get there.
const (
	maxOpenRuns  = 2000
	maxOpenBytes = 256 << 10
)

// isFire reports whether the overlap policy applies to a run.
func isFire(r *storepb.Run) bool       { return r.Source == storepb.Source_SOURCE_SCHEDULE }
func isCatchUp(r *storepb.Run) bool    { return r.Source == storepb.Source_SOURCE_CATCH_UP }
func isScheduled(r *storepb.Run) bool  { return isFire(r) || isCatchUp(r) }
func isQueuedFire(r *storepb.Run) bool { return r.Queued() && isFire(r) }

func (j *jobState) countRuns(match func(*storepb.Run) bool) (n int) {
	for _, r := range j.progress.Runs {
		if match(r) {
			n++
		}
	}
	return n
}

// run returns the unfinished run with this id, or nil.
func (j *jobState) run(id uint64) *storepb.Run {
	runs := j.progress.Runs
	if i, ok := slices.BinarySearchFunc(runs, id, func(r *storepb.Run, id uint64) int { return cmp.Compare(r.Id, id) }); ok {
		return runs[i]
	}
	return nil
}

func (j *jobState) openRuns() []*storepb.Run {
	runs := j.progress.Runs
	if i := slices.IndexFunc(runs, (*storepb.Run).Queued); i >= 0 {
		return runs[:i]
	}
	return runs
}

func (j *jobState) firstQueued() *storepb.Run {
	if n := len(j.openRuns()); n < len(j.progress.Runs) {
		return j.progress.Runs[n]
	}
	return nil
}

// newestFire returns the id of the newest unfinished fire, or 0.
func (j *jobState) newestFire() uint64 {
	for _, r := range slices.Backward(j.progress.Runs) {
		if isFire(r) {
			return r.Id
		}
	}
	return 0
}

// bulk is about how much a run holds beyond its fixed fields.
func bulk(r *storepb.Run) int {
	return len(r.Name) + len(r.Alias) + len(r.Killed) + len(r.ShardKilled) + parentBulk(r.Parent) +
		8*(len(r.Only)+len(r.Targets)+2*len(r.KilledShards)+2*len(r.Undone))
}

func (m *Machine) queueRun(j *jobState, run *storepb.Run) {
	run.Id = m.issue(1)
	j.progress.Runs, j.changed = append(j.progress.Runs, run), true
	m.out.bytes += recordBytes + bulk(run)
}

// canOpen reports whether a run that opened now would start a shard. This is
// the barrier that keeps totals apart: while the spec differs from the layout,
// nothing opens, and the layout changes only once no run is open.
func (j *jobState) canOpen() bool {
	open, size := j.openRuns(), 0
	for _, r := range open {
		size += bulk(r)
	}
	for _, param := range j.progress.Params {
		size += len(param)
	}
	if n := len(open); j.recut || n >= maxOpenRuns || n > 0 && (size >= maxOpenBytes || j.oneLane() || preparing(open[n-1])) {
		return false
	}
	switch {
	case j.layout.Broadcast:
		return j.anyTargetFree()
	case j.layout.Shape != 0:
		return len(open) < allowedAtOnce
	}
	return slices.ContainsFunc(j.chunks, func(c *chunk) bool {
		return c.lanesOf(j.laneSize(), occupies) != lanes.All(c.index, j.layout.Total())
	})
}

// oneLane reports whether the job's runs matter as a whole, and so never overlap.
func (j *jobState) oneLane() bool {
	return j.progress.Delay != nil || j.spec.Overlap != job.OverlapAllow &&
		(j.layout.Shape != 0 || j.countRuns(isStep) > 0 || slices.ContainsFunc(j.offers, func(o *offer) bool { return o.listeners != 0 }))
}

// blocksTrigger reports whether the job's open runs are all that a triggered run
// of every shard waits for.
func (j *jobState) blocksTrigger() bool {
	run := j.firstQueued()
	return run != nil && !isScheduled(run) && run.OnlyOf == 0 && (j.recut || j.oneLane())
}

// admit lets the newest open run into one more chunk, or else opens the next
// queued run. It reports whether it did either.
func (m *Machine) admit(j *jobState) bool {
	open := j.openRuns()
	if n := len(open); n > 0 && !preparing(open[n-1]) && int(open[n-1].Chunks) < lanes.Chunks(int(open[n-1].Total)) {
		run := open[n-1]
		run.Chunks++
		j.changed = true
		m.enter(j, j.chunks[run.Chunks-1], run)
		return true
	}
	if j.progress.Paused {
		m.dropQueued(j, isScheduled, "the job was paused before it could start")
	}
	if j.recut && len(open) == 0 && j.runnable() {
		m.markStale(j)
	}
	switch run := j.firstQueued(); {
	case run == nil:
		return false
	case j.retiring:
		m.killRun(j, run, reasonRetired)
	case j.refuses(run) != "":
		m.killRun(j, run, j.refuses(run))
	case !j.runnable() || m.awaitsReshard(j) || !j.canOpen():
		return false
	case run.OnlyOf != 0 && int(run.OnlyOf) != j.layout.Total():
		m.killRun(j, run, fmt.Sprintf("its shards were chosen out of %d, and the job now has %d", run.OnlyOf, j.layout.Total()))
	case j.cannotResume(run) != "":
		m.killRun(j, run, j.cannotResume(run))
	default:
		m.open(j, run)
	}
	return true
}

// open gives a run its total and parameter, which all its attempts will see.
func (m *Machine) open(j *jobState, run *storepb.Run) {
	run.Total, run.OpenedAt, j.changed = uint32(j.layout.Total()), m.now, true
	if !run.OwnParam {
		run.Param = m.keepParam(j, j.spec.Param)
	}
	if j.layout.Broadcast {
		run.Targets = slices.Clone(j.layout.Instances)
		m.out.bytes += bulk(run)
	}
	switch run.Shape = j.layout.Shape; run.Shape {
	case mapShape:
		run.Alias = "" // another split may number its subtasks otherwise
	case workflowShape:
		m.openWorkflow(j, run)
	default:
	}
	j.noteCalls(run)
	m.callBefore(j, run)
}

// keepParam stores a run's parameter, so that all its attempts see the same.
func (m *Machine) keepParam(j *jobState, param string) (key uint64) {
	if param == "" {
		return 0
	}
	p := j.progress
	if p.Params == nil {
		p.Params = map[uint64]string{}
	}
	for key = hash([]byte(param)); key == 0 || cmp.Or(p.Params[key], param) != param; {
		key++ // the hash of another
	}
	p.Params[key] = param
	m.out.bytes += len(param)
	return key
}

// finish gives shards their outcome in a run, and ends the run with its last.
// Shards that are no part of the run get no outcome.
func (m *Machine) finish(j *jobState, c *chunk, id, set uint64, outcome storepb.Outcome, reason string) {
	if set == 0 {
		return
	}
	run := j.run(id)
	j.changed = true
	if outcome != storepb.Outcome_OUTCOME_UNSPECIFIED {
		u := m.update(j, run)
		u.Shards = append(u.Shards, &storepb.ShardsEnded{Chunk: c.index, Lanes: set, Outcome: outcome, Reason: reason})
		m.out.bytes += recordBytes/2 + len(reason)
	}
	if c == j.listeners {
		listenerEnded(run, set, outcome)
	} else {
		*counter(run, outcome) += uint32(lanes.Count(set))
		m.dropCheckpoints(j, c, id, set)
		m.reopenLater(run)
		noteUndone(run, c, set, outcome)
	}
	if preparing(run) {
		m.callBefore(j, run)
	} else if run.Ended() == run.Total && !m.callAfter(j, run) {
		m.conclude(j, run)
	}
}

func counter(run *storepb.Run, outcome storepb.Outcome) *uint32 {
	switch outcome {
	case storepb.Outcome_OUTCOME_SUCCEEDED:
		return &run.Succeeded
	case storepb.Outcome_OUTCOME_FAILED:
		return &run.Failed
	case storepb.Outcome_OUTCOME_CANCELLED:
		return &run.Cancelled
	case storepb.Outcome_OUTCOME_LOST:
		return &run.Lost
	case storepb.Outcome_OUTCOME_SKIPPED:
		return &run.Skipped
	default:
		return &run.Omitted
	}
}

// conclude gives a run its outcome, and moves it to the journal.
func (m *Machine) conclude(j *jobState, run *storepb.Run) {
	p, u := j.progress, m.update(j, run)
	run.Outcome, run.EndedAt = outcomeOf(run), m.now
	p.Runs, j.changed = slices.DeleteFunc(p.Runs, func(r *storepb.Run) bool { return r == run }), true
	u.Param = p.Params[run.Param]
	m.out.bytes += len(u.Param)
	if j.countRuns(func(r *storepb.Run) bool { return r.Param == run.Param }) == 0 {
		delete(p.Params, run.Param)
	}
	switch run.Shape {
	case mapShape:
		m.dropShelf(store.PayloadShelf(m.app, j.name, run.Id).Whole())
	case workflowShape:
		m.closeWorkflow(j, u)
	default:
	}
	m.answer(j, run)
	run.Only, run.Targets, run.KilledShards = nil, nil, nil // the journal has each shard's end
	if p.Delay != nil {
		p.Delay.IdleSince = m.now
	}
	if run.Outcome != storepb.Outcome_OUTCOME_SKIPPED || run.Until != 0 {
		p.Last = run
	}
}

// outcomeOf gives a run the worst outcome of its shards.
func outcomeOf(r *storepb.Run) storepb.Outcome {
	switch {
	case r.Failed > 0 || r.ListenerFailed:
		return storepb.Outcome_OUTCOME_FAILED
	case r.Lost > 0:
		return storepb.Outcome_OUTCOME_LOST
	case r.Cancelled > 0 || r.ListenerCancelled || r.Queued():
		return storepb.Outcome_OUTCOME_CANCELLED
	case r.Shape == workflowShape: // with no failure, the steps that it skipped were not needed
	case r.Succeeded == 0 && r.Skipped > 0:
		return storepb.Outcome_OUTCOME_SKIPPED
	case r.Skipped > 0:
		return storepb.Outcome_OUTCOME_PARTIAL
	}
	return storepb.Outcome_OUTCOME_SUCCEEDED
}
