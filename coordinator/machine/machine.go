package machine

import (
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Times in this package are microseconds since the Unix epoch, as stored.
const (
	never  = math.MaxInt64
	second = int64(time.Second / time.Microsecond)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// Machine is the state of one app, as its leader holds it.
type Machine struct {
	app  string
	self store.InstanceID
	now  int64
	// settled is when the members count as complete after a cold start, which
	// is one that no instance survived. It is 0 after any other.
	settled, settleLimit int64

	events []store.Event // not yet taken in

	members  map[store.InstanceID]*member
	roster   []*member  // the live members, as they joined
	catalogs []*catalog // of the live members, as they appeared
	// Changes to those two are applied to the jobs once per step.
	rosterChanged, catalogsChanged bool

	jobs      map[string]*jobState
	jobList   []*jobState // the same, in a repeatable order
	controls  map[string]store.ControlSet
	triggers  map[string][]store.RequestFiled // by job, in order
	ready     []*jobState                     // to be tended now
	agenda    agenda                          // to be tended later
	wave      wave
	reshardAt int64

	ledger       *ledger.Ledger
	counters     *storepb.Counters
	journalIndex *storepb.JournalIndex
	out          outbox
}

// A wave tends the jobs that were ready together, in as many steps as that takes,
// before any more events are taken in. So those jobs are all dispatched before
// their first results are folded in. That is safe: it is as if the events were
// still on their way.
type wave struct {
	open bool
	// It lasts until each of those jobs has had a turn. A job that needs more turns
	// has them only until a time, or it would hold up all the others.
	turns int
	until int64
}

const waveTime = second / 10

// Output is the result of a step.
type Output struct {
	// Batch must be committed before the next step. It is nil if empty.
	Batch *store.Batch
	// Journal is the batch's journal record, or nil. It holds until the next step.
	Journal *storepb.JournalRecord
	Notices []Notice
	// Resharded lists the layouts that the batch changes. They hold until the next step.
	Resharded []Resharded
	// Reshard asks for a call of [Machine.Reshard] before the next step.
	Reshard bool
	// Wake is when to step again if no event comes first.
	Wake time.Time
	// HandOver says that this instance is draining and another could lead.
	HandOver bool
	// Left says that this instance's last report is in the state.
	Left bool
}

// Resharded is a job's new layout.
type Resharded struct {
	Job    string
	layout *storepb.Layout
	m      *Machine
}

// Owners returns the name of each shard's owner.
func (r Resharded) Owners() []string {
	names := make([]string, r.layout.Total())
	for shard := range names {
		names[shard] = r.m.nameOf(store.InstanceID(r.layout.Owner(shard)))
	}
	return names
}

// Notice is something that the people who run the app should hear of.
type Notice struct {
	Level   slog.Level
	Message string
	Job     string
	Detail  string
}

// Add queues events for the next steps. They must come in etcd's order.
func (m *Machine) Add(events []store.Event) { m.events = append(m.events, events...) }

// Step does as much of what is due at this time as fits in one transaction.
func (m *Machine) Step(now time.Time) (Output, error) {
	if now.UnixMicro() < m.now-minute {
		m.rosterChanged = true // has every job looked at, and its cursor with it
	}
	m.now = now.UnixMicro()
	if !m.wave.open {
		m.absorb()
		// No wave begins while an event waits. So a result is always folded in
		// before the death of its sender can make the shard an orphan.
		if len(m.events) == 0 {
			m.beginWave()
		}
	}
	if m.wave.open {
		m.tendWave()
	}
	m.trimJournal()

	out, err := m.flush()
	out.Reshard = m.reshardAt <= m.now
	// Waking each second bounds how long a jump of the wall clock goes unseen.
	wake := min(m.agenda.first(), m.reshardAt, m.now+second)
	if len(m.events) > 0 || len(m.ready) > 0 {
		wake = m.now
	}
	out.Wake = time.UnixMicro(wake)
	if self := m.members[m.self]; self != nil && self.alive && !self.stays() {
		out.HandOver, out.Left = slices.ContainsFunc(m.roster, (*member).stays), self.GetLeft()
	}
	return out, err
}

func (m *Machine) beginWave() {
	m.regroup()
	for j := m.agenda.pop(m.now); j != nil; j = m.agenda.pop(m.now) {
		m.enqueue(j)
	}
	m.wave = wave{open: true, turns: len(m.ready), until: m.now + waveTime}
}

// tendWave tends ready jobs until the batch is full.
func (m *Machine) tendWave() {
	for ; len(m.ready) > 0 && !m.full(); m.wave.turns-- {
		j := m.ready[0]
		m.ready, j.ready = m.ready[1:], false
		m.tend(j)
	}
	m.wave.open = len(m.ready) > 0 && (m.wave.turns > 0 || m.now < m.wave.until)
}

// absorb takes in events until the batch is full.
func (m *Machine) absorb() {
	for len(m.events) > 0 && !m.full() {
		switch e := m.events[0].(type) {
		case store.InstanceSet:
			m.setInstance(e)
		case store.InstanceGone:
			m.removeInstance(e.ID)
		case store.ControlSet:
			m.setControl(e)
		case store.ReportFiled:
			if !m.fold(e) {
				return
			}
		case store.RequestFiled:
			if !m.takeRequest(e) {
				return
			}
		}
		m.events[0] = nil
		m.events = m.events[1:]
	}
}

// issue hands out n consecutive numbers, each higher than all before, and
// returns the first. They serve as fencing tokens, run ids and record numbers.
// Keeping up with the clock keeps them rising across a restore of etcd.
func (m *Machine) issue(n int) uint64 {
	first := max(m.counters.Token+1, uint64(max(m.now, 0)))
	m.counters.Token = first + uint64(n) - 1
	return first
}

func (m *Machine) notify(level slog.Level, message, job, detail string) {
	m.out.notices = append(m.out.notices, Notice{level, message, job, detail})
}
