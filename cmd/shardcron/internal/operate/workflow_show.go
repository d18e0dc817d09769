package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/proto/apipb"
)

func workflowShowCommand(complete completer) *cobra.Command {
	var declared bool
	cmd := command("show WORKFLOW|RUN", "Draw the steps of a run, or of a workflow's newest, with their states and runs",
		onEither(func(ctx context.Context, s *session, job remote.Address, _ []string) error {
			steps, err := s.newestSteps(ctx, job, declared)
			if err == nil {
				showSteps(s, steps)
			}
			return err
		}, func(_ context.Context, s *session, steps *apipb.Steps) error {
			if declared {
				return remote.Failf(remote.Invalid, "--declared is for a workflow, not a run; leave it out")
			}
			showSteps(s, steps)
			return nil
		}), complete)
	cmd.Flags().BoolVar(&declared, "declared", false, "draw the steps that the workflow's next run will have")
	return cmd
}

// newestSteps returns the declared steps of a workflow that has not run.
func (s *session) newestSteps(ctx context.Context, job remote.Address, declared bool) (*apipb.Steps, error) {
	if !declared {
		run, err := s.api.FindRun(ctx, job.String())
		if err == nil {
			return s.api.GetRunSteps(ctx, &apipb.GetRunRequest{RunId: run.GetId()})
		}
		if none, ok := errors.AsType[*remote.Error](err); !ok || none.Kind != remote.NotFound {
			return nil, err
		}
		s.Remark("%s has no recent run. These are its steps as declared.", job)
	}
	return s.api.GetJobSteps(ctx, job.JobRequest())
}

// showRunSteps is what 'run show' does for a workflow.
func showRunSteps(ctx context.Context, s *session, id string, troubled bool) error {
	steps, err := s.api.GetRunSteps(ctx, &apipb.GetRunRequest{RunId: id})
	if err != nil {
		return err
	}
	steps.Steps = slices.DeleteFunc(steps.Steps, func(step *apipb.Step) bool {
		return troubled && step.GetState() != apipb.StepState_STEP_STATE_FAILED && step.GetState() != apipb.StepState_STEP_STATE_CANCELLED
	})
	showSteps(s, steps)
	return nil
}

func showSteps(s *session, steps *apipb.Steps) {
	if s.asJSON {
		s.JSON(screen.Message{Message: steps})
		return
	}
	if run := steps.GetRun(); run != nil {
		facts := runFacts(run)
		facts.Add("To go on", given(steps.GetResumable(), "shardcron workflow retry "+run.GetId()))
		if s.Table(facts); len(steps.GetSteps()) == 0 {
			return
		}
		s.Gap()
	}
	printSteps(s, steps.GetSteps(), steps.GetRun() != nil)
}

func printSteps(s *session, steps []*apipb.Step, inRun bool) {
	rows := [][]string{strings.Fields("STEP AFTER JOB PARAM DETAIL")}
	if inRun {
		rows[0] = strings.Fields("STEP AFTER STATE RUN TOOK DETAIL")
	}
	for i, name := range drawnNames(steps) {
		step := steps[i]
		job := step.GetApp() + "/" + step.GetJob()
		undeclared := given(step.GetUndeclared(), "no live instance declares "+job)
		if !inRun {
			rows = append(rows, []string{name, stepAfter(step), job, screen.Brief(step.GetParam()), undeclared})
			continue
		}
		rows = append(rows, []string{
			name, stepAfter(step), word(step.GetState()), step.GetRunId(), given(step.GetRunId() != "", took(step.GetStartTime(), step.GetEndTime())),
			cmp.Or(undeclared, screen.Brief(step.GetReason()),
				given(step.GetShards() > 0, fmt.Sprintf("%d/%d shards ended", step.GetShardsEnded(), step.GetShards()))),
		})
	}
	s.Table(rows)
}

// drawnNames returns the steps' names, behind a drawing of the graph if that fits.
func drawnNames(steps []*apipb.Step) []string {
	names, after, index := make([]string, len(steps)), make([][]int, len(steps)), map[string]int{}
	for i, step := range steps {
		for _, name := range step.GetAfter() {
			if before, listed := index[name]; listed {
				after[i] = append(after[i], before)
			}
		}
		names[i], index[step.GetName()] = step.GetName(), i
	}
	drawing, width := screen.Graph(after), 0
	for _, row := range drawing {
		width = max(width, len([]rune(row)))
	}
	for i, row := range drawing {
		names[i] = fmt.Sprintf("%-*s %s", width, row, names[i])
	}
	return names
}

func stepAfter(step *apipb.Step) string {
	const most = 3
	after := step.GetAfter()
	return join(" ", strings.Join(after[:min(len(after), most)], ", "), given(len(after) > most, fmt.Sprintf("and %d more", len(after)-most)),
		given(step.GetWhen() == apipb.When_WHEN_FAILURE, "(on failure)"), given(step.GetWhen() == apipb.When_WHEN_ALWAYS, "(always)"))
}
