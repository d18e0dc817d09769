package sdk_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/sdk"
)

func (o operated) forgeCursor(job string, at time.Time) {
	progress, err := proto.Marshal(&storepb.Progress{Cursor: at.UnixMicro()})
	o.ok(err)
	o.forge(job, progress)
}

func TestResumeLeavesOutMissedFiresOnlyAfterAPause(t *testing.T) {
	o, calls := operate(t), &callLog{}
	lastYear := time.Now().AddDate(-1, 0, 0)
	jobs := []sdk.Job{{Name: "paused", Cron: "@yearly"}, {Name: "missed", Cron: "@yearly"}}
	o.declare(jobs...)
	o.forgeCursor("paused", lastYear)
	o.forgeCursor("missed", lastYear)
	o.ok(o.Pause(o.ctx, "paused"))
	o.await("paused", "the pause", func(s sdk.JobState) bool { return s.Paused })
	o.ok(o.Resume(o.ctx, "paused"))
	o.ok(o.Resume(o.ctx, "missed"))

	o.serve("a", calls, jobs...)
	o.await("missed", "the missed fire", func(s sdk.JobState) bool { return s.Last != nil })
	state := o.await("paused", "the next fire", func(s sdk.JobState) bool { return s.NextFire.After(time.Now()) })
	if got := calls.take(); len(got) != 1 || state.Paused || state.Last != nil || len(state.Runs) > 0 {
		t.Errorf("handlers saw %+v, and the paused job is %+v", got, state)
	}
}

func TestResumeMendsACursorInTheFuture(t *testing.T) {
	o, calls, settle := operate(t), &callLog{}, sdk.Job{Name: "settle", Every: often}
	o.declare(sdk.Job{Name: "settle", Cron: "@yearly"}) // which leaves no open run for the forgery to drop
	o.forgeCursor("settle", time.Now().AddDate(1, 0, 0))
	o.serve("a", calls, settle)
	o.await("settle", "the fault", func(s sdk.JobState) bool { return s.Fault != "" })
	o.ok(o.Resume(o.ctx, "settle"))
	o.await("settle", "a fire", func(s sdk.JobState) bool { return s.Fault == "" && calls.count() > 0 })
}

