package sdk

import (
	"context"
	"maps"
	"time"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
)

// JobState is where a job stands.
type JobState struct {
	// App and Name are the job's address.
	App, Name string
	// Declared is the job as its app declares it, and InForce the same with the
	// overrides. Either is zero if it cannot be read.
	Declared, InForce Job
	// Overrides holds the operators' settings, and Version names them for
	// [Override].IfVersion.
	Overrides map[string]string
	Version   string

	// Paused says that an operator has stopped its schedule.
	Paused bool
	// Claimed says that a live instance declares the job.
	Claimed bool
	// Fault says why the job cannot fire, if it cannot.
	Fault string
	// NextFire is zero if the job is paused, has no fire left, or its time is not known yet.
	NextFire time.Time

	// Runs holds the unfinished runs, oldest first. Waiting counts the triggers
	// that are in line behind them.
	Runs    []Run
	Waiting int
	// Last is the run that ended last, without its Param; nil if none has.
	Last *Run
	// Shards is empty until the leader has placed them.
	Shards []ShardInfo
}

// ShardInfo says where a shard is and what it is doing.
type ShardInfo struct {
	// Index is the shard's number, from 0.
	Index int
	// State says what the shard is doing.
	State ShardState
	// Disabled may also be set while the shard finishes earlier work.
	Disabled bool
	// Instance names where the shard runs, or else its owner; empty if no live
	// instance holds it.
	Instance string
	// RunID and Attempts describe its work, if it has any.
	RunID    string
	Attempts int
	// Done and Total are what its handler last gave to [Shard.SetProgress].
	Done, Total int64
}

// ShardState is what a shard is doing.
type ShardState string

// The states of a shard.
const (
	ShardIdle     ShardState = "idle"
	ShardDisabled ShardState = "disabled"
	// ShardWaiting waits for its lane, for an instance, or for room on one.
	ShardWaiting ShardState = "waiting"
	// ShardParked has yielded to a pause.
	ShardParked ShardState = "parked"
	// ShardRetrying has failed, and waits out its backoff.
	ShardRetrying    ShardState = "retrying"
	ShardFailingOver ShardState = "failing_over"
	ShardRunning     ShardState = "running"
	// ShardStuck has a handler that has not returned although its context has ended.
	ShardStuck ShardState = "stuck"
)

// State reads where a job stands.
func (c *Client) State(ctx context.Context, job string) (state JobState, err error) {
	err = c.withJob(ctx, job, func(ctx context.Context, v jobView) (err error) {
		state = v.state()
		state.Waiting, err = v.store.WaitingTriggers(ctx, v.address.name)
		return err
	})
	if err != nil {
		return JobState{}, err
	}
	return state, nil
}

func (v jobView) state() JobState {
	j, app := v.job, v.address.app
	s := JobState{
		App: app, Name: j.Name, Overrides: maps.Clone(j.Control.GetOverrides()), Version: mirror.Version(j.Control.GetOverrides()),
		Paused: j.Control.GetPaused(), Claimed: v.Claimed(j.Name), Fault: j.Fault(),
	}
	// Whether unreadable settings are a fault is the leader's to say: it may be a newer release.
	s.Declared, _, _ = job.Resolve(j.Name, j.Declared.GetSpec(), nil)
	s.InForce, _, _ = v.resolve()
	if !s.Paused {
		s.NextFire = storedTime(j.Progress.GetNextFire())
	}
	for _, r := range j.Progress.GetRuns() {
		s.Runs = append(s.Runs, runOf(app, j.Name, j.Progress.Params[r.Param], r))
	}
	if last := j.Progress.GetLast(); last != nil {
		s.Last = new(runOf(app, j.Name, "", last))
	}
	for shard := range v.Shards(j) {
		out := ShardInfo{
			Index: shard.Index, State: ShardState(shard.State.String()), Disabled: shard.Disabled,
			Attempts: int(shard.Work.GetAttempts()), Done: shard.Headway.GetDone(), Total: shard.Headway.GetTotal(),
		}
		if shard.Holder != nil {
			out.Instance = shard.Holder.Record.GetName()
		}
		if shard.Work != nil {
			out.RunID = store.RunID(app, j.Name, j.RunName(shard.Work.Run))
		}
		s.Shards = append(s.Shards, out)
	}
	return s
}
