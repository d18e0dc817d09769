package sdk

import (
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// listenerBacklog is how many transactions' calls may wait for a slow listener.
const listenerBacklog = 4096

// Listeners are told what the app's leader does, on the instance that leads.
// They are called in order, from one goroutine, and cannot slow scheduling
// down. A call is lost if the leader dies first, or if thousands are already
// waiting; the journal is the record to rely on. Any field may be nil.
type Listeners struct {
	// Leadership is called when this instance starts and stops leading.
	Leadership func(leading bool)
	// Skipped is called for fires, or shards of one, that will not run.
	Skipped func(Skip)
	// Resharded is called when a job's shards have new owners. owners has the
	// name of each shard's instance.
	Resharded func(job string, owners []string)
}

// Skip is a row of fires that were skipped, or some shards of one fire.
type Skip struct {
	// Job is the job's name.
	Job string
	// First and Last are the times of the earliest and the latest fire.
	First, Last time.Time
	// Count is the number of fires. For a very long row it is a lower bound.
	Count int64
	// Shards is nil if the fires were skipped whole.
	Shards []int
	// Reason says why they were skipped.
	Reason string
}

// observer passes what a leader does to the metrics and the listeners.
type observer struct {
	Listeners
	metrics *metrics
	log     *slog.Logger
	calls   chan []func()
}

// Leading implements [coordinator.Observer].
func (o *observer) Leading(leading bool) {
	o.metrics.leading(leading)
	if o.Leadership != nil {
		o.queue([]func(){func() { o.Leadership(leading) }})
	}
}

// Committed implements [coordinator.Observer].
func (o *observer) Committed(took time.Duration, out machine.Output) {
	o.metrics.committed(took, out.Journal)
	var calls []func()
	if o.Skipped != nil {
		for _, skip := range skipsIn(out.Journal) {
			calls = append(calls, func() { o.Skipped(skip) })
		}
	}
	if o.Resharded != nil {
		for _, r := range out.Resharded {
			owners := r.Owners()
			calls = append(calls, func() { o.Resharded(r.Job, owners) })
		}
	}
	if calls != nil {
		o.queue(calls)
	}
}

func skipsIn(journal *storepb.JournalRecord) (skips []Skip) {
	utc := func(micros int64) time.Time { return time.UnixMicro(micros).UTC() }
	for _, s := range journal.GetSkips() {
		skips = append(skips, Skip{Job: s.Job, First: utc(s.First), Last: utc(s.Last), Count: s.Count, Reason: s.Reason})
	}
	for _, u := range journal.GetRuns() {
		// A task that returns to its queue and a step that is not needed are no skipped fires.
		if shape := u.Run.GetShape(); shape == storepb.Shape_SHAPE_TASKS || shape == storepb.Shape_SHAPE_WORKFLOW {
			continue
		}
		for _, ended := range u.Shards {
			if ended.Outcome == storepb.Outcome_OUTCOME_SKIPPED {
				at := utc(u.Run.FireTime)
				skips = append(skips, Skip{u.Job, at, at, 1, slices.Collect(lanes.Shards(ended.Chunk, ended.Lanes)), ended.Reason})
			}
		}
	}
	return skips
}

func (o *observer) queue(calls []func()) {
	select {
	case o.calls <- calls:
	default:
		o.log.Warn("a listener is too slow, and misses calls", "missed", len(calls))
	}
}

// start makes the calls. stop gives those that still wait a moment to be made.
func (o *observer) start() (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for more := true; more || len(o.calls) > 0; {
			select {
			case <-stopping:
				more = false
			case calls := <-o.calls:
				for _, call := range calls {
					o.guard(call)
				}
			}
		}
	}()
	return func() {
		close(stopping)
		select {
		case <-stopped:
		case <-time.After(farewellTimeout):
		}
	}
}

func (o *observer) guard(call func()) {
	defer func() {
		if p := recover(); p != nil {
			o.log.Error("a listener panicked", "panic", p, "stack", string(debug.Stack()))
		}
	}()
	call()
}
