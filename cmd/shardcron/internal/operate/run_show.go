package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/proto/apipb"
)

func runShowCommand() *cobra.Command {
	const usual = 100
	var limit uint32
	var troubled bool
	cmd := command("show RUN", "Show a run, each shard's attempts, and the last lines of those that failed",
		onRun(func(ctx context.Context, s *session, run *apipb.Run) error {
			if run.GetShape() == apipb.Shape_SHAPE_WORKFLOW {
				return showRunSteps(ctx, s, run.GetId(), troubled)
			}
			shards, err := s.runShards(ctx, run, troubled, int(limit))
			if err != nil {
				return err
			}
			if s.asJSON {
				s.JSON(struct {
					Run    screen.Message   `json:"run"`
					Shards []screen.Message `json:"shards"`
				}{screen.Message{Message: run}, screen.Messages(shards.Items)})
			} else {
				s.Table(runFacts(run))
				printAttempts(s, run.GetShape(), shards.Items)
				printEndings(s, run.GetShape(), shards.Items)
			}
			remarkOnLimit(s, shards)
			return nil
		}), runs)
	limitFlag(cmd, &limit, usual)
	cmd.Flags().BoolVar(&troubled, "troubled", false, "list only shards that failed, were lost or cancelled, or had several attempts")
	return cmd
}

// runShards adds a map's reduce to a list that the limit has cut short of it.
func (s *session) runShards(ctx context.Context, run *apipb.Run, troubled bool, limit int) (remote.List[*apipb.RunShard], error) {
	shards, err := s.api.RunShards(ctx, &apipb.ListRunShardsRequest{RunId: run.GetId(), Troubled: troubled}, limit)
	if err != nil || !shards.More || run.GetShape() != apipb.Shape_SHAPE_MAP {
		return shards, err
	}
	calls, err := s.api.RunShards(ctx, &apipb.ListRunShardsRequest{RunId: run.GetId(), Troubled: troubled, Listeners: true}, remote.All)
	for _, call := range calls.Items {
		if !slices.ContainsFunc(shards.Items, func(shard *apipb.RunShard) bool { return shard.GetListener() == call.GetListener() }) {
			shards.Items = append(shards.Items, call)
		}
	}
	return shards, err
}

func runFacts(run *apipb.Run) (facts screen.Facts) {
	facts.Add("Run", run.GetId())
	facts.Add("State", join(", in its ", runState(run), run.GetPhase()))
	facts.Add("Cause", cause(run))
	shards := unit(run.GetShape())
	facts.Add(strings.ToUpper(shards[:1])+shards[1:], tally(run))
	facts.Add("Source", word(run.GetSource()))
	if p := run.GetParent(); p != nil {
		facts.Add("Step", p.GetStep()+" of "+p.GetRunId())
	}
	facts.Add("Retry of", run.GetRetryOf())
	facts.Add("Parameter", run.GetParam())
	facts.Add("Fired", when(run.GetFireTime()))
	facts.Add("Started", when(run.GetStartTime()))
	facts.Add("Ended", when(run.GetEndTime()))
	facts.Add("Took", took(run.GetStartTime(), run.GetEndTime()))
	return facts
}

func printAttempts(s *session, shape apipb.Shape, shards []*apipb.RunShard) {
	if len(shards) == 0 {
		return
	}
	rows := [][]string{strings.Fields("SHARD OUTCOME ATTEMPT STATE INSTANCE STARTED TOOK DETAIL")}
	if shape == apipb.Shape_SHAPE_TASKS {
		rows[0] = slices.Insert(rows[0], 1, "TASK")
	}
	for _, shard := range shards {
		name, attempts := cmp.Or(shard.GetListener(), number(shard.GetShard())), shard.GetAttempts()
		if len(attempts) == 0 {
			attempts = []*apipb.Attempt{nil} // a row for the shard all the same
		}
		for i, a := range attempts {
			outcome, detail := "", cmp.Or(screen.Brief(a.GetError()), progress(a.GetDone(), a.GetTotal()))
			if i == len(attempts)-1 {
				outcome = word(shard.GetOutcome())
				detail = join("; ", cmp.Or(screen.Brief(shard.GetReason()), detail), given(shard.GetRetryTime() != nil, "retries at "+when(shard.GetRetryTime())))
			}
			row := []string{
				name, outcome, given(a != nil, number(a.GetNumber())), word(a.GetState()), a.GetInstance(),
				when(a.GetStartTime()), took(a.GetStartTime(), a.GetEndTime()), detail,
			}
			if shape == apipb.Shape_SHAPE_TASKS {
				row = slices.Insert(row, 1, shard.GetTask())
			}
			rows = append(rows, row)
		}
	}
	s.Gap()
	s.Table(rows)
}

// printEndings shows what the table has no room for of each shard's last attempt.
func printEndings(s *session, shape apipb.Shape, shards []*apipb.RunShard) {
	for _, shard := range shards {
		attempts := shard.GetAttempts()
		if len(attempts) == 0 {
			continue
		}
		last := attempts[len(attempts)-1]
		name := cmp.Or(shard.GetListener(), given(shard.GetTask() != "", "task "+shard.GetTask()), part(shard.GetShard(), shape))
		of := fmt.Sprintf(" of %s, attempt %d:", name, last.GetNumber())
		cause := last.GetError()
		quoteUnder(s, "Error"+of, given(screen.Brief(cause) != screen.Line(cause), cause))
		quoteUnder(s, "Last lines"+of, last.GetLastLines())
	}
}

// quoteUnder prints a text under a title, unless it is empty.
func quoteUnder(s *session, title, text string) {
	if text != "" {
		s.Gap()
		s.Say("%s", title)
		s.Quote("  | ", text)
	}
}
