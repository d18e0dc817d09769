package machine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

func (w *world) joinForTasks(spec job.Spec) *instance {
	spec.Name, spec.Mode = "settle", job.ModeTasks
	in := w.join(spec)
	w.until(w.now.Sub(epoch).Seconds() + 1)
	return in
}

func (w *world) claim(tasks ...*storepb.Task) {
	w.request(&storepb.Request{Action: &storepb.Request_Tasks{Tasks: &storepb.Tasks{Tasks: tasks}}})
	w.settle()
}

func (w *world) wantRoom(want int) {
	w.Helper()
	if got := w.m.TaskRoom("settle"); got != want {
		w.Fatalf("there is room for %d tasks, want %d", got, want)
	}
}

// wantFates compares the tasks that have left the leader, as key:fate:attempts:failures.
func (w *world) wantFates(want ...string) {
	w.Helper()
	words := map[store.Fate]string{store.FateSucceeded: "succeeded", store.FateFailed: "failed", store.FateAgain: "again"}
	var got []string
	for _, e := range w.taskEnds {
		got = append(got, fmt.Sprintf("%s:%s:%d:%d", e.Task.Key, words[e.Fate], e.Task.Attempts, e.Task.Failures))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.Fatalf("the fates are %q, want %q", got, want)
	}
}

func TestClaimedTasksJoinARunAndFreeTheirRoom(t *testing.T) {
	scenario(t, func(w *world) {
		w.joinForTasks(job.Spec{Concurrency: 3})
		w.wantRoom(3)
		w.claim(&storepb.Task{Key: "a"})
		w.claim(&storepb.Task{Key: "b"})
		w.until(20)
		w.claim(&storepb.Task{Key: "c"}) // in the lane of a, in a run of its own
		w.wantRoom(0)
		w.wantCount(1, func(a *attempt) bool { return a.shard == 1 && a.Tasks[0].Key == "b" })
		w.end(succeeded, all)
		w.wantRoom(3)
		w.wantFates("a:succeeded:1:0", "b:succeeded:1:0", "c:succeeded:1:0")
		w.wantNothingKept()
		w.control(&storepb.Control{Paused: true})
		w.wantRoom(0)
	})
}

func TestAFailedTaskReturnsToTheQueueUntilItsAttemptsAreUsed(t *testing.T) {
	scenario(t, func(w *world) {
		w.joinForTasks(job.Spec{Retry: job.Retry{Attempts: 3, Backoff: time.Minute}})
		w.claim(&storepb.Task{Key: "new"}, &storepb.Task{Key: "old", Attempts: 2, Failures: 2})
		w.end(failed, all)
		w.wantFates("new:again:1:1", "old:failed:3:3")
		if wait := time.UnixMicro(w.taskEnds[0].At).Sub(w.now).Round(time.Second); wait < time.Minute || w.taskEnds[1].Task.Error == "" {
			w.Fatalf("the retry is due in %s, and the failure says %q", wait, w.taskEnds[1].Task.Error)
		}
	})
}

func TestATaskFailsOverAndOneThatNeverStartedGoesBack(t *testing.T) {
	scenario(t, func(w *world) {
		first := w.joinForTasks(job.Spec{})
		w.claim(&storepb.Task{Key: "a"})
		second := w.joinForTasks(job.Spec{})
		w.crash(first)
		w.wantCount(1, func(a *attempt) bool { return a.on == second && a.Attempt == 2 && a.Tasks[0].Key == "a" })
		w.claim(&storepb.Task{Key: "b"})
		w.drain(second)
		w.end(declined, shard(1))
		w.end(succeeded, all)
		w.wantFates("a:succeeded:2:0", "b:again:0:0")
	})
}

func TestATasksJobTakesNoTrigger(t *testing.T) {
	scenario(t, func(w *world) {
		w.joinForTasks(job.Spec{})
		w.claim(&storepb.Task{Key: "a"})
		w.trigger(0, &storepb.Trigger{})
		w.settle()
		w.wantHistory("0 cancelled")
		w.wantRoom(127)
	})
}

func TestDeletingADamagedJobFailsItsRunningTasksAndKeepsItsClaims(t *testing.T) {
	w := newWorld(t)
	w.joinForTasks(job.Spec{})
	w.claim(&storepb.Task{Key: "running"})
	w.damage()
	w.claim(&storepb.Task{Key: "claimed"})
	w.request(&storepb.Request{Action: &storepb.Request_Delete{Delete: &storepb.Delete{}}})
	w.until(5)
	w.wantFates("running:failed:0:0")
	w.wantCount(1, func(a *attempt) bool { return a.Tasks[0].Key == "claimed" })
}
