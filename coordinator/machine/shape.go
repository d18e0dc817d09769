package machine

import (
	"strings"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	mapShape      = storepb.Shape_SHAPE_MAP
	tasksShape    = storepb.Shape_SHAPE_TASKS
	workflowShape = storepb.Shape_SHAPE_WORKFLOW
)

// shapedLayout returns the layout of a job that has a shape, and else nil. Being
// in the layout, a workflow's steps change only while no run is open.
func shapedLayout(spec job.Spec) *storepb.Layout {
	switch {
	case spec.Mode == job.ModeMap:
		return &storepb.Layout{Shape: mapShape}
	case spec.Mode == job.ModeTasks:
		return &storepb.Layout{Shape: tasksShape}
	case !spec.IsWorkflow():
		return nil
	}
	layout, index := &storepb.Layout{Shape: workflowShape}, map[string]uint32{}
	for i, name := range spec.StepOrder() {
		step := spec.Steps[name]
		node := &storepb.Node{Name: name, Job: step.Job, Param: step.Param, When: storedWhen(step.Condition())}
		if app, job, ok := strings.Cut(step.Job, "/"); ok {
			node.App, node.Job = app, job
		}
		for _, before := range step.After {
			node.After = append(node.After, index[before])
		}
		layout.Steps, index[name] = append(layout.Steps, node), uint32(i)
	}
	data, _ := ledger.Marshal(layout) // its texts have been validated
	layout.Graph = hash(data)
	return layout
}

func storedWhen(when job.When) storepb.When {
	switch when {
	case job.WhenFailure:
		return storepb.When_WHEN_FAILURE
	case job.WhenAlways:
		return storepb.When_WHEN_ALWAYS
	default:
		return storepb.When_WHEN_UNSPECIFIED
	}
}

// refuses says why a job of this kind can never open a queued run, or returns "".
func (j *jobState) refuses(run *storepb.Run) string {
	switch shape := j.shaped.GetShape(); {
	case shape == tasksShape:
		return "the job has mode: tasks, so it runs only what is enqueued"
	case isStep(run) && shape == workflowShape:
		return "a workflow cannot be a step of another"
	case isStep(run) && j.spec.Continuous():
		return "a job that is always on or has a run window cannot be a step"
	case run.OnlyOf != 0 && shape != 0:
		return "single shards of a map or a workflow cannot be chosen"
	}
	return ""
}
