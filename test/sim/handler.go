package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/test/check"
)

// handler is a well-behaved handler at work: it returns soon after its context
// ends, and may yield when asked.
type handler struct {
	in       *instance
	a        *worker.Attempt
	index    int  // in the record; -1 for a listener
	failing  bool // it will fail, whatever the odds
	stopping bool
	returned bool
}

// attempt returns the handler's entry in the record.
func (h *handler) attempt() *check.Attempt {
	if h.index < 0 {
		return &check.Attempt{}
	}
	return &h.in.record[h.index]
}

func (h *handler) note(state check.State) { h.attempt().State, h.attempt().End = state, h.in.time() }

func (in *instance) launch(attempts []*worker.Attempt) {
	for _, a := range attempts {
		in.after(in.process, in.skewed(time.Microsecond, time.Millisecond), func() {
			if in.worker.Begin(a, in.time()) {
				in.begin(a)
			}
		})
	}
}

func (in *instance) begin(a *worker.Attempt) {
	h, spec := &handler{in: in, a: a, index: -1}, in.plan.job(a.Job)
	in.handlers = append(in.handlers, h)
	runID := store.RunID(in.app.name, a.Job, storepb.RunName(a.Run, cmp.Or(a.OwnName, a.RunName)))
	in.log(in.process, "starts %s shard %s of %d, attempt %d", runID, lanes.Name(a.Shard), a.Total, a.Attempt)
	if !worker.IsListener(a.Dispatch) {
		broadcast, sent := spec.Mode == job.ModeBroadcast, dispatch{a.Job, a.Token}
		unbound := broadcast || a.Shape == storepb.Shape_SHAPE_TASKS
		h.index, in.byToken[sent] = len(in.record), append(in.byToken[sent], len(in.record))
		in.record = append(in.record, check.Attempt{
			Job: a.Job, RunID: runID, Fire: time.UnixMicro(a.FireTime), Shard: a.Shard, Total: int(a.Total),
			Number: int(a.Attempt), Token: int64(a.FencingToken), Executor: in.name, Start: in.time(), State: check.Running,
			Doubtful: true, Requested: a.RunName != "" || a.Continuous, Shape: a.Shape, Param: a.Param,
			ExemptFromLanes: unbound || spec.Overlap == job.OverlapAllow, ExemptFromTotal: unbound || a.Shape == storepb.Shape_SHAPE_MAP,
		})
		h.read(h.attempt())
		if !a.Continuous && a.Chunk != lanes.ListenerChunk { // a continuous job's checkpoints outlast its runs
			h.checkpoint(fmt.Sprint(runID, "/", a.Shard))
		}
	}
	takes := in.skewed(time.Millisecond, 20*time.Millisecond)
	if in.faulty {
		takes = in.skewed(5*time.Millisecond, in.plan.slowest)
	}
	if a.Chunk == lanes.ListenerChunk && lanes.Of(a.Shard) == lanes.Split {
		h.split(takes)
	}
	in.after(in.process, takes, h.finish)
}

// checkpoint wants the attempt to start from the last checkpoint that was stored
// for its shard, and may save another.
func (h *handler) checkpoint(shard string) {
	in := h.in
	if got, want := string(h.a.Checkpoints[uint32(h.a.Shard)]), in.checkpoints[shard]; got != want {
		in.fault(fmt.Errorf("%s starts from checkpoint %q, not from %q", shard, got, want))
	}
	if in.chance(0.2) {
		data := h.a.Job + strconv.FormatUint(h.a.FencingToken, 36)
		in.saving[data] = shard
		h.a.Save([]byte(data))
	}
}

func (in *instance) noticeCancels() {
	for _, h := range in.handlers {
		if !h.stopping && h.a.Context().Err() != nil {
			h.stopping = true
			in.after(in.process, in.skewed(time.Millisecond, in.plan.ttl/6), h.finish)
		}
	}
}

func (h *handler) finish() {
	in, a := h.in, h.a
	if h.returned {
		return
	}
	state, ending := check.Finished, storepb.Ending_ENDING_SUCCEEDED
	switch {
	case a.Context().Err() != nil:
		state = check.Cancelled
	case a.ShouldYield() && (a.Continuous || in.chance(0.5)):
		state, ending = check.Yielded, storepb.Ending_ENDING_YIELDED
	case h.failing || in.faulty && in.chance(in.plan.failures):
		state, ending = check.Failed, storepb.Ending_ENDING_FAILED
	case a.Continuous && h.index >= 0:
		in.after(in.process, time.Second, h.finish)
		return
	}
	in.log(in.process, "has %s %s shard %s", state, a.Job, lanes.Name(a.Shard))
	h.note(state)
	h.setResult()
	h.returned, in.handlers = true, slices.DeleteFunc(in.handlers, func(other *handler) bool { return other == h })
	_, next := in.worker.End(a, in.time(), worker.Return{Ending: ending})
	in.launch(next)
}
