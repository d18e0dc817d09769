package machine

import (
	"cmp"
	"iter"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	waiting    = storepb.Stage_STAGE_WAITING
	dispatched = storepb.Stage_STAGE_DISPATCHED
	resuming   = storepb.Stage_STAGE_RESUMING
	orphaned   = storepb.Stage_STAGE_ORPHANED
	parked     = storepb.Stage_STAGE_PARKED
	delegated  = storepb.Stage_STAGE_DELEGATED
)

// chunk is the unfinished work of 64 lanes.
type chunk struct {
	*storepb.Chunk
	index   uint32
	touched bool  // is in jobState.touched
	changed bool  // must be stored
	hungry  bool  // has work that waits for room
	starved bool  // is in jobState.starved
	wake    int64 // the earliest end of a backoff
}

func newChunk(index uint32) *chunk { return &chunk{Chunk: &storepb.Chunk{}, index: index, wake: never} }

// withLane adds a shard to sets of lanes that are kept by chunk.
func withLane(sets map[uint32]uint64, shard uint32) map[uint32]uint64 {
	if sets == nil {
		sets = map[uint32]uint64{}
	}
	sets[shard/lanes.Width] |= lanes.Of(int(shard))
	return sets
}

// holdsLanes reports whether no other work may start in the lanes of w.
func holdsLanes(w *storepb.Work) bool { return w.Stage != waiting && w.Stage != parked }

// lanesOf returns the lanes that have at least n pieces of matching work.
func (c *chunk) lanesOf(n int, match func(*storepb.Work) bool) (set uint64) {
	if len(c.Work) < n {
		return 0
	}
	var depth [lanes.Width]int
	for _, w := range c.Work {
		switch {
		case w.Lanes == 0 || !match(w):
		case n == 1:
			set |= w.Lanes
		default:
			for lane := range lanes.Shards(0, w.Lanes) {
				if depth[lane]++; depth[lane] >= n {
					set |= lanes.Of(lane)
				}
			}
		}
	}
	return set
}

// take removes some lanes from w.
func (c *chunk) take(w *storepb.Work, set uint64) {
	w.Lanes &^= set
	w.Yielding &^= set
	c.changed = c.changed || set != 0
}

// split moves some lanes of w to a new stage.
func (c *chunk) split(w *storepb.Work, set uint64, stage storepb.Stage) *storepb.Work {
	c.take(w, set)
	part := &storepb.Work{Run: w.Run, Lanes: set, Stage: stage, Attempts: w.Attempts, Failovers: w.Failovers, Failures: w.Failures}
	c.Work = append(c.Work, part)
	return part
}

func (j *jobState) touch(c *chunk) {
	if !c.touched {
		c.touched, j.touched = true, append(j.touched, c)
	}
}

// touchAll has every chunk with work advanced.
func (j *jobState) touchAll() {
	for c := range j.allChunks {
		if len(c.Work) > 0 {
			j.touch(c)
		}
	}
}

func (m *Machine) saveChunk(j *jobState, c *chunk) {
	if !c.changed {
		return
	}
	c.changed = false
	if j.layout.Broadcast && c != j.listeners {
		j.touchAll() // an instance's lane in one run may lie in another chunk in the next
	}
	c.Work = slices.DeleteFunc(c.Work, func(w *storepb.Work) bool { return w.Lanes == 0 })
	m.storeChunk(j, c)
}

func (m *Machine) storeChunk(j *jobState, c *chunk) {
	m.ledger.Put(ledger.Key{Kind: storepb.Kind_KIND_CHUNK, Job: j.name, Index: uint64(c.index)}, c.Chunk)
}

// end takes some lanes from w and gives their shards an outcome.
func (m *Machine) end(j *jobState, c *chunk, w *storepb.Work, set uint64, outcome storepb.Outcome, reason string) {
	c.take(w, set)
	m.endTasks(j, c, w, set, outcome, reason)
	m.finish(j, c, w.Run, set, outcome, reason)
}

