package mirror

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
)

// Mirror follows one app. It is safe for concurrent use.
type Mirror struct {
	name    string
	changed *Signal

	mu        sync.Mutex
	ledger    *ledger.State // nil until etcd has been read
	revision  int64
	leader    store.InstanceID
	instances map[store.InstanceID]*Instance
	statuses  map[store.InstanceID]status
	controls  map[string]store.ControlSet
	extras    map[string]Extras
	lines     lines
	// damage is set once a pack was unreadable. Any job may have been in it.
	damage error

	snapshot *Snapshot // nil if there have been changes since
	jobs     []*Job    // those of the last snapshot
	// touched names the entries of jobs that are out of date. It is nil if jobs
	// have come or gone, and the list must be built anew.
	touched map[string]struct{}
}

// New returns an empty mirror of the named app, which raises changed after each
// change. Several mirrors may share one signal.
func New(app string, changed *Signal) *Mirror {
	return &Mirror{name: app, changed: changed}
}

// Run fills the mirror and keeps it current, through outages, until ctx ends or
// etcd refuses access.
func (m *Mirror) Run(ctx context.Context, from *store.Store) error {
	return from.App(m.name).Observe(ctx, m.apply)
}

func (m *Mirror) apply(seen store.Observation) {
	defer m.changed.Raise()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot, m.revision = nil, seen.Revision
	if seen.Fresh {
		m.ledger, m.leader, m.damage, m.touched = ledger.NewState(), 0, nil, nil
		m.instances = map[store.InstanceID]*Instance{}
		m.statuses = map[store.InstanceID]status{}
		m.controls = map[string]store.ControlSet{}
		m.extras, m.lines = map[string]Extras{}, newLines()
	}
	for _, event := range seen.Events {
		switch e := event.(type) {
		case store.LeaderSet:
			m.leader = e.ID
		case store.InstanceSet:
			m.instances[e.ID] = &Instance{ID: e.ID, Record: e.Instance, jobs: m.jobsIn(e.Instance.GetCatalog())}
		case store.InstanceGone:
			delete(m.instances, e.ID)
			delete(m.statuses, e.ID)
		case store.StatusPosted:
			m.statuses[e.ID] = newStatus(e.Status, seen.Fresh)
		case store.ControlSet:
			m.applyControl(e)
		case store.PackWritten:
			m.applyPack(e)
		case store.RequestFiled:
			m.lines.add(e)
		case store.RequestGone:
			m.lines.remove(e)
		}
	}
}

func (m *Mirror) applyControl(e store.ControlSet) {
	if e.Control == nil {
		delete(m.controls, e.Job)
	} else {
		m.controls[e.Job] = e
	}
	m.touch(e.Job)
}

func (m *Mirror) applyPack(e store.PackWritten) {
	if e.Err != nil {
		m.damage, m.touched = e.Err, nil
	}
	for _, entry := range e.Pack.GetEntries() {
		before := len(m.ledger.Jobs)
		key := ledger.KeyOf(entry)
		m.ledger.Apply(key, entry.GetValue())
		delete(m.ledger.Checkpoints, key) // users' data, and read only to tell damage
		m.takeExtra(key)
		if len(m.ledger.Jobs) != before {
			m.touched = nil
		}
		m.touch(entry.GetJob())
	}
}

func (m *Mirror) touch(job string) {
	if m.touched != nil && m.ledger.Jobs[job] != nil {
		m.touched[job] = struct{}{}
	}
}

// jobsIn returns the declarations in a catalog, by name. The instances of one
// release hold the same one, so it is decoded once for all of them.
func (m *Mirror) jobsIn(catalog []byte) map[string][]byte {
	for _, peer := range m.instances {
		if bytes.Equal(peer.Record.GetCatalog(), catalog) {
			return peer.jobs
		}
	}
	declarations, _ := store.DecodeCatalog(catalog) // an unreadable catalog claims no job
	specs := make(map[string][]byte, len(declarations))
	for _, d := range declarations {
		specs[d.GetName()] = d.GetSpec()
	}
	return specs
}

// Snapshot returns the app as it now stands, or nil until etcd has been read.
func (m *Mirror) Snapshot() *Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.snapshot != nil || m.ledger == nil {
		return m.snapshot
	}
	m.refreshJobs()
	s := &Snapshot{
		App: m.name, Revision: m.revision, Journal: m.ledger.Counters.GetJournal().GetLast(), Jobs: m.jobs,
		live: make(map[store.InstanceID]*Instance, len(m.instances)), controls: maps.Clone(m.controls), waiting: m.lines.freeze(),
	}
	drained := m.controls[store.AppWide].Control.GetDrained()
	for id, joined := range m.instances {
		instance := *joined
		instance.status, instance.Drained = m.statuses[id], slices.Contains(drained, joined.Record.GetName())
		s.live[id] = &instance
	}
	s.Instances = slices.SortedFunc(maps.Values(s.live), func(a, b *Instance) int {
		return cmp.Or(cmp.Compare(a.Record.GetName(), b.Record.GetName()), cmp.Compare(a.ID, b.ID))
	})
	s.Leader, s.stuck, m.snapshot = s.live[m.leader], stuckJobs(s.Instances), s
	return s
}

func (m *Mirror) refreshJobs() {
	damage := map[string]error{}
	for key, err := range m.ledger.Damaged {
		damage[key.Job] = err
	}
	freeze := func(name string) *Job {
		control := m.controls[name]
		j := &Job{
			Name: name, Job: *m.ledger.Jobs[name], Extras: m.freezeExtras(name), Control: control.Control,
			Damage: cmp.Or(m.damage, damage[name], control.Err), Held: damage[name] != nil,
		}
		j.Chunks = maps.Clone(j.Chunks) // the one part that the ledger changes in place
		return j
	}
	switch {
	case m.touched == nil:
		m.jobs = make([]*Job, 0, len(m.ledger.Jobs))
		for _, name := range slices.Sorted(maps.Keys(m.ledger.Jobs)) {
			m.jobs = append(m.jobs, freeze(name))
		}
	case len(m.touched) > 0:
		m.jobs = slices.Clone(m.jobs)
		for name := range m.touched {
			i, _ := findJob(m.jobs, name)
			m.jobs[i] = freeze(name)
		}
	}
	m.touched = map[string]struct{}{}
}
