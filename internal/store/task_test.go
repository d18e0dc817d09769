package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/proto/storepb"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// clerk stands in for the leader of the job "expire".
type clerk struct {
	*Term
	t      *testing.T
	number uint64
}

func newClerk(t *testing.T) *clerk {
	app, _ := newApp(t)
	term, _ := lead(t, join(t, app))
	return &clerk{Term: term, t: t}
}

// spaced returns n tasks, of which the first is due at a time.
func spaced(name string, n int, first time.Time, gap time.Duration) (tasks []*storepb.Task) {
	for i := range n {
		tasks = append(tasks, &storepb.Task{Key: fmt.Sprint(name, i), Payload: []byte(name), Due: first.Add(time.Duration(i) * gap).UnixMicro()})
	}
	return tasks
}

func (c *clerk) enqueue(tasks ...*storepb.Task) []bool {
	c.t.Helper()
	added, err := c.Enqueue(c.t.Context(), Enqueueing{Job: "expire", Tasks: tasks, At: noon})
	must(c.t, err)
	return added
}

// reload learns of the queues without a watch, and returns the claims left over.
func (c *clerk) reload() (claims int) {
	c.t.Helper()
	events, err := c.Load(c.t.Context())
	must(c.t, err)
	for _, e := range events {
		if _, ok := e.(RequestFiled); ok {
			claims++
		}
	}
	return claims
}

// claim takes up to n tasks that are due at a time, and returns the next wake-up.
func (c *clerk) claim(now time.Time, n int) (tasks []*storepb.Task, wake time.Time) {
	c.t.Helper()
	for wake = now; !wake.IsZero() && !wake.After(now); {
		var claims []Event
		var err error
		claims, wake, err = c.Claim(c.t.Context(), now, func(string) int { return n - len(tasks) })
		must(c.t, err)
		for _, e := range claims {
			tasks = append(tasks, e.(RequestFiled).Request.GetTasks().GetTasks()...)
		}
	}
	return tasks, wake
}

func (c *clerk) commit(b Batch) {
	c.t.Helper()
	c.number++
	b.Number = c.number
	must(c.t, c.Commit(c.t.Context(), &b))
}

func (c *clerk) end(fate Fate, at time.Time, tasks ...*storepb.Task) {
	c.t.Helper()
	var b Batch
	for _, t := range tasks {
		b.Tasks = append(b.Tasks, TaskEnd{"expire", t, fate, at.UnixMicro()})
	}
	c.commit(b)
}

func (c *clerk) wantPlace(key string, want TaskPlace) {
	c.t.Helper()
	found, err := c.FindTask(c.t.Context(), "expire", key)
	if must(c.t, err); found.Place != want {
		c.t.Fatalf("%s is in place %d, want %d", key, found.Place, want)
	}
}

func keysOf(tasks []*storepb.Task) (keys []string) {
	for _, t := range tasks {
		keys = append(keys, t.Key)
	}
	return keys
}

func TestEachTaskIsClaimedOnceAndNeverEarly(t *testing.T) {
	c := newClerk(t)
	large := spaced("large", 40, noon.Add(time.Second), 0)
	for _, task := range large {
		task.Payload = make([]byte, 64<<10)
	}
	all := slices.Concat(spaced("close", 2000, noon, 700*time.Microsecond), spaced("apart", 1000, noon, 21*time.Millisecond),
		spaced(strings.Repeat("long", 63), 1200, noon.Add(time.Hour), 0), large)
	if slices.Contains(c.enqueue(all...), false) {
		t.Fatal("a new key was not added")
	}
	c.reload()

	seen := map[string]bool{}
	for now := noon; len(seen) < len(all); {
		tasks, wake := c.claim(now, 1<<30)
		for _, task := range tasks {
			// Until the clock starts to leap, it goes from one wake-up to the next.
			late := now.Sub(time.UnixMicro(task.Due))
			if seen[task.Key] || late < 0 || now.Before(noon.Add(2*time.Second)) && late > bundleSpan+time.Millisecond {
				t.Fatalf("%s was claimed %v after it was due; before: %v", task.Key, late, seen[task.Key])
			}
			seen[task.Key] = true
		}
		if now = wake; now.After(noon.Add(2 * time.Second)) {
			now = now.Add(5 * time.Second)
		}
		if now.After(noon.Add(2 * time.Hour)) {
			t.Fatalf("only %d of %d tasks were claimed", len(seen), len(all))
		}
	}
	if n := count(t, c.App, "due/"); n != 0 {
		t.Errorf("%d bundles are left", n)
	}
}

