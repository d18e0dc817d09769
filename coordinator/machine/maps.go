package machine

import (
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// A map's run has no shards until its split has succeeded. The payloads come in
// reports before that, so a split that is cut short leaves only a shelf that its
// next attempt, or the end of the run, clears.

func (j *jobState) isSplit(c *chunk, w *storepb.Work) bool {
	return c == j.listeners && w.Lanes == lanes.Split
}

// foldSubtasks shelves payloads, if their split still holds its lane.
func (m *Machine) foldSubtasks(from store.InstanceID, s *storepb.Subtasks) {
	j, c := m.find(s.Job, lanes.ListenerChunk)
	if c == nil || len(s.Payloads.GetItems()) == 0 {
		return
	}
	if i := slices.IndexFunc(c.Work, func(w *storepb.Work) bool { return j.isSplit(c, w) && isOut(w, from, s.Token) }); i >= 0 {
		m.shelvePayloads(store.PayloadShelf(m.app, j.name, c.Work[i].Run), s.Payloads)
	}
}

// clearPayloads deletes what earlier attempts left, if w is a split.
func (m *Machine) clearPayloads(j *jobState, c *chunk, w *storepb.Work) {
	if j.isSplit(c, w) && w.Attempts > 1 {
		m.dropShelf(store.PayloadShelf(m.app, j.name, w.Run))
	}
}

// noteSplit gives a run its total, if r is the success of its split.
func (j *jobState) noteSplit(c *chunk, w *storepb.Work, r *storepb.Result) {
	if j.isSplit(c, w) && r.Ending == storepb.Ending_ENDING_SUCCEEDED {
		total := min(r.Subtasks, job.MaxShards)
		j.run(w.Run).Total = total
		j.growTo(int(total))
	}
}
