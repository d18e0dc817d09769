package sim

import (
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/test/check"
)

// app is one of a world's apps. Each has its own processes and leader.
type app struct {
	name, prefix string
	store        *store.App
	releases     [][]byte // catalogs; the first has every job
	account      check.Account
	closed       bool // none of its processes starts until the faults stop
}

func (w *world) addApp(name string) *app {
	a := &app{name: name, prefix: "/shardcron/sim/app/" + name + "/", store: w.root.App(name), account: check.Account{
		App: name, Steady: map[string]time.Duration{}, Accepted: map[string][]string{}, Failovers: map[string]int{},
	}}
	w.apps = append(w.apps, a)
	return a
}

func (a *app) has(kv *mvccpb.KeyValue, dir string) bool {
	key, ok := strings.CutPrefix(string(kv.Key), a.prefix)
	return ok && strings.HasPrefix(key, dir)
}

// under returns the keys in one of an app's folders.
func (w *world) under(a *app, dir string) []*mvccpb.KeyValue {
	from, to := w.net.keys.bounds([]byte(a.prefix+dir), []byte(clientv3.GetPrefixRangeEnd(a.prefix+dir)))
	return w.net.keys.kvs[from:to]
}

func (w *world) processesOf(a *app) []*process {
	return slices.DeleteFunc(slices.Clone(w.processes), func(p *process) bool { return p.app != a })
}

func (w *world) state(a *app) *ledger.State {
	state := ledger.NewState()
	for _, kv := range w.under(a, "ledger/") {
		pack := &storepb.Pack{}
		w.fault(proto.Unmarshal(kv.Value, pack))
		state.ApplyPack(pack)
	}
	return state
}
