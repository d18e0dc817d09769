package web

import (
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/proto/apipb"
)

var (
	delayInput = input{Name: "delay", Label: "Delay", Hint: "From now, such as 30m or 1h30m.", Kind: "text"}
	dueInput   = input{Name: "due", Label: "Due", Hint: "In place of a delay. With neither, it is due now.", Kind: "datetime-local"}

	enqueueTask = action{
		Name: "enqueue", Label: "Enqueue", under: jobPath, do: call.enqueue, done: "The task is enqueued.",
		Explain: "Adds one task, which runs when it is due.",
		Inputs: []input{
			{Name: "key", Label: "Key", Hint: "It names the task, such as order-1042.", Kind: "text", Required: true},
			{Name: "payload", Label: "Payload", Hint: "Text of at most 64 KiB.", Kind: "textarea"},
			delayInput, dueInput,
		},
	}
	rescheduleTask = action{
		Name: "reschedule-task", Label: "Reschedule", under: jobPath, do: call.reschedule, done: "The task is rescheduled.",
		Explain: "Gives the task another due time, unless it has started.",
		Inputs:  []input{delayInput, dueInput},
	}
	cancelTask = action{
		Name: "cancel-task", Label: "Cancel task", under: jobPath, do: call.cancelTask, done: "The task is cancelled, and will not run.", Danger: true,
		Explain: "Takes the task off its list for good, unless it has started.",
	}
	retryTask = action{Name: "retry-task", Label: "Retry", under: jobPath, do: call.retryTask, done: "The task is back in the queue."}
)

func (c call) task() *apipb.TaskRequest {
	return &apipb.TaskRequest{App: c.app(), Job: c.job(), Key: c.r.FormValue("key")}
}

// due reads a time, or if that is nil, a delay.
func (c call) due() (*timestamppb.Timestamp, *durationpb.Duration, error) {
	at, err := c.timeField(c.r, "due", c.r.FormValue("zone"))
	text := typed(c.r, "delay")
	switch {
	case err != nil || text == "":
		return at, durationpb.New(0), err
	case at != nil:
		return nil, nil, invalid(c.t("Both a delay and a due time are given; clear one."))
	}
	delay, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || delay < 0 {
		return nil, nil, invalid(c.t("The delay is %.40q; use a duration such as 30m or 1h30m.", text))
	}
	return nil, durationpb.New(delay), nil
}

func (c call) enqueue() (string, error) {
	at, delay, err := c.due()
	if err != nil {
		return "", err
	}
	task := &apipb.NewTask{Key: typed(c.r, "key"), Data: &apipb.NewTask_Payload{Payload: verbatim(c.r, "payload")}, Due: &apipb.NewTask_Delay{Delay: delay}}
	if at != nil {
		task.Due = &apipb.NewTask_DueTime{DueTime: at}
	}
	got, err := c.api.EnqueueTasks(c.r.Context(), &apipb.EnqueueTasksRequest{App: c.app(), Job: c.job(), Tasks: []*apipb.NewTask{task}})
	if err == nil && !got.GetAdded()[0] {
		err = status.Error(codes.AlreadyExists, c.t("The job already has a task with this key, so nothing changed. Use another key, or look that task up."))
	}
	return taskURL(c.app(), c.job(), task.GetKey()), err
}

func (c call) reschedule() (string, error) {
	at, delay, err := c.due()
	if err != nil {
		return "", err
	}
	req := &apipb.RescheduleTaskRequest{App: c.app(), Job: c.job(), Key: c.r.FormValue("key"), Due: &apipb.RescheduleTaskRequest_Delay{Delay: delay}}
	if at != nil {
		req.Due = &apipb.RescheduleTaskRequest_DueTime{DueTime: at}
	}
	_, err = c.api.RescheduleTask(c.r.Context(), req)
	return "", err
}

func (c call) cancelTask() (string, error) {
	_, err := c.api.CancelTask(c.r.Context(), c.task())
	return "", err
}

func (c call) retryTask() (string, error) {
	_, err := c.api.RetryTask(c.r.Context(), c.task())
	return "", err
}
