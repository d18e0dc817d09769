package history

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

var (
	outcomes = map[storepb.Outcome]apipb.Outcome{
		storepb.Outcome_OUTCOME_SUCCEEDED: apipb.Outcome_OUTCOME_SUCCEEDED,
		storepb.Outcome_OUTCOME_FAILED:    apipb.Outcome_OUTCOME_FAILED,
		storepb.Outcome_OUTCOME_CANCELLED: apipb.Outcome_OUTCOME_CANCELLED,
		storepb.Outcome_OUTCOME_LOST:      apipb.Outcome_OUTCOME_LOST,
		storepb.Outcome_OUTCOME_SKIPPED:   apipb.Outcome_OUTCOME_SKIPPED,
		storepb.Outcome_OUTCOME_PARTIAL:   apipb.Outcome_OUTCOME_PARTIAL,
	}
	sources = map[storepb.Source]apipb.Source{
		storepb.Source_SOURCE_SCHEDULE: apipb.Source_SOURCE_SCHEDULE,
		storepb.Source_SOURCE_CATCH_UP: apipb.Source_SOURCE_CATCH_UP,
		storepb.Source_SOURCE_REQUEST:  apipb.Source_SOURCE_MANUAL,
	}
	shapes = map[storepb.Shape]apipb.Shape{
		storepb.Shape_SHAPE_MAP:      apipb.Shape_SHAPE_MAP,
		storepb.Shape_SHAPE_TASKS:    apipb.Shape_SHAPE_TASKS,
		storepb.Shape_SHAPE_WORKFLOW: apipb.Shape_SHAPE_WORKFLOW,
	}
	endings = map[storepb.Ending]apipb.AttemptState{
		storepb.Ending_ENDING_SUCCEEDED:   apipb.AttemptState_ATTEMPT_STATE_SUCCEEDED,
		storepb.Ending_ENDING_FAILED:      apipb.AttemptState_ATTEMPT_STATE_FAILED,
		storepb.Ending_ENDING_YIELDED:     apipb.AttemptState_ATTEMPT_STATE_YIELDED,
		storepb.Ending_ENDING_INTERRUPTED: apipb.AttemptState_ATTEMPT_STATE_INTERRUPTED,
		storepb.Ending_ENDING_ORPHANED:    apipb.AttemptState_ATTEMPT_STATE_ORPHANED,
		storepb.Ending_ENDING_KILLED:      apipb.AttemptState_ATTEMPT_STATE_KILLED,
	}
)

// DescribeRun returns a stored run as the API shows it, or nil for none.
func DescribeRun(app, job string, run *storepb.Run) *apipb.Run {
	if run == nil {
		return nil
	}
	out := &apipb.Run{
		Id: store.RunID(app, job, run.Label()), App: app, Job: job,
		Source: sources[run.Source], Outcome: outcomes[run.Outcome], Reason: cmp.Or(run.Killed, run.ShardKilled),
		FireTime: Timestamp(run.FireTime), StartTime: Timestamp(run.OpenedAt), EndTime: Timestamp(run.EndedAt),
		Shards: int32(run.Total - run.Omitted), Succeeded: int32(run.Succeeded), Failed: int32(run.Failed),
		Cancelled: int32(run.Cancelled), Lost: int32(run.Lost), Skipped: int32(run.Skipped), Shape: DescribeShape(run.Shape),
	}
	if run.Alias != "" {
		out.RetryOf = store.RunID(app, job, run.Alias)
	}
	if p := run.Parent; p != nil {
		out.Source = apipb.Source_SOURCE_WORKFLOW
		out.Parent = &apipb.Parent{App: p.App, Workflow: p.Workflow, Step: p.Step, RunId: store.RunID(p.App, p.Workflow, storepb.RunName(p.Run, p.RunName))}
	}
	if run.Shape == storepb.Shape_SHAPE_TASKS {
		out.Source = apipb.Source_SOURCE_TASKS
	}
	return out
}

// DescribeShape returns a stored shape as the API shows it.
func DescribeShape(shape storepb.Shape) apipb.Shape { return shapes[shape] }

// DescribeFailure returns a stored failure as the API shows it, or nil for none.
func DescribeFailure(app, job string, f *storepb.Failure) *apipb.Failure {
	if f == nil {
		return nil
	}
	out := &apipb.Failure{RunId: store.RunID(app, job, f.Run), Instance: f.Instance, Error: f.Error, Time: Timestamp(f.At), Task: f.Task}
	out.Shard, out.Listener = shardOrListener(int(f.Shard))
	return out
}

func shardOrListener(shard int) (int32, string) {
	if shard/lanes.Width == lanes.ListenerChunk {
		return 0, lanes.Name(shard)
	}
	return int32(shard), ""
}

// Timestamp reads a stored time, of which 0 stands for none.
func Timestamp(micros int64) *timestamppb.Timestamp {
	if micros == 0 {
		return nil
	}
	return timestamppb.New(time.UnixMicro(micros))
}

func micros(t *timestamppb.Timestamp) int64 { return t.AsTime().UnixMicro() }
