//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

// tasksAtOnce is the limit for each executor.
const tasksAtOnce = 4

// taskEvent is the start of a task.
type taskEvent struct {
	Executor, Key string
	Attempt       int
	Lag           time.Duration
}

var taskRole = fleetRole("tasks", declareTasks)

// declareTasks holds a task for as long as a file exists that its payload names.
func declareTasks(m member, executor *sdk.Executor, send func(taskEvent)) error {
	return executor.Register(sdk.Job{Name: "expire", MaxShardsPerInstance: tasksAtOnce}, sdk.Tasks(func(ctx context.Context, s sdk.Shard, t sdk.Task) error {
		if send(taskEvent{m.Name, t.Key, s.Attempt, time.Since(t.Due)}); len(t.Payload) > 0 {
			return m.waitWhile(ctx, string(t.Payload))
		}
		return nil
	}))
}

// taskShop is a leader, a follower and a client.
type taskShop struct{ *fleet[taskEvent] }

func newTaskShop(t *testing.T) taskShop {
	s := taskShop{newFleet(t, taskRole, "shop")}
	s.startPair("shop")
	return s
}

func (s taskShop) starts(keys ...string) []taskEvent {
	return s.where(func(e taskEvent) bool { return slices.Contains(keys, e.Key) })
}

// enqueue adds n tasks that fall due over time, and returns them and their keys.
func (s taskShop) enqueue(name string, n int, first sdk.Task, gap time.Duration) (tasks []sdk.Task, keys []string) {
	for i := range n {
		keys = append(keys, name+strconv.Itoa(i))
		tasks = append(tasks, sdk.Task{Key: keys[i], Payload: first.Payload, Due: first.Due.Add(time.Duration(i) * gap)})
	}
	_, err := s.Enqueue(s.t.Context(), "expire", tasks...)
	s.must(err)
	return tasks, keys
}

// finish waits until no task is left, and then for the executors' last words.
func (s taskShop) finish() {
	s.await("the last task to end", func() bool {
		n, err := s.CountTasks(s.t.Context(), "expire")
		return err == nil && n == sdk.TaskCounts{}
	})
	s.kill("leader")
	s.kill("follower")
	if early := s.where(func(e taskEvent) bool { return e.Lag < 0 }); len(early) > 0 {
		s.t.Errorf("tasks started early: %+v", early)
	}
}

func TestAfterAKillJustTheTasksThatWereRunningStartAgain(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"leader", "follower"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			s := newTaskShop(t)
			release := s.touch("hold")
			_, held := s.enqueue("held", 2*tasksAtOnce, sdk.Task{Payload: []byte("hold"), Due: time.Now()}, 0)
			s.await("both executors to be full", func() bool { return len(s.starts(held...)) == len(held) })
			// Some fall due before the kill, some before it is noticed, and some after.
			_, others := s.enqueue("other", 500, sdk.Task{Due: time.Now()}, 8*time.Millisecond)

			s.kill(victim)
			s.must(s.CancelTask(t.Context(), "expire", others[0]))
			if err := s.CancelTask(t.Context(), "expire", held[0]); !errors.Is(err, sdk.ErrTaskStarted) {
				t.Errorf("the cancel of a running task gave %v", err)
			}
			release()
			s.finish()

			for _, key := range slices.Concat(held, others) {
				starts, want := s.starts(key), 1
				if key == others[0] {
					want = 0
				} else if slices.ContainsFunc(starts, func(e taskEvent) bool { return e.Executor == victim }) {
					want = 2
				}
				if len(starts) != want || want == 2 && starts[1].Attempt != 2 {
					t.Errorf("want %d starts of %s, got %+v", want, key, starts)
				}
			}
		})
	}
}

func TestACancelThatRacesTheStartTellsTheTruth(t *testing.T) {
	t.Parallel()
	const callers = 8
	s := newTaskShop(t)
	tasks, _ := s.enqueue("order", 400, sdk.Task{Due: time.Now().Add(time.Second)}, 5*time.Millisecond)
	answers := make([]error, len(tasks))
	var racing sync.WaitGroup
	for caller := range callers {
		racing.Go(func() {
			for i := caller; i < len(tasks); i += callers {
				// From just before a task is due to just after the latest that its bundle is.
				time.Sleep(time.Until(tasks[i].Due.Add(time.Duration(i%37-10) * time.Millisecond)))
				answers[i] = s.CancelTask(t.Context(), "expire", tasks[i].Key)
			}
		})
	}
	racing.Wait()
	s.finish()

	tally := map[string]int{}
	for i, err := range answers {
		late := errors.Is(err, sdk.ErrTaskStarted) || errors.Is(err, sdk.ErrEnded)
		starts := s.starts(tasks[i].Key)
		if tally[fmt.Sprint("too late: ", late)]++; (err != nil || len(starts) != 0) && (!late || len(starts) != 1) {
			t.Errorf("the cancel of %s gave %v, and it started as %+v", tasks[i].Key, err, starts)
		}
	}
	t.Log(tally)
}
