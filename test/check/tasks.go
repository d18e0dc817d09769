package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
)

// Verb is what a client wants done with a task.
type Verb string

// The verbs.
const (
	Enqueue    Verb = "enqueue"
	Cancel     Verb = "cancel"
	Reschedule Verb = "reschedule"
	Retry      Verb = "retry"
)

// Call is a client's call about one task, repeated until it was answered.
type Call struct {
	Verb            Verb
	Payload         string
	Due             time.Time
	Began, Answered time.Time
	// Done and Started are the answer: that it took effect, or came too late.
	Done, Started bool
	// Unsure says that an earlier try went unanswered, and may have taken effect.
	Unsure bool
}

// Task is the life of one key.
type Task struct {
	Key string
	// Calls were made one after another. The first enqueues it.
	Calls []Call
	// Taken is when a leader first took it off the queue, if one did.
	Taken time.Time
	// End is where it was once the leader had nothing in hand. One that is still
	// taken by then has succeeded.
	End store.TaskPlace
}

// Tasks is a job with mode tasks, and all that was enqueued for it.
type Tasks struct {
	Spec  job.Spec
	Tasks []*Task
}

// Check judges delayed tasks. None starts early or twice at once, each ends in one
// way, and clients were told the truth.
func (t Tasks) Check(r Record) error {
	r = r.Job(t.Spec.Name)
	faults, byKey := []error{checkLimits(t.Spec, r)}, r.by(func(a Attempt) string { return a.Task })
	for _, task := range t.Tasks {
		attempts := byKey[task.Key]
		if err := cmp.Or(task.checkAnswers(attempts), task.checkAttempts(attempts), task.checkEnd(attempts)); err != nil {
			faults = append(faults, fmt.Errorf("task %s: %w:%v", task.Key, err, attempts))
		}
		delete(byKey, task.Key)
	}
	if len(byKey) > 0 {
		faults = append(faults, fmt.Errorf("tasks ran that nobody enqueued: %v", byKey))
	}
	return errors.Join(faults...)
}

func (t *Task) checkAnswers(attempts Record) error {
	for i, c := range t.Calls {
		switch {
		case i == 0 && !c.Done && !c.Unsure:
			return errors.New("a new key was taken for a duplicate")
		case i > 0 && c.Verb == Enqueue && c.Done:
			return errors.New("a duplicate was added")
		case c.Started && (t.Taken.IsZero() || t.Taken.After(c.Answered)):
			return errors.New("it was said to have started, and no leader had taken it")
		case c.Verb != Cancel || !c.Done:
		case slices.ContainsFunc(attempts, func(a Attempt) bool { return a.Start.After(c.Answered) || a.aliveAt(c.Answered) }):
			return errors.New("it ran after it was said to be cancelled")
		case t.End != store.TaskCancelled:
			return errors.New("it was said to be cancelled, and ended otherwise")
		}
	}
	return nil
}

func (t *Task) checkAttempts(attempts Record) error {
	for i, a := range attempts {
		switch {
		case a.Payload != t.Calls[0].Payload:
			return fmt.Errorf("it ran with payload %.20q", a.Payload)
		case a.Clock.Before(t.dueAt(a.Start)):
			return fmt.Errorf("it started before %s, when it was due", t.dueAt(a.Start).Format(clock))
		case slices.ContainsFunc(attempts[:i], func(b Attempt) bool { return b.aliveAt(a.Start) }):
			return errors.New("it ran twice at once")
		case slices.ContainsFunc(attempts[:i], Attempt.stored):
			return errors.New("it ran again although its success was stored")
		}
	}
	return nil
}

// dueAt returns the earliest that the task can have been due, as things stood at a time.
func (t *Task) dueAt(at time.Time) time.Time {
	due := t.Calls[0].Due
	for _, c := range t.Calls {
		if c.Verb != Reschedule && c.Verb != Retry || c.Began.After(at) {
			continue
		}
		if c.Done && c.Answered.Before(at) || (c.Done || c.Unsure) && c.Due.Before(due) {
			due = c.Due
		}
	}
	return due
}

func (t *Task) checkEnd(attempts Record) error {
	switch {
	case t.End == store.TaskTaken:
		if len(attempts) == 0 || attempts[len(attempts)-1].State != Finished {
			return errors.New("it is gone, and has not succeeded")
		}
	case t.End != store.TaskFailed && t.End != store.TaskCancelled:
		return errors.New("it never ended")
	case slices.ContainsFunc(attempts, Attempt.stored):
		return errors.New("it succeeded, and ended in another way too")
	case t.End == store.TaskFailed && t.Taken.IsZero():
		return errors.New("it failed, and no leader had taken it")
	case t.End == store.TaskCancelled && !slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Verb == Cancel && (c.Done || c.Unsure) }):
		return errors.New("it was cancelled, and nobody was told so")
	}
	return nil
}
