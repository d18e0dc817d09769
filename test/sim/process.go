package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/test/check"
)

const drainTimeout = 3 * time.Second

var errInterrupted = errors.New("interrupted")

// process is an executor's process.
type process struct {
	*world
	app                   *app
	name                  string
	catalog               []byte
	offset                time.Duration // of its wall clock
	frozenUntil, cutUntil time.Duration
	dead, stopping        bool
	instance              *instance // nil between leases
	handlers              []*handler
}

// instance is a process for the life of one lease. It does what the SDK's
// goroutines do, as events.
type instance struct {
	*process
	lease  *store.Lease
	worker *worker.Worker
	over   bool
	inbox  *watch

	announced *storepb.Instance
	reporting bool
	report    *storepb.Report // the one being sent
	reports   uint64
	renewals  int

	candidacy
}

func (w *world) spawn(a *app, release int) {
	w.spawned++
	p := &process{world: w, app: a, name: fmt.Sprint("p", w.spawned), catalog: a.releases[release]}
	if w.faulty && w.plan.skew > 0 {
		p.offset = time.Duration(w.rand.Int64N(int64(2*w.plan.skew))) - w.plan.skew
	}
	w.processes = append(w.processes, p)
	w.log(p, "starts release %d of %s", release, a.name)
	w.after(p, w.latency(), p.join)
}

func (p *process) wall() time.Time { return p.time().Add(p.offset) }

func (p *process) crash() {
	p.log(p, "ends")
	p.dead = true
	p.processes = slices.DeleteFunc(p.processes, func(other *process) bool { return other == p })
	for _, h := range p.handlers {
		h.note(check.Killed)
	}
}

func (p *process) freeze(d time.Duration) {
	p.frozenUntil = max(p.frozenUntil, p.now+d)
	p.log(p, "is frozen until %.3f", p.frozenUntil.Seconds())
	for _, h := range p.handlers {
		h.attempt().Frozen = true
	}
}

func (p *process) shutDown() {
	p.after(p, 0, func() {
		p.log(p, "drains")
		p.stopping = true
		if in := p.instance; in != nil {
			in.worker.Drain()
			in.news()
			in.later(drainTimeout, func() { in.worker.Interrupt(errInterrupted); in.noticeCancels() })
		}
		p.after(p, drainTimeout+3*time.Second, p.crash)
	})
}

func (p *process) join() {
	if p.stopping {
		return
	}
	lease, err := p.app.store.Grant(context.Background(), p.plan.ttl)
	if err != nil {
		p.after(p, 200*time.Millisecond, p.join)
		return
	}
	in := &instance{process: p, lease: lease}
	in.worker, p.instance = worker.New(p.plan.ttl, p.time(), in.news), in
	in.renew()
	in.guard()
	in.register()
}

// later is world.after for as long as the instance lives.
func (in *instance) later(d time.Duration, do func()) {
	in.after(in.process, d, func() {
		if !in.over {
			do()
		}
	})
}

// failed deals with a call's error, if it has one, by ending the instance or
// trying again.
func (in *instance) failed(err error, again func()) bool {
	switch {
	case errors.Is(err, store.ErrLeaseLost):
		in.lose()
	case err != nil:
		in.later(in.skewed(10*time.Millisecond, 500*time.Millisecond), again)
	}
	return err != nil
}

func (in *instance) lose() {
	in.log(in.process, "has lost lease %s", short(in.lease.ID))
	in.over, in.instance = true, nil
	in.worker.Drain()
	in.worker.Interrupt(errInterrupted)
	in.noticeCancels()
	in.inbox.close()
	in.feed.close()
	in.after(in.process, in.latency(), in.join)
}

func (in *instance) announce() error {
	if in.announced != nil && in.announced.Draining == in.stopping {
		return nil
	}
	record := &storepb.Instance{Name: in.name, Catalog: in.catalog, Draining: in.stopping}
	err := in.lease.Announce(context.Background(), record)
	if err == nil {
		in.announced = record
	}
	return err
}

func (in *instance) register() {
	if in.failed(in.announce(), in.register) {
		return
	}
	in.log(in.process, "has registered as %s", short(in.lease.ID))
	in.inbox = in.net.follow(in.process, in.lease.Inbox(func(number uint64, inbox *storepb.Inbox) {
		in.launch(in.worker.Take(number, inbox))
		in.noticeCancels()
	}, func(err error) { in.fault(err) }), nil)
	in.news()
	in.claim()
}

// renew sends a renewal, whose request and reply may each be late.
func (in *instance) renew() {
	in.later(in.plan.ttl/4, in.renew)
	sent, id := in.time(), int64(in.lease.ID)
	in.after(nil, in.latency(), func() {
		if !in.net.reaches(in.process) {
			return
		}
		alive := in.net.keys.leases[id]
		if alive {
			l := in.net.leases[slices.IndexFunc(in.net.leases, func(l *lease) bool { return l.id == id })]
			l.expires = max(l.expires, in.now+in.plan.ttl)
		}
		in.later(in.latency(), func() {
			if !alive {
				in.lose()
				return
			}
			in.launch(in.worker.Renewed(sent))
			in.guard()
		})
	})
}

// guard checks the trust now, and again when it would run out.
func (in *instance) guard() {
	in.renewals++
	renewals, left := in.renewals, in.worker.CheckTrust(in.time(), errInterrupted)
	if left <= 0 {
		in.noticeCancels()
		return
	}
	in.later(left, func() {
		if in.renewals == renewals {
			in.guard()
		}
	})
}

// news is called under the worker's lock, so it only plans a report.
func (in *instance) news() {
	if !in.reporting && in.inbox != nil {
		in.reporting = true
		in.later(in.latency(), in.sendReport)
	}
}

func (in *instance) sendReport() {
	if in.report == nil {
		in.report = in.worker.NextReport()
	}
	if in.failed(in.announce(), in.sendReport) {
		return
	}
	if in.report == nil {
		in.reporting = false
		return
	}
	if in.failed(in.lease.Report(context.Background(), in.reports+1, in.report), in.sendReport) {
		return
	}
	in.worker.Reported(in.report)
	if in.reports++; in.report.Last {
		in.later(in.latency(), func() { _ = in.lease.Revoke(context.Background()); in.crash() })
		return
	}
	in.report = nil
	in.later(in.latency(), in.sendReport)
}
