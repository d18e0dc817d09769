package worker

import (
	"cmp"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// stuckAfter is how long a handler may take to return once its context has ended.
	stuckAfter = 3 * time.Second
	// statusBytes bounds a status. What is stuck comes first.
	statusBytes = 256 << 10
)

// Activity returns what there is to say of attempts besides that they run:
// which wait, which are stuck, and how far they have come.
func (w *Worker) Activity(now time.Time) (all []*storepb.Activity) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, g := range w.groups {
		if activity := g.activity(now); activity != nil {
			all = append(all, activity)
		}
	}
	slices.SortFunc(all, func(a, b *storepb.Activity) int {
		return cmp.Or(cmp.Compare(min(b.Stuck, 1), min(a.Stuck, 1)), cmp.Compare(a.Token, b.Token))
	})
	size := 0
	for i, activity := range all {
		if size += len(activity.Job) + resultBytes*(1+len(activity.Headway)); size > statusBytes {
			return all[:i]
		}
	}
	return all
}

func (g *group) activity(now time.Time) *storepb.Activity {
	var waiting, stuck uint64
	var headway []*storepb.Headway
	for i := range g.attempts {
		a := &g.attempts[i]
		if a.waiting && !a.ended {
			waiting |= lanes.Of(a.Shard)
		}
		if !a.running() {
			continue
		}
		if a.cancelled.IsZero() && a.ctx.Err() != nil {
			a.cancelled = now
		}
		if !a.cancelled.IsZero() && now.Sub(a.cancelled) >= stuckAfter {
			stuck |= lanes.Of(a.Shard)
		}
		if done, total := a.done.Load(), a.total.Load(); done != 0 || total != 0 {
			headway = append(headway, &storepb.Headway{Shard: uint32(a.Shard), Done: done, Total: total})
		}
	}
	if waiting|stuck == 0 && headway == nil {
		return nil
	}
	d := g.attempts[0].Dispatch
	return &storepb.Activity{Job: d.Job, Chunk: d.Chunk, Token: d.Token, Waiting: waiting, Stuck: stuck, Headway: headway}
}
