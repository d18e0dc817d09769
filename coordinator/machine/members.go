package machine

import (
	"bytes"
	"hash/fnv"
	"log/slog"
	"slices"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// After a cold start, the members count as complete once none has joined for
// settleQuiet, and after settleMost in any case.
const (
	settleQuiet = second
	settleMost  = 5 * second
)

// member is an instance that lives, or that work is still charged to.
type member struct {
	*storepb.Member
	id       store.InstanceID
	alive    bool
	draining bool // it is shutting down
	drained  bool // an operator has said that it gets no shards
	labels   map[string]string
	weight   int
	capacity int      // how many attempts it runs at once; 0 for any number
	catalog  *catalog // nil unless alive
	busy     int      // its dispatched attempts
}

// catalog is one set of declared jobs, shared by the members that declare it.
type catalog struct {
	packed []byte
	offers []offer
	users  int // how many live members have it
}

// offer is one job in one catalog.
type offer struct {
	catalog   *catalog
	name      string
	spec      []byte
	hash      uint64
	listeners uint64
}

// holdsWork reports whether attempts dispatched to the member may still be running.
func (p *member) holdsWork() bool { return p != nil && p.alive && !p.Left }

func (p *member) stays() bool { return p.holdsWork() && !p.draining }

func (p *member) takesWork() bool { return p.stays() && !p.drained }

// takes reports whether the member can be given a shard of the job.
func (p *member) takes(j *jobState) bool {
	if !p.takesWork() || p.offer(j) == nil {
		return false
	}
	for key, want := range j.spec.Selector {
		if got, ok := p.labels[key]; !ok || got != want {
			return false
		}
	}
	return true
}

// offer returns the member's declaration of the job, or nil.
func (p *member) offer(j *jobState) *offer {
	if i := slices.IndexFunc(j.offers, func(o *offer) bool { return o.catalog == p.catalog }); i >= 0 {
		return j.offers[i]
	}
	return nil
}

func (p *member) key() ledger.Key {
	return ledger.Key{Kind: storepb.Kind_KIND_MEMBER, Index: uint64(p.id)}
}

// findTaker notes whether any member can be given a shard of the job.
func (m *Machine) findTaker(j *jobState) {
	j.hasTaker = slices.ContainsFunc(m.roster, func(p *member) bool { return p.takes(j) })
}

// takers returns the members that can be given a shard of the job.
func (m *Machine) takers(j *jobState) []*member {
	return slices.DeleteFunc(slices.Clone(m.roster), func(p *member) bool { return !p.takes(j) })
}

func (m *Machine) nameOf(id store.InstanceID) string {
	if p := m.members[id]; p != nil {
		return p.Name
	}
	return id.String()
}

func (m *Machine) setInstance(e store.InstanceSet) {
	p := m.members[e.ID]
	if p == nil {
		// The name is never empty, since an empty record would be a deleted one.
		p = &member{id: e.ID, Member: &storepb.Member{Name: e.Instance.GetName()}}
		if p.Name == "" {
			p.Name = e.ID.String()
		}
		m.members[e.ID] = p
		m.ledger.Put(p.key(), p.Member)
		if m.now < m.settled {
			m.settled = min(m.now+settleQuiet, m.settleLimit)
		}
	}
	if !p.alive {
		p.alive, m.roster = true, append(m.roster, p)
	}
	before := p.catalog
	p.draining, p.catalog = e.Instance.GetDraining(), m.catalogOf(e.Instance)
	m.noteReload(before, p.catalog)
	p.labels, p.weight, p.capacity = e.Instance.GetLabels(), int(e.Instance.GetWeight()), int(e.Instance.GetCapacity())
	m.rosterChanged = true
}

func (m *Machine) catalogOf(instance *storepb.Instance) *catalog {
	for _, c := range m.catalogs {
		if bytes.Equal(c.packed, instance.GetCatalog()) {
			return c
		}
	}
	c := &catalog{packed: instance.GetCatalog()}
	jobs, err := store.DecodeCatalog(c.packed)
	if err != nil {
		m.notify(slog.LevelError, "an instance's list of jobs is damaged, so it gets no shards; restart it", "",
			instance.GetName()+": "+err.Error())
	}
	c.offers = make([]offer, len(jobs))
	for i, d := range jobs {
		c.offers[i] = offer{c, d.GetName(), d.GetSpec(), hash(d.GetSpec()), d.GetListeners()}
	}
	m.catalogs, m.catalogsChanged = append(m.catalogs, c), true
	return c
}

func hash(data []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(data) // a hash takes everything
	return h.Sum64()
}

func (m *Machine) removeInstance(id store.InstanceID) {
	p := m.members[id]
	if p == nil {
		return
	}
	if !p.Left {
		m.notify(slog.LevelWarn, "an instance's lease ended before it had drained", "", p.Name)
	}
	p.alive, p.catalog = false, nil
	m.roster = slices.DeleteFunc(m.roster, func(q *member) bool { return q == p })
	m.rosterChanged = true
	m.mailTo(id).DropInbox = m.counters.Token
	m.forgetIfDone(p)
}

// charge puts n attempts in one of the job's chunks on a member's account.
func (j *jobState) charge(c *chunk, p *member, n int) {
	if p.busy += n; j.goesByRoom(c) {
		if put(&j.out, p.id, j.out[p.id]+n); j.out[p.id] == 0 {
			delete(j.out, p.id)
		}
	}
}

// release takes n attempts of dispatched work off its member's account.
func (m *Machine) release(j *jobState, c *chunk, w *storepb.Work, n int) {
	if p := m.members[store.InstanceID(w.Instance)]; p != nil {
		j.charge(c, p, -n)
		m.forgetIfDone(p)
	}
}

// forgetIfDone remembers a dead member until its last attempt is off its
// account, since how it ended decides what becomes of them.
func (m *Machine) forgetIfDone(p *member) {
	if p.busy == 0 && !p.alive {
		delete(m.members, p.id)
		m.ledger.Delete(p.key())
	}
}

// regroup brings the jobs up to date with the members.
func (m *Machine) regroup() {
	if !m.rosterChanged {
		return
	}
	m.countCatalogUsers()
	if m.catalogsChanged {
		m.collectOffers()
	}
	drained := m.controls[store.AppWide].Control.GetDrained()
	for _, p := range m.roster {
		p.drained = slices.Contains(drained, p.Name)
	}
	for _, j := range m.jobList {
		m.findTaker(j)
		m.markStale(j)
		j.quickUntil = nil
		j.touchAll()
		m.enqueue(j)
	}
	m.rosterChanged, m.catalogsChanged = false, false
}

func (m *Machine) countCatalogUsers() {
	for _, c := range m.catalogs {
		c.users = 0
	}
	for _, p := range m.roster {
		p.catalog.users++
	}
	before := len(m.catalogs)
	m.catalogs = slices.DeleteFunc(m.catalogs, func(c *catalog) bool { return c.users == 0 })
	m.catalogsChanged = m.catalogsChanged || len(m.catalogs) < before
}

// collectOffers tells each job who declares it, and creates the new jobs.
func (m *Machine) collectOffers() {
	for _, j := range m.jobList {
		j.offers = nil
	}
	for _, c := range m.catalogs {
		for i := range c.offers {
			o := &c.offers[i]
			j := m.jobs[o.name]
			if j == nil {
				j = m.addJob(o.name, &ledger.Job{})
			}
			j.offers = append(j.offers, o)
		}
	}
}
