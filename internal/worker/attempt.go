package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/shardcron/shardcron/internal/logship"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Causes for which an attempt's context ends, besides those of an interrupt.
var (
	ErrKilled  = errors.New("killed")
	ErrTimeout = errors.New("timed out")
)

// Attempt is one execution of one shard.
type Attempt struct {
	*storepb.Dispatch
	Shard        int
	FencingToken uint64
	// Log is nil until the handler has a use for it.
	Log atomic.Pointer[logship.Log]

	group  *group
	ctx    context.Context // it is the life of the attempt
	cancel context.CancelCauseFunc
	expire context.CancelFunc // of its timeout, if it has one
	// interrupted is the worker's channel at the time that it began.
	interrupted chan struct{}

	yield       atomic.Bool
	yieldSignal chan struct{} // made on demand
	done, total atomic.Int64

	gate    *gate // set while it counts against its job's limit
	pooled  bool  // it counts against the instance's
	waiting bool  // for one of those
	slot    int   // in the pool's heap

	began     time.Time // zero until the handler is called
	cancelled time.Time // when its context was first seen to have ended
	ended     bool
	result    storepb.Result
	split     *split // nil unless it has emitted
}

// group is the attempts of one dispatch.
type group struct {
	worker   *Worker
	attempts []Attempt
	open     int
	limited  bool             // the instance's limit applies to it
	results  *storepb.Results // in Worker.results; nil if none wait
	outputs  int              // bytes in those
}

// Context returns the attempt's context, once Begin has let it start.
func (a *Attempt) Context() context.Context { return a.ctx }

// Task returns the delayed task that the attempt runs, or nil.
func (a *Attempt) Task() *storepb.Task {
	if place := a.FencingToken - a.Token; place < uint64(len(a.Tasks)) {
		return a.Tasks[place]
	}
	return nil
}

// Number counts the attempts from 1, with those that a task had in earlier runs.
func (a *Attempt) Number() int { return int(a.Attempt + a.Task().GetAttempts()) }

// Due returns the run's fire time, or when the attempt's task fell due.
func (a *Attempt) Due() int64 {
	if task := a.Task(); task != nil {
		return task.Due
	}
	return a.FireTime
}

// Interrupted is closed when the instance interrupts its attempts, even if this
// one's context has ended before for another cause.
func (a *Attempt) Interrupted() <-chan struct{} { return a.interrupted }

// ShouldYield reports whether the attempt has been asked to stop at a
// convenient point.
func (a *Attempt) ShouldYield() bool { return a.yield.Load() }

// Yielding is closed once ShouldYield is true.
func (a *Attempt) Yielding() <-chan struct{} {
	a.group.worker.mu.Lock()
	defer a.group.worker.mu.Unlock()
	if a.yieldSignal == nil {
		if a.yieldSignal = make(chan struct{}); a.yield.Load() {
			close(a.yieldSignal)
		}
	}
	return a.yieldSignal
}

func (a *Attempt) askToYield() {
	if !a.yield.Swap(true) && a.yieldSignal != nil {
		close(a.yieldSignal)
	}
}

// SetProgress notes how far the handler has come.
func (a *Attempt) SetProgress(done, total int64) {
	a.done.Store(done)
	a.total.Store(total)
}

// SetOutput keeps data as the attempt's output, in place of any other. It is
// reported if the attempt succeeds and its dispatch asks for outputs.
func (a *Attempt) SetOutput(data []byte) {
	a.group.worker.mu.Lock()
	defer a.group.worker.mu.Unlock()
	if a.KeepOutput && !a.ended {
		a.result.Output = data
	}
}

func (a *Attempt) running() bool { return !a.began.IsZero() && !a.ended }
