package web

import (
	"slices"

	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	// A folded map has this many columns, and covers at most this many shards.
	mapColumns = 50
	mapShards  = 10_000
)

type shardSet map[int32]bool

// cell is one shard in a map.
type cell struct {
	*apipb.Assignment
	// Failed is set if it is idle, and failed or was lost in the job's last run.
	Failed bool
}

func cells(shards []*apipb.Assignment, failed shardSet) []cell {
	all := make([]cell, len(shards))
	for i, shard := range shards {
		all[i] = cell{shard, shard.GetState() == apipb.ShardState_SHARD_STATE_IDLE && failed[shard.GetShard()]}
	}
	return all
}

// holder is one row of a shard map.
type holder struct {
	// Instance is nil in the row of unassigned shards.
	Instance *apipb.InstanceRef
	Counts   *apipb.ShardCounts
	// Shards is those of its shards that the page shows singly.
	Shards []cell
	// Lent is the shards that it owns and that run elsewhere.
	Lent []cell
	// Blocks is its row in the map of a job with too many shards to show singly.
	Blocks []block
}

func holders(j *apipb.Job, shards []cell) []holder {
	var rows []holder
	for _, h := range j.GetHoldings() {
		rows = append(rows, holder{Instance: h.GetInstance(), Counts: h.GetShards()})
	}
	rowOf := func(instance *apipb.InstanceRef) *holder {
		i := slices.IndexFunc(rows, func(h holder) bool { return h.Instance.GetId() == instance.GetId() })
		if i < 0 { // it has lent all its shards, or one moved after the job was read
			i, rows = len(rows), append(rows, holder{Instance: instance})
		}
		return &rows[i]
	}
	for _, shard := range shards {
		row := rowOf(shard.GetHolder())
		row.Shards = append(row.Shards, shard)
		if away(shard.Assignment) && shard.GetOwner() != nil {
			row = rowOf(shard.GetOwner())
			row.Lent = append(row.Lent, shard)
		}
	}
	return rows
}

type stateCount struct {
	State apipb.ShardState
	Count int32
}

// stateCounts adds up counts, and lists every state.
func stateCounts(counts ...*apipb.ShardCounts) []stateCount {
	of := func(state apipb.ShardState, get func(*apipb.ShardCounts) int32) stateCount {
		sum := stateCount{State: state}
		for _, c := range counts {
			sum.Count += get(c)
		}
		return sum
	}
	return []stateCount{
		of(apipb.ShardState_SHARD_STATE_RUNNING, (*apipb.ShardCounts).GetRunning),
		of(apipb.ShardState_SHARD_STATE_STUCK, (*apipb.ShardCounts).GetStuck),
		of(apipb.ShardState_SHARD_STATE_WAITING, (*apipb.ShardCounts).GetWaiting),
		of(apipb.ShardState_SHARD_STATE_RETRYING, (*apipb.ShardCounts).GetRetrying),
		of(apipb.ShardState_SHARD_STATE_FAILING_OVER, (*apipb.ShardCounts).GetFailingOver),
		of(apipb.ShardState_SHARD_STATE_PARKED, (*apipb.ShardCounts).GetParked),
		of(apipb.ShardState_SHARD_STATE_DISABLED, (*apipb.ShardCounts).GetDisabled),
		of(apipb.ShardState_SHARD_STATE_IDLE, (*apipb.ShardCounts).GetIdle),
	}
}

// block is the shards that one instance holds within a range.
type block struct {
	First, Last int32
	// State is the most urgent of their states, and InState how many are in it.
	State          apipb.ShardState
	Count, InState int32
	// Failed is how many are idle after a failure.
	Failed int32
	// Moved is set if one has failed over, or runs elsewhere than on its owner.
	Moved bool
}

// urgency orders states, so that one bad shard among hundreds still shows.
var urgency = []apipb.ShardState{
	apipb.ShardState_SHARD_STATE_IDLE, apipb.ShardState_SHARD_STATE_DISABLED, apipb.ShardState_SHARD_STATE_PARKED,
	apipb.ShardState_SHARD_STATE_WAITING, apipb.ShardState_SHARD_STATE_RUNNING, apipb.ShardState_SHARD_STATE_RETRYING,
	apipb.ShardState_SHARD_STATE_FAILING_OVER, apipb.ShardState_SHARD_STATE_STUCK,
}

// fold turns the shards of each row, which lie in first..last, into blocks.
func fold(rows []holder, first, last int32) {
	size := (last-first)/mapColumns + 1
	for i := range rows {
		row := &rows[i]
		for from := first; from <= last; from += size {
			row.Blocks = append(row.Blocks, block{First: from, Last: min(from+size-1, last)})
		}
		for _, shard := range row.Shards {
			row.Blocks[(shard.GetShard()-first)/size].add(shard)
		}
		row.Shards, row.Lent = nil, nil
	}
}

func (b *block) add(shard cell) {
	if slices.Index(urgency, shard.GetState()) > slices.Index(urgency, b.State) {
		b.State, b.InState = shard.GetState(), 0
	}
	if shard.GetState() == b.State {
		b.InState++
	}
	if shard.Failed {
		b.Failed++
	}
	b.Count++
	b.Moved = b.Moved || away(shard.Assignment) || shard.GetFailovers() > 0
}
