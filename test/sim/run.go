package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/test/check"
)

// defaultFailovers is the max_failovers that the promises state.
const defaultFailovers = 3

// Run simulates one seed and judges it. It returns the attempts that ran. trace
// may be nil.
func Run(client *clientv3.Client, seed uint64, trace io.Writer) (attempts check.Record, err error) {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), trace: trace, faulty: true, evidence: evidence{
		byToken: map[dispatch][]int{}, saving: map[string]string{}, checkpoints: map[string]string{}, triggering: map[string]bool{},
	}}
	w.calling = map[*check.Task]bool{}
	defer func() {
		if p := recover(); p != nil {
			err = errors.Join(w.record.Check(), fmt.Errorf("panic: %v\n%s", p, debug.Stack()))
		}
	}()
	w.net = &network{world: w, keys: newKeyspace()}
	defer w.net.route(client)()
	if w.root, err = store.Open(context.Background(), store.Config{Client: client, Namespace: "sim", Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, err
	}
	if err = w.makePlan(); err != nil {
		return nil, err
	}
	w.start()
	w.runUntil(w.plan.length)
	if !w.fault(w.recover()) && w.plan.shaped {
		w.fault(w.windDown())
	}
	return w.record, w.judge()
}

func (w *world) start() {
	for _, j := range w.plan.jobs {
		w.log(nil, "%s: %s", j.app.name, j.Readable())
		if j.Name == taskJob {
			w.after(nil, 0, w.callAboutTasks)
		}
		if j.IsWorkflow() {
			w.resume(j)
		}
		if j.Every > 0 {
			j.app.account.Steady[j.Name] = j.Every
		}
		if j.Failover != nil {
			j.app.account.Failovers[j.Name] = 0
			if *j.Failover {
				j.app.account.Failovers[j.Name] = defaultFailovers
			}
		}
	}
	for range w.plan.instances {
		w.spawn(w.apps[0], 0)
	}
	for _, a := range w.apps[1:] {
		for range pick(w, 1, 2) {
			w.spawn(a, 0)
		}
		if w.plan.desertion {
			w.after(nil, w.skewed(500*time.Millisecond, 4*time.Second), func() { w.desert(a) })
		}
	}
	w.net.expire()
	w.after(nil, 500*time.Millisecond, w.injectFaults)
}
