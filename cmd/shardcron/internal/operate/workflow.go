package operate

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/proto/apipb"
)

func workflowCommand() *cobra.Command {
	workflows := jobsOf(apipb.Shape_SHAPE_WORKFLOW)
	either := func(ctx context.Context, api *remote.Client, args []string, typed string) ([]candidate, error) {
		if remote.IsRunID(typed) {
			return runs(ctx, api, args, typed)
		}
		return workflows(ctx, api, args, typed)
	}
	trigger := triggerCommand("trigger WORKFLOW", "Run a workflow now, and print the run's id", onWorkflow, workflows, nil)
	trigger.Example = "  shardcron workflow trigger etl/nightly --wait"
	cmd := group("workflow", "Look at workflows, and operate them",
		listCommand("workflow", "STEPS", apipb.Shape_SHAPE_WORKFLOW), workflowShowCommand(either), trigger,
		command("pause WORKFLOW", "Stop a workflow's schedule, and the further steps of a scheduled run", onWorkflow(pause), workflows),
		workflowResumeCommand(either), workflowKillCommand(either), workflowRetryCommand())
	cmd.Long = cmd.Short + ".\nA WORKFLOW is APP/NAME, or just NAME if only one app has it. A RUN is an id, APP:WORKFLOW:NAME."
	return cmd
}

// onWorkflow is like onJob, and refuses any other job.
func onWorkflow(do jobAction) action {
	return onJob(func(ctx context.Context, s *session, job remote.Address, rest []string) error {
		j, err := s.api.GetJob(ctx, job.JobRequest())
		if err != nil {
			return err
		}
		if j.GetShape() != apipb.Shape_SHAPE_WORKFLOW {
			return remote.Failf(remote.Invalid, "%s is not a workflow; use 'shardcron job', or see 'shardcron workflow list'", job)
		}
		return do(ctx, s, job, rest)
	})
}

// onSteps returns an action whose argument is the id of a workflow's run.
func onSteps(do func(context.Context, *session, *apipb.Steps) error) action {
	return onRunID(func(ctx context.Context, s *session, id string) error {
		steps, err := s.api.GetRunSteps(ctx, &apipb.GetRunRequest{RunId: id})
		if err != nil {
			return err
		}
		return do(ctx, s, steps)
	})
}

// onEither picks the action by whether the argument is a workflow or a run.
func onEither(workflow jobAction, run func(context.Context, *session, *apipb.Steps) error) action {
	return func(ctx context.Context, s *session, args []string) error {
		if remote.IsRunID(args[0]) {
			return onSteps(run)(ctx, s, args)
		}
		return onWorkflow(workflow)(ctx, s, args)
	}
}

func (f *waitFlags) resumeRun(ctx context.Context, s *session, steps *apipb.Steps) error {
	return f.retry(ctx, s, steps.GetRun().GetId())
}

func workflowRetryCommand() *cobra.Command {
	var wait waitFlags
	cmd := command("retry RUN", "Go on with an unsuccessful run from its failed steps, and print the new run's id", onSteps(wait.resumeRun), runs)
	wait.add(cmd)
	return cmd
}

func workflowResumeCommand(complete completer) *cobra.Command {
	var wait waitFlags
	cmd := command("resume WORKFLOW|RUN", "End a workflow's pause; or go on with a run from its failed steps, as retry does",
		onEither(func(ctx context.Context, s *session, job remote.Address, rest []string) error {
			if wait.wait || wait.timeout > 0 {
				return remote.Failf(remote.Invalid, "ending a pause starts no run to wait for; to go on with a failed run, give its id, as 'shardcron workflow show %s' prints it", job)
			}
			j, err := s.api.GetJob(ctx, job.JobRequest())
			if err == nil && !j.GetPaused() {
				s.Remark("%s was not paused. To go on with a failed run, give the run's id.", job)
			}
			return resume(ctx, s, job, rest)
		}, wait.resumeRun), complete)
	wait.add(cmd)
	return cmd
}

func workflowKillCommand(complete completer) *cobra.Command {
	var reason, name string
	var cmd *cobra.Command
	cmd = command("kill WORKFLOW|RUN", "Cancel all of a workflow's runs, or one run, or one of its steps",
		onEither(func(ctx context.Context, s *session, job remote.Address, _ []string) error {
			if cmd.Flags().Changed("step") {
				return remote.Failf(remote.Invalid, "--step needs a run's id, as 'shardcron workflow show %s' prints it", job)
			}
			return killJob(ctx, s, job, reason)
		}, func(ctx context.Context, s *session, steps *apipb.Steps) error {
			req := &apipb.KillRunRequest{RunId: steps.GetRun().GetId(), Reason: reason}
			if !cmd.Flags().Changed("step") {
				return killRun(ctx, s, req, "")
			}
			i := slices.IndexFunc(steps.GetSteps(), func(step *apipb.Step) bool { return step.GetName() == strings.TrimSpace(name) })
			if i < 0 {
				return remote.Failf(remote.NotFound, "run %s has no step %.100q; 'shardcron workflow show %[1]s' lists them", req.RunId, name)
			}
			req.Shard = &steps.Steps[i].Index
			return killRun(ctx, s, req, "step "+name)
		}), complete)
	reasonFlag(cmd, &reason)
	cmd.Flags().StringVar(&name, "step", "", "cancel only the step with this `name`")
	return cmd
}
