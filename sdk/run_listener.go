package sdk

import (
	"context"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// RunListener is called around each whole run of a job: once, on one instance
// of the app, and again only if that instance dies or is interrupted meanwhile.
// The job's Timeout applies, and its Retry does not. Either field may be nil.
type RunListener struct {
	// Before returns before any shard starts. If it fails, none does, and the run fails.
	Before func(ctx context.Context, run Run) error
	// After is called when every shard has ended, however the run went. The run
	// ends when it returns, and fails if it fails.
	After func(ctx context.Context, run Run) error
}

// WithListener adds a listener to a job's handler. Pass the result straight to
// [Executor.Register], [Executor.Handle] or [Config].Handlers.
func WithListener(h Handler, l RunListener) Handler { return listened{h, l} }

type listened struct {
	Handler
	RunListener
}

// lanes returns the listener lanes that l has a function for.
func (l RunListener) lanes() (set uint64) {
	if l.Before != nil {
		set |= lanes.BeforeRun
	}
	if l.After != nil {
		set |= lanes.AfterRun
	}
	return set
}

// call runs the function that a dispatch in the listeners' chunk stands for.
func (l RunListener) call(ctx context.Context, app string, d *storepb.Dispatch) error {
	f := l.Before
	if d.Lanes == lanes.AfterRun {
		f = l.After
	}
	if f == nil {
		return nil
	}
	return f(ctx, runOf(app, d.Job, d.Param, d.Summary))
}
