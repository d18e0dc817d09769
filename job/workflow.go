package job

import (
	"maps"
	"slices"
)

// Step is one node of a workflow: a run of a job.
type Step struct {
	// Job is "name" for a job of this executor, or "app/name" for any job.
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