func TestOverridesAreCheckedAndApplied(t *testing.T) {
	o := operate(t)
	o.serve("a", idle, sdk.Job{Name: "settle", Shards: 2, Param: "declared"})
	set := map[string]string{"shards": "5", "param": "mine"}
	version, err := o.Override(o.ctx, "settle", sdk.Override{Set: set})
	o.ok(err)
	if r := o.runOnce("settle"); r.Total != 5 || r.Param != "mine" {
		t.Errorf("got %+v", r)
	}

	_, err = o.Override(o.ctx, "settle", sdk.Override{Set: map[string]string{"param": "lost", "cron": "61 * * * *"}})
	if fault, ok := errors.AsType[*job.FieldError](err); !ok || fault.Path[0] != "cron" || !errors.Is(err, sdk.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	o.refused(o.Reset(o.ctx, "settle", "shard"), sdk.ErrInvalid, `did you mean "shards"?`)
	s, err := o.State(o.ctx, "settle")
	if err != nil || !maps.Equal(s.Overrides, set) || s.Version != version || s.Declared.Shards != 2 || s.InForce.Shards != 5 {
		t.Errorf("got %+v, %v", s, err)
	}

	o.ok(o.Reset(o.ctx, "settle", "shards"))
	if r := o.runOnce("settle"); r.Total != 2 || r.Param != "mine" {
		t.Errorf("got %+v", r)
	}
	o.ok(o.Reset(o.ctx, "settle"))
	if r := o.runOnce("settle"); r.Param != "declared" {
		t.Errorf("got %+v", r)
	}
}

func TestOfOperatorsWhoEditOneVersionOneWins(t *testing.T) {
	o := operate(t)
	o.declare(sdk.Job{Name: "settle"})
	seen, err := o.State(o.ctx, "settle")
	o.ok(err)
	o.ok(o.Pause(o.ctx, "settle")) // which is no conflict
	errs := make([]error, 6)
	var operators sync.WaitGroup
	for i := range errs {
		operators.Go(func() {
			_, errs[i] = o.Override(o.ctx, "settle", sdk.Override{Set: map[string]string{"param": strconv.Itoa(i)}, IfVersion: seen.Version})
		})
	}
	operators.Wait()
	now, err := o.State(o.ctx, "settle")
	o.ok(err)
	for i, err := range errs {
		if strconv.Itoa(i) == now.InForce.Param {
			o.ok(err)
		} else {
			o.refused(err, sdk.ErrConflict, "someone else")
		}
	}
	if !now.Paused || !slices.Contains(errs, nil) {
		t.Errorf("got %+v after %v", now, errs)
	}
}

func TestADisabledShardIsSkipped(t *testing.T) {
	o, calls := operate(t), &callLog{}
	o.serve("a", calls, sdk.Job{Name: "settle", Shards: 3})
	o.refused(o.DisableShard(o.ctx, "settle", 3), sdk.ErrBadShards, "0 to 2")
	o.ok(o.DisableShard(o.ctx, "settle", 1))
	o.wait(o.trigger("settle", sdk.TriggerOptions{}), sdk.Partial)
	if got := indexesOf(calls.take()); !slices.Equal(got, []int{0, 2}) {
		t.Errorf("shards %v ran", got)
	}
	o.await("settle", "the shard to show", func(s sdk.JobState) bool { return s.Shards[1].State == sdk.ShardDisabled })
	o.ok(o.EnableShard(o.ctx, "settle", 1))
	o.runOnce("settle")
}

func TestADrainedInstanceGetsNoShards(t *testing.T) {
	o, settle := operate(t), sdk.Job{Name: "settle", Shards: 2}
	heldBy := func(want ...string) {
		t.Helper()
		o.await("settle", "the shards to move", func(s sdk.JobState) bool {
			var holders []string
			for _, shard := range s.Shards {
				holders = append(holders, shard.Instance)
			}
			slices.Sort(holders)
			return slices.Equal(holders, want)
		})
	}
	o.serve("host-a", idle, settle)
	stop := o.serve("host-b", idle, settle)
	heldBy("host-a", "host-b")
	o.refused(o.Drain(o.ctx, "hosta"), sdk.ErrUnknownInstance, `did you mean "host-a"?`)
	o.ok(o.Drain(o.ctx, "billing/host-a"))
	heldBy("host-b", "host-b")
	o.ok(o.Drain(o.ctx, "host-b"))
	stop()
	o.ok(o.Undrain(o.ctx, "host-a")) // and host-b, which is away, is forgotten
	heldBy("host-a", "host-a")
	o.serve("host-b", idle, settle)
	heldBy("host-a", "host-b")
}

func TestDeleteStartsADamagedJobAfresh(t *testing.T) {
	o, settle := operate(t), sdk.Job{Name: "settle"}
	o.declare(settle)
	o.forge("settle", []byte{0xff})
	o.serve("a", idle, settle)
	o.await("settle", "the damage", func(s sdk.JobState) bool { return s.Claimed && s.Fault != "" })
	o.ok(o.Delete(o.ctx, "settle"))
	o.await("settle", "a fresh start", func(s sdk.JobState) bool { return s.Fault == "" })
	o.runOnce("settle")
}

func TestStateShowsAHandlerThatWillNotReturnAsStuck(t *testing.T) {
	o, release := operate(t), make(chan struct{})
	letGo := sync.OnceFunc(func() { close(release) })
	defer letGo()
	o.serve("a", sdk.Simple(func(_ context.Context, s sdk.Shard) error {
		s.SetProgress(3, 10)
		<-release
		return nil
	}), sdk.Job{Name: "settle", Shards: 2, MaxShardsPerInstance: 1})
	id := o.trigger("settle", sdk.TriggerOptions{})
	shows := func(want ...sdk.ShardInfo) {
		t.Helper()
		o.await("settle", string(want[0].State), func(s sdk.JobState) bool { return slices.Equal(s.Shards, want) && len(s.Runs) == 1 })
	}
	held := sdk.ShardInfo{State: sdk.ShardRunning, Instance: "a", RunID: id, Attempts: 1, Done: 3, Total: 10}
	shows(held, sdk.ShardInfo{Index: 1, State: sdk.ShardWaiting, Instance: "a", RunID: id, Attempts: 1})
	o.ok(o.Kill(o.ctx, id, ""))
	held.State = sdk.ShardStuck
	shows(held, sdk.ShardInfo{Index: 1, State: sdk.ShardIdle, Instance: "a"})
	letGo()
	o.wait(id, sdk.Cancelled)
}
