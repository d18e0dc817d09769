package machine

import (
	"cmp"
	"slices"

	"github.com/shardcron/shardcron/failover"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// share is the lanes of one chunk that go to one member.
type share struct {
	to  *member
	set uint64
}

func addShare(shares []share, to *member, shard int) []share {
	i := slices.IndexFunc(shares, func(s share) bool { return s.to == to })
	if i < 0 {
		return append(shares, share{to, lanes.Of(shard)})
	}
	shares[i].set |= lanes.Of(shard)
	return shares
}

// dispatch starts an attempt in some lanes of w. It is the one place where
// attempts are made. Lanes that it cannot send stay in w.
func (m *Machine) dispatch(j *jobState, c *chunk, w *storepb.Work, set uint64) {
	if set == 0 {
		return
	}
	var shares []share
	switch run := j.run(w.Run); {
	case isBroadcast(run) && c != j.listeners:
		shares = m.placeOnTargets(j, c, w, set)
	case !j.hasTaker && run.Shape == tasksShape && w.Attempts == 0:
		m.requeue(j, c, w, set, m.now, reasonHandedBack) // where it can still be cancelled
	case !j.hasTaker:
	case j.goesByRoom(c):
		shares = m.placeByRoom(j, c, set)
	case c == j.listeners:
		shares = []share{{m.listenerHost(j, set), set}}
	default:
		shares = m.place(j, c, set, w.Stage == orphaned)
	}
	for _, s := range shares {
		if m.full() {
			j.touch(c)
			return
		}
		n := lanes.Count(s.set)
		sent := c.split(w, s.set, dispatched)
		sent.Attempts++
		sent.Instance, sent.Token = uint64(s.to.id), m.issue(n)
		j.charge(c, s.to, n)
		m.clearPayloads(j, c, sent)
		inbox := &m.mailTo(s.to.id).inbox
		inbox.Dispatches = append(inbox.Dispatches, m.describe(j, c, sent))
		m.askToYield(j, c, sent)
	}
}

// describe returns all that an executor needs to know to run dispatched work.
func (m *Machine) describe(j *jobState, c *chunk, w *storepb.Work) *storepb.Dispatch {
	run := j.run(w.Run)
	d := &storepb.Dispatch{
		Job: j.name, Run: run.Id, RunName: cmp.Or(run.Alias, run.Name), FireTime: run.FireTime, Total: run.Total,
		Param: j.progress.Params[run.Param], Chunk: c.index, Lanes: w.Lanes, Token: w.Token, Attempt: w.Attempts,
		Timeout: j.spec.Timeout.Microseconds(), Priority: int32(j.spec.Priority), Limit: uint32(j.spec.MaxShardsPerInstance),
		Continuous: run.Until != 0, Shape: run.Shape, Parent: run.Parent,
	}
	_, _, d.KeepOutput = m.outputShelf(j, c, w)
	if j.goesByRoom(c) {
		d.Limit, d.Tasks = uint32(j.limitPerInstance()), m.tasksIn(j, c, w)
	}
	if run.Alias != "" {
		d.OwnName = run.Label()
	}
	m.out.bytes += recordBytes + len(d.Job) + len(d.Param) + len(d.RunName) + len(d.OwnName) + parentBulk(run.Parent)
	if c == j.listeners {
		d.Limit, d.Summary = 0, summary(run)
		m.out.bytes += recordBytes + bulk(d.Summary)
	}
	if len(j.layout.ShardParams)+len(j.checkpoints) == 0 {
		return d
	}
	d.ShardParams, d.Checkpoints = map[uint32]string{}, map[uint32][]byte{}
	for shard := range lanes.Shards(d.Chunk, d.Lanes) {
		if param, ok := j.layout.ShardParams[uint32(shard)]; ok {
			d.ShardParams[uint32(shard)] = param
			m.out.bytes += recordBytes/4 + len(param)
		}
		if data := j.checkpointFor(run.Id, shard); data != nil {
			d.Checkpoints[uint32(shard)] = data
			m.out.bytes += recordBytes/4 + len(data)
		}
	}
	return d
}

// place sends shards to their owners. Orphans, and shards whose owner takes no
// work, go to the least busy instances.
func (m *Machine) place(j *jobState, c *chunk, set uint64, orphans bool) (shares []share) {
	var homeless uint64
	var id uint64
	var owner *member // of id, or nil if it does not take the job
	for shard := range lanes.Shards(c.index, set) {
		if next := j.layout.Owner(shard); next != id {
			if id, owner = next, m.members[store.InstanceID(next)]; !owner.takes(j) {
				owner = nil
			}
		}
		if orphans || owner == nil {
			homeless |= lanes.Of(shard)
		} else {
			shares = addShare(shares, owner, shard)
		}
	}
	if homeless == 0 {
		return shares
	}
	peers := m.takers(j)
	picks := failover.Spread(j.busyness(peers), lanes.Count(homeless))
	for shard := range lanes.Shards(c.index, homeless) {
		peer := peers[picks[0]]
		picks, shares = picks[1:], addShare(shares, peer, shard)
		if !m.members[store.InstanceID(j.layout.Owner(shard))].takes(j) {
			m.adopt(j, shard, peer)
		}
	}
	return shares
}

// busyness says how busy each peer is. Under a cap, it is the job's own attempts
// that would keep a shard waiting.
func (j *jobState) busyness(peers []*member) []int {
	own := map[store.InstanceID]int{}
	if j.spec.MaxShardsPerInstance > 0 {
		for _, c := range j.chunks {
			for _, w := range c.Work {
				own[store.InstanceID(w.Instance)] += lanes.Count(w.Lanes)
			}
		}
	}
	busy := make([]int, len(peers))
	for i, p := range peers {
		if busy[i] = p.busy; j.spec.MaxShardsPerInstance > 0 {
			busy[i] = own[p.id]
		}
	}
	return busy
}

// askToYield asks the attempts of dispatched work to stop at a convenient
// point, if their shard has moved or the job waits for them to.
func (m *Machine) askToYield(j *jobState, c *chunk, w *storepb.Work) {
	var set uint64
	handBack := true
	switch {
	case w.Killed != "" || c == j.listeners:
	case j.pauses(w), j.closes(c, w):
		set = w.Lanes
	case j.givesWay(w): // a started run finishes, but for the handlers that yield
		set, handBack = w.Lanes, false
	case w.Token < j.layout.Token && !j.layout.Broadcast:
		for shard := range lanes.Shards(c.index, w.Lanes) {
			if j.layout.Owner(shard) != w.Instance {
				set |= lanes.Of(shard)
			}
		}
	}
	if set &^= w.Yielding; set == 0 {
		return
	}
	w.Yielding, c.changed = w.Yielding|set, true
	m.stop(w, &storepb.Stop{Token: w.Token, Lanes: set, HandBack: handBack})
}

// givesWay reports whether work that yields should end there: a newer fire is
// waiting to take up what is left, with a new total.
func (j *jobState) givesWay(w *storepb.Work) bool {
	return j.recut && isScheduled(j.run(w.Run)) && j.countRuns(func(r *storepb.Run) bool { return r.Queued() && isScheduled(r) }) > 0
}

// pauses reports whether a pause applies to work.
func (j *jobState) pauses(w *storepb.Work) bool {
	return j.progress.Paused && isScheduled(j.run(w.Run))
}
