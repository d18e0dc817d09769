package coordinator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/internal/store"
)

// standBack is how long an instance that would rather not lead leaves a free
// leader key to its peers.
const standBack = 500 * time.Millisecond

// Observer is told what a leader does. Its methods are called from the leader's
// loop, so they must be quick, and must not keep their arguments.
type Observer interface {
	// Leading is called at the start and the end of each term.
	Leading(leading bool)
	// Committed is called for each transaction.
	Committed(took time.Duration, out machine.Output)
}

// Candidate is one instance's part in leading its app.
type Candidate struct {
	Lease    *store.Lease
	Planner  machine.Planner
	Observer Observer
	Logger   *slog.Logger
	// GuardSpace has the leader compact an etcd that is filling up.
	GuardSpace bool

	draining atomic.Bool
	termOver atomic.Pointer[chan struct{}] // of the latest term
}

// Drain makes the candidate lead only if no other instance will.
func (c *Candidate) Drain() { c.draining.Store(true) }

// AwaitTermEnd returns when the present term, if there is one, or ctx has ended.
func (c *Candidate) AwaitTermEnd(ctx context.Context) {
	if over := c.termOver.Load(); over != nil {
		select {
		case <-*over:
		case <-ctx.Done():
		}
	}
}

// Run stands for leader, and leads whenever elected. It returns nil once it has
// folded in its own instance's last report, and otherwise when ctx or the lease
// ends or etcd refuses it.
func (c *Candidate) Run(ctx context.Context) error {
	for wait := time.Duration(0); ; {
		if c.draining.Load() {
			wait = max(wait, standBack)
		}
		if wait > 0 {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(wait):
			}
		}
		term, won, err := c.Lease.Claim(ctx)
		if err != nil {
			return err
		}
		if wait = 0; !won {
			continue
		}
		wait = standBack
		switch err := c.serve(ctx, term); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errLeft):
			return nil
		case errors.Is(err, errHandOver):
			c.Logger.Info("handing over leadership")
		default:
			c.Logger.Error("giving up leadership", "cause", err)
			if errors.Is(err, errSkewed) {
				wait = c.Lease.TTL
			}
		}
		if err := term.Resign(ctx); err != nil {
			return err
		}
	}
}

// serve leads for one term, and watches that the loop keeps turning: a live
// lease alone would let a stuck leader stop the whole app.
func (c *Candidate) serve(ctx context.Context, term *store.Term) error {
	over := make(chan struct{})
	c.termOver.Store(&over)
	defer close(over)
	c.Logger.Info("leading")
	c.Observer.Leading(true)
	defer c.Observer.Leading(false)

	var guard sync.WaitGroup
	defer guard.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if c.GuardSpace {
		guard.Go(func() { term.GuardSpace(ctx) })
	}
	guard.Go(func() { c.sweep(ctx, term.NewSweeper()) })

	// An idle loop turns once a second, and a commit may take a few to time out.
	patience := max(c.Lease.TTL, 5*time.Second)
	stalled := time.NewTimer(patience)
	defer stalled.Stop()
	done := make(chan error, 1)
	go func() {
		l := leader{Candidate: c, term: term, turned: func() { stalled.Reset(patience) }}
		done <- l.run(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-stalled.C:
		return fmt.Errorf("the leader's loop has not turned for %s", patience)
	}
}

// sweep forgets old delayed tasks until ctx ends. It is kept off the leader's
// loop, since there may be a million at once.
func (c *Candidate) sweep(ctx context.Context, sweeper *store.Sweeper) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(store.SweepInterval):
		}
		if err := sweeper.Sweep(ctx, time.Now()); err != nil && ctx.Err() == nil {
			c.Logger.Warn("cannot delete old delayed tasks; trying again", "cause", err)
		}
	}
}
