package sdk

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// maxReplay is how many revisions back a watch may start. To catch up, etcd
	// loads every change since, to any key; past this the journal is less to read.
	maxReplay = 10_000
	// recheckEvery is how often a waiter makes sure that its run still exists.
	// The runs of a damaged job that is deleted end with no record.
	recheckEvery = 30 * time.Second
)

// runAddress names a run in the namespace.
type runAddress struct {
	job  jobAddress
	name string
}

func (r runAddress) String() string { return store.RunID(r.job.app, r.job.name, r.name) }

func parseRunID(id string) (runAddress, error) {
	const maxName = 256
	app, name, run, ok := store.SplitRunID(strings.TrimSpace(id))
	if !ok || job.CheckName(app) != nil || job.CheckName(name) != nil || len(run) > maxName {
		return runAddress{}, refuse(ErrUnknownRun, "%.100q is not a run's id; pass one as Trigger returns it, APP:JOB:NAME", id)
	}
	return runAddress{jobAddress{app, name}, run}, nil
}

// Wait returns how a run ended, as soon as it has. Any process may wait for any
// run, also one that is over. A run that failed is no error: see its Outcome.
// An id that is unknown, or whose records have expired, gives [ErrUnknownRun].
//
// Once it has found the run, Wait outlasts outages of etcd and of the app, until
// ctx ends. That ends the wait, not the run.
func (c *Client) Wait(ctx context.Context, runID string) (RunResult, error) {
	at, err := parseRunID(runID)
	if err != nil {
		return RunResult{}, err
	}
	trace := &runTrace{at: at}
	var from *store.Store
	var after int64
	err = c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		request, err := st.App(at.job.app).FindRequest(ctx, at.job.name, at.name, time.Now())
		if from, after = st, request.Accepted; err == nil && (after == 0 || request.Revision-after > maxReplay) {
			after, err = c.catchUp(ctx, st, trace)
		}
		return err
	})
	if err != nil {
		return RunResult{}, err
	}
	err = c.untilClosed(ctx, func(ctx context.Context) (err error) {
		for !trace.ended() && err == nil {
			if c.followRun(ctx, from, trace, after); trace.ended() {
				break
			}
			if ctx.Err() != nil {
				return fmt.Errorf("wait for run %s: %w", at, context.Cause(ctx))
			}
			after, err = c.catchUp(ctx, from, trace)
		}
		return err
	})
	if err != nil {
		return RunResult{}, err
	}
	return trace.result(), nil
}

// followRun adds to the trace until the run ends, ctx ends, or it is in doubt
// whether its end will be seen.
func (c *Client) followRun(ctx context.Context, st *store.Store, trace *runTrace, after int64) {
	at := trace.at
	ctx, stop := context.WithCancel(ctx)
	var checker sync.WaitGroup
	defer checker.Wait()
	defer stop()
	checker.Go(func() {
		defer stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(recheckEvery):
			}
			if place, err := c.locate(ctx, st, at); err != nil || !place.unfinished() {
				return
			}
		}
	})
	st.App(at.job.app).FollowRun(ctx, at.job.name, at.name, after, func(news store.RunNews) {
		if trace.add(news); trace.ended() {
			stop()
		}
	})
}

// runPlace says where a run was at one revision.
type runPlace struct {
	revision int64
	// waiting says that it was still a request. Otherwise view has been read,
	// and run is set if it was unfinished.
	waiting bool
	view    jobView
	run     *storepb.Run
}

func (p runPlace) unfinished() bool { return p.waiting || p.run != nil }

// locate looks for a run in the order in which runs move, so it cannot slip past.
func (c *Client) locate(ctx context.Context, st *store.Store, at runAddress) (runPlace, error) {
	place := runPlace{view: c.viewJob(st, nil, at.job, nil)}
	request, err := place.view.store.FindRequest(ctx, at.job.name, at.name, time.Now())
	if place.revision, place.waiting = request.Revision, request.Waiting; err != nil || place.waiting {
		return place, err
	}
	if place.view.Snapshot, err = c.readApp(ctx, st, at.job.app); err != nil {
		return place, err
	}
	place.revision, place.view.job = place.view.Revision, place.view.Job(at.job.name)
	if j := place.view.job; j != nil {
		place.run = j.RunNamed(at.name)
	}
	return place, nil
}

// catchUp fills a trace from the journal, and returns the revision to
// follow it from if the run has not ended.
func (c *Client) catchUp(ctx context.Context, st *store.Store, trace *runTrace) (revision int64, err error) {
	place, err := c.locate(ctx, st, trace.at)
	if err != nil {
		return 0, err
	}
	return trace.read(ctx, place)
}
