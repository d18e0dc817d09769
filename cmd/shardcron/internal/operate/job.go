package operate

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/proto/apipb"
)

func jobCommand() *cobra.Command {
	cmd := group("job", "Look at jobs, and operate them",
		listCommand("job", "SHARDS", apipb.Shape_SHAPE_UNSPECIFIED), jobShowCommand(), jobTriggerCommand(), backfillCommand(), setCommand(), resetCommand(), jobKillCommand(),
		command("pause JOB", "Stop a job's schedule until it is resumed", onJob(pause), jobs),
		command("resume JOB", "Restart a paused job's schedule", onJob(resume), jobs),
		command("delete JOB", "Forget a job that no live instance declares", onJob(deleteJob), jobs),
		command("disable-shard JOB SHARD", "Have the runs to come skip a shard", onJob(setShardDisabled(true)), jobs),
		command("enable-shard JOB SHARD", "Have the runs to come take in a disabled shard again", onJob(setShardDisabled(false)), jobs))
	cmd.Long = cmd.Short + ".\nA JOB is APP/NAME, or just NAME if only one app has it."
	return cmd
}

func pause(ctx context.Context, s *session, job remote.Address, _ []string) error {
	paused, err := s.api.PauseJob(ctx, job.JobRequest())
	if err == nil {
		s.report(paused, "Paused %s.%s", job, given(paused.GetOpenRuns() > 0, " What has started is not killed."))
	}
	return err
}

func resume(ctx context.Context, s *session, job remote.Address, _ []string) error {
	resumed, err := s.api.ResumeJob(ctx, job.JobRequest())
	if err == nil {
		s.report(resumed, "Resumed %s.", job)
	}
	return err
}

func deleteJob(ctx context.Context, s *session, job remote.Address, _ []string) error {
	done, err := s.api.DeleteJob(ctx, job.JobRequest())
	if err != nil {
		return err
	}
	// A leader does the deleting, and an app with no instance has none.
	if left, err := s.api.GetJob(ctx, job.JobRequest()); err == nil && left.GetState() == apipb.JobState_JOB_STATE_OFFLINE {
		s.report(done, "%s stays listed for now: the deletion waits until its app has a live instance.", job)
	} else {
		s.report(done, "Deleted %s.", job)
	}
	return nil
}

func setShardDisabled(disabled bool) jobAction {
	verb := "Enabled"
	if disabled {
		verb = "Disabled"
	}
	return func(ctx context.Context, s *session, job remote.Address, rest []string) error {
		shard, err := strconv.ParseUint(rest[0], 10, 31)
		if err != nil {
			return remote.Failf(remote.Invalid, "%.40q is not a shard; write its number, counting from 0", rest[0])
		}
		changed, err := s.api.SetShardDisabled(ctx, &apipb.SetShardDisabledRequest{App: job.App, Job: job.Name, Shard: int32(shard), Disabled: disabled})
		if err == nil {
			s.report(changed, "%s shard %d of %s.", verb, shard, job)
		}
		return err
	}
}

func jobKillCommand() *cobra.Command {
	var reason string
	cmd := command("kill JOB", "Cancel all of a job's runs, started or waiting",
		onJob(func(ctx context.Context, s *session, job remote.Address, _ []string) error {
			return killJob(ctx, s, job, reason)
		}), jobs)
	reasonFlag(cmd, &reason)
	return cmd
}

func killJob(ctx context.Context, s *session, job remote.Address, reason string) error {
	done, err := s.api.KillJob(ctx, &apipb.KillJobRequest{App: job.App, Job: job.Name, Reason: reason})
	if err == nil {
		s.report(done, "Killing the runs of %s. Its schedule is unchanged.", job)
	}
	return err
}

func reasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "a `text` that says why, for the history")
}
