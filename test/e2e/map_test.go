//go:build unix

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/sdk"
)

const (
	subtasks       = 1000
	subtasksAtOnce = 8
	// quickShare is how many times that an instance is given while its subtasks are quick.
	quickShare = 8
)

// mapEvent is something that an executor has done.
type mapEvent struct {
	Executor, What string
	Index, Attempt int
	Results        []string
}

// mapRole's payloads name the attempt at the split that made them, and its
// results are its payloads. So the reduce sees which split's work it was given.
var mapRole = fleetRole("map", declareMap)

func payloadOf(split, index int) string { return fmt.Sprintf("%d of split %d", index, split) }

// declareMap's map stands still in mid-phase while a file PHASE.hold exists.
func declareMap(m member, executor *sdk.Executor, send func(mapEvent)) error {
	note := func(what string, s sdk.Shard, results ...string) {
		send(mapEvent{m.Name, what, s.Index, s.Attempt, results})
	}
	hold := func(ctx context.Context, s sdk.Shard) {
		if file := string(s.Phase) + ".hold"; m.has(file) {
			note("held", s)
			_ = m.waitWhile(ctx, file) // judge finds an attempt that was cut short
		}
	}
	return executor.Register(sdk.Job{Name: "count", MaxShardsPerInstance: subtasksAtOnce}, sdk.MapReduce[string, string]{
		Split: func(ctx context.Context, s sdk.Shard, emit func(string) error) error {
			for i := range subtasks {
				if i == subtasks/2 {
					hold(ctx, s)
				}
				if err := emit(payloadOf(s.Attempt, i)); err != nil {
					return err
				}
			}
			note("split", s)
			return nil
		},
		Map: func(ctx context.Context, s sdk.Shard, payload string) (string, error) {
			if s.Index >= subtasks/2 {
				hold(ctx, s)
			}
			note("mapped", s)
			return payload, nil
		},
		Reduce: func(ctx context.Context, s sdk.Shard, results []string) error {
			hold(ctx, s)
			note("reduced", s, results...)
			return nil
		},
	})
}

type mapFleet struct{ *fleet[mapEvent] }

func (f mapFleet) seen(what string) []mapEvent {
	return f.where(func(e mapEvent) bool { return e.What == what })
}

// shelved counts the keys that hold payloads and results.
func (f mapFleet) shelved() (n int64) {
	f.etcd.Do(func(ctx context.Context, client *clientv3.Client) error {
		found, err := client.Get(ctx, "/shardcron/default/app/library/data/", clientv3.WithPrefix(), clientv3.WithCountOnly())
		if err == nil {
			n = found.Count
		}
		return err
	})
	return n
}

func TestAMapSurvivesAKillInEachPhase(t *testing.T) {
	t.Parallel()
	for _, phase := range []sdk.Phase{sdk.PhaseSplit, sdk.PhaseMap, sdk.PhaseReduce} {
		for _, victim := range []string{"leader", "follower"} {
			t.Run(string(phase)+" "+victim, func(t *testing.T) {
				t.Parallel()
				f := mapFleet{newFleet(t, mapRole, "library")}
				f.runAndKill(phase, victim)
				f.judge(phase, victim)
			})
		}
	}
}

// runAndKill kills the victim while the phase is held, and waits for the run to
// succeed. A split and a reduce go to the follower, since the leader is drained.
func (f mapFleet) runAndKill(phase sdk.Phase, victim string) {
	release := f.touch(string(phase) + ".hold")
	f.startPair("library")
	held := 2 * subtasksAtOnce
	if phase != sdk.PhaseMap {
		f.must(f.Drain(f.ctx, "leader"))
		held = 1
	}
	id, err := f.Trigger(f.ctx, "count", sdk.TriggerOptions{})
	f.must(err)
	f.await("the phase to be held, with payloads in etcd", func() bool { return len(f.seen("held")) == held && f.shelved() > 0 })
	if phase == sdk.PhaseSplit && len(f.seen("mapped")) > 0 {
		f.t.Error("subtasks have started in mid-split")
	}
	f.must(f.Undrain(f.ctx, "leader"))

	f.kill(victim)
	release()

	if run, err := f.Wait(f.ctx, id); err != nil || run.Outcome != sdk.Succeeded || run.Total != subtasks || run.Succeeded != subtasks {
		f.t.Fatalf("the run ended as %+v, %v", run, err)
	}
	f.await("word of the reduce", func() bool { return len(f.seen("reduced")) > 0 })
}

// judge wants just what the victim was given to have started again.
func (f mapFleet) judge(phase sdk.Phase, victim string) {
	t := f.t
	orphans := slices.DeleteFunc(f.seen("held"), func(e mapEvent) bool { return e.Executor != victim })
	splits, reduces, mapped := f.seen("split"), f.seen("reduced"), f.seen("mapped")
	if len(splits) != 1 || len(reduces) != 1 || len(mapped) != subtasks {
		t.Fatalf("%d splits, %d subtasks and %d reduces came to their ends", len(splits), len(mapped), len(reduces))
	}
	restarts := slices.DeleteFunc(slices.Concat(splits, mapped, reduces), func(e mapEvent) bool { return e.Attempt == 1 })
	most := len(orphans)
	if phase == sdk.PhaseMap {
		most *= quickShare
	}
	restarted := func(orphan mapEvent) bool {
		return slices.ContainsFunc(restarts, func(e mapEvent) bool { return e.Index == orphan.Index })
	}
	if forgotten := slices.DeleteFunc(orphans, restarted); len(forgotten) > 0 || len(restarts) > most {
		t.Errorf("%d attempts were restarts, want at most %d; these had none: %+v", len(restarts), most, forgotten)
	}
	want := make([]string, subtasks)
	for i := range want {
		want[i] = payloadOf(splits[0].Attempt, i)
	}
	if got := reduces[0].Results; !slices.Equal(got, want) {
		t.Errorf("reduced %q, want the subtasks of split %d in order", got, splits[0].Attempt)
	}
	if n := f.shelved(); n > 0 {
		t.Errorf("the run has left %d keys of data in etcd", n)
	}
}
