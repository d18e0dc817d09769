package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/console/internal/access"
	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

var taskStates = map[sdk.TaskState]apipb.TaskState{
	sdk.TaskPending:   apipb.TaskState_TASK_STATE_PENDING,
	sdk.TaskRunning:   apipb.TaskState_TASK_STATE_RUNNING,
	sdk.TaskSucceeded: apipb.TaskState_TASK_STATE_SUCCEEDED,
	sdk.TaskFailed:    apipb.TaskState_TASK_STATE_FAILED,
	sdk.TaskCancelled: apipb.TaskState_TASK_STATE_CANCELLED,
}

var listedStates = map[apipb.TaskState]sdk.TaskState{
	apipb.TaskState_TASK_STATE_UNSPECIFIED: sdk.TaskPending,
	apipb.TaskState_TASK_STATE_PENDING:     sdk.TaskPending,
	apipb.TaskState_TASK_STATE_RUNNING:     sdk.TaskRunning,
	apipb.TaskState_TASK_STATE_FAILED:      sdk.TaskFailed,
}

type jobRequest interface {
	GetApp() string
	GetJob() string
}

// askEtcd makes a read with the client, of a job that the console knows.
func (s *Service) askEtcd(ctx context.Context, req jobRequest, ask func(ctx context.Context, address string) error) error {
	if _, _, _, err := s.readJob(req.GetApp(), req.GetJob()); err != nil {
		return err
	}
	m, err := s.mirror(req.GetApp())
	if err = cmp.Or(err, s.Ready()); err != nil {
		return err
	}
	return statusOf(ask(m.Lend(ctx), req.GetApp()+"/"+req.GetJob())).Err()
}

// GetTask returns a task. Payloads are often customers' data, so only an operator gets one.
func (s *Service) GetTask(ctx context.Context, req *apipb.TaskRequest) (*apipb.Task, error) {
	var task sdk.TaskInfo
	err := s.askEtcd(ctx, req, func(ctx context.Context, address string) (err error) {
		task, err = s.client.Task(ctx, address, req.GetKey())
		return err
	})
	if err != nil {
		return nil, err
	}
	out := describeTask(task)
	switch _, operator, _ := access.Caller(ctx); {
	case !operator || len(task.Payload) == 0:
	case utf8.Valid(task.Payload):
		out.Data = &apipb.Task_Payload{Payload: string(task.Payload)}
	default:
		out.Data = &apipb.Task_PayloadBytes{PayloadBytes: task.Payload}
	}
	return out, nil
}

// ListTasks returns a page of a job's tasks in one state, without their payloads.
func (s *Service) ListTasks(ctx context.Context, req *apipb.ListTasksRequest) (*apipb.ListTasksResponse, error) {
	size, err := history.PageSize(req)
	if err != nil {
		return nil, err
	}
	after, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	if err != nil {
		return nil, errBadToken
	}
	state, listed := listedStates[req.GetState()]
	if !listed {
		return nil, status.Errorf(codes.InvalidArgument, "state is %v, and such tasks are not listed; ask for pending, running or failed ones, or for one by its key", req.GetState())
	}
	var found sdk.TaskPage
	err = s.askEtcd(ctx, req, func(ctx context.Context, address string) (err error) {
		found, err = s.client.ListTasks(ctx, address, sdk.TaskQuery{State: state, After: string(after), Limit: min(int(size), sdk.MaxTaskPage)})
		return err
	})
	if err != nil {
		return nil, err
	}
	out := &apipb.ListTasksResponse{NextPageToken: base64.RawURLEncoding.EncodeToString([]byte(found.Next))}
	for _, task := range found.Tasks {
		out.Tasks = append(out.Tasks, describeTask(task))
	}
	return out, nil
}

func describeTask(t sdk.TaskInfo) *apipb.Task {
	at := func(t time.Time) *timestamppb.Timestamp {
		if t.IsZero() {
			return nil
		}
		return timestamppb.New(t)
	}
	return &apipb.Task{
		Key: t.Key, State: taskStates[t.State], DueTime: at(t.Due), EnqueueTime: at(t.Enqueued), EndTime: at(t.Ended), RetryTime: at(t.NextAttempt),
		Attempts: int32(t.Attempts), Error: t.Error, RunId: t.RunID, Shard: int32(t.Shard), PayloadSize: int32(len(t.Payload)),
	}
}

type dueRequest interface {
	GetDueTime() *timestamppb.Timestamp
	GetDelay() *durationpb.Duration
}

