package check

import (
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
)

// tasksCase is two faultless tasks. One is enqueued twice, is put off, fails once
// and succeeds, and a cancel comes too late for it. The other is cancelled in time.
type tasksCase struct {
	history
	paid, unpaid *Task
}

func newTasksCase() *tasksCase {
	c := &tasksCase{paid: &Task{Key: "paid", End: store.TaskCancelled}, unpaid: &Task{Key: "unpaid", End: store.TaskTaken}}
	call := func(t *Task, call Call) {
		call.Began, call.Answered = c.tick(), c.tick()
		t.Calls = append(t.Calls, call)
	}
	call(c.paid, Call{Verb: Enqueue, Done: true})
	call(c.paid, Call{Verb: Cancel, Done: true})
	call(c.unpaid, Call{Verb: Enqueue, Payload: "first", Done: true})
	call(c.unpaid, Call{Verb: Enqueue, Payload: "second"})
	call(c.unpaid, Call{Verb: Reschedule, Due: c.now, Done: true})
	c.unpaid.Taken = c.tick()
	for _, state := range []State{Failed, Finished} {
		c.attempt(Attempt{Job: "orders", Task: "unpaid", Payload: "first", Clock: c.now, State: state})
	}
	call(c.unpaid, Call{Verb: Cancel, Started: true})
	return c
}

func (c *tasksCase) check() error {
	return Tasks{Spec: job.Spec{Name: "orders", Concurrency: 1}, Tasks: []*Task{c.paid, c.unpaid}}.Check(c.record)
}

func TestTasksCatchEachKindOfFault(t *testing.T) {
	catches(t, newTasksCase, map[string]func(*tasksCase){
		"taken for a duplicate":    func(c *tasksCase) { c.paid.Calls[0].Done = false },
		"a duplicate was added":    func(c *tasksCase) { c.unpaid.Calls[1].Done = true },
		"said to have started":     func(c *tasksCase) { c.unpaid.Taken = c.tick() },
		"it ran after":             func(c *tasksCase) { c.record[0].Task = "paid" },
		"and ended otherwise":      func(c *tasksCase) { c.paid.End = store.TaskFailed },
		`with payload "second"`:    func(c *tasksCase) { c.record[0].Payload = "second" },
		"when it was due":          func(c *tasksCase) { c.unpaid.Calls[2].Due = c.record[0].Clock.Add(time.Microsecond) },
		"twice at once":            func(c *tasksCase) { c.record[0].End = c.now },
		"past its concurrency":     func(c *tasksCase) { c.record[0].State = Running },
		"its success was stored":   func(c *tasksCase) { c.record[0].State = Finished },
		"has not succeeded":        func(c *tasksCase) { c.record[1].State = Killed },
		"never ended":              func(c *tasksCase) { c.unpaid.End = store.TaskQueued },
		"in another way too":       func(c *tasksCase) { c.unpaid.End = store.TaskFailed },
		"it failed, and no leader": func(c *tasksCase) { c.paid.End, c.paid.Calls = store.TaskFailed, c.paid.Calls[:1] },
		"nobody was told so":       func(c *tasksCase) { c.paid.Calls[1].Done = false },
		"ran that nobody enqueued": func(c *tasksCase) { c.record[0].Task = "stray" },
	})
}
