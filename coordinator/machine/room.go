package machine

import (
	"cmp"

	"github.com/shardcron/shardcron/failover"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Subtasks and delayed tasks have no owners. An instance is given only as many as
// it runs at once, and the next go to whichever instance frees a place. So a slow
// instance does less, and holds up no more than it has begun.

// defaultRoom stands in for max_shards_per_instance.
const defaultRoom = 128

// An instance whose attempts take less than a trip through etcd would mostly be
// idle. Once it has finished all that it had that quickly, it is given more than
// it runs at once, for as long as it keeps that pace.
const (
	quickAttempt = second / 1000
	quickFor     = second / 20
	quickFactor  = 8
)

func (j *jobState) limitPerInstance() int { return cmp.Or(j.spec.MaxShardsPerInstance, defaultRoom) }

// notePace takes in how long some attempts of dispatched work took, once they are
// off their instance's account.
func (m *Machine) notePace(j *jobState, c *chunk, w *storepb.Work, attempts []*storepb.Result) {
	// Without failover, a crash would lose those that had only waited.
	if len(attempts) == 0 || !j.goesByRoom(c) || !*j.spec.Failover {
		return
	}
	var sum int64
	for _, r := range attempts {
		sum += r.Duration
	}
	switch id := store.InstanceID(w.Instance); {
	case sum >= quickAttempt*int64(len(attempts)):
		delete(j.quickUntil, id)
	// The first results to come are always the quickest, so they prove nothing alone.
	case j.out[id] == 0 || j.quickUntil[id] > m.now:
		put(&j.quickUntil, id, m.now+quickFor)
	}
}

// goesByRoom reports whether a chunk holds subtasks or delayed tasks.
func (j *jobState) goesByRoom(c *chunk) bool {
	return c != j.listeners && (j.layout.Shape == mapShape || j.layout.Shape == tasksShape)
}

// room returns the job's takers, how far each is past its limit (below 0 if it
// has room), and how many more attempts the job may have in all.
func (m *Machine) room(j *jobState) (peers []*member, over []int, room int) {
	peers = m.takers(j)
	over = make([]int, len(peers))
	for i, p := range peers {
		limit := min(j.limitPerInstance(), cmp.Or(p.capacity, j.limitPerInstance()))
		if j.quickUntil[p.id] > m.now {
			limit *= quickFactor
		}
		over[i] = j.out[p.id] - limit
		room += max(-over[i], 0)
	}
	if left := j.spec.Concurrency; left > 0 {
		for _, n := range j.out {
			left -= n
		}
		room = min(room, max(left, 0))
	}
	return peers, over, room
}

// placeByRoom places as many of the lanes as there is room for, lowest first.
func (m *Machine) placeByRoom(j *jobState, c *chunk, set uint64) (shares []share) {
	peers, over, room := m.room(j)
	picks := failover.Spread(over, min(room, lanes.Count(set)))
	for shard := range lanes.Shards(c.index, set) {
		if len(picks) == 0 {
			if c.hungry = true; !c.starved {
				c.starved, j.starved = true, append(j.starved, c)
			}
			break
		}
		picks, shares = picks[1:], addShare(shares, peers[picks[0]], shard)
	}
	return shares
}

// feed advances the chunk that has waited longest for room, if there is room
// now, and reports whether it did.
func (m *Machine) feed(j *jobState) bool {
	for len(j.starved) > 0 && !j.starved[0].hungry {
		j.starved[0].starved, j.starved = false, j.starved[1:]
	}
	if len(j.starved) == 0 {
		return false
	}
	_, _, room := m.room(j)
	if room > 0 {
		m.advance(j, j.starved[0])
	}
	return room > 0
}
