package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Workflow is a workflow whose steps did not change, and whose runs have all ended.
type Workflow struct{ Spec job.Spec }

// stepRun is one step in one run of a workflow.
type stepRun struct {
	job.Step
	name     string
	end      stepEnd
	runs     []*story // of its job
	attempts Record
}

// lineage is what the runs that resume each other have got done, by step.
type lineage map[string]*progress

type progress struct {
	results map[int]string // of the shards that succeeded
	total   int
	// redo says that the step's next start may run all its shards, and stale that
	// it has to, since a step before it has run again.
	redo, stale bool
}

// Check judges a workflow's runs. A step starts once, after its upstream steps
// ended as it needs, and sees their results and the run's fire time and parameter.
// A resumption runs no shard again that succeeded, unless a step before it did run.
func (w Workflow) Check(r Record, journal Journal) error {
	var faults []error
	var before *story
	stories, lineages := journal.stories(), map[uint64]lineage{}
	r = r.Where(func(a Attempt) bool { return a.Step.GetWorkflow() == w.Spec.Name })
	for _, s := range stories {
		if s.job != w.Spec.Name || s.run.Queued() {
			continue
		}
		if lineages[s.run.Lineage] == nil {
			lineages[s.run.Lineage] = lineage{}
		}
		err := lineages[s.run.Lineage].checkRun(s, w.steps(s, stories, r))
		if before != nil && before.ended.After(s.opened) && w.Spec.Overlap != job.OverlapAllow {
			err = fmt.Errorf("it overlaps %s", before.id)
		}
		if before = s; err != nil {
			faults = append(faults, fmt.Errorf("workflow %s: %w", s.id, err))
		}
	}
	return errors.Join(faults...)
}

// steps gathers what is known of each step of a run, in an order that they can run in.
func (w Workflow) steps(s *story, stories []*story, r Record) (steps []*stepRun) {
	for i, name := range w.Spec.StepOrder() {
		belongs := func(p *storepb.Parent) bool {
			return p.GetWorkflow() == w.Spec.Name && p.Run == s.run.Id && p.Step == name
		}
		step := &stepRun{Step: w.Spec.Steps[name], name: name, end: s.steps[i]}
		for _, other := range stories {
			if belongs(other.run.Parent) {
				step.runs = append(step.runs, other)
			}
		}
		step.attempts = r.Where(func(a Attempt) bool { return belongs(a.Step) })
		steps = append(steps, step)
	}
	return steps
}

func (l lineage) checkRun(s *story, steps []*stepRun) error {
	if s.ended.IsZero() {
		return errors.New("it never ended")
	}
	for _, step := range steps {
		if l[step.name] == nil {
			l[step.name] = &progress{results: map[int]string{}}
		}
	}
	for _, step := range steps {
		upstream := slices.DeleteFunc(slices.Clone(steps), func(u *stepRun) bool { return !slices.Contains(step.After, u.name) })
		err := cmp.Or(step.checkCourse(upstream), step.checkAttempts(s, upstream, l), l[step.name].advance(step))
		if err != nil {
			return fmt.Errorf("step %s: %w", step.name, err)
		}
		if len(step.runs) > 0 {
			l.outdate(step.name, steps)
		}
	}
	if failed := slices.ContainsFunc(steps, (*stepRun).failed); failed == s.success() && (failed || s.run.Killed == "") {
		return fmt.Errorf("it is said to have %s, unlike its steps", s.run.Outcome.Word())
	}
	return nil
}

// outdate marks all that comes after a step.
func (l lineage) outdate(name string, steps []*stepRun) {
	before := []string{name}
	for _, step := range steps {
		if slices.ContainsFunc(step.After, func(u string) bool { return slices.Contains(before, u) }) {
			before, l[step.name].stale = append(before, step.name), true
		}
	}
}

func (s *stepRun) is(outcome storepb.Outcome) bool { return s.end.GetOutcome() == outcome }
func (s *stepRun) succeeded() bool                 { return s.is(storepb.Outcome_OUTCOME_SUCCEEDED) }
func (s *stepRun) cancelled() bool                 { return s.is(storepb.Outcome_OUTCOME_CANCELLED) }
func (s *stepRun) skipped() bool                   { return s.is(storepb.Outcome_OUTCOME_SKIPPED) }

func (s *stepRun) failed() bool { return s.end.GetBlocked() || !s.succeeded() && !s.skipped() }

// givenUp reports whether the workflow killed the step, and says that it stopped
// waiting for its end. Leaders' clocks differ too much to tell that from the times.
func (s *stepRun) givenUp() bool {
	return s.cancelled() && strings.Contains(s.end.reason, "its run had not ended")
}

