package operate

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/schedule"
)

// startFlags are those of a command that files requests for runs.
type startFlags struct {
	requestID string
	waitFlags
}

func (f *startFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.requestID, "id", "", "a `text` that makes a repeat of this command start nothing new")
	f.waitFlags.add(cmd)
}

// paramFlag returns a function that gives the flag's value, or nil if it was
// left out: an empty parameter is not the same as the job's own.
func paramFlag(cmd *cobra.Command) func() *string {
	param := cmd.Flags().String("param", "", "a `text` in place of the job's parameter")
	return func() *string { return ifSet(cmd, "param", param) }
}

func ifSet[T any](cmd *cobra.Command, flag string, value *T) *T {
	if cmd.Flags().Changed(flag) {
		return value
	}
	return nil
}

func (s *session) zoneOf(ctx context.Context, job remote.Address) (*time.Location, error) {
	j, err := s.api.GetJob(ctx, job.JobRequest())
	if err != nil {
		return nil, err
	}
	return schedule.LoadZone(j.GetZone())
}

func jobTriggerCommand() *cobra.Command {
	var shards []int32
	cmd := triggerCommand("trigger JOB", "Run a job now, and print the run's id", onJob, jobs, func(req *apipb.TriggerJobRequest) { req.Shards = shards })
	cmd.Example = "  shardcron job trigger billing/settle --param full --wait"
	cmd.Flags().Int32SliceVar(&shards, "shards", nil, "run only these `shards`, such as 0,3")
	return cmd
}

// triggerCommand lets amend, which may be nil, add what only some jobs take.
func triggerCommand(use, short string, on func(jobAction) action, complete completer, amend func(*apipb.TriggerJobRequest)) *cobra.Command {
	var (
		start    startFlags
		param    func() *string
		fireTime string
	)
	cmd := command(use, short,
		on(func(ctx context.Context, s *session, job remote.Address, _ []string) error {
			req := &apipb.TriggerJobRequest{App: job.App, Job: job.Name, Param: param(), RequestId: start.requestID}
			if amend != nil {
				amend(req)
			}
			if fireTime != "" {
				zone, err := s.zoneOf(ctx, job)
				if err != nil {
					return err
				}
				if req.FireTime, err = readTime("fire-time", fireTime, zone); err != nil {
					return err
				}
			}
			started, err := s.api.TriggerJob(ctx, req)
			if err != nil {
				return err
			}
			return start.finish(ctx, s, started, printOneRun)
		}), complete)
	start.add(cmd)
	param = paramFlag(cmd)
	cmd.Flags().StringVar(&fireTime, "fire-time", "", "the past `time` that handlers see, in the job's zone unless it has an offset (default now)")
	return cmd
}

func backfillCommand() *cobra.Command {
	var (
		start    startFlags
		param    func() *string
		from, to string
	)
	cmd := command("backfill JOB", "Run a job once for each fire of its schedule in a past range",
		onJob(func(ctx context.Context, s *session, job remote.Address, _ []string) error {
			zone, err := s.zoneOf(ctx, job)
			if err != nil {
				return err
			}
			req := &apipb.BackfillJobRequest{App: job.App, Job: job.Name, Param: param(), RequestId: start.requestID}
			if req.From, req.To, err = readRange(from, to, zone); err != nil {
				return err
			}
			started, err := s.api.BackfillJob(ctx, req)
			if err != nil {
				return err
			}
			s.Remark("Fires from %s to %s: %d.", whenIn(req.GetFrom(), zone), whenIn(req.GetTo(), zone), len(started.GetRunIds()))
			return start.finish(ctx, s, started, printRunList)
		}), jobs)
	cmd.Example = "  shardcron job backfill billing/settle --from 2026-01-01 --to 2026-01-31 --wait"
	start.add(cmd)
	param = paramFlag(cmd)
	cmd.Flags().StringVar(&from, "from", "", "the first `time` of the range, in the job's zone unless it has an offset")
	cmd.Flags().StringVar(&to, "to", "", "the last `time` of the range; a date takes in its whole day")
	// These fail only for a flag that does not exist.
	_, _ = cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")
	return cmd
}
