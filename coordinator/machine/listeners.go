package machine

import (
	"cmp"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// A run's listeners, and a map's split and reduce, are work like its shards, in
// a chunk of their own. So they are called once across the app, and again only
// after a crash. The order is before-run, split, the shards, reduce, after-run.

// preparing reports whether a run's shards wait for a call.
func preparing(r *storepb.Run) bool { return r.Listeners&(lanes.BeforeRun|lanes.Split) != 0 }

// isListener tells a listener from a shard, a split or a reduce, which follow
// the job's retry and failover.
func (j *jobState) isListener(c *chunk, set uint64) bool {
	return c == j.listeners && set&(lanes.BeforeRun|lanes.AfterRun) != 0
}

// noteCalls notes which calls a run that opens has.
func (j *jobState) noteCalls(run *storepb.Run) {
	possible := uint64(lanes.BeforeRun | lanes.AfterRun)
	switch run.Shape {
	case mapShape:
		run.Listeners, possible = lanes.Split, possible|lanes.Reduce
	case tasksShape, workflowShape:
		return
	default:
	}
	for _, o := range j.offers {
		run.Listeners |= o.listeners & possible
	}
}

// callBefore makes the next call that a run's shards wait for, if there is one.
func (m *Machine) callBefore(j *jobState, run *storepb.Run) {
	switch {
	case run.Listeners&lanes.BeforeRun != 0:
		m.call(j, run, lanes.BeforeRun)
	case run.Listeners&lanes.Split != 0:
		m.call(j, run, lanes.Split)
	}
}

// callAfter makes the next call of a run whose shards have all ended, and
// reports whether there is one to wait for.
func (m *Machine) callAfter(j *jobState, run *storepb.Run) bool {
	if outcomeOf(run) != storepb.Outcome_OUTCOME_SUCCEEDED {
		run.Listeners &^= lanes.Reduce // a part of the results would make a wrong total
	}
	switch {
	case run.Listeners&lanes.Reduce != 0:
		m.call(j, run, lanes.Reduce)
	case run.Listeners != 0:
		m.call(j, run, lanes.AfterRun)
	}
	return run.Listeners != 0
}

func (m *Machine) call(j *jobState, run *storepb.Run, lane uint64) {
	c := j.listeners
	c.Work, c.changed = append(c.Work, &storepb.Work{Run: run.Id, Lanes: lane, Stage: resuming}), true
	// One call's end makes the next while the chunk is being gone through. So it is
	// stored as it stands, and left marked as changed for that caller to see.
	m.storeChunk(j, c)
	j.touch(c)
}

// listenerEnded fails the run with its listener. If that was the one before
// the run, no shard starts.
func listenerEnded(run *storepb.Run, lane uint64, outcome storepb.Outcome) {
	run.Listeners &^= lane
	if outcome == storepb.Outcome_OUTCOME_SUCCEEDED {
		return
	}
	if outcome == storepb.Outcome_OUTCOME_CANCELLED {
		run.ListenerCancelled = true
	} else {
		run.ListenerFailed = true
	}
	if lane == lanes.BeforeRun {
		run.Killed = cmp.Or(run.Killed, "the listener before the run failed")
	}
}

// listenerHost picks the least busy instance that has the listener. If a deploy
// has removed it from all, any will do, and do nothing.
func (m *Machine) listenerHost(j *jobState, lane uint64) *member {
	return slices.MinFunc(m.takers(j), func(a, b *member) int {
		return cmp.Or(cmp.Compare(b.offer(j).listeners&lane, a.offer(j).listeners&lane), cmp.Compare(a.busy, b.busy))
	})
}

// summary returns what a listener is told of its run.
func summary(r *storepb.Run) *storepb.Run {
	s := &storepb.Run{
		Id: r.Id, Name: r.Name, Alias: r.Alias, FireTime: r.FireTime, Total: r.Total, OpenedAt: r.OpenedAt, Killed: r.Killed,
		Succeeded: r.Succeeded, Failed: r.Failed, Cancelled: r.Cancelled, Lost: r.Lost, Skipped: r.Skipped,
	}
	if !preparing(r) {
		s.Outcome = outcomeOf(r)
	}
	return s
}
