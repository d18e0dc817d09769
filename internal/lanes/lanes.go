package lanes

import (
	"iter"
	"math/bits"
	"strconv"
)

// Width is the number of shards in a chunk.
const Width = 64

// Chunks returns how many chunks a job of total shards has.
func Chunks(total int) int { return (total + Width - 1) / Width }

// All returns the lanes that exist in a chunk of a job of total shards.
func All(chunk uint32, total int) uint64 {
	n := min(max(total-int(chunk)*Width, 0), Width)
	return 1<<n - 1
}

// Of returns the set that holds just this shard's lane in its chunk.
func Of(shard int) uint64 { return 1 << (uint(shard) % Width) }

// Count returns the size of a set.
func Count(set uint64) int { return bits.OnesCount64(set) }

// Shards yields the shards of a set in rising order.
func Shards(chunk uint32, set uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := set; rest != 0; rest &= rest - 1 {
			if !yield(int(chunk)*Width + bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// A job's run listeners, and a map's split and reduce, are dispatched like
// shards, in a chunk of their own that lies past the shards of any job.
const (
	ListenerChunk = 1 << 20
	BeforeRun     = 1 << 0
	AfterRun      = 1 << 1
	Split         = 1 << 2
	Reduce        = 1 << 3
)

// Name returns a shard's number as people read it, or which call it stands for.
func Name(shard int) string {
	switch {
	case shard/Width != ListenerChunk:
		return strconv.Itoa(shard)
	case Of(shard) == BeforeRun:
		return "before-run"
	case Of(shard) == Split:
		return "split"
	case Of(shard) == Reduce:
		return "reduce"
	}
	return "after-run"
}
