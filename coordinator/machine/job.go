package machine

import (
	"cmp"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/schedule"
)

// jobState is one job's stored entries, and what is derived from them.
type jobState struct {
	name      string
	declared  *storepb.Declared
	progress  *storepb.Progress
	layout    *storepb.Layout
	chunks    []*chunk // one for every 64 shards of the layout
	listeners *chunk
	changed   bool // progress must be stored
	damaged   bool // its entries cannot be trusted, so it is left alone

	checkpoints map[ledger.Key]*storepb.Checkpoint
	sweep       []ledger.Key // checkpoints that may be of no more use

	tasks      map[ledger.Key]*storepb.Task
	claims     []store.RequestFiled     // due tasks that are in no run yet
	out        map[store.InstanceID]int // dispatched subtasks or tasks
	quickUntil map[store.InstanceID]int64
	starved    []*chunk // may have work that waits for room
	steps      map[ledger.Key]*storepb.Step
	kept       []*storepb.Kept // oldest first
	shaped     *storepb.Layout // what the spec asks for, if it has a shape

	hasTaker  bool              // some instance can be given a shard
	disabled  map[uint32]uint64 // lanes, by chunk
	window    window
	offers    []*offer
	spec      job.Spec           // in force: declared, with the overrides
	schedule  *schedule.Schedule // nil while the settings are at fault
	scheduled bool               // it has a schedule with triggers
	fault     string
	// resolved says that spec is up to date, and applied that progress is too.
	resolved, applied bool
	nextByClock       int64 // the first fire after the cursor, but for fixed_delay
	retiring          bool

	stale   bool            // must be resharded before its next run
	recut   bool            // the layout's total or parameters are not the spec's
	planned *storepb.Layout // from the last reshard, not yet stored

	touched []*chunk // to be advanced
	ready   bool     // is in Machine.ready
	wake    int64
	slot    int // in the agenda, or -1
}

func (m *Machine) addJob(name string, stored *ledger.Job) *jobState {
	j := &jobState{
		name:        name,
		declared:    cmp.Or(stored.Declared, &storepb.Declared{}),
		progress:    cmp.Or(stored.Progress, &storepb.Progress{}),
		nextByClock: never,
		listeners:   newChunk(lanes.ListenerChunk),
		slot:        -1,
		// Until a declaration has been read, no orphan is restarted on a guess.
		spec: job.Spec{Failover: new(false)}.WithDefaults(),
	}
	j.setLayout(cmp.Or(stored.Layout, &storepb.Layout{}))
	m.jobs[name], m.jobList = j, append(m.jobList, j)
	return j
}

func (j *jobState) key(kind storepb.Kind) ledger.Key { return ledger.Key{Kind: kind, Job: j.name} }

// put sets an entry of a map that most jobs have no use for.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (j *jobState) setLayout(layout *storepb.Layout) {
	j.layout = layout
	total := layout.Total()
	for _, r := range j.openRuns() { // one may have a total of its own
		total = max(total, int(r.Total))
	}
	j.chunks = j.chunks[:min(lanes.Chunks(total), len(j.chunks))]
	j.growTo(total)
}

// growTo makes sure that the job has chunks for this many shards.
func (j *jobState) growTo(total int) {
	for i := len(j.chunks); i < lanes.Chunks(total); i++ {
		j.chunks = append(j.chunks, newChunk(uint32(i)))
	}
}

// chunk returns the chunk with this index, or nil.
func (j *jobState) chunk(index uint32) *chunk {
	switch {
	case index == lanes.ListenerChunk:
		return j.listeners
	case int(index) < len(j.chunks):
		return j.chunks[index]
	}
	return nil
}

// allChunks yields the chunks of the job's shards, and that of its listeners.
func (j *jobState) allChunks(yield func(*chunk) bool) {
	for _, c := range j.chunks {
		if !yield(c) {
			return
		}
	}
	yield(j.listeners)
}

// runnable reports whether a new run could get anywhere.
func (j *jobState) runnable() bool { return j.schedule != nil && j.hasTaker }

func (m *Machine) enqueue(j *jobState) {
	if !j.ready && !j.damaged {
		j.ready, m.ready = true, append(m.ready, j)
	}
}

// tend does what a job needs, or as much of it as the batch takes.
func (m *Machine) tend(j *jobState) {
	wake := m.chooseDeclaration(j)
	m.applySettings(j)
	m.applyPlan(j)
	m.closeWindows(j)
	for c := range j.allChunks {
		if c.wake <= m.now {
			j.touch(c)
		}
	}
	// Older work goes first: lanes are brought up to date before a run may
	// open, and runs open before a new fire is judged against them.
	for {
		if m.full() {
			m.enqueue(j)
			break
		}
		if !m.advanceNext(j) && !m.feed(j) && !m.takeClaim(j) && !m.admit(j) && !m.takeTrigger(j) && !m.fire(j) &&
			!m.sweepCheckpoint(j) && !m.expireKept(j) {
			break
		}
	}
	if j.retiring && !j.ready && len(j.progress.Runs) == 0 {
		m.retire(j)
		return
	}
	m.publish(j)
	m.saveProgress(j)
	for c := range j.allChunks {
		wake = min(wake, c.wake)
	}
	m.agenda.set(j, min(wake, m.nextFireWake(j), j.nextClose(), j.nextExpiry()))
}

func (m *Machine) saveProgress(j *jobState) {
	if j.changed {
		j.changed = false
		m.ledger.Put(j.key(storepb.Kind_KIND_PROGRESS), j.progress)
	}
}
