package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/test/check"
)

// taskJob is the one job of tasks, if a seed has any. It is in the first app.
const taskJob = "orders"

// clients is the callers who enqueue and change tasks, and what they were told.
type clients struct {
	tasks   []*check.Task
	calling map[*check.Task]bool
	// leadersClock is the latest time that any leader's clock has shown.
	leadersClock time.Time
}

func (w *world) makeTaskJob() plannedJob {
	j := w.makeJob(w.apps[0], taskJob, false)
	j.Spec = job.Spec{
		Name: j.Name, Mode: job.ModeTasks, Retry: pick(w, j.Retry, job.Retry{Attempts: 2, Backoff: 50 * time.Millisecond}), Failover: j.Failover,
		MaxShardsPerInstance: pick(w, 0, 1, 3), Concurrency: pick(w, 0, 0, 2, 5),
	}
	return j
}

// callAboutTasks keeps clients calling for as long as the faults last.
func (w *world) callAboutTasks() {
	if !w.faulty {
		return
	}
	if w.chance(0.3) {
		w.enqueue()
	} else {
		w.changeTask()
	}
	w.after(nil, w.skewed(10*time.Millisecond, time.Second), w.callAboutTasks)
}

func (w *world) someDue() time.Time {
	wait := pick(w, -time.Second, 0, w.skewed(time.Millisecond, 5*time.Second), w.skewed(100*time.Millisecond, 5*time.Second))
	return w.time().Add(wait).Truncate(time.Microsecond)
}

// idleTask returns a task that no call is under way for, or nil. Most are recent,
// and so about to be claimed.
func (w *world) idleTask() *check.Task {
	if len(w.tasks) == 0 {
		return nil
	}
	if t := pick(w, w.tasks[max(len(w.tasks)-pick(w, 3, 8, len(w.tasks)), 0):]...); !w.calling[t] {
		return t
	}
	return nil
}

// call repeats a call about some tasks until it is answered, and notes that for each.
func (w *world) call(tasks []*check.Task, calls []check.Call, try func(context.Context) error) {
	began, tries := w.time(), 0
	for _, t := range tasks {
		w.calling[t] = true
	}
	w.insist(func(ctx context.Context) error { tries++; return try(ctx) }, func() {
		for i, t := range tasks {
			c := calls[i]
			c.Began, c.Answered, c.Unsure = began, w.time(), tries > 1
			t.Calls, w.calling[t] = append(t.Calls, c), false
			w.log(nil, "a client is answered: %s %s, due %s: done %t, started %t", c.Verb, t.Key, c.Due.Format("05.000"), c.Done, c.Started)
		}
	})
}

// enqueue sends a batch of new keys, now and then with a known one among them.
func (w *world) enqueue() {
	var tasks []*check.Task
	if known := w.idleTask(); known != nil && w.chance(0.4) {
		tasks = append(tasks, known)
	}
	n := pick(w, 1, 1, 2, 4)
	if len(w.tasks) < 20 && w.chance(0.1) {
		n = w.plan.widest
	}
	for range n {
		t := &check.Task{Key: fmt.Sprint("order", len(w.tasks))}
		tasks, w.tasks = append(tasks, t), append(w.tasks, t)
	}
	calls, due := make([]check.Call, len(tasks)), w.someDue()
	for i, t := range tasks {
		calls[i] = check.Call{Verb: check.Enqueue, Payload: w.padded(fmt.Sprint(t.Key, "-", len(t.Calls))), Due: pick(w, due, due, w.someDue())}
	}
	w.call(tasks, calls, func(ctx context.Context) error {
		e := store.Enqueueing{Job: taskJob, At: w.time()}
		for i, t := range tasks {
			e.Tasks = append(e.Tasks, &storepb.Task{Key: t.Key, Payload: []byte(calls[i].Payload), Due: calls[i].Due.UnixMicro()})
		}
		added, err := w.apps[0].store.Enqueue(ctx, e)
		for i := range added {
			calls[i].Done = added[i]
		}
		return err
	})
}

