package machine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

func TestAJobThatFillsManyBatchesHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	w.join(job.Spec{Name: "settle", Shards: 20_000, Param: strings.Repeat("x", job.MaxParam)}, job.Spec{Name: "tick", Every: 2 * time.Second})
	w.until(1.5)
	w.trigger(0, &storepb.Trigger{})
	for range 10 { // of over twenty, on a slow etcd
		out, err := w.m.Step(w.now)
		w.check(err)
		w.commit(out.Batch)
		w.now = w.now.Add(100 * time.Millisecond)
	}
	w.wantCount(1, func(a *attempt) bool { return a.Job == "tick" })
	w.wantCount(0, shard(19_999))
}