func TestAClaimTakesNoMoreThanThereIsRoomFor(t *testing.T) {
	c := newClerk(t)
	all := spaced("t", 10, noon, 0)
	c.enqueue(all...)
	c.reload()
	first, wake := c.claim(noon, 3)
	if !slices.Equal(keysOf(first), keysOf(all[:3])) || !wake.IsZero() {
		t.Errorf("got %v, and a wake-up at %v with no room", keysOf(first), wake)
	}
	c.wantPlace("t2", TaskTaken)
	c.wantPlace("t3", TaskQueued)
	if n := c.reload(); n != 1 {
		t.Errorf("a new leader finds %d claims", n)
	}
	if rest, _ := c.claim(noon, 100); !slices.Equal(keysOf(rest), keysOf(all[3:])) {
		t.Errorf("then came %v", keysOf(rest))
	}
}

func TestACursorNarrowsItsReadsInACrowd(t *testing.T) {
	c := newClerk(t)
	q := queue{c.App, "expire"}
	const n = 24 * crowd
	for tasks := range slices.Chunk(spaced("t", n, noon, 0), 3000) {
		var ops []clientv3.Op
		for _, task := range tasks { // as if each were enqueued by itself
			ops = append(ops, q.write(bundled(waitingLine, []placing{{task, task.Due}}, 1)[0]))
		}
		_, err := c.transact(t.Context(), "fill", nil, nest(append(ops, q.ring(bundle{}))), nil)
		must(t, err)
	}
	c.reload()
	tasks, _ := c.claim(noon, n/3)
	if h := c.queues.heads["expire"]; h.width == 0 || h.width > 1<<spreadBits {
		t.Errorf("reads are %d wide, and take in the whole instant", h.width)
	}
	rest, _ := c.claim(noon, n)
	if got := len(slices.Compact(slices.Sorted(slices.Values(keysOf(append(tasks, rest...)))))); got != n {
		t.Errorf("claimed %d different tasks of %d", got, n)
	}
}

func TestAWriteWakesTheLeaderWhoHearsNoEchoOfItsClaim(t *testing.T) {
	c := newClerk(t)
	calls := make(chan []Event, 10)
	background(t, following(c.Term, func(events []Event) { calls <- events }))
	c.enqueue(spaced("late", 1, noon.Add(30*time.Second), 0)...)
	receive(t, calls)
	if _, wake := c.claim(noon, 1); !wake.Equal(noon.Add(30 * time.Second)) {
		t.Errorf("wakes at %v", wake)
	}
	for _, name := range []string{"soon", "next"} {
		c.enqueue(spaced(name, 1, noon.Add(-time.Hour), 0)...)
		if events := receive(t, calls); len(events) > 0 {
			t.Errorf("heard %v", events)
		}
		if tasks, _ := c.claim(noon, 5); !slices.Equal(keysOf(tasks), []string{name + "0"}) {
			t.Errorf("claimed %v", keysOf(tasks))
		}
	}
}

func TestADeposedLeaderClaimsNothing(t *testing.T) {
	c := newClerk(t)
	c.enqueue(spaced("t", 1, noon, 0)...)
	c.reload()
	must(t, c.Resign(t.Context()))
	if _, _, err := c.Claim(t.Context(), noon, func(string) int { return 1 }); !errors.Is(err, errOutOfSequence) {
		t.Errorf("got %v", err)
	}
	c.wantPlace("t0", TaskQueued)
}

func TestOfThoseWhoEnqueueAKeyOneAddsIt(t *testing.T) {
	c := newClerk(t)
	const n = 500
	var adds [n]atomic.Int32
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			tasks := slices.Concat(spaced("t", n, noon, 0)[caller*37:], spaced("t", n, noon, 0))
			added, err := c.Enqueue(t.Context(), Enqueueing{Job: "expire", Tasks: tasks, At: noon})
			if err != nil {
				t.Error(err)
			}
			for i, yes := range added {
				if yes {
					adds[(caller*37+i)%n].Add(1)
				}
			}
		})
	}
	callers.Wait()
	for i := range adds {
		if got := adds[i].Load(); got != 1 {
			t.Fatalf("t%d was added %d times", i, got)
		}
	}
	c.reload()
	if tasks, _ := c.claim(noon, 2*n); len(tasks) != n {
		t.Errorf("claimed %d tasks", len(tasks))
	}
}

