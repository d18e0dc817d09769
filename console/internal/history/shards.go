package history

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"math"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
)

// partsPerRead saves round trips, and bounds the memory of a read.
const partsPerRead = 16

// shardList is the shards of one run that a request picks.
type shardList struct {
	run *runRow
	// picked holds their slots, by part.
	picked map[int]*slots
	live   map[int]*apipb.RunShard
}

// Live is the shards of an unfinished run that have no outcome in etcd.
type Live struct {
	// Shards each have the attempt that is under way, if any.
	Shards []*apipb.RunShard
	// InLine holds, as lanes by chunk, further ones that have had no attempt.
	InLine map[uint32]uint64
}

// ListRunShards returns a page of a run's shards, merged with their stored attempts.
func (db *DB) ListRunShards(ctx context.Context, req *apipb.ListRunShardsRequest, live Live) (*apipb.ListRunShardsResponse, error) {
	p, err := newPage(req, position{math.MinInt64})
	if err != nil {
		return nil, err
	}
	out := &apipb.ListRunShardsResponse{}
	err = db.read(ctx, func(s session) error {
		row, err := s.findRun(req.GetRunId())
		if status.Code(err) == codes.NotFound && len(live.Shards)+len(live.InLine) > 0 {
			row, err = &runRow{}, nil
		}
		if err != nil {
			return err
		}
		list, err := s.pickShards(row, req.GetTroubled(), live)
		if err != nil {
			return err
		}
		if req.GetListeners() {
			maps.DeleteFunc(list.picked, func(index int, _ *slots) bool { return !holdsCalls(index) })
		}
		for _, set := range list.picked {
			out.TotalSize += int32(set.count())
		}
		return list.visit(s, p.last, p.size+1, func(at position, shard *apipb.RunShard) bool {
			if p.takes(at, shard) {
				out.Shards = append(out.Shards, shard)
			}
			return !p.more
		})
	})
	if err != nil {
		return nil, err
	}
	out.NextPageToken = p.nextToken()
	return out, nil
}

// FailedShards returns an ended run, the total that it ran under, and its
// shards that failed, were lost or were cancelled.
func (db *DB) FailedShards(ctx context.Context, runID string) (run *apipb.Run, total int, shards []int, err error) {
	err = db.read(ctx, func(s session) error {
		row, err := s.findRun(runID)
		if err != nil {
			return err
		}
		if run, total = row.run, row.total; row.kind == kindOpen {
			return status.Errorf(codes.FailedPrecondition, "run %s has not ended; wait for it, or kill it", runID)
		}
		list, err := s.pickShards(row, true, Live{})
		if err != nil {
			return err
		}
		err = list.visit(s, position{math.MinInt64}, math.MaxInt, func(_ position, shard *apipb.RunShard) bool {
			if shard.Listener == "" && unsuccessful(shard.Outcome) {
				shards = append(shards, int(shard.Shard))
			}
			return true
		})
		if err == nil && len(shards) < int(run.Failed+run.Lost+run.Cancelled) {
			return status.Errorf(codes.FailedPrecondition, "run %s falls in a gap of the history, so not all of its failed shards are known; trigger the job again", runID)
		}
		return err
	})
	if err != nil {
		return nil, 0, nil, err
	}
	return run, total, shards, nil
}

func (s session) pickShards(run *runRow, troubled bool, live Live) (*shardList, error) {
	list := &shardList{run: run, picked: map[int]*slots{}, live: map[int]*apipb.RunShard{}}
	err := s.each(`SELECT part, marks FROM parts WHERE run = ?`, []any{run.id}, func(rows *sql.Rows) error {
		var index int
		var m marks
		err := rows.Scan(&index, &m)
		if list.picked[index] = &m.known; troubled {
			list.picked[index] = &m.troubled
		}
		return err
	})
	if run.kind != kindOpen {
		return list, err
	}
	for _, shard := range live.Shards {
		list.live[indexOf(shard)] = shard
		if troubled && !retried(shard) {
			continue
		}
		list.pick(indexOf(shard))
	}
	if !troubled {
		for chunk, set := range live.InLine {
			for shard := range lanes.Shards(chunk, set) {
				list.pick(shard)
			}
		}
	}
	return list, err
}

func (l *shardList) pick(shard int) {
	index, slot := place(shard)
	set := l.picked[index]
	if set == nil {
		set = &slots{}
		l.picked[index] = set
	}
	set.add(slot)
}

func retried(live *apipb.RunShard) bool {
	return live.RetryTime != nil || slices.ContainsFunc(live.Attempts, func(a *apipb.Attempt) bool { return a.Number > 1 })
}

// indexOf undoes shardOrListener.
func indexOf(shard *apipb.RunShard) int {
	for call := beforeRun; shard.Listener != "" && call <= reduce; call++ {
		if lanes.Name(call) == shard.Listener {
			return call
		}
	}
	return int(shard.Shard)
}

// visit hands take up to limit shards after a position, in order, until it
// returns false. It reads only the parts that hold them.
func (l *shardList) visit(s session, after position, limit int, take func(position, *apipb.RunShard) bool) error {
	var keys []partKey
	wants := map[partKey]map[int]*apipb.RunShard{}
	for _, index := range slices.Sorted(maps.Keys(l.picked)) {
		if want := l.blanks(index, after, limit); len(want) > 0 {
			k := partKey{l.run.id, index}
			keys, wants[k], limit = append(keys, k), want, limit-len(want)
		}
	}
	for some := range slices.Chunk(keys, partsPerRead) {
		parts, err := s.readParts(some)
		if err != nil {
			return err
		}
		for _, k := range some {
			want := wants[k]
			delete(wants, k) // a walk over every shard must not hold them all
			if p := parts[k]; p != nil {
				p.describe(l.run.fireTime, want)
			}
			for _, slot := range slices.Sorted(maps.Keys(want)) {
				mergeLive(want[slot], l.live[shardAt(k.index, slot)])
				if !take(position{int64(k.index), int64(slot)}, want[slot]) {
					return nil
				}
			}
		}
	}
	return nil
}

// blanks returns, by slot, up to limit picked shards of a part after a position.
func (l *shardList) blanks(index int, after position, limit int) map[int]*apipb.RunShard {
	set := l.picked[index]
	if int64(index) < after[0] || limit == 0 || set.count() == 0 {
		return nil
	}
	want := map[int]*apipb.RunShard{}
	for slot := 0; slot < partShards && len(want) < limit; slot++ {
		if set.has(slot) && (int64(index) > after[0] || int64(slot) > after[1]) {
			want[slot] = &apipb.RunShard{}
			want[slot].Shard, want[slot].Listener = shardOrListener(shardAt(index, slot))
		}
	}
	return want
}

// mergeLive adds what etcd says of a shard, unless the history is further on.
func mergeLive(shard, live *apipb.RunShard) {
	if live == nil || shard.Outcome != apipb.Outcome_OUTCOME_UNSPECIFIED {
		return
	}
	shard.RetryTime, shard.Task = live.RetryTime, cmp.Or(shard.Task, live.Task)
	for _, a := range live.Attempts {
		if n := len(shard.Attempts); n == 0 || a.Number > shard.Attempts[n-1].Number {
			shard.Attempts = append(shard.Attempts, a)
		}
	}
}
