package sim

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

var allFaults = []func(*world){
	onVictim(func(w *world, p *process) { p.crash(); w.respawn(p.app) }),
	onVictim(func(w *world, p *process) { p.shutDown(); w.respawn(p.app) }),
	onVictim(func(w *world, p *process) { p.freeze(w.skewed(100*time.Millisecond, 8*time.Second)) }),
	onVictim(func(w *world, p *process) {
		p.cutUntil = w.now + w.skewed(300*time.Millisecond, 8*time.Second)
		w.log(p, "is cut off until %.3f", p.cutUntil.Seconds())
	}),
	onVictim(func(w *world, p *process) {
		p.offset = w.skewed(100*time.Millisecond, 10*time.Second)
		p.offset = pick(w, p.offset, -p.offset)
		w.log(p, "has its clock set off by %s", p.offset)
	}),
	func(w *world) {
		if w.chance(0.3) {
			for _, p := range slices.Clone(w.processes) {
				p.crash()
				w.respawn(p.app)
			}
		}
	},
	func(w *world) {
		w.net.outage(w.skewed(100*time.Millisecond, 6*time.Second))
		w.log(nil, "etcd is down until %.3f", w.net.downUntil.Seconds())
	},
	func(w *world) {
		w.log(nil, "etcd is compacted")
		w.net.compacted = len(w.net.keys.history)
	},
	func(w *world) {
		if a := pick(w, w.apps...); len(w.processesOf(a)) < w.plan.instances+2 {
			w.spawnAny(a)
		}
	},
	(*world).trigger, (*world).trigger, (*world).kill, (*world).override, (*world).pause,
}

// onVictim aims a fault at a process, and at a leader more often than not.
func onVictim(fault func(*world, *process)) func(*world) {
	return func(w *world) {
		peers := w.processesOf(pick(w, w.apps...))
		if i := slices.IndexFunc(peers, (*process).leads); i >= 0 && w.chance(0.4) {
			fault(w, peers[i])
		} else if len(w.processes) > 0 {
			fault(w, pick(w, w.processes...))
		}
	}
}

func (w *world) injectFaults() {
	if w.faulty && len(w.plan.faults) > 0 {
		pick(w, w.plan.faults...)(w)
		w.after(nil, w.skewed(w.plan.pace/30, w.plan.pace), w.injectFaults)
	}
}

func (w *world) respawn(a *app) {
	w.after(nil, w.skewed(50*time.Millisecond, 6*time.Second), func() { w.spawnAny(a) })
}

func (w *world) spawnAny(a *app) {
	if w.faulty && !a.closed {
		w.spawn(a, w.rand.IntN(len(a.releases)))
	}
}

// desert leaves an app with no process, and has the workflow that needs it killed.
func (w *world) desert(a *app) {
	a.closed = true
	for _, p := range w.processesOf(a) {
		p.crash()
	}
	w.after(nil, 3*time.Second, func() { w.submitKill(w.plan.job("flow"), nil) })
}

// insist has an operator repeat a call until it is answered.
func (w *world) insist(call func(context.Context) error, then func()) {
	if call(context.Background()) != nil {
		w.after(nil, w.skewed(10*time.Millisecond, time.Second), func() { w.insist(call, then) })
	} else if then != nil {
		then()
	}
}

func (w *world) submit(j plannedJob, r *storepb.Request, then func(name string)) {
	w.requests++
	name := fmt.Sprint(store.TriggerPrefix, w.requests)
	w.log(nil, "an operator files %s for %s: %T, resuming %s", name, j.Name, r.Action, storepb.RunName(r.GetTrigger().GetResumes(), ""))
	w.insist(func(ctx context.Context) error {
		_, err := j.app.store.Submit(ctx, store.Submission{
			Job: j.Name, Requests: []store.NamedRequest{{Name: name, Request: r}}, Limit: 1000, At: w.time(), Memo: &store.Memo{},
		})
		return err
	}, func() { then(name) })
}

// anyJob favours a workflow, which would otherwise be one among its steps' jobs.
func (w *world) anyJob() plannedJob {
	if i := slices.IndexFunc(w.plan.jobs, plannedJob.IsWorkflow); i >= 0 && w.chance(0.5) {
		return w.plan.jobs[i]
	}
	return pick(w, w.plan.jobs...)
}

func (w *world) trigger() {
	if j := w.anyJob(); !j.Continuous() && j.Mode != job.ModeTasks {
		w.file(j, &storepb.Trigger{FireTime: w.time().UnixMicro(), Param: pick(w, nil, new("given"))})
	}
}

// file has one trigger under way for each job at most, so that they have an order.
func (w *world) file(j plannedJob, t *storepb.Trigger) {
	if w.triggering[j.Name] {
		return
	}
	w.triggering[j.Name] = true
	w.submit(j, &storepb.Request{Action: &storepb.Request_Trigger{Trigger: t}}, func(name string) {
		w.triggering[j.Name] = false
		j.app.account.Accepted[j.Name] = append(j.app.account.Accepted[j.Name], store.RunID(j.app.name, j.Name, name))
	})
}

func (w *world) kill() { w.submitKill(w.anyJob(), pick(w, nil, new(pick[uint32](w, 0, 0, 1, 2)))) }

func (w *world) submitKill(j plannedJob, shard *uint32) {
	w.submit(j, &storepb.Request{Action: &storepb.Request_Kill{Kill: &storepb.Kill{Shard: shard}}}, func(string) {})
}

func (w *world) override() {
	if j, shards := pick(w, w.plan.jobs...), strconv.Itoa(1+w.rand.IntN(6)); j.cuttable() {
		w.log(nil, "an operator gives %s %s shards", j.Name, shards)
		w.edit(j, func(c *storepb.Control) { c.Overrides = map[string]string{"shards": shards} })
	}
}

func (w *world) pause() {
	j, paused := w.anyJob(), w.chance(0.5)
	if w.chance(0.3) {
		w.log(nil, "an operator sets paused of %s to %t", j.Name, paused)
		delete(j.app.account.Steady, j.Name)
		w.edit(j, func(c *storepb.Control) { w.setPaused(c, paused && w.faulty) })
	}
}

func (w *world) setPaused(c *storepb.Control, paused bool) {
	if c.Paused && !paused {
		c.ResumedAt = w.time().UnixMicro()
	}
	c.Paused = paused
}

func (w *world) edit(j plannedJob, change func(*storepb.Control)) {
	w.insist(func(ctx context.Context) error {
		return j.app.store.EditControl(ctx, j.Name, func(c *storepb.Control) error { change(c); return nil })
	}, nil)
}
