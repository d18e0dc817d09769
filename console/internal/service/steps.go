package service

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/console/internal/late"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/apipb"
)

var conditions = map[job.When]apipb.When{
	job.WhenSuccess: apipb.When_WHEN_SUCCESS,
	job.WhenFailure: apipb.When_WHEN_FAILURE,
	job.WhenAlways:  apipb.When_WHEN_ALWAYS,
}

// GetJobSteps returns a workflow's graph as its next run will have it.
func (s *Service) GetJobSteps(_ context.Context, req *apipb.GetJobRequest) (*apipb.Steps, error) {
	app, j, _, err := s.readJob(req.GetApp(), req.GetJob())
	if err != nil {
		return nil, err
	}
	steps, err := app.declaredSteps(j)
	if err != nil {
		return nil, err
	}
	markUndeclared(app.peers, steps)
	return &apipb.Steps{Steps: steps}, nil
}

// declaredSteps goes by the settings, since the layout stays as it is while a run is open.
func (app appView) declaredSteps(j *mirror.Job) (steps []*apipb.Step, err error) {
	if app.shape(j) != apipb.Shape_SHAPE_WORKFLOW {
		return nil, status.Errorf(codes.FailedPrecondition, "job %s/%s is not a workflow, and has no steps", app.App, j.Name)
	}
	known := app.summary(j)
	if known.err != nil {
		return history.DescribeGraph(app.App, j.Layout.GetSteps()), nil
	}
	for index, name := range known.spec.StepOrder() {
		step := known.spec.Steps[name]
		out := &apipb.Step{Index: int32(index), Name: name, After: step.After, When: conditions[step.Condition()], Param: step.Param}
		out.App, out.Job = step.Target()
		out.App = cmp.Or(out.App, app.App)
		steps = append(steps, out)
	}
	return steps, nil
}

// GetRunSteps returns the graph of a workflow's run, with the state of each step.
func (s *Service) GetRunSteps(ctx context.Context, req *apipb.GetRunRequest) (*apipb.Steps, error) {
	u, run, err := s.findRun(ctx, req.GetRunId())
	if err != nil {
		return nil, err
	}
	if u != nil {
		steps, err := s.unfinishedSteps(ctx, u)
		return &apipb.Steps{Steps: steps, Run: s.describeUnfinished(ctx, u)}, err
	}
	steps, err := s.history.RunSteps(ctx, run.GetId())
	return &apipb.Steps{Steps: steps, Run: run, Resumable: s.resumable(ctx, run)}, err
}

func (s *Service) unfinishedSteps(ctx context.Context, u *unfinishedRun) ([]*apipb.Step, error) {
	steps, err := u.app.declaredSteps(u.job)
	if graph := u.job.Layout.GetSteps(); !u.run.Queued() && len(graph) > 0 {
		steps, err = history.DescribeGraph(u.app.App, graph), nil
	}
	if err != nil {
		return nil, err
	}
	var stored []*apipb.Step
	if !u.run.Queued() {
		// Only the history says why a step has ended as it did. The rest will do without it.
		s.awaitCopy(ctx, listPatience, u.app.Snapshot)
		stored, _ = s.history.RunSteps(ctx, store.RunID(u.app.App, u.job.Name, u.run.Label()))
	}
	for i, step := range steps {
		step.State = apipb.StepState_STEP_STATE_PENDING
		if len(stored) == len(steps) && hasEnded(stored[i]) {
			steps[i] = stored[i]
		} else if live := u.job.Step(u.run, i); live != nil && !u.run.Queued() {
			history.DescribeStep(step, live)
		}
	}
	markUndeclared(u.app.peers, steps)
	u.app.followSteps(steps)
	return steps, nil
}

func hasEnded(step *apipb.Step) bool { return step.State > apipb.StepState_STEP_STATE_RUNNING }

func markUndeclared(apps late.Apps, steps []*apipb.Step) {
	for _, step := range steps {
		step.Undeclared = !hasEnded(step) && !apps.Declare(step.App, step.Job)
	}
}

// followSteps says of each step that has been started how far its own run is.
func (app appView) followSteps(steps []*apipb.Step) {
	runs, read := map[string]unfinishedRun{}, map[[2]string]bool{}
	for _, step := range steps {
		if step.State != apipb.StepState_STEP_STATE_RUNNING {
			continue
		}
		if peer, job := app.peer(step.App), [2]string{step.App, step.Job}; peer.Snapshot != nil && !read[job] {
			read[job] = true // a thousand steps may run one job
			for _, u := range peer.unfinishedRunsOf(step.Job) {
				runs[store.RunID(step.App, step.Job, u.run.Label())] = u
			}
		}
		// A run that is not found has just ended, or its app has never run.
		switch u, found := runs[step.RunId]; {
		case found && !u.run.Queued():
			step.Shards, step.ShardsEnded = int32(u.run.Total-u.run.Omitted), int32(u.run.Ended()-u.run.Omitted)
		case step.Undeclared:
			step.State, step.Reason = apipb.StepState_STEP_STATE_WAITING, "no live instance declares its job"
		case found:
			step.State, step.Reason = apipb.StepState_STEP_STATE_WAITING, u.job.Fault()
		}
	}
}

// resumable reports whether the leader keeps an ended run, and nothing resumes it yet.
func (s *Service) resumable(ctx context.Context, run *apipb.Run) bool {
	// The history may hear of an end before the mirror does.
	_, _, name, _ := store.SplitRunID(run.GetId())
	s.await(ctx, listPatience, func() bool {
		_, j, _, err := s.readJob(run.App, run.Job)
		return err != nil || j.RunNamed(name) == nil
	})
	app, j, _, err := s.readJob(run.App, run.Job)
	if err != nil {
		return false
	}
	lineage, kept := keptRun(j, name)
	return kept && !slices.ContainsFunc(app.unfinishedRuns(j), func(u unfinishedRun) bool { return u.run.GetLineage() == lineage })
}

// keptRun reports whether a workflow's named run is kept, and has the steps of the layout.
func keptRun(j *mirror.Job, name string) (lineage uint64, found bool) {
	for key, kept := range j.Kept {
		if kept.GetRun().Label() == name {
			return key.Run, kept.GetGraph() == j.Layout.GetGraph()
		}
	}
	return 0, false
}

// WatchRunSteps follows the steps of a workflow's run until it is over.
func (s *Service) WatchRunSteps(req *apipb.GetRunRequest, stream apipb.Console_WatchRunStepsServer) error {
	return watchToEnd(s, req, stream, s.GetRunSteps, func(steps *apipb.Steps) bool { return isOver(steps.GetRun()) })
}
