package operate

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/proto/apipb"
)

func runCommand() *cobra.Command {
	cmd := group("run", "Look at runs and their logs, and kill or retry them",
		runListCommand(), runShowCommand(), logsCommand(), runWaitCommand(), runKillCommand(), retryCommand())
	cmd.Long = cmd.Short + ".\nA RUN is an id, APP:JOB:NAME. For show, logs and wait, a job stands for its newest run."
	return cmd
}

// onRun returns an action whose argument is a run, or a job with a newest run.
func onRun(do func(context.Context, *session, *apipb.Run) error) action {
	return func(ctx context.Context, s *session, args []string) error {
		run, err := s.api.FindRun(ctx, args[0])
		if err != nil {
			return err
		}
		return do(ctx, s, run)
	}
}

// onRunID is for changes, which take no job: its newest run may not be the one
// that the operator saw.
func onRunID(do func(ctx context.Context, s *session, id string) error) action {
	return func(ctx context.Context, s *session, args []string) error {
		if !remote.IsRunID(args[0]) {
			return remote.Failf(remote.Invalid, "%.100q is not a run's id, APP:JOB:NAME; 'shardcron run list' shows them", args[0])
		}
		return do(ctx, s, strings.TrimSpace(args[0]))
	}
}

func runWaitCommand() *cobra.Command {
	var wait waitFlags
	cmd := command("wait RUN", "Wait for a run's outcome, and exit with 3 unless it is success",
		onRun(func(ctx context.Context, s *session, run *apipb.Run) error {
			return wait.await(ctx, s, []string{run.GetId()}, printOneRun)
		}), runs)
	wait.addTimeout(cmd)
	return cmd
}

// shardFlag returns a function that gives the flag's value, or nil if it was left out.
func shardFlag(cmd *cobra.Command, usage string) func() *int32 {
	shard := cmd.Flags().Int32("shard", 0, usage)
	return func() *int32 { return ifSet(cmd, "shard", shard) }
}

func runKillCommand() *cobra.Command {
	var reason string
	var shard func() *int32
	cmd := command("kill RUN", "Cancel a run, or one of its shards", onRunID(func(ctx context.Context, s *session, id string) error {
		req := &apipb.KillRunRequest{RunId: id, Shard: shard(), Reason: reason}
		return killRun(ctx, s, req, "shard "+number(req.GetShard()))
	}), runs)
	reasonFlag(cmd, &reason)
	shard = shardFlag(cmd, "cancel only this `shard`")
	return cmd
}

// killRun calls the request's shard, if it has one, by this name.
func killRun(ctx context.Context, s *session, req *apipb.KillRunRequest, shard string) error {
	done, err := s.api.KillRun(ctx, req)
	if err == nil {
		s.report(done, "Killing %s%s.", given(req.Shard != nil, shard+" of "), req.RunId)
	}
	return err
}

func retryCommand() *cobra.Command {
	var wait waitFlags
	cmd := command("retry RUN", "Run the failed, lost and cancelled shards of a run again, and print the new run's id",
		onRunID(wait.retry), runs)
	wait.add(cmd)
	return cmd
}

func (f *waitFlags) retry(ctx context.Context, s *session, id string) error {
	started, err := s.api.RetryRun(ctx, &apipb.RetryRunRequest{RunId: id})
	if err != nil {
		return err
	}
	return f.finish(ctx, s, started, printOneRun)
}
