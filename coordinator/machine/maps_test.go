package machine_test

import (
	"testing"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// startMap has instances join with a map-reduce, and triggers it.
func (w *world) startMap(spec job.Spec, instances int) {
	spec.Name, spec.Mode, w.listeners = "settle", job.ModeMap, w.listeners|lanes.Split|lanes.Reduce
	for range instances {
		w.join(spec)
	}
	w.trigger(0, &storepb.Trigger{})
	w.settle()
}

// emitPayload has a split report one payload.
func (w *world) emitPayload(split *attempt, shard uint32, data string) {
	w.file(split.on, &storepb.Report{Subtasks: []*storepb.Subtasks{{
		Job: split.Job, Token: split.Token, Payloads: &storepb.Parcel{Items: []*storepb.Item{{Shard: shard, Data: []byte(data)}}},
	}}})
	w.settle()
}

func (w *world) splitInto(n uint32) {
	w.reportAs(&storepb.Result{Ending: succeeded, Subtasks: n}, all)
	w.settle()
}

func TestAMapRunsItsCallsInOrderAndLeavesNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.listeners = lanes.BeforeRun | lanes.AfterRun
		w.startMap(job.Spec{}, 2)
		w.wantRunning("0/before-run")
		w.end(succeeded, all)
		w.wantRunning("0/split")
		w.emitPayload(w.running(all)[0], 0, "a")
		w.splitInto(2)
		w.wantRunning("0/0", "0/1")
		w.reportAs(&storepb.Result{Ending: succeeded, Output: []byte("r")}, all)
		w.settle()
		w.wantRunning("0/reduce")
		w.wantShelved("in/0=a", "out/0=r", "out/1=r")
		w.end(succeeded, all)
		w.wantRunning("0/after-run")
		w.end(succeeded, all)
		w.wantHistory("0 succeeded")
		w.wantNothingKept()
	})
}

func TestASplitThatIsCutShortLeavesNoSubtask(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMap(job.Spec{Retry: job.Retry{Attempts: 2}}, 2)
		first := w.running(all)[0]
		w.emitPayload(first, 0, "old")
		w.crash(first.on)
		w.wantRunning("0/split#2")
		w.emitPayload(first, 1, "late")
		w.wantShelved()
		w.end(failed, all)
		w.until(2)
		w.wantRunning("0/split#3")
		w.splitInto(0)
		w.wantRunning("0/reduce")
		w.end(succeeded, all)
		w.wantHistory("0 succeeded")
	})
}

func TestSubtasksGoWhereRoomComesFree(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMap(job.Spec{MaxShardsPerInstance: 3, Concurrency: 5}, 2)
		w.splitInto(102)
		slow, quick := w.instances[1], w.instances[0]
		for range 33 {
			w.wantCount(3, on(quick))
			w.wantCount(2, on(slow))
			w.end(succeeded, on(quick))
		}
		w.crash(slow)
		w.wantCount(3, on(quick))
		w.end(succeeded, all)
		w.wantRunning("0/reduce")
	})
}

func TestAnInstanceWithQuickSubtasksIsGivenMoreThanItRunsAtOnce(t *testing.T) {
	w := newWorld(t)
	w.startMap(job.Spec{MaxShardsPerInstance: 3}, 1)
	w.splitInto(1000)
	w.reportAs(&storepb.Result{Ending: succeeded, Duration: 10}, all)
	w.settle()
	w.wantCount(24, func(a *attempt) bool { return a.Limit == 3 })
	w.end(succeeded, all)
	w.wantCount(3, all)
}

func TestAFewQuickSubtasksAmongSlowOnesEarnAnInstanceNoMore(t *testing.T) {
	w := newWorld(t)
	w.startMap(job.Spec{MaxShardsPerInstance: 3}, 1)
	w.splitInto(1000)
	w.reportAs(&storepb.Result{Ending: succeeded, Duration: 10}, shard(0))
	w.settle()
	w.wantCount(3, all)
}

func TestWithoutFailoverNoSubtaskWaitsOnAnInstance(t *testing.T) {
	w := newWorld(t)
	w.startMap(job.Spec{MaxShardsPerInstance: 3, Failover: new(false)}, 1)
	w.splitInto(1000)
	w.reportAs(&storepb.Result{Ending: succeeded, Duration: 10}, all)
	w.settle()
	w.wantCount(3, all)
}

func TestDeletingADamagedMapDeletesItsData(t *testing.T) {
	w := newWorld(t)
	w.startMap(job.Spec{}, 1)
	w.emitPayload(w.running(all)[0], 0, "a")
	w.damage()
	w.wantShelved("in/0=a")
	w.request(&storepb.Request{Action: &storepb.Request_Delete{Delete: &storepb.Delete{}}})
	w.settle()
	w.wantShelved()
}

func TestNoReduceFollowsASubtaskThatFailed(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMap(job.Spec{}, 1)
		w.splitInto(2)
		w.end(failed, shard(0))
		w.reportAs(&storepb.Result{Ending: succeeded, Output: []byte("r")}, all)
		w.settle()
		w.wantHistory("0 failed")
		w.wantNothingKept()
	})
}

func TestAKillDuringTheSplitStartsNoSubtask(t *testing.T) {
	scenario(t, func(w *world) {
		w.startMap(job.Spec{}, 1)
		w.kill(&storepb.Kill{})
		w.splitInto(500)
		w.wantHistory("0 cancelled")
	})
}

func TestResultsPastTheLimitFailTheirSubtasks(t *testing.T) {
	const each = 64 << 10
	w := newWorld(t)
	w.startMap(job.Spec{MaxShardsPerInstance: 2}, 1)
	w.splitInto(store.MaxMapOutputs/each + 2)
	for len(w.running(all)) > 0 {
		w.reportAs(&storepb.Result{Ending: succeeded, Duration: 1e6, Output: make([]byte, each)}, all)
		w.settle()
	}
	if last := w.state().Jobs["settle"].Progress.Last; last.Failed != 2 {
		t.Fatalf("the run ended as %v, want two subtasks failed", last)
	}
}
