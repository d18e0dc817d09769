package sdk

import (
	"errors"
	"fmt"
)

// The errors of a [Client]. Test for them with [errors.Is].
var (
	// ErrUnavailable means that etcd did not answer in time. A change that was
	// under way may or may not have been made.
	ErrUnavailable = errors.New("etcd is unavailable")
	// ErrClosed means that [Client.Close] has been called.
	ErrClosed = errors.New("the client is closed")

	// ErrUnknownJob means that the job has never been declared, or has been deleted.
	ErrUnknownJob = errors.New("unknown job")
	// ErrUnknownRun means that no run has the id, or that its records have expired.
	ErrUnknownRun = errors.New("unknown run")
	// ErrUnknownTask means that no task of the job has the key, or that it ended long ago.
	ErrUnknownTask = errors.New("unknown task")
	// ErrUnknownInstance means that no live instance has the name.
	ErrUnknownInstance = errors.New("unknown instance")

	// ErrInvalid means that an argument is wrong.
	ErrInvalid = errors.New("invalid argument")
	// ErrBadShards means that the job has no such shards to choose. It is an [ErrInvalid].
	ErrBadShards = refuse(ErrInvalid, "cannot choose these shards")
	// ErrFutureFire means that a fire time has yet to come. It is an [ErrInvalid].
	ErrFutureFire = refuse(ErrInvalid, "the fire time is in the future")
	// ErrTooLarge means that an argument is over its limit. It is an [ErrInvalid].
	ErrTooLarge = refuse(ErrInvalid, "too large")

	// ErrContinuous means that the job is always on or has a run window, and so takes no triggers.
	ErrContinuous = errors.New("the job runs continuously")
	// ErrTooManyRequests means that the job has [MaxWaiting] requests waiting.
	ErrTooManyRequests = errors.New("too many waiting requests")
	// ErrNoSpace means that etcd is too full to take more tasks.
	ErrNoSpace = errors.New("etcd is nearly full")
	// ErrTaskStarted means that the task has been handed over to be run.
	ErrTaskStarted = errors.New("the task has started")
	// ErrEnded means that what was to be killed, cancelled or rescheduled has already ended.
	ErrEnded = errors.New("already ended")
	// ErrNotStarted means that the run still waits in line, and has no shards yet.
	ErrNotStarted = errors.New("the run has not started")
	// ErrNotEnded means that the run is not over.
	ErrNotEnded = errors.New("the run has not ended")
	// ErrNothingToRetry means that no shard of the run is left failed, lost or
	// cancelled, or that the task has not failed.
	ErrNothingToRetry = errors.New("nothing to retry")
	// ErrConflict means that someone else has changed the job's overrides.
	ErrConflict = errors.New("the overrides have changed")
	// ErrDeclared means that a live instance declares the job.
	ErrDeclared = errors.New("the job is still declared")
)

// refusalError is an error of some kind that speaks in its own words.
type refusalError struct {
	error
	kind error
}

func (r *refusalError) Unwrap() []error { return []error{r.kind, r.error} }

func refuse(kind error, format string, args ...any) error {
	return &refusalError{fmt.Errorf(format, args...), kind}
}
