package sdk

import (
	"context"
	"errors"
	"time"
)

// The limits on delayed tasks.
const (
	// MaxTaskKey and MaxTaskPayload are in bytes.
	MaxTaskKey     = 256
	MaxTaskPayload = 64 << 10
	// MaxTaskBatch is the most tasks in one [Client.Enqueue], and
	// MaxTaskBatchBytes the most that their payloads may come to.
	MaxTaskBatch      = 10_000
	MaxTaskBatchBytes = 16 << 20
	// MaxTaskPage is the most tasks in one [TaskPage].
	MaxTaskPage = 500
)

// Task is one piece of work for a job, to be done at a time of its own.
type Task struct {
	// Key names the task within its job, such as an order's id. It is required.
	Key string
	// Payload is for the handler.
	Payload []byte
	// Due is the earliest that the task may start. Default: now.
	Due time.Time
}

// Tasks is a [Handler] of delayed tasks. It is called once for each attempt of
// a task that [Client.Enqueue] has added. Registering it gives the job the mode tasks.
type Tasks func(ctx context.Context, s Shard, t Task) error

// Run calls f with the shard's task.
func (f Tasks) Run(ctx context.Context, s Shard) error {
	if s.Task == nil {
		return Permanent(errors.New("the handler is for delayed tasks, and the shard has none; give the job the mode tasks"))
	}
	return f(ctx, s, *s.Task)
}

// TaskState is where a task stands.
type TaskState string

// The states of a task.
const (
	// TaskPending waits for its time, for room, or for its next attempt.
	TaskPending TaskState = "pending"
	// TaskRunning has been handed over to be run, and can no longer be cancelled.
	TaskRunning   TaskState = "running"
	TaskSucceeded TaskState = "succeeded"
	// TaskFailed has no attempts left, or was killed or lost. It can be retried.
	TaskFailed    TaskState = "failed"
	TaskCancelled TaskState = "cancelled"
)

// TaskInfo is a task and what has become of it. The payload of one that has
// succeeded or been cancelled is not kept.
type TaskInfo struct {
	Task
	// State says how far the task has come.
	State TaskState
	// Attempts counts those that have ended, and Error is that of the last that failed.
	Attempts int
	Error    string
	// Enqueued is when it was added.
	Enqueued time.Time
	// Ended is when it failed for good or was cancelled. The time of a success
	// is in the job's history alone.
	Ended time.Time
	// NextAttempt is set while it waits for another attempt.
	NextAttempt time.Time
	// RunID and Shard say where a running task is. RunID is empty until it has a shard.
	RunID string
	Shard int
}

// TaskQuery chooses a page of a job's tasks.
type TaskQuery struct {
	// State is pending, running or failed. Default: pending.
	State TaskState
	// After is the Next of the page before.
	After string
	// Limit is at most [MaxTaskPage]. Default: 100.
	Limit int
}

// TaskPage is some of a job's tasks.
type TaskPage struct {
	// Tasks holds this page's tasks.
	Tasks []TaskInfo
	// Next leads to the following page. It is empty on the last.
	Next string
}

// TaskCounts is how many tasks a job has.
type TaskCounts struct {
	// Pending, Running and Failed count the tasks in each state.
	Pending, Running, Failed int
	// A long list is not counted to its end. These say that there may be more.
	PendingAtLeast, FailedAtLeast bool
}
