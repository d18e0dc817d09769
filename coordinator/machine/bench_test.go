package machine_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/sharding"
)

// rig is the least that a machine needs around it, so that a profile shows the machine.
type rig struct {
	*testing.B
	m       *machine.Machine
	now     time.Time
	catalog []byte
	members []store.Event
	packs   map[uint64][]byte
	out     []dispatchTo
	reports uint64

	commits, bytes int
}

type dispatchTo struct {
	*storepb.Dispatch
	to store.InstanceID
}

func newRig(b *testing.B, jobs, shards, instances int) *rig {
	b.Helper()
	r := &rig{B: b, now: epoch.Add(time.Millisecond), packs: map[uint64][]byte{}}
	declarations := make([]*storepb.Declaration, jobs)
	for i := range declarations {
		spec := job.Spec{Cron: "* * * * * ?", Shards: shards, Param: fmt.Sprint(i), Retry: job.Retry{Attempts: 2, Backoff: 100 * time.Millisecond}}
		declarations[i] = &storepb.Declaration{Name: fmt.Sprint("job-", i), Spec: spec.Encode()}
	}
	var err error
	r.catalog, err = store.EncodeCatalog(declarations)
	r.check(err)
	r.takeOver()
	for range instances {
		r.join()
	}
	r.fire(1<<30, false)
	return r
}

func (r *rig) check(err error) {
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) join() {
	id := store.InstanceID(len(r.members) + 1)
	r.members = append(r.members, store.InstanceSet{ID: id, Instance: &storepb.Instance{Name: id.String(), Catalog: r.catalog}, Joined: int64(id)})
	r.m.Add(r.members[len(r.members)-1:])
}

func (r *rig) takeOver() {
	records := slices.Clone(r.members)
	for _, n := range slices.Sorted(maps.Keys(r.packs)) {
		pack := &storepb.Pack{}
		r.check(proto.Unmarshal(r.packs[n], pack))
		records = append(records, store.PackWritten{Number: n, Pack: pack})
	}
	var err error
	r.m, err = machine.Restore("bench", 0, records, r.now)
	r.check(err)
}

func (r *rig) settle() {
	for {
		out, err := r.m.Step(r.now)
		if r.check(err); out.Reshard {
			r.m.Reshard(sharding.NewPlanner(nil))
		}
		if b := out.Batch; b != nil {
			r.commits, r.bytes, r.packs[b.Number] = r.commits+1, r.bytes+len(b.Pack)+len(b.Journal), b.Pack
			if b.DropPacks > 0 {
				maps.DeleteFunc(r.packs, func(n uint64, _ []byte) bool { return n <= b.DropPacks })
			}
			for _, mail := range b.Mail {
				inbox := &storepb.Inbox{}
				r.check(proto.Unmarshal(mail.Inbox, inbox))
				r.bytes += len(mail.Inbox)
				for _, d := range inbox.Dispatches {
					r.out = append(r.out, dispatchTo{d, mail.Instance})
				}
			}
		} else if out.Wake.After(r.now) {
			return
		}
	}
}

// fire runs the next second's fire to its end. The leader steps after every so
// many results, and the first attempts of odd shards may fail.
func (r *rig) fire(resultsPerStep int, failing bool) {
	r.now = r.now.Truncate(time.Second).Add(time.Second)
	r.settle()
	for len(r.out) > 0 {
		out, reports, n := r.out, map[store.InstanceID]*storepb.Report{}, 0
		r.out = nil
		send := func() {
			for _, id := range slices.Sorted(maps.Keys(reports)) {
				r.reports++
				r.m.Add([]store.Event{store.ReportFiled{From: id, Number: r.reports, Report: reports[id]}})
			}
			clear(reports)
			r.settle()
		}
		for _, d := range out {
			var results *storepb.Results
			for shard := range lanes.Shards(d.Chunk, d.Lanes) {
				if reports[d.to] == nil {
					reports[d.to], results = &storepb.Report{}, nil
				}
				if results == nil {
					results = &storepb.Results{Job: d.Job, Chunk: d.Chunk, Token: d.Token}
					reports[d.to].Results = append(reports[d.to].Results, results)
				}
				result := &storepb.Result{Shard: uint32(shard), Ending: succeeded, Lag: 2000, Duration: 500}
				if failing && shard%2 == 1 && d.Attempt == 1 {
					result.Ending, result.Error = failed, "the database is busy"
				}
				results.Attempts = append(results.Attempts, result)
				if n++; n%resultsPerStep == 0 {
					send()
				}
			}
		}
		send()
		r.now = r.now.Add(200 * time.Millisecond)
		r.settle()
	}
}

// measure times a function, and counts what it has the leader write.
func (r *rig) measure(f func()) {
	r.commits, r.bytes = 0, 0
	for r.Loop() {
		f()
	}
	r.ReportMetric(float64(r.commits)/float64(r.N), "commits/op")
	r.ReportMetric(float64(r.bytes>>10)/float64(r.N), "KiB-written/op")
}

type size struct{ jobs, shards, instances int }

func forSizes(b *testing.B, sizes []size, bench func(*rig)) {
	b.Helper()
	for _, s := range sizes {
		b.Run(fmt.Sprintf("%dx%d on %d", s.jobs, s.shards, s.instances), func(b *testing.B) { bench(newRig(b, s.jobs, s.shards, s.instances)) })
	}
}

var usualSizes = []size{{1000, 10, 3}, {1000, 100, 3}, {10_000, 1, 3}, {1, 10_000, 3}, {1, 100_000, 3}, {100, 100, 300}}

func BenchmarkFire(b *testing.B) {
	forSizes(b, usualSizes, func(r *rig) { r.measure(func() { r.fire(1<<30, false) }) })
}

func BenchmarkFireWithResultsTricklingIn(b *testing.B) {
	forSizes(b, usualSizes, func(r *rig) { r.measure(func() { r.fire(20, false) }) })
}

func BenchmarkFireWithHalfTheAttemptsFailing(b *testing.B) {
	forSizes(b, usualSizes, func(r *rig) { r.measure(func() { r.fire(1<<30, true) }) })
}

func BenchmarkTakeOver(b *testing.B) {
	forSizes(b, []size{{1000, 10, 3}, {10_000, 1, 3}, {10_000, 10, 3}, {1000, 100, 300}}, func(r *rig) {
		r.measure(func() { r.takeOver(); r.settle() })
	})
}

func BenchmarkInstancesJoinOneByOne(b *testing.B) {
	forSizes(b, []size{{1000, 10, 30}, {1000, 100, 300}, {10_000, 1, 300}, {1, 100_000, 300}}, func(r *rig) {
		r.measure(func() {
			for range 10 {
				r.join()
				r.settle()
			}
			r.now = r.now.Add(200 * time.Millisecond)
			r.settle()
			r.out = nil
		})
	})
}
