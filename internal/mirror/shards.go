package mirror

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// State is what a shard is doing. A shard may have work in several runs, and
// then the highest state counts.
type State int

// The states of a shard.
const (
	Idle State = iota
	// Disabled is idle, and to be skipped by the runs to come.
	Disabled
	// Waiting is in line for its lane or an instance, or for room on its instance.
	Waiting
	Parked
	// Retrying has failed, and waits out its backoff.
	Retrying
	FailingOver
	Running
	// Stuck has a handler that has not returned although its context has ended.
	Stuck
)

// String returns the state as users read it, such as "failing_over".
func (s State) String() string {
	return [...]string{"idle", "disabled", "waiting", "parked", "retrying", "failing_over", "running", "stuck"}[s]
}

// Shard says who holds a shard and what it is doing.
type Shard struct {
	Index int
	State State
	// Disabled is also set while the shard finishes earlier work.
	Disabled bool
	// Owner is nil if the shard has none, or a dead one. That of a broadcast's
	// shard is the instance that its run was meant for.
	Owner *Instance
	// Holder is the live instance that the shard is dispatched to, or else its owner.
	Holder *Instance
	// Work is what the state comes from; nil if the shard has none.
	Work *storepb.Work
	// Headway is nil unless its handler has reported progress.
	Headway *storepb.Headway
}

// Total returns how many shards the job shows. A broadcast's layout follows the
// instances at once, while its open runs keep the shards that they began with.
func (j *Job) Total() int {
	if targets := j.targets(); targets != nil {
		return len(targets)
	}
	return j.Layout.Total()
}

// targets returns those of the widest open run of a broadcast, or nil.
func (j *Job) targets() (widest []uint64) {
	for _, r := range j.Progress.GetRuns() {
		if len(r.Targets) >= max(len(widest), 1) {
			widest = r.Targets
		}
	}
	return widest
}

// Shards yields a job's shards in order. There are none until the leader has
// laid the job out. The calls of its run listeners are not among them.
//
// A job with a shape has no shards of its own. Those of a map or of delayed tasks
// are the ones that its runs have work in, and a workflow has none.
func (s *Snapshot) Shards(j *Job) iter.Seq[Shard] {
	switch j.Layout.GetShape() {
	case storepb.Shape_SHAPE_WORKFLOW:
		return slices.Values([]Shard{})
	case storepb.Shape_SHAPE_MAP, storepb.Shape_SHAPE_TASKS:
		return slices.Values(s.working(j, func(chunk uint32, _ *storepb.Work) bool { return chunk != lanes.ListenerChunk }))
	default:
	}
	return func(yield func(Shard) bool) {
		targets, disabled := j.targets(), slices.Clone(j.Control.GetDisabledShards())
		slices.Sort(disabled)
		if j.Layout.GetBroadcast() {
			disabled = nil // left from another mode
		}
		for index := range j.Total() {
			shard := Shard{Index: index}
			if _, shard.Disabled = slices.BinarySearch(disabled, uint32(index)); shard.Disabled {
				shard.State = Disabled
			}
			s.findWork(j, &shard)
			owner := j.Layout.Owner(index)
			if targets != nil {
				owner = targets[index]
				if own := j.Run(shard.Work.GetRun()).GetTargets(); index < len(own) {
					owner = own[index]
				}
			}
			shard.Owner = s.live[store.InstanceID(owner)]
			if shard.Holder == nil {
				shard.Holder = shard.Owner
			}
			if !yield(shard) {
				return
			}
		}
	}
}

// findWork fills in a shard from the most telling of its work.
func (s *Snapshot) findWork(j *Job, shard *Shard) {
	lane := lanes.Of(shard.Index)
	for _, work := range j.Chunks[uint32(shard.Index/lanes.Width)].GetWork() {
		if work.GetLanes()&lane == 0 {
			continue
		}
		state, host := s.stateOf(work, lane)
		if state > shard.State || state == shard.State && shard.Holder == nil && host != nil {
			shard.State, shard.Work, shard.Holder = state, work, host
		}
	}
	shard.findHeadway()
}

func (shard *Shard) findHeadway() {
	if shard.Holder == nil {
		return
	}
	for _, h := range shard.Holder.activity[shard.Work.GetToken()].GetHeadway() {
		if int(h.GetShard()) == shard.Index {
			shard.Headway = h
		}
	}
}

// Unfinished returns the shards of one run that have yet to end, in order, and
// then the calls of its listeners that are under way. Holder is set only where a
// shard is dispatched, and Owner is not set.
func (s *Snapshot) Unfinished(j *Job, run *storepb.Run) []Shard {
	shards := s.working(j, func(_ uint32, work *storepb.Work) bool { return work.GetRun() == run.GetId() })
	// These chunks have not taken the run in yet.
	for index := run.GetChunks(); int(index) < lanes.Chunks(int(run.GetTotal())); index++ {
		set := lanes.All(index, int(run.GetTotal()))
		if int(index) < len(run.GetOnly()) {
			set &= run.GetOnly()[index]
		}
		for i := range lanes.Shards(index, set) {
			shards = append(shards, Shard{Index: i, State: Waiting})
		}
	}
	slices.SortFunc(shards, func(a, b Shard) int { return a.Index - b.Index })
	return shards
}

// working returns the shards of the picked work, by index and then run.
func (s *Snapshot) working(j *Job, pick func(chunk uint32, work *storepb.Work) bool) (shards []Shard) {
	for _, index := range slices.Sorted(maps.Keys(j.Chunks)) {
		first := len(shards)
		for _, work := range j.Chunks[index].GetWork() {
			if !pick(index, work) {
				continue
			}
			for i := range lanes.Shards(index, work.GetLanes()) {
				shard := Shard{Index: i, Work: work}
				shard.State, shard.Holder = s.stateOf(work, lanes.Of(i))
				shard.findHeadway()
				shards = append(shards, shard)
			}
		}
		slices.SortFunc(shards[first:], func(a, b Shard) int {
			return cmp.Or(a.Index-b.Index, cmp.Compare(a.Work.GetRun(), b.Work.GetRun()))
		})
	}
	return shards
}

// stateOf also returns the live instance that the work is dispatched to, or nil.
func (s *Snapshot) stateOf(work *storepb.Work, lane uint64) (State, *Instance) {
	switch stage := work.GetStage(); {
	case stage == storepb.Stage_STAGE_ORPHANED:
		return FailingOver, nil
	case stage == storepb.Stage_STAGE_DELEGATED:
		return Running, nil
	case stage == storepb.Stage_STAGE_PARKED:
		return Parked, nil
	case stage == storepb.Stage_STAGE_RESUMING && work.GetFailures() > 0 && work.GetNotBefore() != 0:
		return Retrying, nil
	case stage != storepb.Stage_STAGE_DISPATCHED:
		return Waiting, nil
	}
	host := s.live[store.InstanceID(work.GetInstance())]
	if host == nil {
		// The ledger learns of a death only from a leader, and there may be none.
		return FailingOver, nil
	}
	switch activity := host.activity[work.GetToken()]; {
	case activity.GetStuck()&lane != 0:
		return Stuck, host
	case activity.GetWaiting()&lane != 0:
		return Waiting, host
	}
	return Running, host
}
