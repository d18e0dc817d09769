package operate

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/proto/apipb"
)

func runListCommand() *cobra.Command {
	var app, from, to string
	var outcomes []string
	cmd := runListing().command("list [JOB]", "List runs, newest first", recent,
		func(ctx context.Context, s *session, args []string, limit int) (list remote.List[*apipb.Run], err error) {
			req := &apipb.ListRunsRequest{}
			if req.Outcomes, err = readOutcomes(outcomes); err != nil {
				return list, err
			}
			if req.From, req.To, err = readRange(from, to, time.Local); err != nil {
				return list, err
			}
			return past(ctx, s, app, args, func(scope remote.Address) (remote.List[*apipb.Run], error) {
				req.App, req.Job = scope.App, scope.Name
				return s.api.Runs(ctx, req, limit)
			})
		}, jobs)
	appFlag(cmd, &app)
	cmd.Flags().StringSliceVar(&outcomes, "outcome", nil, "list only those with these `outcomes`: "+strings.Join(outcomeWords(), ", "))
	cmd.Flags().StringVar(&from, "from", "", "list only fires from this `time` on, in this machine's zone unless it has an offset")
	cmd.Flags().StringVar(&to, "to", "", "list only fires up to this `time`; a date takes in its whole day")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("outcome", cobra.FixedCompletions(outcomeWords(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func outcomeWords() (words []string) {
	for n := 1; n < len(apipb.Outcome_name); n++ {
		words = append(words, word(apipb.Outcome(n)))
	}
	return words
}

func readOutcomes(words []string) (outcomes []apipb.Outcome, err error) {
	for _, w := range words {
		n := apipb.Outcome_value["OUTCOME_"+strings.ToUpper(strings.TrimSpace(w))]
		if n == 0 {
			return nil, remote.Failf(remote.Invalid, "--outcome: %.40q is not an outcome; use %s", w, strings.Join(outcomeWords(), ", "))
		}
		outcomes = append(outcomes, apipb.Outcome(n))
	}
	return outcomes, nil
}

func runListing() listing[*apipb.Run] {
	return listing[*apipb.Run]{
		header: "RUN STATE FIRED TOOK SHARDS SOURCE DETAIL",
		none:   "No run matches.",
		row: func(run *apipb.Run) []string {
			return []string{
				cmp.Or(run.GetId(), join("/", run.GetApp(), run.GetJob())), runState(run), when(run.GetFireTime()),
				took(run.GetStartTime(), run.GetEndTime()), given(run.GetShards() > 0, fmt.Sprintf("%d/%d", run.GetSucceeded(), run.GetShards())),
				word(run.GetSource()), join(": ", span(run), cause(run)),
			}
		},
	}
}

func runState(run *apipb.Run) string {
	return cmp.Or(given(run.GetGap(), "gap"), word(run.GetOutcome()), given(run.GetStartTime() == nil, "waiting"), "running")
}

// span describes a row that stands for many fires.
func span(run *apipb.Run) string {
	until := "until " + when(run.GetLastFireTime())
	if run.GetGap() {
		return join(" ", "no records", given(run.GetLastFireTime() != nil, until))
	}
	return given(run.GetFires() > 1, join(" ", given(run.GetAtLeast(), "at least"), english.Plural(int(run.GetFires()), "fire", ""), until))
}

func cause(run *apipb.Run) string {
	return join("; ", run.GetReason(), failure(run.GetFailure(), run.GetShape()))
}

func ended(run *apipb.Run) int32 {
	return run.GetSucceeded() + run.GetFailed() + run.GetLost() + run.GetCancelled() + run.GetSkipped()
}

// tally counts a run's shards by outcome.
func tally(run *apipb.Run) string {
	return join(", ", some(run.GetSucceeded(), "succeeded"), some(run.GetFailed(), "failed"), some(run.GetLost(), "lost"),
		some(run.GetCancelled(), "cancelled"), some(run.GetSkipped(), "skipped"), some(run.GetShards()-ended(run), "unfinished"))
}