// advanceNext advances one touched chunk, and reports whether there was one.
func (m *Machine) advanceNext(j *jobState) bool {
	if len(j.touched) == 0 {
		return false
	}
	c := j.touched[0]
	j.touched, c.touched = j.touched[1:], false
	m.advance(j, c)
	return true
}

// advance moves a chunk's work on as far as it can go now, or as far as the batch
// takes. Each loop sees the work that was there when it began, and not what it
// splits off.
func (m *Machine) advance(j *jobState, c *chunk) {
	if j.layout.Shape == workflowShape {
		m.advanceSteps(j, c)
		return
	}
	newestFire := j.newestFire()
	for w := range m.whileRoom(j, c) {
		m.cancelDoomed(j, c, w, newestFire)
	}
	for w := range m.whileRoom(j, c) {
		if w.Stage != dispatched {
			continue
		}
		if p := m.members[store.InstanceID(w.Instance)]; p.holdsWork() {
			m.askToYield(j, c, w)
		} else {
			m.abandoned(j, c, w, p)
		}
	}
	m.startWork(j, c, newestFire)
	m.saveChunk(j, c)
}

// whileRoom yields a chunk's work until the batch is full, and then leaves the
// chunk for the next. One chunk can hold work of hundreds of runs.
func (m *Machine) whileRoom(j *jobState, c *chunk) iter.Seq[*storepb.Work] {
	return func(yield func(*storepb.Work) bool) {
		for _, w := range c.Work {
			if m.full() {
				j.touch(c)
				return
			}
			if w.Lanes != 0 && !yield(w) {
				return
			}
		}
	}
}

// startWork dispatches what may go. Work that holds its lanes goes first, and
// the rest in the order of its runs.
func (m *Machine) startWork(j *jobState, c *chunk, newestFire uint64) {
	c.wake, c.hungry = never, false
	slices.SortStableFunc(c.Work, func(a, b *storepb.Work) int { return cmp.Compare(a.Run, b.Run) })
	busy := c.lanesOf(j.laneSize(), holdsLanes)
	var busyTargets []uint64
	for w := range m.whileRoom(j, c) {
		if w.Stage == dispatched {
			continue
		}
		if !j.layout.Broadcast {
			m.end(j, c, w, w.Lanes&j.disabled[c.index], storepb.Outcome_OUTCOME_SKIPPED, "the shard is disabled")
		}
		switch {
		case w.Lanes == 0:
		case j.closes(c, w):
			m.closeBetweenAttempts(j, c, w)
		case w.NotBefore > m.now:
			c.wake = min(c.wake, w.NotBefore)
		case holdsLanes(w):
			m.dispatch(j, c, w, w.Lanes)
		case j.pauses(w) && j.blocksTrigger():
			m.end(j, c, w, w.Lanes, storepb.Outcome_OUTCOME_SKIPPED, "it was paused, and gave way to a triggered run")
		case j.pauses(w):
			c.changed, w.Stage = c.changed || w.Stage != parked, parked
		default:
			blocked := w.Lanes & busy
			if busy |= w.Lanes; j.layout.Broadcast {
				blocked = j.blockedTargets(c, w, &busyTargets)
			}
			m.startWaiting(j, c, w, blocked, newestFire)
		}
	}
}

// startWaiting dispatches waiting work, but for the lanes that are blocked.
func (m *Machine) startWaiting(j *jobState, c *chunk, w *storepb.Work, blocked, newestFire uint64) {
	superseded := j.supersedes(newestFire, w)
	m.dispatch(j, c, w, w.Lanes&^blocked)
	if superseded {
		m.end(j, c, w, blocked, storepb.Outcome_OUTCOME_SKIPPED, reasonSuperseded)
	} else if j.spec.Overlap == job.OverlapAllow && w.Lanes == 0 {
		j.touch(c) // its lanes may have room for the next in line too
	}
}