func TestAWriteWhoseAnswerIsLostStillGetsItsDue(t *testing.T) {
	_, etcd := newApp(t)
	var lose atomic.Bool
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{etcd.Endpoint()}, DialOptions: []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			err := invoke(ctx, method, req, reply, cc, opts...)
			if strings.Contains(fmt.Sprint(req), "request_put") && lose.Swap(false) {
				return status.Error(codes.Unavailable, "the answer was lost")
			}
			return err
		}),
	}})
	must(t, err)
	defer client.Close()
	s, err := Open(t.Context(), Config{Client: client, Namespace: "test", Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	term, _ := lead(t, join(t, s.App("billing")))
	c := &clerk{Term: term, t: t}
	_, err = c.Enqueue(t.Context(), Enqueueing{Job: "expire", Tasks: spaced("old", 1, noon, 0), At: noon.Add(-time.Minute)})
	must(t, err)

	lose.Store(true)
	if added := c.enqueue(append(spaced("new", 1, noon.Add(time.Hour), 0), spaced("old", 1, noon, 0)...)...); !slices.Equal(added, []bool{true, false}) || lose.Load() {
		t.Errorf("added: %v", added)
	}
	c.reload()
	tasks, _ := c.claim(noon, 1)
	c.end(FateFailed, noon, tasks...)
	lose.Store(true)
	if _, done, err := c.RetryTask(t.Context(), "expire", "old0", noon); !done || err != nil || lose.Load() {
		t.Errorf("retried: %v, %v", done, err)
	}
}

func TestATaskIsEitherCancelledOrClaimed(t *testing.T) {
	c := newClerk(t)
	all := spaced("t", 200, noon, 0)
	c.enqueue(all...)
	c.reload()
	var cancelled sync.Map
	var callers sync.WaitGroup
	for some := range slices.Chunk(all, 50) {
		callers.Go(func() {
			for _, task := range some {
				_, done, err := c.CancelTask(t.Context(), "expire", task.Key, noon)
				if cancelled.Store(task.Key, done); err != nil {
					t.Error(err)
				}
			}
		})
	}
	claimed := map[string]bool{}
	for tasks, _ := c.claim(noon, 2); len(tasks) > 0; tasks, _ = c.claim(noon, 2) {
		for _, task := range tasks {
			claimed[task.Key] = true
		}
	}
	callers.Wait()
	for _, task := range all {
		if done, _ := cancelled.Load(task.Key); done == claimed[task.Key] {
			t.Errorf("%s: cancelled and claimed are both %v", task.Key, done)
		}
	}
}

func TestPagesListEachTaskOnceInOrder(t *testing.T) {
	c := newClerk(t)
	all := slices.Concat(spaced("close", 150, noon, time.Millisecond), spaced("apart", 250, noon.Add(time.Hour), time.Minute))
	c.enqueue(all...)
	var keys []string
	for after := ""; after != "" || keys == nil; {
		tasks, next, err := c.ListTasks(t.Context(), "expire", TaskQueued, after, 8)
		if must(t, err); len(tasks) != 8 {
			t.Fatalf("a page has %d tasks", len(tasks))
		}
		for _, task := range tasks {
			keys = append(keys, task.Key)
		}
		after = next
	}
	if !slices.Equal(keys, keysOf(all)) {
		t.Errorf("listed %v", keys)
	}
	if n, atLeast, err := c.CountTasks(t.Context(), "expire", TaskQueued); n != len(all) || !atLeast || err != nil {
		t.Errorf("counted %d, at least: %v, %v", n, atLeast, err)
	}
}

func TestTheSweeperForgetsWhatEndedLongAgo(t *testing.T) {
	c := newClerk(t)
	c.enqueue(spaced("t", 5, noon, 0)...)
	c.reload()
	tasks, _ := c.claim(noon, 3)
	c.end(FateSucceeded, noon, tasks[0])
	c.end(FateFailed, noon, tasks[1:]...)
	_, _, cancelErr := c.CancelTask(t.Context(), "expire", "t3", noon)
	_, _, retryErr := c.RetryTask(t.Context(), "expire", "t2", noon)
	must(t, errors.Join(cancelErr, retryErr))

	sweeper := c.NewSweeper()
	want := map[string]TaskPlace{"t0": TaskTaken, "t1": TaskFailed, "t2": TaskQueued, "t3": TaskCancelled, "t4": TaskQueued}
	for _, step := range []struct {
		age  time.Duration
		gone map[string]TaskPlace
	}{
		{keepEnded - time.Minute, nil},
		{keepEnded + time.Minute, map[string]TaskPlace{"t0": TaskUnknown, "t3": TaskUnknown}},
		{keepFailed - time.Minute, nil},
		{keepFailed + time.Minute, map[string]TaskPlace{"t1": TaskUnknown}},
	} {
		must(t, sweeper.Sweep(t.Context(), noon.Add(step.age)))
		maps.Copy(want, step.gone)
		for key, place := range want {
			c.wantPlace(key, place)
		}
	}
	if n := count(t, c.App, "ended/") + count(t, c.App, "failed/"); n != 0 {
		t.Errorf("%d bundles are left", n)
	}
}

func TestTheBusiestJobLosesItsOldestKeysPastTheLimit(t *testing.T) {
	c := newClerk(t)
	_, err := c.Enqueue(t.Context(), Enqueueing{Job: "quiet", Tasks: spaced("q", 1, noon, 0), At: noon})
	must(t, err)
	_, _, err = c.CancelTask(t.Context(), "quiet", "q0", noon)
	must(t, err)
	c.enqueue(spaced("t", 3000, noon, 0)...)
	c.reload()
	tasks, _ := c.claim(noon, 3000)
	sweeper := c.NewSweeper()
	sweeper.maxEnded = 2500
	for i := range 3 {
		c.end(FateSucceeded, noon.Add(time.Duration(i+1)*time.Minute), tasks[i*1000:][:1000]...)
		must(t, sweeper.Sweep(t.Context(), noon.Add(time.Duration(i+1)*time.Minute+SweepInterval)))
	}
	c.wantPlace(tasks[0].Key, TaskUnknown)
	c.wantPlace(tasks[1000].Key, TaskTaken)
	if busy, quiet := count(t, c.App, "task/expire/"), count(t, c.App, "task/quiet/"); busy != 2000 || quiet != 1 {
		t.Errorf("%d and %d keys are remembered", busy, quiet)
	}
}

func TestARetiredJobsTasksGoAndTheirKeysAreFree(t *testing.T) {
	c := newClerk(t)
	for _, purge := range []func(){
		func() { must(t, c.NewSweeper().Sweep(t.Context(), noon)) },
		func() { // whoever enqueues first does not wait for the sweeper
			if !c.enqueue(spaced("t", 1, noon, 0)...)[0] {
				t.Error("the old task's key is still taken")
			}
			c.wantPlace("t0", TaskQueued)
		},
	} {
		c.enqueue(spaced("t", purgeKeys+100, noon, 0)...)
		c.reload()
		tasks, _ := c.claim(noon, 2)
		c.end(FateFailed, noon, tasks[0])
		c.commit(Batch{Retired: []string{"expire"}, Tasks: []TaskEnd{{"expire", tasks[1], FateAgain, noon.UnixMicro()}}})
		c.wantPlace("t0", TaskUnknown)
		if tasks, _ := c.claim(noon, 1); len(tasks) > 0 {
			t.Errorf("claimed %v", keysOf(tasks))
		}
		purge()
		if pointers, rest := count(t, c.App, pointerDir), count(t, c.App, "failed/")+count(t, c.App, purgeDir); pointers != count(t, c.App, "due/") || pointers > 1 || rest > 0 {
			t.Errorf("%d pointers and %d other keys are left", pointers, rest)
		}
	}
}

func TestACallerNeedNotWaitOutAnothersLookAtASilentEtcd(t *testing.T) {
	_, etcd := newApp(t)
	asked, answer := make(chan struct{}, 2), make(chan struct{})
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{etcd.Endpoint()}, DialOptions: []grpc.DialOption{
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if strings.HasSuffix(method, "/Status") {
				asked <- struct{}{}
				<-answer
			}
			return invoke(ctx, method, req, reply, cc, opts...)
		}),
	}})
	must(t, err)
	defer client.Close()
	defer close(answer)
	s, err := Open(t.Context(), Config{Client: client, Namespace: "test", Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	gauge := NewGauge()
	background(t, func(ctx context.Context) error { return s.CheckRoom(ctx, gauge, 1) })
	receive(t, asked)

	over, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, receive(t, background(t, func(context.Context) error { return s.CheckRoom(over, gauge, 1) })))
}
