package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/test/check"
)

// recoveryLimit is how long after the last fault all must be well again. Most of
// it is for handlers that began before, one after another under a cap.
const recoveryLimit = 90 * time.Second

// longestKept is more than anything of an ended run or task is kept for.
const longestKept = 31 * 24 * time.Hour

// recover ends the faults, and waits for every job to get on again.
func (w *world) recover() error {
	w.log(nil, "the faults stop")
	w.faulty = false
	for _, p := range w.processes {
		p.offset = 0
	}
	for _, a := range w.apps {
		w.spawn(a, 0)
	}
	for _, j := range w.plan.jobs {
		// After any pause that is still on its way.
		w.after(nil, 6*time.Second, func() { w.edit(j, func(c *storepb.Control) { w.setPaused(c, false) }) })
	}
	w.runUntil(w.now + 8*time.Second) // when the last freeze, cut or outage is over
	calm := w.time()
	return w.await(func(a *app) error { return errors.Join(w.progressed(a, calm), w.tidy(a), w.drained(a)) })
}

// await lets time pass until nothing is amiss with any app, or returns what still is.
func (w *world) await(amiss func(*app) error) (err error) {
	for limit := w.now + recoveryLimit; len(w.faults) == 0 && w.now < limit; {
		w.runUntil(w.now + time.Second + 317*time.Millisecond)
		if !slices.ContainsFunc(w.apps, func(a *app) bool { err = amiss(a); return err != nil }) {
			break
		}
	}
	return err
}

func (w *world) progressed(a *app, since time.Time) error {
	state := w.state(a)
	for _, j := range w.plan.jobsOf(a) {
		p := state.Jobs[j.Name]
		if p == nil {
			return fmt.Errorf("no progress: %s is not known", j.Name)
		}
		if j.AlwaysOn { // a shard that was lost stays so for minutes, by design
			continue
		}
		last := p.Progress.GetLast()
		if j.Every+j.FixedDelay > 0 && (last.GetOutcome() != storepb.Outcome_OUTCOME_SUCCEEDED || last.FireTime < since.UnixMicro()) {
			return fmt.Errorf("no progress: no new run of %s has succeeded: %v", j.Name, p.Progress)
		}
		if slices.ContainsFunc(p.Progress.GetRuns(), func(r *storepb.Run) bool { return r.FireTime < since.UnixMicro() }) {
			return fmt.Errorf("no progress: an old run of %s has not ended: %v", j.Name, p.Progress)
		}
	}
	return nil
}

func (w *world) tidy(a *app) error {
	live, members, processes := len(w.under(a, "live/")), len(w.state(a).Members), len(w.processesOf(a))
	if left := len(w.under(a, "request/")) + len(w.under(a, "report/")); left > 0 || members != live || live != processes {
		return fmt.Errorf("not tidy: %d requests and reports, and %d members, for %d instances and %d processes", left, members, live, processes)
	}
	for _, kv := range w.under(a, "inbox/") {
		if owner := kv.Key[len(a.prefix+"inbox/"):][:16]; len(w.under(a, "live/"+string(owner))) == 0 {
			return fmt.Errorf("not tidy: %s has outlived its instance", kv.Key)
		}
	}
	return nil
}

// windDown pauses every job and kills what that holds up. It then sets the clocks
// to when all has expired, and wants nothing to be left.
func (w *world) windDown() error {
	w.log(nil, "the jobs stop")
	for _, j := range w.plan.jobs {
		w.edit(j, func(c *storepb.Control) { w.setPaused(c, true) })
		w.after(nil, 100*time.Millisecond, func() { w.submitKill(j, nil) })
	}
	if err := w.await(w.idle); err != nil {
		return err
	}
	w.log(nil, "a month passes")
	for _, p := range w.processes {
		p.offset = longestKept
	}
	return w.await(func(a *app) error { return errors.Join(w.tidy(a), w.empty(a)) })
}

func (w *world) idle(a *app) error {
	state := w.state(a)
	for _, j := range w.plan.jobsOf(a) {
		if p := state.Jobs[j.Name]; len(p.Progress.GetRuns())+len(p.Chunks) > 0 && !j.AlwaysOn {
			return fmt.Errorf("no progress: a killed run of %s has not ended: %v", j.Name, p)
		}
	}
	return nil
}

func (w *world) empty(a *app) error {
	for _, dir := range []string{"data/", "task/", "due/", "failed/", "ended/"} {
		if left := w.under(a, dir); len(left) > 0 {
			return fmt.Errorf("not tidy: %s has outlived its time", left[0].Key)
		}
	}
	if s := w.state(a); len(s.Tasks)+len(s.Steps)+len(s.Kept) > 0 {
		return fmt.Errorf("not tidy: the ledger still has tasks %v, steps %v and kept runs %v", s.Tasks, s.Steps, s.Kept)
	}
	return nil
}

func (w *world) judge() error {
	faults := append([]error{w.record.Check()}, w.faults...)
	if len(w.faults) > 0 {
		return errors.Join(faults...) // the seed was cut short
	}
	for _, a := range w.apps {
		a.account.Unfinished = map[string][]*storepb.Run{}
		for name, j := range w.state(a).Jobs {
			a.account.Unfinished[name] = j.Progress.GetRuns()
		}
		faults = append(faults, a.account.Check(w.record.Where(func(seen check.Attempt) bool { return w.plan.job(seen.Job).app == a })))
	}
	for _, j := range w.plan.jobs {
		switch {
		case j.IsWorkflow():
			faults = append(faults, check.Workflow{Spec: j.Spec}.Check(w.record, w.journal))
		case j.Mode == job.ModeTasks:
			faults = append(faults, check.Tasks{Spec: j.Spec, Tasks: w.tasks}.Check(w.record))
		case j.Mode == job.ModeMap:
			faults = append(faults, check.Map{Spec: j.Spec, Reduces: j.listeners&lanes.Reduce != 0}.Check(w.record, w.journal))
		}
	}
	return errors.Join(faults...)
}
