package sdk

import (
	"bytes"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// reportLinger is how long a result waits for those of attempts that still run.
	reportLinger = 3 * time.Millisecond
	// busyInterval is the least time between reports while results of many
	// dispatches keep coming. One dispatch after another is not held to it.
	busyInterval = 8 * time.Millisecond
	// statusInterval is the least time between statuses.
	statusInterval = 400 * time.Millisecond
)

// announce writes the instance's record, if that is out of date.
func (in *instance) announce(ctx, stop context.Context) error {
	in.mu.Lock()
	catalog, err := in.packCatalog()
	in.mu.Unlock()
	draining := stop.Err() != nil
	if err != nil || draining == in.record.Draining && bytes.Equal(catalog, in.record.Catalog) {
		return err
	}
	in.record.Draining, in.record.Catalog = draining, catalog
	if err := in.lease.Announce(ctx, in.record); err != nil {
		return err
	}
	in.announced.Store(in)
	return nil
}

// report sends the worker's results to the leader, up to its last report.
func (in *instance) report(ctx, stop context.Context) error {
	for number := uint64(1); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-in.news:
		}
		in.linger()
		began, report := time.Now(), in.worker.NextReport()
		// The leader must learn of a drain or an unregistered job before it gets
		// shards back, or it would send them here again.
		if err := in.announce(ctx, stop); err != nil {
			return err
		}
		if report == nil {
			continue
		}
		if err := in.lease.Report(ctx, number, report); err != nil {
			return err
		}
		in.worker.Reported(report)
		if number++; report.Last {
			return nil
		}
		if n := len(report.Results); n > 1 || n == 1 && len(in.news) > 0 {
			time.Sleep(busyInterval - time.Since(began))
		}
	}
}

// linger lets results that trickle in share a transaction.
func (in *instance) linger() {
	for over := time.After(reportLinger); !in.worker.Idle(); {
		select {
		case <-in.news:
		case <-over:
			return
		}
	}
}

// post writes the instance's status when it changes, and at least once per TTL.
func (in *instance) post(ctx context.Context) error {
	var posted time.Time
	var last []*storepb.Activity
	for {
		now := time.Now()
		activity := in.worker.Activity(now)
		same := slices.EqualFunc(activity, last, func(a, b *storepb.Activity) bool { return proto.Equal(a, b) })
		if !same || now.Sub(posted) >= in.lease.TTL {
			if err := in.lease.Post(ctx, &storepb.Status{Clock: now.UnixMicro(), Activity: activity}); err != nil {
				return err
			}
			posted, last = now, activity
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(statusInterval):
		}
	}
}