// dueOf returns now if the request names no time. Errors start with the field's name.
func dueOf(req dueRequest, now time.Time) (time.Time, error) {
	at, delay := req.GetDueTime(), req.GetDelay()
	switch {
	case at != nil && !at.IsValid():
		return now, fmt.Errorf("due_time is not a time: %w", at.CheckValid())
	case at != nil:
		return at.AsTime(), nil
	case delay.AsDuration() < 0:
		return now, fmt.Errorf("delay is %s; use 0s or more", delay.AsDuration())
	}
	return now.Add(delay.AsDuration()), nil
}

// EnqueueTasks adds tasks to a job's queue. The audit trail has no payloads, since viewers read it.
func (s *Service) EnqueueTasks(ctx context.Context, req *apipb.EnqueueTasksRequest) (*apipb.EnqueueTasksResponse, error) {
	entry := &apipb.AuditEntry{Action: "enqueue", App: req.GetApp(), Job: req.GetJob()}
	if len(req.GetTasks()) == 0 {
		return nil, s.refuse(ctx, entry, status.Error(codes.InvalidArgument, "tasks is empty; give at least one, with a key"))
	}
	entry.Detail = "task " + show(req.Tasks[0].GetKey())
	if more := len(req.Tasks) - 1; more > 0 {
		entry.Detail += fmt.Sprintf(" and %d more", more)
	}
	tasks, now := make([]sdk.Task, len(req.Tasks)), time.Now()
	for i, t := range req.Tasks {
		due, err := dueOf(t, now)
		if err != nil {
			return nil, s.refuse(ctx, entry, status.Errorf(codes.InvalidArgument, "tasks[%d].%v", i, err))
		}
		// At most one of the two is set.
		tasks[i] = sdk.Task{Key: t.GetKey(), Payload: append(t.GetPayloadBytes(), t.GetPayload()...), Due: due}
	}
	out := &apipb.EnqueueTasksResponse{}
	err := s.changeTasks(ctx, entry, func(ctx context.Context, address string) (err error) {
		if out.Added, err = s.client.Enqueue(ctx, address, tasks...); err == nil {
			entry.Detail += fmt.Sprintf("; new: %d", countTrue(out.Added))
		}
		return err
	})
	return out, err
}

func countTrue(flags []bool) (n int) {
	for _, set := range flags {
		if set {
			n++
		}
	}
	return n
}

// CancelTask takes a task out of its queue, unless it has started.
func (s *Service) CancelTask(ctx context.Context, req *apipb.TaskRequest) (*apipb.Done, error) {
	entry := &apipb.AuditEntry{Action: "cancel-task", App: req.GetApp(), Job: req.GetJob(), Detail: "task " + show(req.GetKey())}
	return &apipb.Done{}, s.changeTasks(ctx, entry, func(ctx context.Context, address string) error {
		return s.client.CancelTask(ctx, address, req.GetKey())
	})
}

// RescheduleTask gives a task another due time, unless it has started.
func (s *Service) RescheduleTask(ctx context.Context, req *apipb.RescheduleTaskRequest) (*apipb.Done, error) {
	entry := &apipb.AuditEntry{Action: "reschedule-task", App: req.GetApp(), Job: req.GetJob(), Detail: "task " + show(req.GetKey())}
	if req.GetDue() == nil {
		return nil, s.refuse(ctx, entry, status.Error(codes.InvalidArgument, "set due_time or delay"))
	}
	due, err := dueOf(req, time.Now())
	if err != nil {
		return nil, s.refuse(ctx, entry, status.Error(codes.InvalidArgument, err.Error()))
	}
	entry.Detail += "; due " + due.UTC().Format(time.RFC3339)
	return &apipb.Done{}, s.changeTasks(ctx, entry, func(ctx context.Context, address string) error {
		return s.client.RescheduleTask(ctx, address, req.GetKey(), due)
	})
}

// RetryTask puts a task that has failed for good back in its queue.
func (s *Service) RetryTask(ctx context.Context, req *apipb.TaskRequest) (*apipb.Done, error) {
	entry := &apipb.AuditEntry{Action: "retry-task", App: req.GetApp(), Job: req.GetJob(), Detail: "task " + show(req.GetKey())}
	return &apipb.Done{}, s.changeTasks(ctx, entry, func(ctx context.Context, address string) error {
		return s.client.RetryTask(ctx, address, req.GetKey())
	})
}

func (s *Service) changeTasks(ctx context.Context, entry *apipb.AuditEntry, do func(ctx context.Context, address string) error) error {
	defer s.changed.Raise() // no mirror watches the queue, and open pages show it
	defer s.taskCounts.Delete(entry.App + "/" + entry.Job)
	return s.actOnJob(ctx, entry, do)
}
