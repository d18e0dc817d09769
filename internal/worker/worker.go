package worker

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Worker is the attempts of one instance. It is safe for concurrent use. The
// times given to it must come from one monotonic clock.
type Worker struct {
	window time.Duration
	notify func()

	mu           sync.Mutex
	trustedUntil time.Time
	distrusted   bool // CheckTrust has found trustedUntil passed
	draining     bool
	inbox        uint64            // number of the last record taken
	groups       map[uint64]*group // by token
	open         int               // attempts that have not ended
	unreported   int               // attempts that no stored report has yet
	held         []*Attempt        // waiting for the lease to be trusted again
	interrupted  chan struct{}     // closed and replaced at each interrupt

	gates   map[string]*gate // by job
	pool    pool
	cleared []*Attempt // have passed both, and are yet to be handed out

	results  []*storepb.Results
	saves    []save // checkpoints to report
	sent     []save // those in the last report
	sequence uint64

	pieces  []piece
	backlog int           // their size
	room    chan struct{} // set while that is too great
}

// New returns the worker of a lease that was asked for at the time granted.
// notify is called, and must not block, when there is something new to report.
func New(ttl time.Duration, granted time.Time, notify func()) *Worker {
	window := ttl - ttl/5
	return &Worker{
		window: window, trustedUntil: granted.Add(window), notify: notify,
		groups: map[uint64]*group{}, gates: map[string]*gate{}, interrupted: make(chan struct{}),
	}
}

// Take accepts an inbox record, unless it has done so before, and returns the
// attempts to call Begin for.
func (w *Worker) Take(number uint64, inbox *storepb.Inbox) (start []*Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if number <= w.inbox {
		return nil
	}
	w.inbox = number
	for _, d := range inbox.GetDispatches() {
		n := lanes.Count(d.Lanes)
		g := &group{worker: w, attempts: make([]Attempt, n), open: n}
		g.limited = w.pool.size > 0 && !IsListener(d) && w.pool.applies(d.Job)
		w.groups[d.Token] = g
		w.open += n
		w.unreported += n
		i := 0
		for shard := range lanes.Shards(d.Chunk, d.Lanes) {
			a := &g.attempts[i]
			a.Dispatch, a.Shard, a.FencingToken, a.group = d, shard, d.Token+uint64(i), g
			if w.draining {
				w.end(a, storepb.Ending_ENDING_DECLINED)
			} else {
				w.line(a)
			}
			i++
		}
	}
	for _, stop := range inbox.GetStops() {
		if g := w.groups[stop.Token]; g != nil {
			for i := range g.attempts {
				if a := &g.attempts[i]; stop.Lanes&lanes.Of(a.Shard) != 0 {
					w.stop(a, stop)
				}
			}
		}
	}
	return w.startable()
}

// IsListener reports whether a dispatch is the call of a run listener.
func IsListener(d *storepb.Dispatch) bool {
	return d.Chunk == lanes.ListenerChunk && d.Lanes&(lanes.Split|lanes.Reduce) == 0
}

// stop asks an attempt to yield, or kills it. One that has not begun is handed
// back where that gets it further.
func (w *Worker) stop(a *Attempt, stop *storepb.Stop) {
	switch {
	case a.ended:
	case stop.Kill != "" && a.running():
		a.cancel(fmt.Errorf("%w: %s", ErrKilled, stop.Kill))
	case stop.Kill != "", stop.HandBack && a.waiting:
		w.end(a, storepb.Ending_ENDING_DECLINED)
	default:
		a.askToYield()
	}
}

// Begin reports whether the attempt's handler may be called, right now. If so,
// End must follow. If not, the worker keeps the attempt or has handed it back.
func (w *Worker) Begin(a *Attempt, now time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case a.ended:
		return false
	case !w.trusts(now):
		w.held = append(w.held, a)
		return false
	}
	a.began, a.interrupted = now, w.interrupted
	a.ctx, a.cancel = context.WithCancelCause(context.Background())
	if timeout := time.Duration(a.Timeout) * time.Microsecond; timeout > 0 {
		a.ctx, a.expire = context.WithTimeoutCause(a.ctx, timeout, ErrTimeout)
	}
	return true
}

// Return is how a handler ended.
type Return struct {
	Ending     storepb.Ending
	Error      string
	Permanent  bool
	RetryAfter time.Duration
	// LastLines is kept only if the attempt counts as failed.
	LastLines string
}

