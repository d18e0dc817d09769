package mirror

import (
	"maps"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Extras is the entries that only a job with a shape has. Any map may be nil.
type Extras struct {
	// Tasks holds the delayed tasks whose shards have yet to end.
	Tasks map[ledger.Key]*storepb.Task
	// Steps holds the steps of a workflow's open run, and of those in Kept.
	Steps map[ledger.Key]*storepb.Step
	// Kept holds the runs of a workflow that can be resumed.
	Kept map[ledger.Key]*storepb.Kept
}

// take moves an entry that was just applied out of the ledger, which files those
// of all jobs together. So a snapshot copies only those of jobs that have changed.
func (x *Extras) take(from *ledger.State, key ledger.Key) {
	switch key.Kind {
	case storepb.Kind_KIND_TASK:
		x.Tasks = move(from.Tasks, x.Tasks, key)
	case storepb.Kind_KIND_STEP:
		x.Steps = move(from.Steps, x.Steps, key)
	case storepb.Kind_KIND_KEPT:
		x.Kept = move(from.Kept, x.Kept, key)
	default:
	}
}

// move returns nil for an empty map, since a map never gives back its room.
func move[T any](from, to map[ledger.Key]*T, key ledger.Key) map[ledger.Key]*T {
	record := from[key]
	delete(from, key)
	switch {
	case record == nil:
		if delete(to, key); len(to) == 0 {
			return nil
		}
	case to == nil:
		return map[ledger.Key]*T{key: record}
	default:
		to[key] = record
	}
	return to
}

func (x *Extras) empty() bool { return x.Tasks == nil && x.Steps == nil && x.Kept == nil }

func (m *Mirror) takeExtra(key ledger.Key) {
	x := m.extras[key.Job]
	if x.take(m.ledger, key); x.empty() {
		delete(m.extras, key.Job)
	} else {
		m.extras[key.Job] = x
	}
}

func (m *Mirror) freezeExtras(job string) Extras {
	x := m.extras[job]
	return Extras{maps.Clone(x.Tasks), maps.Clone(x.Steps), maps.Clone(x.Kept)}
}

// Task returns the delayed task that a shard of an unfinished run works on, or nil.
func (j *Job) Task(run uint64, shard int) *storepb.Task {
	return j.Tasks[ledger.Key{Kind: storepb.Kind_KIND_TASK, Job: j.Name, Index: uint64(shard), Run: run}]
}

// Step returns a step of a workflow's run, or nil if the run has not come to it.
func (j *Job) Step(run *storepb.Run, index int) *storepb.Step {
	step := j.Steps[ledger.Key{Kind: storepb.Kind_KIND_STEP, Job: j.Name, Index: uint64(index), Run: run.GetLineage()}]
	if step.GetBy() != run.GetId() {
		return nil
	}
	return step
}
