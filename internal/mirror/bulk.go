package mirror

import (
	"iter"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// inLine reports whether work is subtasks that have never been dispatched. A map
// may have 100,000, and there is nothing to say of any one of them.
func (j *Job) inLine(chunk uint32, work *storepb.Work) bool {
	return j.Layout.GetShape() == storepb.Shape_SHAPE_MAP && chunk != lanes.ListenerChunk &&
		work.GetStage() == storepb.Stage_STAGE_WAITING && work.GetAttempts() == 0
}

// Counted is [Snapshot.Shards] for a caller that only counts. It yields in no
// order, and with each shard the number of like ones that it stands for.
func (s *Snapshot) Counted(j *Job) iter.Seq2[Shard, int] {
	return func(yield func(Shard, int) bool) {
		if j.Layout.GetShape() != storepb.Shape_SHAPE_MAP {
			for shard := range s.Shards(j) {
				if !yield(shard, 1) {
					return
				}
			}
			return
		}
		busy, inLine := s.Subtasks(j, func(chunk uint32, _ *storepb.Work) bool { return chunk != lanes.ListenerChunk })
		for _, shard := range busy {
			if !yield(shard, 1) {
				return
			}
		}
		for _, set := range inLine {
			if !yield(Shard{State: Waiting}, lanes.Count(set)) {
				return
			}
		}
	}
}

// Subtasks returns the shards of a map's picked work. Those that have never been
// dispatched come apart from the others, as lanes by chunk.
func (s *Snapshot) Subtasks(j *Job, pick func(chunk uint32, work *storepb.Work) bool) (busy []Shard, inLine map[uint32]uint64) {
	inLine = map[uint32]uint64{}
	return s.working(j, func(chunk uint32, work *storepb.Work) bool {
		if !pick(chunk, work) {
			return false
		}
		if j.inLine(chunk, work) {
			inLine[chunk] |= work.GetLanes()
		}
		return !j.inLine(chunk, work)
	}), inLine
}