// End notes that the attempt's handler has returned. It returns how that
// counts, and the attempts to call Begin for now that there is room.
func (w *Worker) End(a *Attempt, now time.Time, r Return) (result *storepb.Result, start []*Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	lastLines := r.LastLines
	// A handler that saw its context end may well return nil, half done.
	switch cause := context.Cause(a.ctx); {
	case cause == nil:
	case errors.Is(cause, ErrTimeout):
		text := fmt.Sprintf("timed out after %s", time.Duration(a.Timeout)*time.Microsecond)
		r = Return{Ending: storepb.Ending_ENDING_FAILED, Error: ErrorText(strings.TrimSuffix(text+": "+r.Error, ": ")), Permanent: r.Permanent}
	case errors.Is(cause, ErrKilled):
		r = Return{Ending: storepb.Ending_ENDING_KILLED, Error: ErrorText(cause.Error())}
	default:
		r = Return{Ending: storepb.Ending_ENDING_INTERRUPTED, Error: cause.Error()}
	}
	if a.cancel(nil); a.expire != nil {
		a.expire()
	}
	a.result.Lag, a.result.Duration = a.began.UnixMicro()-a.FireTime, now.Sub(a.began).Microseconds()
	a.result.Error, a.result.Permanent, a.result.RetryAfter = r.Error, r.Permanent, r.RetryAfter.Microseconds()
	if r.Ending == storepb.Ending_ENDING_FAILED {
		a.result.LastLines = lastLines
	}
	w.end(a, r.Ending)
	return &a.result, w.startable()
}

func (w *Worker) end(a *Attempt, ending storepb.Ending) {
	a.ended, a.result.Shard, a.result.Ending = true, uint32(a.Shard), ending
	w.makeRoom(a)
	if ending != storepb.Ending_ENDING_SUCCEEDED {
		a.result.Output = nil
	}
	if a.split != nil {
		w.endSplit(a)
	}
	g := a.group
	if g.results == nil || g.outputs >= pieceBytes {
		g.outputs = 0
		g.results = &storepb.Results{Job: a.Job, Chunk: a.Chunk, Token: a.Token, Attempts: make([]*storepb.Result, 0, g.open)}
		w.results = append(w.results, g.results)
	}
	g.results.Attempts = append(g.results.Attempts, &a.result)
	g.outputs += len(a.result.Output)
	if g.open--; g.open == 0 {
		delete(w.groups, a.Token)
	}
	if w.open--; w.open == 0 || len(w.results) == 1 {
		w.notify()
	}
}

// Renewed extends the trust from a renewal that was sent at the given time. It
// returns the attempts that waited for that, to call Begin for.
func (w *Worker) Renewed(sent time.Time) (start []*Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if until := sent.Add(w.window); until.After(w.trustedUntil) {
		w.trustedUntil, w.distrusted = until, false
	}
	start, w.held = w.held, nil
	return start
}

// CheckTrust interrupts all attempts if the lease is not to be trusted now.
// Otherwise it returns how long that will last with no further renewal.
func (w *Worker) CheckTrust(now time.Time, cause error) (left time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if left = w.trustedUntil.Sub(now); left <= 0 {
		w.distrusted = true
		w.interrupt(cause)
	}
	return left
}

// Standing reports whether the lease is to be trusted now, and whether Drain
// has been called.
func (w *Worker) Standing(now time.Time) (trusted, draining bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.trusts(now), w.draining
}

// trusts minds that now may have been read before a check that took the lock
// first. No further check would come to interrupt an attempt that began then.
func (w *Worker) trusts(now time.Time) bool { return !w.distrusted && now.Before(w.trustedUntil) }

// Drain starts no more attempts, hands back those that have not begun, and asks
// the rest to yield.
func (w *Worker) Drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.draining, w.held = true, nil
	w.giveUp(func(*Attempt) bool { return true })
}

// GiveUp does to the attempts that one job has now what Drain does to all. It
// returns the attempts to call Begin for now that there is room.
func (w *Worker) GiveUp(job string) (start []*Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.giveUp(func(a *Attempt) bool { return a.Job == job })
	return w.startable()
}

func (w *Worker) giveUp(match func(*Attempt) bool) {
	for a := range w.attempts() {
		switch {
		case !match(a):
		case a.running():
			a.askToYield()
		default:
			w.end(a, storepb.Ending_ENDING_DECLINED)
		}
	}
}

// Interrupt cancels every running attempt.
func (w *Worker) Interrupt(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.interrupt(cause)
}

func (w *Worker) interrupt(cause error) {
	for a := range w.attempts() {
		if a.running() {
			a.cancel(cause)
		}
	}
	close(w.interrupted)
	w.interrupted = make(chan struct{})
}

// Running returns the attempts whose handlers have not returned.
func (w *Worker) Running() (attempts []*Attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for a := range w.attempts() {
		if a.running() {
			attempts = append(attempts, a)
		}
	}
	return attempts
}

// attempts yields those that have not ended, in the order of their dispatch.
func (w *Worker) attempts() iter.Seq[*Attempt] {
	return func(yield func(*Attempt) bool) {
		for _, token := range slices.Sorted(maps.Keys(w.groups)) {
			g := w.groups[token]
			for i := range g.attempts {
				if a := &g.attempts[i]; !a.ended && !yield(a) {
					return
				}
			}
		}
	}
}
