package sdk

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/shardcron/shardcron/internal/worker"
)

// MaxCheckpoint is the largest checkpoint, in bytes.
const MaxCheckpoint = 1 << 10

// Shard tells a handler what to work on.
type Shard struct {
	// Job is the job's name.
	Job string
	// RunID names the run. A run that retries another's failed shards has that
	// one's id here, so that [Shard.IdempotencyKey] stays the same.
	RunID string
	// Index is the shard, from 0 to Total-1. It is 0 in a split and a reduce.
	Index int
	// Total is how many shards the run has. It is 0 in a split.
	Total int
	// FireTime is when the run or the delayed task was due, in UTC, however late it starts.
	FireTime time.Time
	// Attempt counts this shard's attempts in this run, or all of a delayed task's, from 1.
	Attempt int
	// FencingToken is higher than that of every earlier attempt in the app.
	// Store it with what you write, and reject writes with a lower one.
	FencingToken int64
	// Param is the job's parameter, and ShardParam this shard's.
	Param, ShardParam string
	// Instance is the name of the instance that runs the attempt.
	Instance string
	// Checkpoint is what an earlier attempt last saved, or nil. A [Dataflow]
	// brings it up to date before each fetch.
	Checkpoint []byte
	// Continuous is set if the job is always on or has a run window. The
	// handler may then go on until it is asked to yield.
	Continuous bool
	// Step is set if the run is a step of a workflow.
	Step *StepInfo
	// Phase is set if the handler is a [Map] or a [MapReduce].
	Phase Phase
	// Task is set if the job has mode: tasks.
	Task *Task

	input   *mapInput // nil unless Phase is set by an executor
	attempt backing   // nil in a literal Shard
	host    *instance // nil unless an executor runs the attempt
	// saved, if set, is given each checkpoint that has been stored.
	saved *atomic.Pointer[[]byte]
}

// backing is what a worker's attempt and a [StandIn] have in common.
type backing interface {
	ShouldYield() bool
	Yielding() <-chan struct{}
	SetProgress(done, total int64)
	Save(cursor []byte) (stored <-chan struct{})
}

// StandIn takes the executor's place behind the methods of a made-up [Shard].
// Package sdktest has one ready.
type StandIn interface {
	// ShouldYield answers [Shard.ShouldYield].
	ShouldYield() bool
	// Yielding answers [Shard.Yielding].
	Yielding() <-chan struct{}
	// SetProgress takes what [Shard.SetProgress] is given.
	SetProgress(done, total int64)
	// Save returns a channel that is closed once the cursor is stored, or nil
	// if the attempt has ended.
	Save(cursor []byte) (stored <-chan struct{})
	// SetResult takes what [Shard.SetResult] has accepted.
	SetResult(data []byte)
	// Upstream answers [Shard.Upstream], for a step that this one comes after.
	Upstream(step string) []StepResult
}

// WithStandIn returns a copy of the shard that has no executor behind it, for tests.
func (s Shard) WithStandIn(standIn StandIn) Shard {
	s.attempt, s.host = standIn, nil
	return s
}

// live returns the attempt behind a shard that is not made up.
func (s Shard) live() (*worker.Attempt, bool) {
	a, ok := s.attempt.(*worker.Attempt)
	return a, ok
}

// IdempotencyKey is the same for every attempt of this shard in this run, and
// for no other. A split and a reduce have their own. A delayed task keeps its key
// through all its retries, and one that is enqueued anew has another.
func (s Shard) IdempotencyKey() string {
	switch {
	case s.Task != nil:
		return s.taskKey()
	case s.Phase == PhaseSplit || s.Phase == PhaseReduce:
		return s.RunID + ":" + string(s.Phase)
	}
	return s.RunID + ":" + strconv.Itoa(s.Index)
}

// taskKey is a hash, since a task's own key may be too long for a header or
// unfit for one.
func (s Shard) taskKey() string {
	var app string
	var enqueued int64
	if a, ok := s.live(); ok {
		app, enqueued = s.host.config.App, a.Task().GetEnqueuedAt()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", enqueued, s.Task.Key))
	return fmt.Sprintf("%s:%s:task:%x", app, s.Job, sum[:16])
}

// ShouldYield reports whether the attempt has been asked to stop at a
// convenient point: its shard has moved, its instance is draining, its run
// window has closed, or its job is paused or waits for a new total. A long
// handler may then return [ErrYielded]; any other may ignore it.
func (s Shard) ShouldYield() bool { return s.attempt != nil && s.attempt.ShouldYield() }

// Yielding returns a channel that is closed once [Shard.ShouldYield] is true.
func (s Shard) Yielding() <-chan struct{} {
	if s.attempt == nil {
		return nil
	}
	return s.attempt.Yielding()
}

// SetProgress tells the console how far the attempt has come. It is cheap
// enough to call for every row. A total of 0 means that it is not known.
func (s Shard) SetProgress(done, total int64) {
	if s.attempt != nil {
		s.attempt.SetProgress(done, total)
	}
}

// SaveCheckpoint stores a small cursor, which the shard's next attempt finds in
// [Shard.Checkpoint] on whichever instance it runs. It returns nil once the
// cursor is in etcd, which takes a few milliseconds. An attempt that has lost
// its shard cannot save. After an error, the cursor may or may not be stored.
//
// Checkpoints end with their run, unless the job is continuous or sets CarryCheckpoint.
func (s Shard) SaveCheckpoint(ctx context.Context, cursor []byte) error {
	if len(cursor) > MaxCheckpoint {
		return Permanent(fmt.Errorf("the checkpoint has %d bytes, and the limit is %d; save a position, not the data", len(cursor), MaxCheckpoint))
	}
	if s.Phase == PhaseSplit || s.Phase == PhaseReduce {
		return Permanent(fmt.Errorf("a %s has no checkpoint, as each attempt starts from nothing; save them in subtasks only", s.Phase))
	}
	if err := s.store(ctx, slices.Clone(cursor)); err != nil {
		return fmt.Errorf("save a checkpoint: %w", err)
	}
	if s.saved != nil {
		s.saved.Store(new(slices.Clone(cursor)))
	}
	return nil
}

func (s Shard) store(ctx context.Context, cursor []byte) error {
	if s.attempt == nil {
		return nil
	}
	stored := s.attempt.Save(cursor)
	if stored == nil {
		return errors.New("the attempt has ended")
	}
	var over <-chan struct{}
	if s.host != nil {
		over = s.host.over
	}
	select {
	case <-stored:
		return nil
	case <-over:
		return ErrLeaseUntrusted
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// interruption returns a channel that is closed when the instance interrupts its
// attempts, and how long they then have until their shards may start elsewhere.
func (s Shard) interruption() (interrupted <-chan struct{}, margin time.Duration) {
	a, ok := s.live()
	if !ok {
		return nil, interruptGrace
	}
	return a.Interrupted(), min(s.host.lease.TTL/5, interruptGrace)
}
