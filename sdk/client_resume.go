package sdk

import (
	"cmp"
	"context"
	"errors"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// resume is [Client.RetryFailed] for a workflow's run that is not unfinished.
func (c *Client) resume(ctx context.Context, place runPlace, at runAddress) (runAddress, error) {
	v, name := place.view, at.name
	if v.keptRun(name) == nil && v.retryOf(name) == nil {
		// Only the first and the newest run of a lineage are known to the ledger.
		trace := &runTrace{at: at}
		if _, err := trace.read(ctx, place); err != nil {
			return runAddress{}, err
		}
		if trace.last.Run.Outcome == storepb.Outcome_OUTCOME_SUCCEEDED {
			return runAddress{}, refuse(ErrNothingToRetry, "run %s has no failed step", at)
		}
		name = firstName(trace.last.Run)
	}
	if going := v.retryOf(name); going != nil {
		return runAddress{at.job, going.Label()}, nil
	}
	kept := v.keptRun(name)
	if kept == nil {
		return runAddress{}, refuse(ErrNothingToRetry, "run %s cannot be resumed: a resumption has already succeeded, it never started, "+
			"or it is not among the 20 newest unsuccessful runs of the last 30 days; trigger the workflow with its fire time instead", at)
	}
	for from := kept.Run; ; {
		trace := traceOfRetry(at.job, from)
		_, err := c.catchUp(ctx, v.store.Store, trace)
		switch {
		case errors.Is(err, ErrUnknownRun):
			return trace.at, v.fileResumption(ctx, kept, trace.at)
		case err != nil || !trace.ended():
			return trace.at, err
		case trace.last.Run.Outcome == storepb.Outcome_OUTCOME_SUCCEEDED:
			return runAddress{}, refuse(ErrNothingToRetry, "run %s has been resumed as %s, which succeeded", at, trace.at)
		}
		from = trace.last.Run // It was killed in line, or has ended since the app was read.
	}
}

// firstName returns the name of the first of the runs that resume each other.
func firstName(r *storepb.Run) string { return cmp.Or(r.GetAlias(), r.Label()) }

// retryOf returns the unfinished run that goes on with the named one's work, or nil.
func (v jobView) retryOf(name string) *storepb.Run {
	if v.job == nil {
		return nil
	}
	for _, r := range v.job.Progress.GetRuns() {
		if r.Alias == name {
			return r
		}
	}
	return nil
}

// keptRun finds a resumable lineage by the name of its first or its newest run.
// A caller's id may have named several, and then the newest counts.
func (v jobView) keptRun(name string) (found *storepb.Kept) {
	for _, kept := range v.job.Kept {
		if r := kept.GetRun(); (r.Label() == name || r.GetAlias() == name) && r.GetId() > found.GetRun().GetId() {
			found = kept
		}
	}
	return found
}

func (v jobView) fileResumption(ctx context.Context, kept *storepb.Kept, as runAddress) error {
	if kept.Graph != v.job.Layout.GetGraph() {
		return refuse(ErrBadShards, "the steps of workflow %s have changed since run %s; put them back, or trigger the workflow with that run's fire time",
			v.address, runAddress{v.address, kept.Run.Label()})
	}
	trigger := &storepb.Trigger{FireTime: kept.Run.FireTime, Param: &kept.Param, Alias: firstName(kept.Run), Resumes: kept.Run.Lineage}
	_, err := v.submit(ctx, store.Submission{Chosen: true, Requests: []store.NamedRequest{named(as.name, trigger)}})
	return err
}
