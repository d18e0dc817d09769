package operate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/proto/apipb"
)

type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.wait, "wait", "w", false, "wait for the outcome, and exit with 3 unless it is success")
	f.addTimeout(cmd)
}

func (f *waitFlags) addTimeout(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "wait, but no longer than this `duration`, such as 10m; the run goes on")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.timeout < 0 {
			return remote.Failf(remote.Invalid, "--timeout is %s; give a duration such as 10m, or leave it out", f.timeout)
		}
		return nil
	}
}

// finish waits for the runs that a command has started, or else prints their ids.
func (f *waitFlags) finish(ctx context.Context, s *session, started *apipb.RunsStarted, show printRuns) error {
	switch {
	case f.wait || f.timeout > 0:
		return f.await(ctx, s, started.GetRunIds(), show)
	case s.asJSON:
		s.JSON(screen.Message{Message: started})
	default:
		for _, id := range started.GetRunIds() {
			s.Say("%s", id)
		}
	}
	return nil
}

// printRuns shows the runs that a command has waited for.
type printRuns func(*session, []*apipb.Run)

func printRunList(s *session, runs []*apipb.Run) {
	runListing().print(s, remote.List[*apipb.Run]{Items: runs})
}

func printOneRun(s *session, runs []*apipb.Run) {
	for _, run := range runs {
		s.report(run, "%s", join(" ", run.GetId(), runState(run), given(run.GetStartTime() != nil, "after "+took(run.GetStartTime(), run.GetEndTime())))+
			given(tally(run) != "", " ("+tally(run)+")"))
	}
}

// await waits for runs, prints them, and fails unless all have succeeded.
func (f *waitFlags) await(ctx context.Context, s *session, ids []string, show printRuns) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	var runs []*apipb.Run
	bar := s.Progress()
	for i, id := range ids {
		run, err := s.watch(ctx, bar, id, i, len(ids))
		if err != nil {
			bar.Clear()
			return f.gaveUp(ctx, id, err)
		}
		runs = append(runs, run)
	}
	bar.Clear()
	show(s, runs)

	runs = slices.DeleteFunc(runs, func(run *apipb.Run) bool { return run.GetOutcome() == apipb.Outcome_OUTCOME_SUCCEEDED })
	if len(runs) == 0 {
		return nil
	}
	return remote.Failf(remote.RunFailed, "%s; see 'shardcron run show %s'", screen.Line(join(": ",
		given(len(ids) > 1, fmt.Sprintf("%d of %d runs did not succeed", len(runs), len(ids))),
		"the "+given(len(ids) > 1, "first such ")+"run ended as "+runState(runs[0]), s.explain(ctx, runs[0]))), runs[0].GetId())
}

// explain says why a run did not succeed. If a workflow's step was cancelled, only the step tells.
func (s *session) explain(ctx context.Context, run *apipb.Run) string {
	if cause(run) != "" || run.GetShape() != apipb.Shape_SHAPE_WORKFLOW {
		return cause(run)
	}
	steps, _ := s.api.GetRunSteps(ctx, &apipb.GetRunRequest{RunId: run.GetId()}) // the outcome matters more than its cause
	for _, step := range steps.GetSteps() {
		if step.GetState() == apipb.StepState_STEP_STATE_CANCELLED {
			return join(": ", "step "+step.GetName()+" was cancelled", screen.Brief(step.GetReason()))
		}
	}
	return ""
}

// watch shows the progress of one run, which has so many before it in a row of count.
func (s *session) watch(ctx context.Context, bar *screen.Progress, id string, before, count int) (*apipb.Run, error) {
	return s.api.WaitRun(ctx, id, func(run *apipb.Run) {
		done, total := int(ended(run)), max(int(run.GetShards()), 1)
		state := "waiting to start"
		if run.GetStartTime() != nil {
			state = join(", ", given(run.GetPhase() != "", "in its "+run.GetPhase()),
				given(run.GetShards() > 0 || run.GetPhase() == "", fmt.Sprintf("%d/%d %s ended", done, run.GetShards(), unit(run.GetShape()))), some(run.GetFailed()+run.GetLost(), "failed"))
		}
		bar.Show(before*total+done, count*total, join(": ", given(count > 1, fmt.Sprintf("run %d/%d", before+1, count)), state)+" ("+id+")")
	}, func() {
		bar.Clear()
		s.remarkAway()
	})
}

func (s *session) remarkAway() {
	s.Remark("The console is away. Runs do not need it; waiting up to %s for it to return.", field.FormatDuration(remote.MaxOutage))
}

func (f *waitFlags) gaveUp(ctx context.Context, id string, err error) error {
	goesOn := fmt.Sprintf("the run goes on, and 'shardcron run wait %s' waits again", id)
	deadline, limited := ctx.Deadline()
	switch {
	// The console knows the deadline too, and may act on it first.
	case limited && !time.Now().Before(deadline):
		return remote.Failf(remote.TimedOut, "stopped waiting after %s; %s", field.FormatDuration(f.timeout), goesOn)
	case errors.Is(ctx.Err(), context.Canceled):
		return remote.Failf(remote.Interrupted, "stopped waiting; %s", goesOn)
	}
	return err
}
