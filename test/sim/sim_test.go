package sim

import (
	"bytes"
	"flag"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/test/check"
)

var (
	oneSeed   = flag.Uint64("seed", 0, "run this seed alone, and print its trace")
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
	seedCount = flag.Uint64("seeds", 200, "how many seeds to run")
)

func newClient(t *testing.T) *clientv3.Client {
	t.Helper()
	client, err := NewClient()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestSeedsKeepThePromises(t *testing.T) {
	if *oneSeed != 0 {
		if _, err := Run(newClient(t), *oneSeed, t.Output()); err != nil {
			t.Fatal(err)
		}
		return
	}
	var next, attempts, failures atomic.Uint64
	var reached sync.Map
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		client := newClient(t)
		workers.Go(func() {
			for i := next.Add(1) - 1; i < *seedCount && failures.Load() < 5; i = next.Add(1) - 1 {
				record, err := Run(client, *firstSeed+i, nil)
				for _, a := range record {
					reached.Store(kindOf(a), true)
				}
				if attempts.Add(uint64(len(record))); err != nil {
					failures.Add(1)
					t.Errorf("go test ./test/sim -run Seeds -seed %d\n%.900s", *firstSeed+i, err)
				}
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds, %d attempts", *seedCount, attempts.Load())
	if attempts.Load() < 10**seedCount && !t.Failed() {
		t.Error("too few attempts ran to show anything")
	}
	for _, kind := range []string{"shard", "task", "subtask", "reduce", "step", "resumed step", "step that read results"} {
		if _, ok := reached.Load(kind); !ok && *seedCount >= 200 && !t.Failed() {
			t.Errorf("no %s ran", kind)
		}
	}
}

func kindOf(a check.Attempt) string {
	switch {
	case a.Task != "":
		return "task"
	case a.Payload != "":
		return "subtask"
	case len(a.Reduced) > 0:
		return "reduce"
	case a.Step == nil:
		return "shard"
	case a.Step.Run != a.Step.Lineage:
		return "resumed step"
	case len(a.Step.After) > 0 && len(a.Upstream[a.Step.After[0]]) > 0:
		return "step that read results"
	}
	return "step"
}

func TestASeedReplaysExactly(t *testing.T) {
	client := newClient(t)
	for seed := range uint64(20) {
		var first, second bytes.Buffer
		_, _ = Run(client, seed, &first)
		_, _ = Run(client, seed, &second)
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatalf("seed %d gave two different traces, or none", seed)
		}
	}
}
