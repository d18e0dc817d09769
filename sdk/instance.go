package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shardcron/shardcron/coordinator"
	"github.com/shardcron/shardcron/internal/release"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// farewellTimeout bounds each of the last steps of a shutdown, none of which
	// any promise rests on.
	farewellTimeout = time.Second
	// maxScripts is how many scripts run at once, unless MaxConcurrent is set.
	maxScripts = 64
)

var (
	errOutOfReach = errors.New("etcd is out of reach")
	errNoWrites   = errors.New("etcd takes no writes")
)

// instance is an executor for the life of one lease.
type instance struct {
	*Executor
	lease     *store.Lease
	record    *storepb.Instance
	worker    *worker.Worker
	candidate *coordinator.Candidate
	handlers  *sync.WaitGroup
	news      chan struct{} // the worker has something to report
	renewals  chan struct{}
	payloads  payloadCache

	life   context.Context //nolint:containedctx // it ends when the instance can report no more
	expire context.CancelFunc
	over   <-chan struct{} // life's
}

func (e *Executor) newInstance(lease *store.Lease, handlers *sync.WaitGroup) *instance {
	in := &instance{
		Executor: e, lease: lease, handlers: handlers,
		record: &storepb.Instance{
			Name: e.config.Name, JoinedAt: time.Now().UnixMicro(), Labels: e.config.Labels, Weight: uint32(e.config.Weight),
			Version: release.Version(), Capacity: uint32(e.config.MaxConcurrent),
		},
		candidate: &coordinator.Candidate{
			Lease: lease, Planner: e.planner, Observer: e.observer, Logger: e.log, GuardSpace: !e.config.NoCompact,
		},
		news: make(chan struct{}, 1), renewals: make(chan struct{}, 1),
	}
	in.life, in.expire = context.WithCancel(context.Background())
	in.over = in.life.Done()
	in.worker = worker.New(lease.TTL, lease.Granted, func() { signal(in.news) })
	in.worker.Limit(cmp.Or(e.config.MaxConcurrent, maxScripts), func(job string) bool {
		r := e.lookUp(job)
		return e.config.MaxConcurrent > 0 || r != nil && r.script
	})
	e.track(in)
	return in
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// live serves until stop ends and the instance has drained, or until the lease
// is lost or etcd refuses. No attempt starts after it has returned.
func (in *instance) live(stop context.Context) error {
	// The instance outlives stop by its drain. The first part to fail ends it.
	ctx, end := context.WithCancelCause(context.WithoutCancel(stop))
	var parts sync.WaitGroup
	defer func() {
		end(nil)
		in.worker.Drain()
		in.worker.Interrupt(ErrLeaseUntrusted)
		in.expire()
		parts.Wait()
	}()
	parts.Go(func() { end(in.lease.Keep(ctx, in.renewed)) })
	parts.Go(func() { end(in.guard(ctx, stop)) })
	parts.Go(func() { end(in.drain(ctx, stop)) })

	if err := in.announce(ctx, stop); err != nil {
		return unlessEnded(stop, firstCause(ctx, err))
	}
	in.log.Info("registered", "id", in.lease.ID)
	parts.Go(func() {
		take := func(number uint64, inbox *storepb.Inbox) { in.launch(in.worker.Take(number, inbox)) }
		end(in.lease.Follow(ctx, in.lease.Inbox(take, end)))
	})
	parts.Go(func() { end(in.post(ctx)) })
	parts.Go(func() {
		if err := in.candidate.Run(ctx); err != nil {
			end(err)
		}
	})

	if err := in.report(ctx, stop); err != nil {
		if err = firstCause(ctx, err); stop.Err() == nil {
			return err
		}
		if in.worker.Settled() {
			return nil // the lease runs out with nothing hanging on it
		}
		return fmt.Errorf("shut down with shards unreported, which will fail over: %w", err)
	}
	// With no peer to hand over to, this instance records its own last results.
	recording, cancel := context.WithTimeout(ctx, farewellTimeout)
	defer cancel()
	in.candidate.AwaitTermEnd(recording)
	end(nil)
	farewell, cancel := context.WithTimeout(context.WithoutCancel(stop), farewellTimeout)
	defer cancel()
	if err := in.lease.Revoke(farewell); err != nil {
		in.log.Warn("the lease is left to run out", "cause", err)
	}
	in.log.Info("drained")
	return nil
}

// firstCause prefers what ended ctx to the error that this led to.
func firstCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (in *instance) renewed(sent time.Time) {
	in.launch(in.worker.Renewed(sent))
	signal(in.renewals)
}

// guard interrupts the handlers whenever the lease cannot be trusted. If that
// is so during a shutdown, it gives up: etcd may never come back.
func (in *instance) guard(ctx, stop context.Context) error {
	defer in.metrics.trusting(false)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for trusted, stopping := true, stop.Done(); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-stopping:
			stopping = nil
		case <-timer.C:
		case <-in.renewals:
		}
		left := in.worker.CheckTrust(time.Now(), ErrLeaseUntrusted)
		switch {
		case left > 0 && !trusted:
			in.log.Info("the lease has survived; going on")
		case left <= 0 && trusted:
			in.log.Warn("cannot renew the lease; cancelled all attempts, and starting none")
		}
		trusted = left > 0
		in.metrics.trusting(trusted)
		if trusted {
			timer.Reset(left)
		} else if stopping == nil {
			return errOutOfReach
		}
	}
}

// drain winds the attempts down once stop has ended, and interrupts those that
// take too long. It gives up if they have all returned and still cannot be
// reported: a full etcd renews leases, but takes no writes.
func (in *instance) drain(ctx, stop context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-stop.Done():
	}
	in.log.Info("draining", "running", len(in.worker.Running()))
	in.candidate.Drain()
	in.worker.Drain()
	signal(in.news)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(in.config.DrainTimeout):
	}
	in.log.Warn("drain_timeout has passed; interrupting handlers", "running", len(in.worker.Running()))
	in.worker.Interrupt(ErrDrainTimeout)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interruptGrace):
		}
		if len(in.worker.Running()) == 0 {
			return errNoWrites
		}
	}
}
