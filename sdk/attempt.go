package sdk

import (
	"context"
	"errors"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

// launch gives each attempt a goroutine.
func (in *instance) launch(attempts []*worker.Attempt) {
	if len(attempts) > 0 {
		in.handlers.Add(1)
		go in.relay(attempts, nil, "", nil)
	}
}

// relay runs the first attempt, once it has started a goroutine for the next. So
// no handler waits for another, and yet short ones are not all in memory at once.
// The other arguments are what was looked up for the attempt before.
func (in *instance) relay(attempts []*worker.Attempt, dispatch *storepb.Dispatch, runID string, r *registered) {
	defer in.handlers.Done()
	a := attempts[0]
	if a.Dispatch != dispatch {
		r, runID = in.lookUp(a.Job), store.RunID(in.config.App, a.Job, storepb.RunName(a.Run, a.RunName))
		if r == nil { // it was unregistered while the dispatch was on its way
			in.launch(in.worker.GiveUp(a.Job))
		}
	}
	if len(attempts) > 1 {
		in.handlers.Add(1)
		go in.relay(attempts[1:], a.Dispatch, runID, r)
	}
	if r != nil {
		in.run(a, runID, r)
	}
}

// run calls an attempt's handler, if it may, and ends the attempt however the
// handler ends.
func (in *instance) run(a *worker.Attempt, runID string, r *registered) {
	input := in.fetchInput(a)
	if !in.worker.Begin(a, time.Now()) {
		return
	}
	in.metrics.attemptBegan()
	ctx, span := in.startSpan(a, runID)
	returned := worker.Return{Ending: storepb.Ending_ENDING_FAILED, Error: "the handler called runtime.Goexit"}
	defer func() {
		if p := recover(); p != nil {
			returned.Error = describePanic(p)
		}
		endSpan(span, in.conclude(a, returned))
	}()
	// The methods of the handler's error are the user's code too, and may panic.
	returned = judge(a, in.call(ctx, a, runID, r, input))
}

func (in *instance) call(ctx context.Context, a *worker.Attempt, runID string, r *registered, input *mapInput) error {
	if worker.IsListener(a.Dispatch) {
		return r.listener.call(ctx, in.config.App, a.Dispatch)
	}
	if err := r.checkShape(a.Dispatch); err != nil {
		return err
	}
	if input != nil && input.err != nil {
		return input.err
	}
	s := in.shardOf(a, runID, input)
	err := r.handler.Run(ctx, s)
	if err == nil && s.Phase == PhaseSplit {
		return input.emitter.failure()
	}
	return err
}

func (in *instance) shardOf(a *worker.Attempt, runID string, input *mapInput) Shard {
	s := Shard{
		Job: a.Job, RunID: runID, Index: a.Shard, Total: int(a.Total),
		FireTime: time.UnixMicro(a.Due()).UTC(), Attempt: a.Number(), FencingToken: int64(a.FencingToken),
		Param: a.Param, ShardParam: a.ShardParams[uint32(a.Shard)], Instance: in.config.Name,
		Checkpoint: a.Checkpoints[uint32(a.Shard)], Continuous: a.Continuous,
		Phase: phaseOf(a.Dispatch), Step: stepOf(a.Parent),
		attempt: a, host: in, input: input,
	}
	if a.Chunk == lanes.ListenerChunk {
		s.Index = 0
	}
	if task := a.Task(); task != nil {
		s.Task = &Task{Key: task.Key, Payload: task.Payload, Due: s.FireTime}
	}
	return s
}

// judge says what a handler's error means.
func judge(a *worker.Attempt, err error) worker.Return {
	failed := worker.Return{Ending: storepb.Ending_ENDING_FAILED}
	switch {
	case err == nil:
		return worker.Return{Ending: storepb.Ending_ENDING_SUCCEEDED}
	case !errors.Is(err, ErrYielded):
		failed.Error = err.Error()
	case a.ShouldYield():
		return worker.Return{Ending: storepb.Ending_ENDING_YIELDED}
	default: // starting it again at once would be a loop with no end
		failed.Error = "the handler returned ErrYielded unasked; return it only when Shard.ShouldYield is true"
	}
	if word, ok := errors.AsType[*retryError](err); ok {
		failed.Permanent, failed.RetryAfter = word.permanent, word.after
	}
	return failed
}

func (in *instance) conclude(a *worker.Attempt, returned worker.Return) *storepb.Result {
	whole := returned.Error
	returned.Error = worker.ErrorText(whole)
	if log := a.Log.Swap(nil); log != nil { // Its dispatch may outlive the attempt by far.
		returned.LastLines = log.End(returned.Error)
	}
	result, next := in.worker.End(a, time.Now(), returned)
	in.launch(next)
	in.metrics.attemptEnded(a, result)
	if result.Ending == storepb.Ending_ENDING_FAILED {
		if result.Error != returned.Error { // it timed out
			whole = result.Error
		}
		in.logOf(a).Error("an attempt failed", "error", whole)
	}
	return result
}
