package history

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// partShards is a multiple of a chunk's width, so no dispatch spans two parts.
	partShards = 256
	// keptAttempts is how many of a shard's last attempts are kept.
	keptAttempts = 20

	beforeRun = lanes.ListenerChunk * lanes.Width
	afterRun  = beforeRun + 1
	split     = beforeRun + 2
	reduce    = beforeRun + 3
)

// callPlaces has the part and slot of each call that is not a shard. Parts and
// slots sort as a run goes, and stored marks rest on these numbers.
var callPlaces = map[int][2]int{
	beforeRun: {-1, 0},
	split:     {-1, 1},
	reduce:    {beforeRun / partShards, 0},
	afterRun:  {beforeRun / partShards, 1},
}

// place returns the part that holds a shard, and its slot there.
func place(shard int) (index, slot int) {
	if shard >= beforeRun && shard <= reduce {
		return callPlaces[shard][0], callPlaces[shard][1]
	}
	return shard / partShards, shard % partShards
}

func holdsCalls(index int) bool { return index == -1 || index == beforeRun/partShards }

// shardAt undoes place.
func shardAt(index, slot int) int {
	if holdsCalls(index) {
		for call, at := range callPlaces {
			if at == [2]int{index, slot} {
				return call
			}
		}
	}
	return index*partShards + slot
}

// slots is a set of one part's slots.
type slots [partShards / 8]byte

func (s *slots) add(slot int)      { s[slot/8] |= 1 << (slot % 8) }
func (s *slots) has(slot int) bool { return s[slot/8]&(1<<(slot%8)) != 0 }

func (s *slots) count() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

// marks lets a list count and page a part's shards without decoding it.
type marks struct{ known, troubled slots }

func (m *marks) bytes() []byte { return slices.Concat(m.known[:], m.troubled[:]) }

// Scan undoes bytes.
func (m *marks) Scan(column any) error {
	data, _ := column.([]byte)
	copy(m.troubled[:], data[copy(m.known[:], data):])
	return nil
}

// part is what the journal has said of 256 shards of a run. It is stored as one
// journal record with one update.
type part struct {
	marks
	record *storepb.JournalRecord
	// size is the bytes that its row had when it was read.
	size int
}

func newPart() *part {
	return &part{record: &storepb.JournalRecord{Instances: map[uint64]string{}, Runs: []*storepb.RunUpdate{{}}}}
}

func (p *part) update() *storepb.RunUpdate { return p.record.Runs[0] }

func (p *part) addAttempts(a *storepb.Attempts, instance string) {
	if p.record.Instances == nil {
		p.record.Instances = map[uint64]string{}
	}
	p.record.Instances[a.Instance] = instance
	p.update().Attempts = append(p.update().Attempts, a)
	for _, r := range a.Results {
		_, slot := place(int(r.Shard))
		if a.Attempt > 1 || p.known.has(slot) {
			p.troubled.add(slot)
		}
		p.known.add(slot)
	}
}

func (p *part) addEnded(e *storepb.ShardsEnded) {
	for shard := range lanes.Shards(e.Chunk, e.Lanes) {
		_, slot := place(shard)
		if p.known.add(slot); unsuccessful(outcomes[e.Outcome]) {
			p.troubled.add(slot)
		}
	}
	p.update().Shards = append(p.update().Shards, e)
}

func unsuccessful(o apipb.Outcome) bool {
	return o == apipb.Outcome_OUTCOME_FAILED || o == apipb.Outcome_OUTCOME_LOST || o == apipb.Outcome_OUTCOME_CANCELLED
}

// trim drops all but each shard's last attempts, which bounds a continuous run.
func (p *part) trim() {
	var count [partShards]int
	var kept []*storepb.Attempts
	used := map[uint64]bool{}
	for _, a := range slices.Backward(p.update().Attempts) {
		results := make([]*storepb.Result, 0, len(a.Results))
		for _, r := range a.Results {
			_, slot := place(int(r.Shard))
			if count[slot]++; count[slot] <= keptAttempts {
				results = append(results, r)
			}
		}
		if len(results) > 0 {
			kept = append(kept, &storepb.Attempts{Instance: a.Instance, Attempt: a.Attempt, Results: results})
			used[a.Instance] = true
		}
	}
	slices.Reverse(kept)
	p.update().Attempts = kept
	maps.DeleteFunc(p.record.Instances, func(id uint64, _ string) bool { return !used[id] })
}

// describe fills in the outcomes and attempts of those shards that want has, by
// slot. Attempts' times count from the run's fire time.
func (p *part) describe(fireTime int64, want map[int]*apipb.RunShard) {
	for _, a := range p.update().Attempts {
		for _, r := range a.Results {
			_, slot := place(int(r.Shard))
			shard := want[slot]
			if shard == nil {
				continue
			}
			shard.Task = cmp.Or(r.Task, shard.Task)
			shard.Attempts = append(shard.Attempts, &apipb.Attempt{
				Number: int32(a.Attempt), Instance: p.record.Instances[a.Instance], State: endings[r.Ending],
				StartTime: Timestamp(fireTime + r.Lag), EndTime: Timestamp(fireTime + r.Lag + r.Duration),
				Error: r.Error, LastLines: r.LastLines,
			})
		}
	}
	for _, e := range p.update().Shards {
		for index := range lanes.Shards(e.Chunk, e.Lanes) {
			if _, slot := place(index); want[slot] != nil {
				want[slot].Outcome, want[slot].Reason = outcomes[e.Outcome], e.Reason
			}
		}
	}
}

// failure says why a shard has failed or been lost.
func (p *part) failure(index int, reason string) *storepb.Failure {
	f := &storepb.Failure{Shard: uint32(index), Error: reason}
	for _, a := range p.update().Attempts {
		for _, r := range a.Results {
			if r.Shard == f.Shard {
				f.Instance, f.Error, f.Task = p.record.Instances[a.Instance], cmp.Or(reason, r.Error), r.Task
			}
		}
	}
	return f
}
