package mirror

import (
	"context"
	"sync/atomic"

	"github.com/shardcron/shardcron/internal/store"
)

type lent struct{ app string }

// Lend returns a context under which [Read] answers from this mirror, which must
// be running on the same namespace. It spares a caller of the public client a
// read of the whole app, without a mirror in that client's API.
func (m *Mirror) Lend(ctx context.Context) context.Context {
	return context.WithValue(ctx, lent{m.name}, m)
}

// Read returns a snapshot of an app that has all that was written before the
// call. It keeps no watch.
func Read(ctx context.Context, from *store.Store, app string) (*Snapshot, error) {
	return NewReader(app).Read(ctx, from)
}

// Reader reads one app again and again, each time only what has changed. It is
// safe for concurrent use.
type Reader struct {
	mirror *Mirror
	begun  atomic.Uint64 // how many reads of etcd have begun

	// turn is a lock that a caller can give up waiting for.
	turn chan struct{}
	mark store.Bookmark
	done uint64 // the number of the last read that succeeded
}

// NewReader returns a reader of the named app.
func NewReader(app string) *Reader {
	return &Reader{mirror: New(app, &Signal{}), turn: make(chan struct{}, 1)}
}

// Read is like [Read]. Callers that wait for their turn together share one read.
func (r *Reader) Read(ctx context.Context, from *store.Store) (*Snapshot, error) {
	if m, ok := ctx.Value(lent{r.mirror.name}).(*Mirror); ok {
		return m.CatchUp(ctx, from)
	}
	tooEarly := r.begun.Load()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.done <= tooEarly {
		number := r.begun.Add(1)
		seen, err := from.App(r.mirror.name).Reread(ctx, &r.mark)
		if err != nil {
			return nil, err
		}
		r.mirror.apply(seen)
		r.done = number
	}
	return r.mirror.Snapshot(), nil
}

// CatchUp waits until a running mirror has all that was written before the call.
func (m *Mirror) CatchUp(ctx context.Context, from *store.Store) (*Snapshot, error) {
	seen, _ := m.reached()
	wanted, err := from.App(m.name).LastWrite(ctx, seen)
	if err != nil {
		return nil, err
	}
	for {
		changed := m.changed.Next()
		if seen, loaded := m.reached(); loaded && seen >= wanted {
			return m.Snapshot(), nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (m *Mirror) reached() (revision int64, loaded bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.revision, m.ledger != nil
}
