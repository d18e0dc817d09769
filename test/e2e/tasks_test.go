//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/cluster"
	"github.com/shardcron/shardcron/test/proc"
)

// tasksAtOnce is the limit for each executor.
const tasksAtOnce = 4

// taskOrder starts an executor. The next one releases the tasks that it holds.
type taskOrder struct{ Name, Endpoint string }

// taskEvent is the start of a task, or else the executor's election.
type taskEvent struct {
	Executor, Key string
	Attempt       int
	Lag           time.Duration
}

// taskRole holds each task that has a payload until it is told to go on.
var taskRole = proc.Role[taskOrder, taskEvent]{Name: "tasks", Main: runTaskExecutor}

func init() { taskRole.RunIfChosen() } //nolint:gochecknoinits // it must take over a child before any test runs

func runTaskExecutor(ctx context.Context, orders <-chan taskOrder, send func(taskEvent)) error {
	order, released := <-orders, make(chan struct{})
	go func() { <-orders; close(released) }()
	executor, err := sdk.New(sdk.Config{
		App: "shop", Name: order.Name, Endpoints: []string{order.Endpoint}, LeaseTTL: cluster.LeaseTTL, Logger: slog.New(slog.DiscardHandler),
		Listeners: sdk.Listeners{Leadership: func(bool) { send(taskEvent{Executor: order.Name}) }},
	})
	if err != nil {
		return err
	}
	err = executor.Register(sdk.Job{Name: "expire", MaxShardsPerInstance: tasksAtOnce}, sdk.Tasks(func(_ context.Context, s sdk.Shard, t sdk.Task) error {
		if send(taskEvent{order.Name, t.Key, s.Attempt, time.Since(t.Due)}); len(t.Payload) > 0 {
			<-released
		}
		return nil
	}))
	if err != nil {
		return err
	}
	return executor.Run(ctx)
}

// taskShop is a leader, a follower and a client.
type taskShop struct {
	*sdk.Client
	t         *testing.T
	processes map[string]*proc.Process[taskOrder]

	mu     sync.Mutex
	events map[string][]taskEvent // by key
}

func newTaskShop(t *testing.T) *taskShop {
	s := &taskShop{t: t, processes: map[string]*proc.Process[taskOrder]{}, events: map[string][]taskEvent{}}
	endpoint := cluster.StartEtcd(t, 1).Endpoint()
	for _, name := range []string{"leader", "follower"} {
		p, err := taskRole.Start(taskOrder{name, endpoint}, s.note, func(line string) { t.Errorf("%s: %s", name, line) })
		s.must(err)
		s.processes[name] = p
		t.Cleanup(p.Kill)
		s.await("the first leads", func() bool { return len(s.starts("")) > 0 })
	}
	var err error
	s.Client, err = sdk.NewClient(sdk.Config{App: "shop", Endpoints: []string{endpoint}})
	s.must(err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func (s *taskShop) must(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *taskShop) note(e taskEvent) {
	if e.Lag < 0 {
		s.t.Errorf("a task started early: %+v", e)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events[e.Key] = append(s.events[e.Key], e)
}

func (s *taskShop) starts(keys ...string) (events []taskEvent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		events = append(events, s.events[key]...)
	}
	return events
}

func (s *taskShop) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// enqueue adds n tasks that fall due over time, and returns them and their keys.
func (s *taskShop) enqueue(name string, n int, first sdk.Task, gap time.Duration) (tasks []sdk.Task, keys []string) {
	for i := range n {
		keys = append(keys, name+strconv.Itoa(i))
		tasks = append(tasks, sdk.Task{Key: keys[i], Payload: first.Payload, Due: first.Due.Add(time.Duration(i) * gap)})
	}
	_, err := s.Enqueue(s.t.Context(), "expire", tasks...)
	s.must(err)
	return tasks, keys
}

// finish waits until no task is left, and then for the executors' last words.
func (s *taskShop) finish() {
	s.await("no task is left", func() bool {
		n, err := s.CountTasks(s.t.Context(), "expire")
		return err == nil && n == sdk.TaskCounts{}
	})
	for _, p := range s.processes {
		p.Kill()
	}
}

func TestAfterAKillJustTheTasksThatWereRunningStartAgain(t *testing.T) {
	t.Parallel()
	for victim, survivor := range map[string]string{"leader": "follower", "follower": "leader"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			s := newTaskShop(t)
			_, held := s.enqueue("held", 2*tasksAtOnce, sdk.Task{Payload: []byte("hold"), Due: time.Now()}, 0)
			s.await("both executors are full", func() bool { return len(s.starts(held...)) == len(held) })
			// Some fall due before the kill, some before it is noticed, and some after.
			_, others := s.enqueue("other", 500, sdk.Task{Due: time.Now()}, 8*time.Millisecond)

			s.processes[victim].Kill()
			s.must(s.CancelTask(t.Context(), "expire", others[0]))
			if err := s.CancelTask(t.Context(), "expire", held[0]); !errors.Is(err, sdk.ErrTaskStarted) {
				t.Errorf("the cancel of a running task gave %v", err)
			}
			s.must(s.processes[survivor].Send(taskOrder{}))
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