// needed reports whether the step's condition holds.
func (s *stepRun) needed(upstream []*stepRun) bool {
	switch s.Condition() {
	case job.WhenFailure:
		return slices.ContainsFunc(upstream, (*stepRun).failed)
	case job.WhenAlways:
		return true
	default:
		return !slices.ContainsFunc(upstream, func(u *stepRun) bool { return !u.succeeded() })
	}
}

// checkCourse compares what the workflow says of a step with its job's runs.
func (s *stepRun) checkCourse(upstream []*stepRun) error {
	switch {
	case s.is(storepb.Outcome_OUTCOME_UNSPECIFIED):
		return errors.New("it has no outcome")
	case len(s.runs) > 1:
		return errors.New("it started twice")
	case s.skipped() && s.needed(upstream):
		return errors.New("it was skipped although its condition held")
	case s.skipped() && s.end.Blocked != slices.ContainsFunc(upstream, (*stepRun).failed):
		return errors.New("it was skipped for the wrong reason")
	case len(s.runs) == 0 && s.succeeded() && !s.end.Carried:
		return errors.New("it is said to have succeeded, and never ran")
	case len(s.runs) == 0:
		return nil
	case !s.needed(upstream):
		return errors.New("it ran although its condition did not hold")
	case s.givenUp():
		return nil
	case s.runs[0].ended.IsZero() || s.runs[0].ended.After(s.end.at):
		return errors.New("it ended before its job's run did")
	case s.succeeded() != s.runs[0].success():
		return fmt.Errorf("it is said to have %s, and its job's run %s", s.end.Outcome.Word(), s.runs[0].run.Outcome.Word())
	}
	return nil
}

// checkAttempts judges when the step's handlers started, and what they saw.
func (s *stepRun) checkAttempts(workflow *story, upstream []*stepRun, l lineage) error {
	for _, a := range s.attempts {
		if !a.Fire.Equal(time.UnixMicro(workflow.run.FireTime)) || a.Param != cmp.Or(s.Param, workflow.param, a.Param) {
			return fmt.Errorf("it has another fire time or parameter, %q: %v", a.Param, a)
		}
		for _, u := range upstream {
			if u.end.at.After(a.Start) || !u.givenUp() && slices.ContainsFunc(u.attempts, func(b Attempt) bool { return b.aliveAt(a.Start) }) {
				return fmt.Errorf("it started before %s had ended: %v", u.name, a)
			}
			if want := l[u.name].listed(); !s.givenUp() && !u.givenUp() && !slices.Equal(a.Upstream[u.name], want) {
				return fmt.Errorf("it read %.20q of %s, whose results were %.20q: %v", a.Upstream[u.name], u.name, want, a)
			}
		}
	}
	return nil
}

// listed returns the results that are not empty, in the order of their shards.
func (p *progress) listed() (results []string) {
	for _, shard := range slices.Sorted(maps.Keys(p.results)) {
		if p.results[shard] != "" {
			results = append(results, p.results[shard])
		}
	}
	return results
}

// advance takes in what a run did with the step.
func (p *progress) advance(s *stepRun) error {
	switch {
	case s.end.GetCarried() && p.stale:
		return errors.New("it was carried over although a step before it ran again")
	case s.skipped():
		*p = progress{results: map[int]string{}}
	case len(s.runs) > 0:
		if err := p.add(s); err != nil {
			return err
		}
	case p.stale: // it was killed before it could start again, and its old results are void
		clear(p.results)
	}
	if s.succeeded() && len(p.results) < max(p.total, 1) {
		return fmt.Errorf("it is said to have succeeded, with %d of %d shards done", len(p.results), p.total)
	}
	return nil
}

func (p *progress) add(s *stepRun) error {
	run, last := s.runs[0], s.attempts.last()
	recut := !run.run.Queued() && int(run.run.Total) != p.total
	if p.stale || run.run.OnlyOf == 0 && (p.redo || recut) {
		*p = progress{results: map[int]string{}}
	}
	for _, a := range s.attempts {
		if _, done := p.results[a.Shard]; done {
			return fmt.Errorf("a resumption ran a shard that had succeeded: %v", a)
		}
	}
	if run.run.Shape == storepb.Shape_SHAPE_MAP { // it runs whole, and has one result
		if p.total, p.redo = 1, !run.success() || s.givenUp(); run.success() || slices.Contains(run.succeeded, reduceShard) {
			p.results[0] = last[reduceShard].Result
		}
		return nil
	}
	for _, shard := range run.succeeded {
		if a, ok := last[shard]; ok {
			p.results[shard] = a.Result
		}
	}
	if !run.run.Queued() {
		p.total = int(run.run.Total)
	}
	broadcast := slices.ContainsFunc(s.attempts, func(a Attempt) bool { return a.ExemptFromTotal })
	p.redo = s.givenUp() || broadcast && !run.success()
	return nil
}