func (w *world) changeTask() {
	t := w.idleTask()
	if t == nil {
		return
	}
	calls := []check.Call{{Verb: pick(w, check.Cancel, check.Reschedule, check.Retry), Due: w.someDue()}}
	w.call([]*check.Task{t}, calls, func(ctx context.Context) (err error) {
		c, queue := &calls[0], w.apps[0].store
		var found store.StoredTask
		w.interpose(func() {
			switch c.Verb {
			case check.Cancel:
				found, c.Done, err = queue.CancelTask(ctx, taskJob, t.Key, w.time())
				c.Done = c.Done || found.Place == store.TaskCancelled
			case check.Reschedule:
				found, c.Done, err = queue.RescheduleTask(ctx, taskJob, t.Key, c.Due, w.time())
			default:
				c.Due = time.Time{}
				found, c.Done, err = queue.RetryTask(ctx, taskJob, t.Key, w.time())
			}
		})
		c.Started = found.Place == store.TaskTaken
		return err
	})
}

// interpose lets a client change a task between the reads of call and its write.
func (w *world) interpose(call func()) {
	if w.faulty && len(w.tasks) > 0 && w.chance(0.3) {
		w.net.meanwhile = w.changeTask
	}
	call()
	w.net.meanwhile = nil
}

// claimTasks hands the machine the tasks that are due, and returns when to step next.
func (in *instance) claimTasks(wake time.Time) (time.Time, error) {
	if in.wall().After(in.leadersClock) {
		in.leadersClock = in.wall()
	}
	var claims []store.Event
	var next time.Time
	var err error
	in.interpose(func() { claims, next, err = in.term.Claim(context.Background(), in.wall(), in.machine.TaskRoom) })
	if in.machine.Add(claims); len(claims) > 0 {
		next = in.wall()
	}
	if !next.IsZero() && next.Before(wake) {
		wake = next
	}
	return wake, err
}

func (in *instance) sweep(term *store.Term, sweeper *store.Sweeper) {
	in.later(store.SweepInterval, func() {
		if in.term == term {
			_ = sweeper.Sweep(context.Background(), in.wall()) // the next will do what this has not
			in.sweep(term, sweeper)
		}
	})
}

func (w *world) witnessClaim(claim *storepb.Tasks) {
	for _, taken := range claim.GetTasks() {
		w.log(nil, "%s is claimed", taken.Key)
		if t := w.tasks[slices.IndexFunc(w.tasks, func(t *check.Task) bool { return t.Key == taken.Key })]; t.Taken.IsZero() {
			t.Taken = w.time()
		}
	}
}

func (h *handler) readTask(seen *check.Attempt) {
	task := h.a.Tasks[lanes.Count(h.a.Lanes&(lanes.Of(h.a.Shard)-1))]
	seen.Task, seen.Payload, seen.Clock = task.Key, string(task.Payload), h.in.leadersClock
	h.in.log(h.in.process, "which is %s", task.Key)
}

// drained notes where each task has ended, once none waits or runs.
func (w *world) drained(a *app) error {
	if a != w.apps[0] {
		return nil
	}
	if waiting, held := len(w.under(a, "due/")), w.state(a).Tasks; waiting+len(held) > 0 {
		return fmt.Errorf("no progress: %d bundles of tasks wait, and the leader holds %d tasks", waiting, len(held))
	}
	for _, t := range w.tasks {
		found, err := a.store.FindTask(context.Background(), taskJob, t.Key)
		if err != nil {
			return err
		}
		t.End = found.Place
	}
	return nil
}

// padded makes some payloads and results as large as they may be, if the seed wants that.
func (w *world) padded(data string) string {
	if w.plan.bulky && w.faulty && w.chance(0.3) {
		data += strings.Repeat(".", mostData-len(data))
	}
	return data
}
