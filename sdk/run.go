package sdk

import (
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Outcome is how a shard or a run ended.
type Outcome string

// The outcomes. A run has the first of Failed, Lost and Cancelled that any of
// its shards has.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Cancelled Outcome = "cancelled"
	Lost      Outcome = "lost"
	Skipped   Outcome = "skipped"
	// Partial is for runs only: some shards were skipped, and the rest succeeded.
	Partial Outcome = "partial"
)

// Run describes one run of a job.
type Run struct {
	// ID is app:job:name, and Job the name of its job.
	ID, Job string
	// RetryOf is the run whose shards this one tries again, if it does. That is
	// the id that its handlers see.
	RetryOf string
	// FireTime is when the run was due.
	FireTime time.Time
	// Param is the parameter that its handlers get.
	Param string
	// Total is the run's shard total; 0 if it was cancelled before it took one.
	Total int
	// Outcome is empty until every shard has ended.
	Outcome Outcome
	// Reason says why the run was killed, if it was.
	Reason string
	// These count the shards that have ended, by outcome.
	Succeeded, Failed, Cancelled, Lost, Skipped int
}

func runOf(app, job, param string, r *storepb.Run) Run {
	var retryOf string
	if r.GetAlias() != "" {
		retryOf = store.RunID(app, job, r.GetAlias())
	}
	return Run{
		ID: store.RunID(app, job, r.Label()), Job: job, RetryOf: retryOf, Param: param,
		FireTime: time.UnixMicro(r.GetFireTime()).UTC(), Total: int(r.GetTotal()),
		Outcome: Outcome(r.GetOutcome().Word()), Reason: r.GetKilled(),
		Succeeded: int(r.GetSucceeded()), Failed: int(r.GetFailed()), Cancelled: int(r.GetCancelled()),
		Lost: int(r.GetLost()), Skipped: int(r.GetSkipped()),
	}
}
