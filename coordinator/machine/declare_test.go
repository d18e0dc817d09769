package machine_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

func (w *world) wantShards(want int) {
	w.Helper()
	if got := w.spec("settle").Shards; got != want {
		w.Fatalf("at %v the total is %d, want %d", seconds(w.now.UnixMicro()), got, want)
	}
}

func TestAnOldPodThatRestartsInMidDeployRevertsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		old := w.join(settle(4))
		w.join(settle(6))
		w.wantShards(6)
		w.crash(old)
		w.until(300)
		w.join(settle(4))
		w.until(600)
		w.wantShards(6)
	})
}

func TestARollbackTakesOverOnceTheWinnerHasBeenAbsentAMinute(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(settle(4))
		newer := w.join(settle(6))
		w.until(5)
		w.crash(newer)
		w.until(64)
		w.wantShards(6)
		w.until(65)
		w.wantShards(4)
		w.join(settle(6))
		w.wantShards(6)
	})
}

func TestAReloadBackToAnEarlierDeclarationWinsAtOnce(t *testing.T) {
	scenario(t, func(w *world) {
		first, second := w.join(settle(4)), w.join(settle(4))
		for _, shards := range []int{6, 4, 6} {
			catalog, err := store.EncodeCatalog([]*storepb.Declaration{{Name: "settle", Spec: settle(shards).Encode()}})
			w.check(err)
			for _, in := range []*instance{first, second} {
				in.record.Catalog = catalog
				w.emit(in.event())
				w.settle()
				w.wantShards(shards)
			}
		}
		w.join(settle(4))
		w.wantShards(6)
	})
}

func TestARollbackOfAStoppedAppAppliesBeforeItsFirstFire(t *testing.T) {
	w := newWorld(t)
	for i, shards := range []int{4, 6, 4} {
		w.jump(float64(10*i) + 9.5)
		in := w.join(settle(shards))
		w.until(float64(10*i) + 11)
		w.wantCount(shards, all)
		w.end(succeeded, all)
		w.expire(in)
		w.depose()
	}
}

func TestADeployAppliesItsScheduleAndKeepsTheOperatorsTotal(t *testing.T) {
	scenario(t, func(w *world) {
		j := settle(1)
		w.join(j)
		w.control(&storepb.Control{Overrides: map[string]string{"shards": "2"}})
		j.Every = 7 * time.Second
		w.join(j)
		w.until(9)
		w.wantRunning("5/0", "5/1") // the grid starts at the Unix epoch
	})
}

func TestABadOverrideHoldsOnlyItsJobAndSaysWhy(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(settle(1), job.Spec{Name: "other", Every: 15 * time.Second})
		w.control(&storepb.Control{Overrides: map[string]string{"shards": "many"}})
		w.until(15)
		w.wantRunning("15/0")
		if fault := w.state().Jobs["settle"].Progress.Fault; !strings.Contains(fault, "shards") {
			w.Errorf("the fault is %q", fault)
		}
		w.control(&storepb.Control{})
		w.wantRunning("10/0", "15/0")
	})
}

func TestAnUnclaimedJobIsRetiredAfterAWeek(t *testing.T) {
	scenario(t, func(w *world) {
		last := w.join(settle(1))
		w.join(job.Spec{Name: "other"})
		w.control(&storepb.Control{Overrides: map[string]string{"param": "x"}})
		w.until(20)
		w.crash(last)
		w.jump(6 * 86400)
		w.settle()
		if w.state().Jobs["settle"].Declared.AbsentSince == 0 {
			w.Fatal("the job does not show as unclaimed")
		}
		w.jump(7*86400 + 20)
		w.settle()
		if w.state().Jobs["settle"] != nil || w.controls["settle"] != nil {
			w.Fatal("the job's records are still there")
		}
		w.wantHistory("10 cancelled", "20 cancelled")
	})
}

func TestADamagedEntryHoldsOnlyItsJob(t *testing.T) {
	for name, value := range map[string]proto.Message{
		"undecodable":  nil,
		"inconsistent": &storepb.Chunk{Work: []*storepb.Work{{Run: 1, Lanes: 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.join(settle(1), job.Spec{Name: "other", Every: 15 * time.Second})
			w.until(5)
			entry := &storepb.Entry{Kind: storepb.Kind_KIND_CHUNK, Job: "settle", Value: []byte{0xff}}
			var err error
			if value != nil {
				entry.Value, err = proto.Marshal(value)
				w.check(err)
			}
			w.packs[uint64(w.now.UnixMicro())], err = proto.Marshal(&storepb.Pack{Entries: []*storepb.Entry{entry}})
			w.check(err)
			w.depose()
			w.until(15)
			w.wantRunning("15/0")
			if len(w.notices) != 1 || w.notices[0].Job != "settle" {
				t.Errorf("the notices are %v", w.notices)
			}
			if len(w.state().Damaged) != 1 {
				t.Errorf("a console sees this damage: %v", w.state().Damaged)
			}
			w.request(&storepb.Request{Action: &storepb.Request_Delete{Delete: &storepb.Delete{}}})
			w.until(20)
			w.wantRunning("15/0", "20/0")
		})
	}
}
