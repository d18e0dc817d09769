package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// flow is one attempt of a Dataflow. The handler's goroutine fetches, and starts
// workers that take batches from the fetch until it has none left.
type flow[T any] struct {
	Dataflow[T]
	shard    Shard
	yielding <-chan struct{}
	inFlight rowSet[T] // nil unless it fetches ahead

	workers  sync.WaitGroup
	slots    chan struct{} // holds a token for each worker
	finished chan struct{} // a batch has been, since the last fetch began

	fail    context.CancelCauseFunc
	yielded atomic.Bool

	mu          sync.Mutex // keeps the progress from going backwards
	done, total int64
}

// fetched is the rows of one fetch, cut into batches.
type fetched[T any] struct {
	shard Shard
	rows  []T
	marks []atomic.Bool // of the rows that are done, if the flow fetches ahead
	size  int           // of a batch
	next  atomic.Int64
	taken chan struct{} // closed when a worker has the last batch
}

func newFlow[T any](d Dataflow[T], s Shard, fail context.CancelCauseFunc) *flow[T] {
	s.saved = cmp.Or(s.saved, new(atomic.Pointer[[]byte]))
	f := &flow[T]{
		Dataflow: d, shard: s, yielding: s.Yielding(), fail: fail,
		slots: make(chan struct{}, d.Workers), finished: make(chan struct{}, 1),
	}
	if d.Streaming && d.FetchAhead.newSet != nil {
		f.inFlight = d.FetchAhead.newSet()
	}
	return f
}

// run returns when there is nothing more to fetch. Workers may still be busy.
func (f *flow[T]) run(ctx context.Context) error {
	for f.goesOn(ctx) {
		held := f.settle()
		s := f.shard
		if cursor := s.saved.Load(); cursor != nil {
			s.Checkpoint = *cursor
		}
		rows, err := f.Fetch(ctx, s, f.FetchSize+held)
		if err != nil {
			return fmt.Errorf("fetch: %w", err)
		}
		work := f.cut(s, rows)
		switch {
		case !f.Streaming:
			f.total = int64(len(rows))
			f.deal(ctx, work)
			return nil
		case len(work.rows) > 0:
			if f.deal(ctx, work); f.inFlight == nil {
				f.workers.Wait()
			}
		case len(rows) == 0 && f.shard.Continuous:
			f.pause(ctx, f.IdlePause, nil)
		case held > 0:
			// A batch that ends may leave rows behind, and others may arrive meanwhile.
			f.pause(ctx, f.IdlePause, f.finished)
		default:
			return nil
		}
	}
	return nil
}

// settle forgets the rows that are done, and returns how many are still in
// flight. It is called only before a fetch: a row that is finished during one
// may have been read as pending, and must still be left out.
func (f *flow[T]) settle() (held int) {
	if f.inFlight == nil {
		return 0
	}
	select {
	case <-f.finished:
	default:
	}
	return f.inFlight.forgetDone()
}

func (f *flow[T]) cut(s Shard, rows []T) *fetched[T] {
	work := &fetched[T]{shard: s, rows: rows, taken: make(chan struct{})}
	if f.inFlight != nil {
		work.rows, work.marks = f.inFlight.admit(rows, f.FetchSize)
	}
	work.size = cmp.Or(f.BatchSize, (len(work.rows)+f.Workers-1)/f.Workers)
	return work
}

// deal starts workers as slots come free, until the last batch has been taken.
// If the flow stops, a slot comes free too.
func (f *flow[T]) deal(ctx context.Context, work *fetched[T]) {
	for int(work.next.Load()) < len(work.rows) && f.goesOn(ctx) {
		select {
		case f.slots <- struct{}{}:
			f.workers.Go(func() { f.work(ctx, work) })
		case <-work.taken:
		}
	}
}

// work fails the attempt if Process panics or exits, since the executor's own
// guard covers only the handler's goroutine.
func (f *flow[T]) work(ctx context.Context, work *fetched[T]) {
	returned := false
	defer func() {
		if p := recover(); p != nil {
			f.fail(errors.New("process: " + describePanic(p)))
		} else if !returned {
			f.fail(errors.New("process: it called runtime.Goexit"))
		}
		<-f.slots
	}()
	if err := f.process(ctx, work); err != nil {
		f.stop(fmt.Errorf("process: %w", err))
	}
	returned = true
}

func (f *flow[T]) process(ctx context.Context, work *fetched[T]) error {
	var noMore <-chan struct{}
	if !f.Streaming {
		noMore = work.taken
	}
	for f.goesOn(ctx) {
		from, to := work.take()
		if from == to {
			break
		}
		if err := f.Process(ctx, work.shard, work.rows[from:to:to]); err != nil {
			return err
		}
		f.finish(work, from, to)
		if f.BatchPause > 0 {
			f.pause(ctx, f.BatchPause, noMore)
		}
	}
	return nil
}

// take returns the bounds of the next batch, which are equal if there is none.
func (w *fetched[T]) take() (from, to int) {
	end, n := int(w.next.Add(int64(w.size))), len(w.rows)
	from, to = min(end-w.size, n), min(end, n)
	if from < n && to == n {
		close(w.taken)
	}
	return from, to
}

func (f *flow[T]) finish(work *fetched[T], from, to int) {
	if work.marks != nil {
		for i := from; i < to; i++ {
			work.marks[i].Store(true)
		}
		signal(f.finished)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.done += int64(to - from)
	f.shard.SetProgress(f.done, f.total)
}

// goesOn reports whether a fetch or a batch may begin. A single fetch does not
// yield: its rows need not be marked, so the next attempt might repeat them.
func (f *flow[T]) goesOn(ctx context.Context) bool {
	if f.Streaming && f.shard.ShouldYield() {
		f.yielded.Store(true)
	}
	return ctx.Err() == nil && !f.yielded.Load()
}

// stop ends the flow for an error of Fetch or Process. If that is a yield, the
// other batches may finish.
func (f *flow[T]) stop(err error) {
	if errors.Is(err, ErrYielded) && f.shard.ShouldYield() {
		f.yielded.Store(true)
		return
	}
	f.fail(err)
}

func (f *flow[T]) pause(ctx context.Context, length time.Duration, over <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-over:
	case <-f.yielding:
	case <-ctx.Done():
	}
}
