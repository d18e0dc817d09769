package store

import (
	"context"
	"fmt"
	"time"
)

// Gauge remembers how much room etcd had a moment ago.
type Gauge struct {
	// turn is a lock that a caller can give up waiting for.
	turn   chan struct{}
	looked time.Time
	// allowed is how many more bytes may be sent before the next look.
	allowed int64
}

// NewGauge returns a gauge that has yet to look.
func NewGauge() *Gauge { return &Gauge{turn: make(chan struct{}, 1)} }

// CheckRoom fails if over four fifths of etcd's quota is in use.
// A full etcd refuses every write, so it could not even run the tasks it has.
// The rest is for the revisions that pile up until GuardSpace compacts them.
//
// etcd's figure is some 100 ms old, so a caller that is about to write size
// bytes waits for a newer one if it has sent a fiftieth of the quota since.
func (s *Store) CheckRoom(ctx context.Context, g *Gauge, size int) error {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return nil // the write itself will fail, and say why
	}
	if wait := quickestLook - time.Since(g.looked); wait <= 0 || g.allowed <= 0 {
		time.Sleep(wait)
		// Not every user may ask, and an etcd that is away will fail the write itself.
		now, quota, err := s.look(ctx)
		if err == nil && now.used > quota*4/5 {
			return fmt.Errorf("etcd is nearly full: %d of its %d MiB are in use", now.used>>20, quota>>20)
		}
		g.looked, g.allowed = now.at, quota/50
	}
	g.allowed -= int64(size)
	return nil
}
