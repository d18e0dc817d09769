package operate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/proto/apipb"
)

// listCommand lists the jobs of one shape, or all.
func listCommand(noun, shardsColumn string, shape apipb.Shape) *cobra.Command {
	req := apipb.ListJobsRequest{Shape: shape}
	cmd := listing[*apipb.Job]{
		header: strings.ToUpper(noun) + " STATE SCHEDULE " + shardsColumn + " NEXT LAST PROBLEM",
		none:   "No " + noun + " matches, of those that executors have declared.",
		row: func(j *apipb.Job) []string {
			return []string{
				j.GetApp() + "/" + j.GetName(), jobState(j), screen.Brief(j.GetSchedule()),
				cmp.Or(given(j.GetShape() != shape, word(j.GetShape())), number(j.GetShards())),
				when(j.GetNextFireTime()), word(j.GetLastRun().GetOutcome()), problem(j),
			}
		},
	}.command("list", "List "+noun+"s", remote.All, func(ctx context.Context, s *session, _ []string, limit int) (remote.List[*apipb.Job], error) {
		return s.api.Jobs(ctx, &req, limit)
	})
	appFlag(cmd, &req.App)
	cmd.Flags().StringVar(&req.NameContains, "search", "", "list only those with this `text` in their APP/NAME")
	cmd.Flags().BoolVar(&req.NeedsAttention, "attention", false, "list only those that need attention")
	return cmd
}

func jobState(j *apipb.Job) string {
	alsoPaused := j.GetPaused() && j.GetState() != apipb.JobState_JOB_STATE_PAUSED
	return join(", ", word(j.GetState()), given(alsoPaused, "paused"), given(j.GetStuck(), "stuck"), given(j.GetOverdue(), "overdue"))
}

// problem says why a job needs attention, if it does.
func problem(j *apipb.Job) string {
	if !j.GetNeedsAttention() {
		return ""
	}
	switch j.GetHindrance() {
	case apipb.Hindrance_HINDRANCE_FAULT, apipb.Hindrance_HINDRANCE_NO_INSTANCE, apipb.Hindrance_HINDRANCE_UNCLAIMED,
		apipb.Hindrance_HINDRANCE_NO_TAKER, apipb.Hindrance_HINDRANCE_NO_LEADER, apipb.Hindrance_HINDRANCE_STEP_UNDECLARED:
		return screen.Brief(hindrance(j))
	default:
		// The last failure may be of a newer run, which is still open.
		last := j.GetLastRun()
		lastFailed := j.GetLastFailure().GetRunId() == last.GetId() || last.GetFailed()+last.GetLost() > 0
		return cmp.Or(given(j.GetStuck(), "a handler has not returned"), given(lastFailed, failure(j.GetLastFailure(), j.GetShape())), hindrance(j))
	}
}

func hindrance(j *apipb.Job) string {
	return map[apipb.Hindrance]string{
		apipb.Hindrance_HINDRANCE_PAUSED:          "it is paused",
		apipb.Hindrance_HINDRANCE_FAULT:           j.GetFault(),
		apipb.Hindrance_HINDRANCE_NO_INSTANCE:     "its app has no live instance",
		apipb.Hindrance_HINDRANCE_UNCLAIMED:       "no live instance declares it",
		apipb.Hindrance_HINDRANCE_NO_TAKER:        "every instance that declares it is drained, draining or without its labels",
		apipb.Hindrance_HINDRANCE_NO_LEADER:       "its app has no leader",
		apipb.Hindrance_HINDRANCE_NEW_TOTAL:       "a new shard total waits for started runs to finish",
		apipb.Hindrance_HINDRANCE_BUSY:            "an earlier run still holds its shards",
		apipb.Hindrance_HINDRANCE_FINISHED:        "its schedule has no fire left",
		apipb.Hindrance_HINDRANCE_MANUAL:          "it has no schedule, and runs when triggered",
		apipb.Hindrance_HINDRANCE_STEP_UNDECLARED: "a step waits for a job that no live instance declares",
	}[j.GetHindrance()]
}

func jobShowCommand() *cobra.Command {
	var eachShard bool
	cmd := command("show JOB", "Show a job's state, its settings and who holds its shards",
		onJob(func(ctx context.Context, s *session, job remote.Address, _ []string) error {
			if eachShard {
				return showAssignments(ctx, s, job)
			}
			return showJob(ctx, s, job)
		}), jobs)
	cmd.Flags().BoolVar(&eachShard, "shards", false, "list each shard instead, with its instance and what it is doing")
	return cmd
}

