package sdk

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// RetryFailed runs the failed, lost and cancelled shards of an ended run again,
// and returns the id of the run that does so. That has the first run's fire
// time, parameter and total, and its handlers see the first run's id, so their
// idempotency keys hold.
//
// It is safe to repeat. While a retry is unfinished it returns that one's id,
// and afterwards it retries only what that left unsuccessful. If nothing is
// left, the error is [ErrNothingToRetry].
//
// A workflow's run is resumed: steps that succeeded are not run again. The runs
// of a map or of delayed tasks cannot be retried, and give [ErrBadShards].
func (c *Client) RetryFailed(ctx context.Context, runID string) (retryID string, err error) {
	at, err := parseRunID(runID)
	if err != nil {
		return "", err
	}
	var as runAddress
	err = c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		place, err := c.locate(ctx, st, at)
		switch {
		case err != nil:
		case place.unfinished():
			err = refuse(ErrNotEnded, "run %s has not ended; wait for it, or kill it", at)
		case place.view.job != nil && place.view.job.Layout.GetShape() == storepb.Shape_SHAPE_WORKFLOW:
			as, err = c.resume(ctx, place, at)
		default:
			as, err = c.retryLatest(ctx, place, at)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return as.String(), nil
}

// traceOfRetry returns an empty trace of the run that retries an ended one.
func traceOfRetry(job jobAddress, ended *storepb.Run) *runTrace {
	name := triggerName(store.RetryKey(runAddress{job, ended.Label()}.String(), storedTime(ended.EndedAt)))
	return &runTrace{at: runAddress{job, name}, floor: ended.Id}
}

// retryLatest follows a run's retries to the last, and retries that if it has ended.
func (c *Client) retryLatest(ctx context.Context, place runPlace, at runAddress) (runAddress, error) {
	st, trace := place.view.store.Store, &runTrace{at: at}
	if _, err := trace.read(ctx, place); err != nil {
		return runAddress{}, err
	}
	if err := checkRetriable(at.String(), trace.last.Run.Shape); err != nil {
		return runAddress{}, err
	}
	latest := trace.result()
	for {
		trace = traceOfRetry(at.job, trace.last.Run)
		_, err := c.catchUp(ctx, st, trace)
		switch {
		case errors.Is(err, ErrUnknownRun):
			return trace.at, c.retryResult(ctx, st, latest, trace.at)
		case err != nil || !trace.ended():
			return trace.at, err
		case !trace.last.Run.Queued(): // one that was killed in line has changed nothing
			latest = trace.result()
		}
	}
}

// checkRetriable refuses the runs whose shards cannot be run again singly.
func checkRetriable(runID string, shape storepb.Shape) error {
	switch shape {
	case storepb.Shape_SHAPE_WORKFLOW:
		return refuse(ErrBadShards, "run %s is a workflow's, which has steps and no shards; resume it with RetryFailed, while that workflow is declared", runID)
	case storepb.Shape_SHAPE_MAP:
		return refuse(ErrBadShards, "run %s is a map's, whose subtasks were deleted when it ended; trigger the job with that run's fire time and parameter", runID)
	case storepb.Shape_SHAPE_TASKS:
		return refuse(ErrBadShards, "run %s is one of delayed tasks; retry each failed task by its key", runID)
	default:
		return nil
	}
}

func (c *Client) retryResult(ctx context.Context, st *store.Store, result RunResult, as runAddress) error {
	switch {
	case result.Incomplete:
		return refuse(ErrUnknownRun, "some records of run %s have expired, so not all of its failed shards are known; name them to RetryShards", result.ID)
	case result.Total == 0:
		return refuse(ErrNothingToRetry, "run %s was cancelled before it had shards; trigger the job again", result.ID)
	case len(result.Failures) == 0:
		return refuse(ErrNothingToRetry, "run %s has no failed, lost or cancelled shard", result.ID)
	}
	shards := make([]int, len(result.Failures))
	for i, f := range result.Failures {
		shards[i] = f.Index
	}
	return c.retry(ctx, st, result.Run, shards, as, true)
}

// RetryShards is like [Client.RetryFailed] for a caller that keeps its own
// history, and so knows of runs that etcd has forgotten. Of the run it reads ID,
// RetryOf, FireTime, Param and Total. id is as in [TriggerOptions], and may be empty.
func (c *Client) RetryShards(ctx context.Context, run Run, shards []int, id string) (retryID string, err error) {
	at, err := parseRunID(run.ID)
	switch {
	case err != nil:
		return "", err
	case len(shards) == 0:
		return "", refuse(ErrNothingToRetry, "no shard of run %s is listed", at)
	case run.FireTime.IsZero():
		return "", refuse(ErrInvalid, "run %s has no FireTime; give the one that it had", at)
	}
	as := runAddress{at.job, triggerName(id)}
	err = c.withStore(ctx, func(ctx context.Context, st *store.Store) error { return c.retry(ctx, st, run, shards, as, id != "") })
	if err != nil {
		return "", err
	}
	return as.String(), nil
}

func (c *Client) retry(ctx context.Context, st *store.Store, run Run, shards []int, as runAddress, chosen bool) error {
	first, err := parseRunID(cmp.Or(run.RetryOf, run.ID))
	if err != nil {
		return err
	}
	// The fire time is from a leader's clock, which may be ahead of this one.
	trigger, err := newTrigger(run.FireTime, time.Now().Add(time.Minute), &run.Param)
	if err != nil {
		return err
	}
	trigger.Alias = first.name
	v, err := c.readJob(ctx, st, as.job)
	if err != nil {
		return err
	}
	if err := checkRetriable(run.ID, v.job.Layout.GetShape()); err != nil {
		return err
	}
	if spec, _, err := v.resolve(); err == nil && spec.Mode != ModeBroadcast && spec.Shards != run.Total {
		return refuse(ErrBadShards, "run %s had %d shards and the job now has %d, which split the work otherwise; put the total back, or trigger the job again",
			run.ID, run.Total, spec.Shards)
	}
	if err := v.fit(trigger, shards); err != nil {
		return err
	}
	_, err = v.submit(ctx, store.Submission{Chosen: chosen, Requests: []store.NamedRequest{named(as.name, trigger)}})
	return err
}
