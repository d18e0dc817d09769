package job

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/shardcron/shardcron/failover"
	"github.com/shardcron/shardcron/internal/field"
)

const (
	defaultBackoff = time.Second
	maxAttempts    = 1000
	maxBackoff     = 30 * 24 * time.Hour
	maxTimeout     = 365 * 24 * time.Hour
)

// Mode says how a run is cut up.
type Mode string

// The modes.
const (
	// ModeSharded has Shards shards, spread over the instances.
	ModeSharded Mode = "sharded"
	// ModeSingle has one shard.
	ModeSingle Mode = "single"
	// ModeBroadcast has one shard on each instance that is live at the fire, and no failover.
	ModeBroadcast Mode = "broadcast"
	// ModeMap has the subtasks that a split makes at the start of each run.
	ModeMap Mode = "map"
	// ModeTasks has no fires. It runs the delayed tasks that are enqueued for it.
	ModeTasks Mode = "tasks"
)

// Retry says how a failed shard is tried again.
type Retry struct {
	// Attempts is how many attempts may fail, the first included. Default 1, at most 1,000.
	Attempts int `yaml:"attempts" json:"attempts,omitempty" nonzero:"use 1 to 1000, counting the first attempt"`
	// Backoff is the wait after the first failure, and doubles with each further
	// one. Jitter adds up to a half. Default one second.
	Backoff time.Duration `yaml:"backoff" json:"backoff,omitempty" nonzero:"use 1ms or more"`
	// MaxBackoff is where the doubling stops. Default one minute, or Backoff if that is more.
	MaxBackoff time.Duration `yaml:"max_backoff" json:"max_backoff,omitempty" nonzero:"use 1ms or more"`
}

// Policy returns the settings with their defaults.
func (r Retry) Policy() failover.Retry {
	backoff := cmp.Or(r.Backoff, defaultBackoff)
	return failover.Retry{Attempts: cmp.Or(r.Attempts, 1), Backoff: backoff, MaxBackoff: cmp.Or(r.MaxBackoff, max(time.Minute, backoff))}
}

// trimmed returns the settings without spelt-out defaults. Stored so, a
// max_backoff that was left out follows an operator's override of backoff.
func (r Retry) trimmed() Retry {
	if r.MaxBackoff == (Retry{Backoff: r.Backoff}).Policy().MaxBackoff {
		r.MaxBackoff = 0
	}
	if r.Backoff == defaultBackoff {
		r.Backoff = 0
	}
	if r == (Retry{Attempts: 1}) {
		r.Attempts = 0
	}
	return r
}

func (s Spec) checkRetry() error {
	var faults field.Errors
	policy := s.Retry.Policy()
	faults.Add(checkCount(policy.Attempts, maxAttempts), "attempts")
	faults.Add(checkDuration(s.Retry.Backoff, maxBackoff), "backoff")
	faults.Add(checkDuration(s.Retry.MaxBackoff, maxBackoff), "max_backoff")
	if len(faults) == 0 && policy.MaxBackoff < policy.Backoff {
		faults.Addf("max_backoff", "raise it, or lower backoff", "%s is less than backoff, which is %s",
			field.FormatDuration(policy.MaxBackoff), field.FormatDuration(policy.Backoff))
	}
	// A continuous run tries for as long as it lasts, so it needs no number.
	if s.Retry.Attempts == 0 && s.Retry != (Retry{}) && !s.Continuous() {
		faults.Addf("attempts", "say how many there may be, the first included, such as 3", "it is missing, so nothing would be retried")
	}
	return faults.Err()
}

// checkExecution checks the fields from Mode on.
func (s Spec) checkExecution() error {
	var faults field.Errors
	faults.Add(s.checkMode())
	faults.Add(checkDuration(s.Timeout, maxTimeout), "timeout")
	faults.Add(s.checkRetry(), "retry")
	if s.CarryCheckpoint && s.Overlap == OverlapAllow {
		faults.Addf("carry_checkpoint", "remove it, or use another overlap", "under overlap: allow, runs side by side would overwrite each other's checkpoint")
	}
	faults.Add(CheckLabels(s.Selector), "selector")
	if s.MaxShardsPerInstance != 0 {
		faults.Add(checkCount(s.MaxShardsPerInstance, MaxShards), "max_shards_per_instance")
	}
	if s.Concurrency != 0 {
		faults.Add(checkCount(s.Concurrency, maxConcurrency), "concurrency")
	}
	if s.Priority < math.MinInt32 || s.Priority > math.MaxInt32 {
		faults.Addf("priority", fmt.Sprintf("use %d to %d", math.MinInt32, math.MaxInt32), "%d is out of range", s.Priority)
	}
	return faults.Err()
}

func (s Spec) checkMode() error {
	var faults field.Errors
	faults.Add(checkChoice(s.Mode, ModeSharded, ModeSingle, ModeBroadcast, ModeMap, ModeTasks), "mode")
	if s.Mode == ModeSingle && s.Shards > 1 {
		faults.Addf("shards", "make it 1, or use mode: sharded", "mode: single has one shard, not %d", s.Shards)
	}
	if s.Mode != ModeBroadcast {
		return faults.Err()
	}
	const remedy = "remove it, or use mode: sharded"
	if s.Shards > 1 {
		faults.Addf("shards", remedy, "a broadcast has one shard for each instance, not %d", s.Shards)
	}
	const shifting = "a broadcast's shard numbers shift as instances come and go"
	if len(s.ShardParams) > 0 {
		faults.Addf("shard_params", remedy, shifting)
	}
	if s.CarryCheckpoint {
		faults.Addf("carry_checkpoint", remedy, shifting)
	}
	if *s.Failover {
		faults.Addf("failover", remedy, "a broadcast never fails over, as each shard belongs to one instance")
	}
	return faults.Err()
}

// checkDuration checks an optional duration.
func checkDuration(d, limit time.Duration) error {
	switch {
	case d == 0:
		return nil
	case d > limit:
		return &FieldError{Cause: field.FormatDuration(d) + " is too long", Remedy: "use at most " + field.FormatDuration(limit)}
	}
	return field.CheckDuration(d)
}
