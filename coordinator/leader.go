package coordinator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/internal/store"
)

// Ends of a term that are no fault.
var (
	errHandOver = errors.New("another instance can lead")
	errLeft     = errors.New("this instance has left")
)

// firePace lets fires that follow each other closely share a transaction.
const firePace = 3 * time.Millisecond

// reloadError is a fault after which the machine may differ from what is stored.
type reloadError struct{ error }

// leader is the loop around the machine, for one term.
type leader struct {
	*Candidate
	term   *store.Term
	turned func()
}

func (l *leader) run(ctx context.Context) (err error) {
	// The leader lives in the user's process, which a bug here must not end.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 10*time.Millisecond, time.Second
	for {
		began := time.Now()
		err := l.lead(ctx)
		if !errors.As(err, &reloadError{}) || ctx.Err() != nil {
			return err
		}
		l.Logger.Warn("the leader is reloading its state", "cause", err)
		if time.Since(began) > time.Minute {
			pause.Reset()
		}
		l.turned()
		select {
		case <-ctx.Done():
		case <-time.After(pause.NextBackOff()):
		}
	}
}

// lead restores a machine and drives it for as long as it matches what is stored.
func (l *leader) lead(ctx context.Context) error {
	var follower sync.WaitGroup
	defer follower.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	checked := time.Now()
	if err := l.checkClock(ctx); err != nil {
		return err
	}
	records, err := l.term.Load(ctx)
	if err != nil {
		return err
	}
	events := make(chan []store.Event, 256)
	feed := l.term.Feed(func(batch []store.Event) {
		select {
		case events <- batch:
		case <-ctx.Done():
		}
	})
	follower.Go(func() { cancel(reloadError{l.term.Follow(ctx, feed)}) })
	m, err := machine.Restore(l.Lease.Name(), l.Lease.ID, records, time.Now())
	if err != nil {
		return err
	}

	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timer.C:
		case batch := <-events:
			m.Add(batch)
		}
		for range len(events) {
			m.Add(<-events)
		}
		l.turned()
		now := time.Now()
		if jumped(checked, now) {
			return reloadError{errors.New("the wall clock has jumped")}
		}
		wake, err := l.step(ctx, m, now)
		if err != nil {
			return err
		}
		if wake, err = l.claim(ctx, m, wake); err != nil {
			return err
		}
		timer.Reset(time.Until(wake))
	}
}

// claim hands the machine the delayed tasks that are due and have room. It
// returns when to take the next step, which is wake at the latest.
func (l *leader) claim(ctx context.Context, m *machine.Machine, wake time.Time) (time.Time, error) {
	l.turned()
	now := time.Now()
	claims, next, err := l.term.Claim(ctx, now, m.TaskRoom)
	switch {
	case err != nil:
		return wake, reloadError{err}
	case len(claims) > 0:
		m.Add(claims)
		return now, nil
	case !next.IsZero() && next.Before(wake):
		return next, nil
	}
	return wake, nil
}

// step takes one step and commits it. It returns when to take the next.
func (l *leader) step(ctx context.Context, m *machine.Machine, now time.Time) (time.Time, error) {
	out, err := m.Step(now)
	if err != nil {
		return out.Wake, err
	}
	if out.Batch != nil {
		began := time.Now()
		if err := l.term.Commit(ctx, out.Batch); err != nil {
			return out.Wake, reloadError{err}
		}
		l.Observer.Committed(time.Since(began), out)
		if soonest := began.Add(firePace); out.Wake.After(now) && out.Wake.Before(soonest) {
			out.Wake = soonest
		}
	}
	for _, n := range out.Notices {
		l.Logger.LogAttrs(ctx, n.Level, n.Message, optional("job", n.Job), optional("detail", n.Detail))
	}
	switch {
	case out.Left:
		err = errLeft
	case out.HandOver:
		err = errHandOver
	case out.Reshard:
		m.Reshard(l.Planner)
	}
	return out.Wake, err
}

// optional returns an attribute that is left out if its value is empty.
func optional(key, value string) slog.Attr {
	if value == "" {
		return slog.Attr{}
	}
	return slog.String(key, value)
}
