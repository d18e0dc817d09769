package sdk

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// RunResult is a run that has ended.
type RunResult struct {
	Run
	// Started is zero if the run was cancelled while it waited.
	Started, Ended time.Time
	// Failures lists the shards that failed, were lost or were cancelled, in order.
	Failures []ShardFailure
	// Incomplete says that Failures lacks some, whose records have expired.
	Incomplete bool
	// ListenerError says why a [RunListener] failed the run, if one did.
	ListenerError string
	// SplitError and ReduceError say why a map's split or reduce failed, if it did.
	SplitError, ReduceError string
}

// ShardFailure says why a shard did not succeed. A workflow's shards are its
// steps, and a map's are its subtasks.
type ShardFailure struct {
	// Index is the shard's number, from 0.
	Index int
	// Step names a workflow's step. StepRunID is the run of its job, if that was
	// triggered: pass it to [Client.Wait] for the shards that failed.
	Step, StepRunID string
	// Task is the key of a delayed task.
	Task string
	// Outcome is Failed, Lost or Cancelled.
	Outcome Outcome
	// Reason is the handler's error, or why the shard was lost or cancelled.
	Reason string
	// LastLines is the end of the last attempt's log, up to 1 KiB, if that attempt
	// failed. The end of a script's output is in Reason instead.
	LastLines string
	// Attempts counts its attempts, and Instance names where the last one ran.
	Attempts int
	Instance string
}

// runTrace gathers what the journal says of one run.
type runTrace struct {
	at runAddress
	// floor is a number that the run's records are known to be above.
	floor uint64
	last  *storepb.RunUpdate
	// tried holds the last attempt of each shard that has no outcome yet.
	tried    map[int]ShardFailure
	failures []ShardFailure

	listenerError, splitError, reduceError string

	// A workflow's steps, and by index the names of their runs.
	graph    []*storepb.Node
	stepRuns map[int]string
}

func (t *runTrace) ended() bool {
	return t.last.GetRun().GetOutcome() != storepb.Outcome_OUTCOME_UNSPECIFIED
}

func (t *runTrace) reset() {
	*t = runTrace{at: t.at, floor: t.floor, tried: map[int]ShardFailure{}, stepRuns: map[int]string{}}
}

// read fills the trace from the journal, and returns the revision that it read.
// It fails if neither that nor place knows the run.
func (t *runTrace) read(ctx context.Context, place runPlace) (revision int64, err error) {
	at := t.at
	if t.reset(); place.waiting {
		return place.revision, nil // it has no records yet
	}
	all, revision, err := place.view.store.ReadRun(ctx, store.RunSearch{
		Job: at.job.name, Name: at.name, Floor: max(t.floor, place.run.GetId()), Newest: place.view.Journal,
	})
	for _, news := range all {
		if t.add(news); t.ended() && place.unfinished() && news.Revision <= place.revision {
			t.reset() // an earlier run, whose caller's id has been used again
		}
	}
	if err == nil && !t.ended() && !place.unfinished() {
		err = refuse(ErrUnknownRun, "unknown run %s: the id is wrong, or its records have left etcd, which keeps an app's last 7 days or 32 MiB", at)
	}
	return revision, err
}

func (t *runTrace) add(news store.RunNews) {
	u := news.Update
	if t.last == nil || t.last.Run.GetId() != u.Run.GetId() {
		t.reset()
	}
	t.last = u
	if len(u.Graph) > 0 {
		t.graph = u.Graph
	}
	for index, step := range u.Steps {
		t.stepRuns[int(index)] = step.GetRun()
	}
	for _, a := range u.Attempts {
		for _, r := range a.Results {
			t.tried[int(r.Shard)] = ShardFailure{
				Task: r.Task, Reason: r.Error, LastLines: r.LastLines, Attempts: int(a.Attempt), Instance: news.Instances[a.Instance],
			}
		}
	}
	for _, ended := range u.Shards {
		outcome := Outcome(ended.Outcome.Word())
		for shard := range lanes.Shards(ended.Chunk, ended.Lanes) {
			f := t.tried[shard]
			delete(t.tried, shard)
			f.Index, f.Outcome, f.Reason = shard, outcome, cmp.Or(ended.Reason, f.Reason)
			switch {
			case outcome == Succeeded || outcome == Skipped:
			case ended.Chunk != lanes.ListenerChunk:
				t.failures = append(t.failures, f)
			case outcome == Cancelled:
			case lanes.Of(shard) == lanes.Split:
				t.splitError = f.Reason
			case lanes.Of(shard) == lanes.Reduce:
				t.reduceError = f.Reason
			default:
				t.listenerError = cmp.Or(t.listenerError, lanes.Name(shard)+": "+f.Reason)
			}
		}
	}
}

func (t *runTrace) result() RunResult {
	run := t.last.Run
	slices.SortFunc(t.failures, func(a, b ShardFailure) int { return cmp.Compare(a.Index, b.Index) })
	for i := range t.failures {
		t.nameStep(&t.failures[i])
	}
	return RunResult{
		Run:     runOf(t.at.job.app, t.at.job.name, t.last.Param, run),
		Started: storedTime(run.OpenedAt), Ended: storedTime(run.EndedAt),
		Failures: t.failures, Incomplete: len(t.failures) < int(run.Failed+run.Lost+run.Cancelled),
		ListenerError: t.listenerError, SplitError: t.splitError, ReduceError: t.reduceError,
	}
}

func (t *runTrace) nameStep(f *ShardFailure) {
	if f.Index >= len(t.graph) {
		return
	}
	node := t.graph[f.Index]
	f.Step = node.Name
	if name := t.stepRuns[f.Index]; name != "" {
		f.StepRunID = store.RunID(cmp.Or(node.App, t.at.job.app), node.Job, name)
	}
}

// storedTime reads a stored time, of which 0 stands for none.
func storedTime(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
