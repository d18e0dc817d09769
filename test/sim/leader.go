package sim

import (
	"context"
	"errors"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/sharding"
)

// candidacy does what the coordinator's loop does, as events.
type candidacy struct {
	term    *store.Term
	machine *machine.Machine // nil unless it is loaded
	feed    *watch
	busy    bool // between a step and its commit
	turn    int  // tells the latest planned step from earlier ones
}

func (p *process) leads() bool { return p.instance != nil && p.instance.term != nil }

func (in *instance) claim() {
	term, _, err := in.lease.TryClaim(context.Background())
	if in.failed(err, in.claim) {
		return
	}
	if in.term = term; term != nil {
		in.log(in.process, "leads")
		in.later(in.latency(), in.load)
		in.sweep(term, in.app.store.NewSweeper())
		return
	}
	again := func() {
		in.feed.close()
		in.later(in.reluctance(), in.claim)
	}
	key := in.app.prefix + "leader"
	in.feed = in.net.follow(in.process, store.Feed{From: key, To: key + "\x00", Apply: func([]*clientv3.Event) { again() }}, again)
}

func (in *instance) reluctance() time.Duration {
	if in.stopping {
		return 500 * time.Millisecond
	}
	return 0
}

func (in *instance) unload() {
	in.feed.close()
	in.machine, in.busy = nil, false
	in.turn++
}

func (in *instance) reload() {
	in.log(in.process, "reloads")
	in.unload()
	in.later(in.skewed(time.Millisecond, 300*time.Millisecond), in.load)
}

func (in *instance) load() {
	records, err := in.term.Load(context.Background())
	if errors.Is(err, store.ErrDeposed) {
		in.resign()
		return
	}
	if in.failed(err, in.load) {
		return
	}
	if in.machine, err = machine.Restore(in.app.name, in.lease.ID, records, in.wall()); in.fault(err) {
		return
	}
	in.feed = in.net.follow(in.process, in.term.Feed(func(events []store.Event) {
		if in.machine.Add(events); !in.busy {
			in.planStep(0)
		}
	}), func() {
		if !in.busy {
			in.reload()
		}
	})
	in.planStep(0)
}

func (in *instance) planStep(wait time.Duration) {
	in.turn++
	turn := in.turn
	in.later(wait, func() {
		if in.turn == turn {
			in.step()
		}
	})
}

func (in *instance) step() {
	out, err := in.machine.Step(in.wall())
	if in.fault(err) {
		return
	}
	for _, n := range out.Notices {
		in.notice(in.process, n)
	}
	if out.Batch == nil {
		in.stepped(out, false)
		return
	}
	in.busy = true
	in.later(in.latency(), func() { // the leader may crash, freeze or be deposed in between
		if in.term.Commit(context.Background(), out.Batch) != nil {
			in.reload()
		} else if in.busy = false; in.faulty && in.chance(in.plan.crashes) {
			in.crash()
			in.respawn(in.app)
		} else {
			in.stepped(out, true)
		}
	})
}

func (in *instance) stepped(out machine.Output, committed bool) {
	if out.HandOver || out.Left {
		in.resign()
		return
	}
	if out.Reshard {
		in.machine.Reshard(sharding.NewPlanner(nil))
	}
	switch wake, err := in.claimTasks(out.Wake); {
	case err != nil:
		in.reload()
	case out.Reshard:
		in.planStep(time.Microsecond)
	case committed: // events may have come meanwhile
		in.net.notify(in.feed)
		in.planStep(time.Microsecond)
	default:
		in.planStep(max(wake.Sub(in.wall()), time.Microsecond))
	}
}

func (in *instance) resign() {
	in.unload()
	if !in.failed(in.term.Resign(context.Background()), in.resign) {
		in.log(in.process, "does not lead any more")
		in.term = nil
		in.later(500*time.Millisecond, in.claim)
	}
}
