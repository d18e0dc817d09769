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

func taskCommand() *cobra.Command {
	queues := jobsOf(apipb.Shape_SHAPE_TASKS)
	cmd := group("task", "Enqueue delayed tasks, look at them, and change them",
		enqueueCommand(queues), taskListCommand(queues), rescheduleCommand(queues),
		command("show JOB KEY", "Show a task, and to an operator its payload", onTask(showTask), queues),
		command("cancel JOB KEY", "Cancel a task that has not started, or take a failed one off the list", onTask(cancelTask), queues),
		command("retry JOB KEY", "Run a task that has failed for good again", onTask(retryTask), queues))
	cmd.Long = cmd.Short + ".\nA JOB has the mode tasks. Put -- before a KEY that starts with a dash."
	return cmd
}

func onTask(do func(context.Context, *session, *apipb.TaskRequest) error) action {
	return onJob(func(ctx context.Context, s *session, job remote.Address, rest []string) error {
		return do(ctx, s, &apipb.TaskRequest{App: job.App, Job: job.Name, Key: rest[0]})
	})
}

func cancelTask(ctx context.Context, s *session, task *apipb.TaskRequest) error {
	done, err := s.api.CancelTask(ctx, task)
	if err == nil {
		s.report(done, "Cancelled task %s.", task.Key)
	}
	return err
}

func retryTask(ctx context.Context, s *session, task *apipb.TaskRequest) error {
	done, err := s.api.RetryTask(ctx, task)
	if err == nil {
		s.report(done, "Task %s is pending again, and due now.", task.Key)
	}
	return err
}

func rescheduleCommand(complete completer) *cobra.Command {
	var due dueText
	cmd := command("reschedule JOB KEY", "Give a task another due time, unless it has started",
		onTask(func(ctx context.Context, s *session, task *apipb.TaskRequest) error {
			zone, err := s.zoneOf(ctx, remote.Address{App: task.App, Name: task.Job})
			if err != nil {
				return err
			}
			read, err := due.read("--", zone)
			if err != nil {
				return err
			}
			req := &apipb.RescheduleTaskRequest{App: task.App, Job: task.Job, Key: task.Key}
			switch {
			case read.at != nil:
				req.Due = &apipb.RescheduleTaskRequest_DueTime{DueTime: read.at}
			case read.delay != nil:
				req.Due = &apipb.RescheduleTaskRequest_Delay{Delay: read.delay}
			default:
				return remote.Failf(remote.Invalid, "the new time is missing; give --in, such as --in 30m, or --at")
			}
			done, err := s.api.RescheduleTask(ctx, req)
			if err == nil {
				s.report(done, "Task %s is due %s.", task.Key, read.words(zone))
			}
			return err
		}), complete)
	due.addFlags(cmd)
	return cmd
}

func taskListCommand(complete completer) *cobra.Command {
	states := []string{"pending", "running", "failed"}
	var state string
	cmd := listing[*apipb.Task]{
		header: "KEY STATE DUE ATTEMPTS RUN ERROR",
		none:   "No task is in this state. --state picks pending, running or failed ones.",
		row: func(t *apipb.Task) []string {
			return []string{t.GetKey(), word(t.GetState()), when(t.GetDueTime()), number(t.GetAttempts()), t.GetRunId(), screen.Brief(t.GetError())}
		},
	}.command("list JOB", "List a job's pending, running or failed tasks", recent,
		func(ctx context.Context, s *session, args []string, limit int) (list remote.List[*apipb.Task], err error) {
			picked := apipb.TaskState(apipb.TaskState_value["TASK_STATE_"+strings.ToUpper(strings.TrimSpace(state))])
			if !slices.Contains(states, word(picked)) {
				return list, remote.Failf(remote.Invalid, "--state: %.40q is not listed; use %s, or 'shardcron task show' for one task", state, strings.Join(states, ", "))
			}
			job, err := s.api.FindJob(ctx, args[0])
			if err != nil {
				return list, err
			}
			return s.api.Tasks(ctx, &apipb.ListTasksRequest{App: job.App, Job: job.Name, State: picked}, limit)
		}, complete)
	cmd.Flags().StringVar(&state, "state", states[0], "list those in this `state`: "+strings.Join(states, ", "))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func showTask(ctx context.Context, s *session, req *apipb.TaskRequest) error {
	task, err := s.api.GetTask(ctx, req)
	if err != nil {
		return err
	}
	if task.GetPayloadSize() > 0 && task.GetData() == nil {
		s.Remark("The payload is shown only to an operator.")
	}
	if s.asJSON {
		s.JSON(screen.Message{Message: task})
		return nil
	}
	var facts screen.Facts
	facts.Add("Task", task.GetKey())
	facts.Add("State", word(task.GetState()))
	facts.Add("Due", when(task.GetDueTime()))
	facts.Add("Enqueued", when(task.GetEnqueueTime()))
	facts.Add("Attempts", some(task.GetAttempts(), "ended"))
	facts.Add("Next attempt", when(task.GetRetryTime()))
	facts.Add("Run", given(task.GetRunId() != "", fmt.Sprintf("%s, shard %d", task.GetRunId(), task.GetShard())))
	facts.Add("Ended", when(task.GetEndTime()))
	facts.Add("Payload", some(task.GetPayloadSize(), "bytes"))
	s.Table(facts)
	quoteUnder(s, "Last error:", task.GetError())
	quoteUnder(s, "Payload:", cmp.Or(task.GetPayload(), given(task.GetPayloadBytes() != nil, "(not text; --json has it in base64)")))
	return nil
}
