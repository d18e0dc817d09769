package machine_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

func TestASlowAttemptHoldsUpTheNextFireAtItsShardsNewOwner(t *testing.T) {
	scenario(t, func(w *world) {
		old := w.join(settle(1))
		w.until(10)
		heir := w.join(settle(1))
		w.drain(old)
		w.until(25)
		w.wantRunning("10/0")
		w.end(succeeded, on(old))
		w.wantRunning("20/0")
		w.wantCount(1, on(heir))
	})
}

func TestALeaderWithASlowerClockRepeatsNoFireAndNoToken(t *testing.T) {
	scenario(t, func(w *world) {
		w.join(settle(1))
		w.until(10)
		w.end(succeeded, all)
		w.depose()
		w.jump(5)
		w.trigger(5, &storepb.Trigger{})
		w.settle()
		w.end(succeeded, all)
		w.until(19)
		w.wantRunning()
		w.wantHistory("5 succeeded", "10 succeeded")
		if first, second := w.attempts[0].Token, w.attempts[1].Token; second <= first {
			w.Errorf("token %d follows %d", second, first)
		}
	})
}

func TestTokensGoOnRisingAfterEtcdIsRestored(t *testing.T) {
	w := newWorld(t)
	in := w.join(settle(1))
	backup := maps.Clone(w.packs)
	for _, fire := range []float64{10, 20, 30} {
		w.until(fire)
		w.end(succeeded, all)
	}
	before := w.attempts[2].Token

	w.expire(in)
	w.depose()
	w.packs = backup
	w.jump(35)
	w.join(settle(1))
	w.until(38)
	w.wantRunning("30/0")
	w.wantCount(1, func(a *attempt) bool { return a.Token > before })
}

func TestAnUnreadablePackIsRefusedWithTheRemedy(t *testing.T) {
	damage := errors.New("damaged")
	_, err := machine.Restore("billing", 0, []store.Event{store.PackWritten{Number: 1, Pack: &storepb.Pack{}, Err: damage}}, epoch)
	if !errors.Is(err, damage) || !strings.Contains(err.Error(), "restore etcd") {
		t.Errorf("got %v", err)
	}
}

func TestASettingFromALaterReleaseHoldsItsJobAndSaysWhy(t *testing.T) {
	scenario(t, func(w *world) {
		in := w.register(settle(1))
		catalog, err := store.EncodeCatalog([]*storepb.Declaration{
			{Name: "settle", Spec: settle(1).Encode()}, {Name: "later", Spec: []byte(`{"every":10000000000,"novelty":true}`)},
		})
		w.check(err)
		in.record.Catalog = catalog
		w.depose()
		w.until(10)
		w.wantRunning("10/0")
		w.wantCount(1, func(a *attempt) bool { return a.Job == "settle" })
		if fault := w.state().Jobs["later"].Progress.GetFault(); !strings.Contains(fault, "novelty") {
			w.Errorf("the fault is %q", fault)
		}
	})
}
