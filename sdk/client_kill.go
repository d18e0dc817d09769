package sdk

import (
	"context"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// MaxKillReason is the size limit of a kill's reason, in bytes.
const MaxKillReason = 128

// Kill cancels a run for good, whether it waits or runs: its handlers' contexts
// end with [ErrKilled]. The reason may be empty. If the run is over, the error is
// [ErrEnded].
//
// Kill returns once etcd has stored the request. A shard that finishes before
// the kill reaches it keeps its result, so use [Client.Wait] for the outcome.
func (c *Client) Kill(ctx context.Context, runID, reason string) error {
	return c.killRun(ctx, runID, &storepb.Kill{Reason: reason}, func(runAddress, runPlace) error { return nil })
}

// KillShard is like [Client.Kill] for one shard; the rest of the run goes on. A
// triggered run that waits behind others has no shards yet: the error is then
// [ErrNotStarted].
func (c *Client) KillShard(ctx context.Context, runID string, shard int, reason string) error {
	kill := &storepb.Kill{Shard: new(uint32(shard)), Reason: reason}
	return c.killRun(ctx, runID, kill, func(at runAddress, place runPlace) error { return place.checkShard(at, shard) })
}

// KillAll is like [Client.Kill] for all of a job's unfinished runs, those that
// wait included. Later fires and triggers run as usual. If there are none, the
// error is [ErrEnded].
func (c *Client) KillAll(ctx context.Context, job, reason string) error {
	if err := checkArgument("reason", reason, MaxKillReason); err != nil {
		return err
	}
	return c.withJob(ctx, job, func(ctx context.Context, v jobView) error {
		busy, err := c.hasUnfinished(ctx, v)
		switch {
		case err != nil:
			return err
		case !busy:
			return refuse(ErrEnded, "job %s has no unfinished run to kill", v.address)
		}
		return v.order(ctx, &storepb.Request{Action: &storepb.Request_Kill{Kill: &storepb.Kill{Reason: reason}}})
	})
}

func (c *Client) hasUnfinished(ctx context.Context, v jobView) (bool, error) {
	if len(v.job.Progress.GetRuns()) > 0 {
		return true, nil
	}
	if waiting, err := v.store.WaitingTriggers(ctx, v.address.name); err != nil || waiting > 0 {
		return waiting > 0, err
	}
	// A trigger may have become a run between the two reads.
	v, err := c.readJob(ctx, v.store.Store, v.address)
	return err == nil && len(v.job.Progress.GetRuns()) > 0, err
}

func (c *Client) killRun(ctx context.Context, runID string, kill *storepb.Kill, check func(runAddress, runPlace) error) error {
	at, err := parseRunID(runID)
	if err != nil {
		return err
	}
	if err := checkArgument("reason", kill.Reason, MaxKillReason); err != nil {
		return err
	}
	return c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		place, err := c.locate(ctx, st, at)
		switch {
		case err != nil:
			return err
		case !place.unfinished():
			return place.whyOver(ctx, at)
		}
		if err := check(at, place); err != nil {
			return err
		}
		kill.Run = at.name
		return place.view.order(ctx, &storepb.Request{Action: &storepb.Request_Kill{Kill: kill}})
	})
}

// whyOver explains why a run that is not unfinished cannot be killed.
func (p runPlace) whyOver(ctx context.Context, at runAddress) error {
	// Its handlers would show the id that was asked for.
	if r := p.view.retryOf(at.name); r != nil {
		return refuse(ErrEnded, "run %s has already ended, but is being retried; kill the retry, %s", at, runAddress{at.job, r.Label()})
	}
	trace := &runTrace{at: at}
	if _, err := trace.read(ctx, p); err != nil {
		return err
	}
	return refuse(ErrEnded, "run %s has already ended (%s)", at, trace.result().Outcome)
}

// checkShard makes sure that a shard of an unfinished run has yet to end.
func (p runPlace) checkShard(at runAddress, shard int) error {
	if p.waiting {
		return refuse(ErrNotStarted, "run %s waits in line and has no shards yet; kill all of it, or wait until it starts", at)
	}
	run, total := p.run, int(p.run.Total)
	if run.Queued() {
		total = p.view.job.Layout.Total()
	}
	if total == 0 && p.view.job.Layout.GetShape() == storepb.Shape_SHAPE_MAP {
		return refuse(ErrNotStarted, "run %s has no subtasks until its split has ended; kill all of it, or wait", at)
	}
	if err := checkRange("run "+at.String(), total, shard); err != nil {
		return err
	}
	chunk, lane := uint32(shard/lanes.Width), lanes.Of(shard)
	if len(run.Only) > 0 && (int(chunk) >= len(run.Only) || run.Only[chunk]&lane == 0) {
		return refuse(ErrBadShards, "shard %d was not chosen for run %s", shard, at)
	}
	holds := func(w *storepb.Work) bool { return w.Run == run.Id && w.Lanes&lane != 0 }
	if chunk < run.Chunks && !slices.ContainsFunc(p.view.job.Chunks[chunk].GetWork(), holds) {
		return refuse(ErrEnded, "shard %d of run %s has already ended", shard, at)
	}
	return nil
}

// order files a kill or a delete. These have room beyond [MaxWaiting], since
// they are how a full line is cleared.
func (v jobView) order(ctx context.Context, request *storepb.Request) error {
	_, err := v.submit(ctx, store.Submission{Limit: 2 * MaxWaiting, Requests: []store.NamedRequest{{Name: "o-" + randomName(), Request: request}}})
	return err
}
