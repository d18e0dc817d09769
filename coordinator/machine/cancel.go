package machine

import (
	"cmp"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	reasonRetired     = "the job was retired"
	reasonShardKilled = "the shard was killed"
)

// killRun cancels a run. One that is open ends as its chunks are advanced.
func (m *Machine) killRun(j *jobState, run *storepb.Run, reason string) {
	if run.Killed == "" {
		run.Killed = reason
		m.out.bytes += len(reason)
	}
	switch j.changed = true; {
	case run.Queued():
		m.conclude(j, run)
	case slices.ContainsFunc(j.listeners.Work, func(w *storepb.Work) bool { return w.Run == run.Id && w.Lanes == lanes.AfterRun && w.Attempts > 0 }):
		// The after-run listener is called for a killed run too. Only a kill
		// that comes after that stops it.
		run.KilledShards = map[uint32]uint64{lanes.ListenerChunk: lanes.AfterRun}
	}
	j.touchAll()
}

// cancelDoomed cancels the lanes of w that are not to go on.
func (m *Machine) cancelDoomed(j *jobState, c *chunk, w *storepb.Work, newestFire uint64) {
	if w.Killed != "" {
		return
	}
	switch run, listener := j.run(w.Run), c == j.listeners; {
	case j.retiring:
		m.cancel(j, c, w, w.Lanes, reasonRetired)
	case run.Killed != "" && (!listener || w.Lanes != lanes.AfterRun):
		m.cancel(j, c, w, w.Lanes, run.Killed)
	case j.spec.Overlap == job.OverlapReplace && !listener && w.Stage != waiting && j.supersedes(newestFire, w):
		m.cancel(j, c, w, w.Lanes, reasonReplaced)
	default:
		m.cancel(j, c, w, w.Lanes&run.KilledShards[c.index], cmp.Or(run.Killed, run.ShardKilled, reasonShardKilled))
	}
}

// cancel ends some lanes of w for good. An attempt that is out is killed, and
// its shard ends, and frees its lane, only when it has returned.
func (m *Machine) cancel(j *jobState, c *chunk, w *storepb.Work, set uint64, reason string) {
	switch {
	case set == 0:
	case w.Stage != dispatched:
		m.end(j, c, w, set, storepb.Outcome_OUTCOME_CANCELLED, reason)
	default:
		killed := c.split(w, set, dispatched)
		killed.Instance, killed.Token, killed.Killed = w.Instance, w.Token, reason
		m.stop(killed, &storepb.Stop{Token: w.Token, Lanes: set, Kill: reason})
	}
}

// stop sends word to the instance that runs w, if it may still do so.
func (m *Machine) stop(w *storepb.Work, stop *storepb.Stop) {
	if id := store.InstanceID(w.Instance); m.members[id].holdsWork() {
		inbox := &m.mailTo(id).inbox
		inbox.Stops = append(inbox.Stops, stop)
	}
	m.out.bytes += recordBytes + 2*len(stop.Kill)
}
