package history

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

// graphPart holds a workflow's graph and no shard, so that a step's end does not
// write the graph again. Each step lies in the part of its shard.
const graphPart = -2

var (
	conditions = map[storepb.When]apipb.When{
		storepb.When_WHEN_UNSPECIFIED: apipb.When_WHEN_SUCCESS,
		storepb.When_WHEN_FAILURE:     apipb.When_WHEN_FAILURE,
		storepb.When_WHEN_ALWAYS:      apipb.When_WHEN_ALWAYS,
	}
	stepStates = map[storepb.Outcome]apipb.StepState{
		storepb.Outcome_OUTCOME_UNSPECIFIED: apipb.StepState_STEP_STATE_RUNNING,
		storepb.Outcome_OUTCOME_SUCCEEDED:   apipb.StepState_STEP_STATE_SUCCEEDED,
		storepb.Outcome_OUTCOME_CANCELLED:   apipb.StepState_STEP_STATE_CANCELLED,
		storepb.Outcome_OUTCOME_SKIPPED:     apipb.StepState_STEP_STATE_SKIPPED,
	}
)

func stepState(outcome storepb.Outcome) apipb.StepState {
	return cmp.Or(stepStates[outcome], apipb.StepState_STEP_STATE_FAILED)
}

// DescribeGraph returns the steps of a workflow of this app, with no state.
func DescribeGraph(app string, graph []*storepb.Node) []*apipb.Step {
	steps := make([]*apipb.Step, len(graph))
	for i, n := range graph {
		steps[i] = &apipb.Step{Index: int32(i), Name: n.Name, App: cmp.Or(n.App, app), Job: n.Job, When: conditions[n.When], Param: n.Param}
		for _, before := range n.After {
			if int(before) < len(graph) {
				steps[i].After = append(steps[i].After, graph[before].Name)
			}
		}
	}
	return steps
}

// DescribeStep fills in what a run has done with a step of its graph.
func DescribeStep(out *apipb.Step, step *storepb.Step) {
	out.State, out.Carried = stepState(step.Outcome), step.Carried
	out.StartTime, out.EndTime = Timestamp(step.StartedAt), Timestamp(step.EndedAt)
	if step.Blocked {
		out.State = apipb.StepState_STEP_STATE_BLOCKED
	}
	if step.Run != "" {
		out.RunId = store.RunID(out.App, out.Job, step.Run)
	}
}

// stepParts returns the parts that an update's graph and steps need.
func stepParts(u *storepb.RunUpdate) (indexes []int) {
	if len(u.Graph) > 0 || u.Run.GetShape() == storepb.Shape_SHAPE_WORKFLOW && slices.ContainsFunc(u.Shards, isFailure) {
		indexes = append(indexes, graphPart)
	}
	for step := range u.Steps {
		index, _ := place(int(step))
		indexes = append(indexes, index)
	}
	return indexes
}

func (d *draft) addSteps(u *storepb.RunUpdate) {
	if len(u.Graph) > 0 {
		d.part(graphPart).update().Graph = u.Graph
	}
	for number, step := range u.Steps {
		index, _ := place(int(number))
		stored := d.part(index).update()
		if stored.Steps == nil {
			stored.Steps = map[uint32]*storepb.Step{}
		}
		stored.Steps[number] = step
	}
}

// nameStep says which step a workflow's failure is of.
func (d *draft) nameStep(app string, f *apipb.Failure) {
	graph := d.part(graphPart).update().Graph
	if f.Listener != "" || int(f.Shard) >= len(graph) {
		return
	}
	node := graph[f.Shard]
	index, _ := place(int(f.Shard))
	f.Step = node.Name
	if name := d.part(index).update().Steps[uint32(f.Shard)].GetRun(); name != "" {
		f.StepRunId = store.RunID(cmp.Or(node.App, app), node.Job, name)
	}
}

// RunSteps returns the steps of a workflow's run. There are none if it never
// opened. Those of which there is no record have no state.
func (db *DB) RunSteps(ctx context.Context, runID string) (steps []*apipb.Step, err error) {
	err = db.read(ctx, func(s session) error {
		row, err := s.findRun(runID)
		if err != nil {
			return err
		}
		if row.run.Shape != apipb.Shape_SHAPE_WORKFLOW && row.run.StartTime != nil {
			return status.Errorf(codes.FailedPrecondition, "run %s is not that of a workflow, and has no steps; list its shards", runID)
		}
		keys := []partKey{{row.id, graphPart}}
		for index := 0; index*partShards < row.total; index++ {
			keys = append(keys, partKey{row.id, index})
		}
		parts, err := s.readParts(keys)
		if graph := parts[keys[0]]; graph != nil {
			steps = DescribeGraph(row.run.App, graph.update().Graph)
		}
		for _, p := range parts {
			p.describeSteps(steps)
		}
		return err
	})
	return steps, err
}

func (p *part) describeSteps(steps []*apipb.Step) {
	for index, step := range p.update().Steps {
		if int(index) < len(steps) {
			DescribeStep(steps[index], step)
		}
	}
	for _, e := range p.update().Shards {
		for index := range lanes.Shards(e.Chunk, e.Lanes) {
			if index >= len(steps) {
				continue
			}
			// A kill ends steps that never had a record of their own.
			if steps[index].Reason = e.Reason; steps[index].State != apipb.StepState_STEP_STATE_BLOCKED {
				steps[index].State = stepState(e.Outcome)
			}
		}
	}
}
