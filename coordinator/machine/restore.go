package machine

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Restore returns the machine of leader self, from all of an app's records as
// they stood at one revision.
func Restore(app string, self store.InstanceID, records []store.Event, now time.Time) (*Machine, error) {
	m := &Machine{
		app: app, self: self, now: now.UnixMicro(), reshardAt: never, ledger: ledger.New(),
		members: map[store.InstanceID]*member{}, jobs: map[string]*jobState{}, controls: map[string]store.ControlSet{},
		triggers: map[string][]store.RequestFiled{}, rosterChanged: true,
	}
	var instances []store.InstanceSet
	var reports []store.Event
	var requests []store.RequestFiled
	for _, record := range records {
		switch e := record.(type) {
		case store.PackWritten:
			if e.Err != nil {
				// Older copies of its entries would run finished shards again.
				return nil, fmt.Errorf("%w; restore etcd from a backup, or delete the app's keys to start afresh", e.Err)
			}
			m.ledger.Load(e.Number, e.Pack)
		case store.ControlSet:
			m.setControl(e)
		case store.InstanceSet:
			instances = append(instances, e)
		case store.ReportFiled:
			reports = append(reports, e)
		case store.RequestFiled:
			requests = append(requests, e)
		}
	}
	m.restoreLedger()

	// A listing has no order in time, so this one is made: first who lives, then
	// the reports, and the deaths last.
	slices.SortFunc(instances, func(a, b store.InstanceSet) int { return cmp.Compare(a.Joined, b.Joined) })
	cold := true
	for _, e := range instances {
		if p := m.members[e.ID]; p != nil {
			cold = false
		}
		m.events = append(m.events, e)
	}
	m.events = append(m.events, reports...)
	for _, id := range slices.Sorted(maps.Keys(m.members)) {
		if !slices.ContainsFunc(instances, func(e store.InstanceSet) bool { return e.ID == id }) {
			// It counts as alive until its death is taken in, after its reports.
			m.members[id].alive = true
			m.events = append(m.events, store.InstanceGone{ID: id})
		}
	}
	slices.SortFunc(requests, store.RequestFiled.Compare)
	for _, e := range requests {
		m.events = append(m.events, e)
	}
	if cold {
		m.settled, m.settleLimit = m.now+settleQuiet, m.now+settleMost
		for _, j := range m.jobList {
			if j.declared.AbsentSince != 0 {
				j.declared.AbsentSince = m.now // time without a live app does not count
			}
		}
	}
	return m, nil
}

func (m *Machine) restoreLedger() {
	state := ledger.NewState()
	for key, value := range m.ledger.Entries() {
		state.Apply(key, value)
	}
	m.counters = cmp.Or(state.Counters, &storepb.Counters{})
	m.counters.Journal = cmp.Or(m.counters.Journal, &storepb.JournalSegment{})
	m.journalIndex = cmp.Or(state.Journal, &storepb.JournalIndex{})
	for id, stored := range state.Members {
		m.members[store.InstanceID(id)] = &member{id: store.InstanceID(id), Member: stored}
	}
	damage := map[string]error{}
	for key, err := range state.Damaged {
		damage[key.Job] = err
	}
	for _, name := range slices.Sorted(maps.Keys(state.Jobs)) {
		stored := state.Jobs[name]
		if err := cmp.Or(damage[name], check(stored)); err != nil {
			j := m.addJob(name, &ledger.Job{})
			if j.damaged = true; damage[name] == nil { // consoles cannot tell this for themselves
				m.ledger.Put(j.key(storepb.Kind_KIND_HELD), &storepb.Held{Cause: "the job's stored state is damaged: " + err.Error()})
			}
			m.notify(slog.LevelError, "a job's stored state is damaged, so the job is held", name, err.Error())
			continue
		}
		j := m.addJob(name, stored)
		for index, c := range stored.Chunks {
			j.chunk(index).Chunk = c
			for _, w := range c.Work {
				if p := m.members[store.InstanceID(w.Instance)]; p != nil {
					j.charge(j.chunk(index), p, lanes.Count(w.Lanes))
				}
			}
		}
		m.resolve(j) // the reports that come first need the job's policies
	}
	for key, checkpoint := range state.Checkpoints {
		if j := m.jobs[key.Job]; j != nil {
			put(&j.checkpoints, key, checkpoint)
		}
	}
	for key, task := range state.Tasks {
		if j := m.jobs[key.Job]; j != nil {
			put(&j.tasks, key, task)
		}
	}
	for key, step := range state.Steps {
		if j := m.jobs[key.Job]; j != nil {
			put(&j.steps, key, step)
		}
	}
	for key, kept := range state.Kept {
		if j := m.jobs[key.Job]; j != nil {
			j.keep(kept)
		}
	}
}
