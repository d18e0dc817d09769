package job

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Step is one node of a workflow: a run of a job.
type Step struct {
	// Job is "name" for a job of this executor, or "app/name" for any job.
	// Default: the step's name.
	Job string `yaml:"job" json:"job,omitempty"`
	// After names the steps that must have ended first.
	After []string `yaml:"after" json:"after,omitempty" commas:"true"`
	// When says how those must have ended. Default [WhenSuccess].
	When When `yaml:"when" json:"when,omitempty"`
	// Param takes the place of the workflow's parameter for this step.
	Param string `yaml:"param" json:"param,omitempty"`
}

// When says how the steps before a step must have ended for it to run.
type When string

// The conditions.
const (
	// WhenSuccess runs the step if all shards of all of them succeeded.
	WhenSuccess When = "success"
	// WhenFailure runs it if any of them failed, or was skipped because of a failure.
	WhenFailure When = "failure"
	// WhenAlways runs it however they ended.
	WhenAlways When = "always"
)

// Condition returns When with its default, in lower case.
func (s Step) Condition() When { return choice(s.When, WhenSuccess) }

// Target takes Job apart. app is empty for the workflow's own.
func (s Step) Target() (app, job string) {
	if app, job, ok := strings.Cut(s.Job, "/"); ok {
		return app, job
	}
	return "", s.Job
}

func (s Step) withDefaults(name string) Step {
	s.Job, s.When = cmp.Or(s.Job, name), s.Condition()
	return s
}

// trimmed undoes withDefaults, and puts After in order.
func (s Step) trimmed(name string) Step {
	if s.Job == name {
		s.Job = ""
	}
	if s.When == WhenSuccess {
		s.When = ""
	}
	s.After = slices.Compact(slices.Sorted(slices.Values(s.After)))
	return s
}

// changeSteps leaves the given map as it is, since copies of a spec share it.
func changeSteps(steps map[string]Step, change func(Step, string) Step) map[string]Step {
	if len(steps) == 0 {
		return nil
	}
	changed := make(map[string]Step, len(steps))
	for name, step := range steps {
		changed[name] = change(step, name)
	}
	return changed
}

// IsWorkflow reports whether the spec has steps.
func (s Spec) IsWorkflow() bool { return len(s.Steps) > 0 }

// StepOrder returns the names of the steps, each later than all that it comes after.
func (s Spec) StepOrder() (order []string) {
	seen := make(map[string]bool, len(s.Steps))
	var visit func(name string)
	visit = func(name string) {
		if step, ok := s.Steps[name]; ok && !seen[name] {
			seen[name] = true
			for _, before := range slices.Sorted(slices.Values(step.After)) {
				visit(before)
			}
			order = append(order, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Steps)) {
		visit(name)
	}
	return order
}
