package sdk

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/job"
)

// Workflow declares a graph of jobs. It has Steps, and of a job's other fields
// those that say when it fires, Description, Param, Overlap and Misfire. The
// workflows and jobs of an app share one set of names.
type Workflow = job.Spec

// Step is one of a workflow's Steps.
type Step = job.Step

// The values of a step's When field.
const (
	WhenSuccess = job.WhenSuccess
	WhenFailure = job.WhenFailure
	WhenAlways  = job.WhenAlways
)

// RegisterWorkflow declares a workflow; [Executor.Unregister] takes it back.
//
// A step that names a job with no app needs that job to be declared on this
// executor: by the time of [Executor.Run], or at once if that has been called.
func (e *Executor) RegisterWorkflow(w Workflow) error {
	w = e.config.complete(w)
	if err := validateWorkflow(w); err != nil {
		return fmt.Errorf("workflow %q: %w", w.Name, err)
	}
	return e.declare(w.Name, &registered{spec: w.Encode(), workflow: true})
}

func validateWorkflow(w Workflow) error {
	if !w.IsWorkflow() {
		return field.Errorf("steps", "list some, as in steps: {extract: {}, load: {after: [extract]}}", "the workflow has none")
	}
	return w.Validate()
}

func validateJob(j Job) error {
	if j.IsWorkflow() {
		return field.Errorf("steps", "move it under workflows (in Go, to Config.Workflows or RegisterWorkflow)", "a job has no steps")
	}
	return j.Validate()
}

func (c Config) validateWorkflows() error {
	var faults field.Errors
	taken := make(map[string]string, len(c.Jobs))
	for _, j := range c.Jobs {
		taken[j.Name] = "a job"
	}
	for _, w := range c.Workflows {
		if other, ok := taken[w.Name]; ok {
			faults.Addf(w.Name, "rename one of them", "%s has this name too", other)
		}
		taken[w.Name] = "another workflow"
		faults.Add(validateWorkflow(c.complete(w)), w.Name)
	}
	return faults.Err()
}

// checkStepJobs checks the steps of those of the names that are workflows against
// all that is declared. The caller holds the lock.
func (e *Executor) checkStepJobs(names ...string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return e.jobs[name].workflow }) {
		return nil
	}
	specs := make(map[string]Job, len(e.jobs))
	for name, r := range e.jobs {
		spec, _, err := job.Resolve(name, r.spec, nil)
		if err != nil {
			return err
		}
		specs[name] = spec
	}
	var faults field.Errors
	declared := slices.Collect(maps.Values(specs))
	for _, name := range slices.Sorted(slices.Values(names)) {
		if specs[name].IsWorkflow() {
			faults.Add(specs[name].CheckStepJobs(declared), "workflows", name)
		}
	}
	return faults.Err()
}