func showJob(ctx context.Context, s *session, job remote.Address) error {
	j, err := s.api.GetJob(ctx, job.JobRequest())
	if err != nil {
		return err
	}
	if s.asJSON {
		s.JSON(screen.Message{Message: j})
		return nil
	}
	facts := jobFacts(j)
	if j.GetShape() == apipb.Shape_SHAPE_TASKS {
		// The rest comes from the console's memory, and is worth showing while etcd is away.
		if counts, err := s.api.CountTasks(ctx, job.JobRequest()); err == nil {
			facts.Add("Tasks", fmt.Sprintf("%d%s pending, %d running, %d%s failed",
				counts.GetPending(), given(counts.GetPendingAtLeast(), "+"), counts.GetRunning(), counts.GetFailed(), given(counts.GetFailedAtLeast(), "+")))
		} else {
			s.Remark("Cannot count the tasks: %v", s.api.Explain(err))
		}
	}
	s.Table(facts)

	if len(j.GetHoldings()) > 0 {
		rows := [][]string{{"INSTANCE", strings.ToUpper(unit(j.GetShape())), "STATES"}}
		for _, h := range j.GetHoldings() {
			rows = append(rows, []string{cmp.Or(h.GetInstance().GetName(), "(unassigned)"), number(h.GetShards().GetTotal()), shardStates(h.GetShards())})
		}
		s.Gap()
		s.Table(rows)
	}
	printSettings(s, j.GetSettings())
	return nil
}

// printSettings leaves out those that the job does not use.
func printSettings(s *session, settings []*apipb.Setting) {
	rows := [][]string{{"SETTING", "VALUE", "OVERRIDES"}}
	for _, setting := range settings {
		value, declared := setting.GetValue(), setting.GetDeclared()
		overridden := setting.GetOverridden() || value != declared
		if value != "" || overridden {
			rows = append(rows, []string{setting.GetKey(), screen.Brief(value), given(overridden, cmp.Or(screen.Brief(declared), "(unset)"))})
		}
	}
	s.Gap()
	s.Table(rows)
}

func jobFacts(j *apipb.Job) (facts screen.Facts) {
	facts.Add("Job", j.GetApp()+"/"+j.GetName())
	facts.Add("Description", j.GetDescription())
	facts.Add("State", jobState(j))
	facts.Add("Not firing", hindrance(j))
	facts.Add("Schedule", j.GetScheduleWords())
	facts.Add("Next fire", whenIn(j.GetNextFireTime(), shownZone(j.GetZone())))
	switch j.GetShape() {
	case apipb.Shape_SHAPE_UNSPECIFIED:
		facts.Add("Shards", number(j.GetShards())+given(len(j.GetDisabledShards()) > 0, fmt.Sprint(", disabled: ", j.GetDisabledShards())))
	case apipb.Shape_SHAPE_WORKFLOW:
		facts.Add("Steps", fmt.Sprintf("%d; 'shardcron workflow show %s/%s' draws them", j.GetShards(), j.GetApp(), j.GetName()))
	case apipb.Shape_SHAPE_MAP:
		facts.Add("Subtasks", "as many as each run's split makes")
	default:
	}
	facts.Add("Strategy", j.GetStrategyFallback())
	facts.Add("Runs", join(", ", some(j.GetOpenRuns(), "open"), some(j.GetQueuedRuns(), "waiting")))
	if last := j.GetLastRun(); last != nil {
		facts.Add("Last run", join(" ", last.GetId(), word(last.GetOutcome()), "at", when(last.GetEndTime())))
	}
	if last := j.GetLastFailure(); last != nil {
		facts.Add("Last failure", join(" ", last.GetRunId(), "at", when(last.GetTime())))
		facts.Add("Its cause", failure(last, j.GetShape()))
	}
	facts.Add("Version", j.GetVersion())
	return facts
}

func showAssignments(ctx context.Context, s *session, job remote.Address) error {
	list, err := s.api.Assignments(ctx, job)
	if err != nil {
		return err
	}
	listing[*apipb.Assignment]{
		header: "SHARD STATE INSTANCE RUN ATTEMPTS PROGRESS PARAM",
		none:   "No instance holds a shard of the job. Shards are dealt out when it fires.",
		row: func(a *apipb.Assignment) []string {
			moved := a.GetOwner() != nil && a.GetOwner().GetId() != a.GetHolder().GetId()
			return []string{
				number(a.GetShard()), word(a.GetState()), a.GetHolder().GetName() + given(moved, " (for "+a.GetOwner().GetName()+")"),
				a.GetRunId(), given(a.GetAttempts() > 0, number(a.GetAttempts())),
				progress(a.GetProgress().GetDone(), a.GetProgress().GetTotal()), screen.Brief(a.GetParam()),
			}
		},
	}.print(s, list)
	return nil
}
