package machine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// carried stands for the run in the key of a checkpoint that outlasts its own.
const carried = 0

func (j *jobState) checkpointKey(run uint64, shard int) ledger.Key {
	return ledger.Key{Kind: storepb.Kind_KIND_CHECKPOINT, Job: j.name, Index: uint64(shard), Run: run}
}

// foldCheckpoint stores a checkpoint, if its attempt still holds the lane.
func (m *Machine) foldCheckpoint(from store.InstanceID, saved *storepb.SavedCheckpoint) {
	j, c := m.find(saved.Job, saved.Shard/lanes.Width)
	if c == nil || c == j.listeners || saved.Checkpoint == nil {
		return
	}
	checkpoint, shard := saved.Checkpoint, int(saved.Shard)
	i := slices.IndexFunc(c.Work, func(w *storepb.Work) bool { return isOut(w, from, checkpoint.Token) && w.Lanes&lanes.Of(shard) != 0 })
	if i < 0 {
		return
	}
	key := j.checkpointKey(c.Work[i].Run, shard)
	if j.spec.CarryCheckpoint || j.spec.Continuous() {
		m.dropCheckpoint(j, key)
		key.Run = carried
	}
	if old := j.checkpoints[key]; old.GetToken() == checkpoint.Token && old.Sequence >= checkpoint.Sequence {
		return // a late copy of a report
	}
	checkpoint.Cut, checkpoint.FireTime = j.layout.Cut, j.run(c.Work[i].Run).FireTime
	put(&j.checkpoints, key, checkpoint)
	m.ledger.Put(key, checkpoint)
	m.out.bytes += len(checkpoint.Data)
}

// checkpointFor returns what an attempt is to start from, or nil.
func (j *jobState) checkpointFor(run uint64, shard int) []byte {
	for _, key := range [...]ledger.Key{j.checkpointKey(run, shard), j.checkpointKey(carried, shard)} {
		if j.usable(key) {
			return j.checkpoints[key].Data
		}
	}
	return nil
}

// usable reports whether there is such a checkpoint and it still means what it
// did. Under another total, a shard stands for other rows.
func (j *jobState) usable(key ledger.Key) bool {
	checkpoint := j.checkpoints[key]
	switch {
	case checkpoint == nil || j.retiring:
		return false
	case key.Run != carried:
		return true
	case checkpoint.Cut != j.layout.Cut:
		return false
	}
	// A continuous job's runs come and go with its settings, and are one piece of
	// work for as long as its window is.
	return j.spec.CarryCheckpoint || j.schedule == nil || j.spec.AlwaysOn || j.window.opened != 0 && checkpoint.FireTime >= j.window.opened
}

// dropCheckpoints deletes those of shards that have ended.
func (m *Machine) dropCheckpoints(j *jobState, c *chunk, run, set uint64) {
	if len(j.checkpoints) == 0 {
		return
	}
	for shard := range lanes.Shards(c.index, set) {
		m.dropCheckpoint(j, j.checkpointKey(run, shard))
	}
}

func (m *Machine) dropCheckpoint(j *jobState, key ledger.Key) {
	delete(j.checkpoints, key)
	m.ledger.Delete(key)
}

// suspectCheckpoints has all of the job's checkpoints looked at. There may be
// too many to delete in one batch.
func (j *jobState) suspectCheckpoints() {
	j.sweep = slices.SortedFunc(maps.Keys(j.checkpoints), func(a, b ledger.Key) int {
		return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Index, b.Index))
	})
}

// sweepCheckpoint looks at one suspect, and reports whether there was one.
func (m *Machine) sweepCheckpoint(j *jobState) bool {
	if len(j.sweep) == 0 {
		return false
	}
	if key := j.sweep[0]; !j.usable(key) {
		m.dropCheckpoint(j, key)
	}
	j.sweep = j.sweep[1:]
	return true
}
