package machine_test

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	succeeded   = storepb.Ending_ENDING_SUCCEEDED
	failed      = storepb.Ending_ENDING_FAILED
	yielded     = storepb.Ending_ENDING_YIELDED
	interrupted = storepb.Ending_ENDING_INTERRUPTED
	killed      = storepb.Ending_ENDING_KILLED
	declined    = storepb.Ending_ENDING_DECLINED
)

type instance struct {
	id      store.InstanceID
	record  *storepb.Instance
	reports uint64
}

func (in *instance) event() store.InstanceSet {
	return store.InstanceSet{ID: in.id, Instance: proto.CloneOf(in.record), Joined: int64(in.id)}
}

type attempt struct {
	*storepb.Dispatch
	shard                int
	on                   *instance
	ended, yield, killed bool
}

// String reads as fire/shard, with #attempt after the first.
func (a *attempt) String() string {
	s := fmt.Sprintf("%v/%s", seconds(a.FireTime), lanes.Name(a.shard))
	if a.Attempt > 1 {
		s += fmt.Sprintf("#%d", a.Attempt)
	}
	return s
}

type filter func(*attempt) bool

func askedToYield(a *attempt) bool { return a.yield }
func wasKilled(a *attempt) bool    { return a.killed }
func all(*attempt) bool            { return true }
func on(in *instance) filter       { return func(a *attempt) bool { return a.on == in } }
func shard(among ...int) filter {
	return func(a *attempt) bool { return slices.Contains(among, a.shard) }
}

// register adds an instance, which the leader has yet to see.
func (w *world) register(jobs ...job.Spec) *instance {
	var declarations []*storepb.Declaration
	for _, j := range jobs {
		w.check(j.Validate())
		declarations = append(declarations, &storepb.Declaration{Name: j.Name, Spec: j.Encode(), Listeners: w.listeners})
	}
	catalog, err := store.EncodeCatalog(declarations)
	w.check(err)
	w.lastID++
	in := &instance{id: w.lastID, record: &storepb.Instance{Name: fmt.Sprint("i", int(w.lastID)), Catalog: catalog}}
	w.instances = append(w.instances, in)
	w.emit(in.event())
	return in
}

func (w *world) join(jobs ...job.Spec) *instance {
	in := w.register(jobs...)
	w.settle()
	return in
}

// expire ends an instance's lease, which the leader has yet to see.
func (w *world) expire(in *instance) {
	w.instances = slices.DeleteFunc(w.instances, func(other *instance) bool { return other == in })
	for _, a := range w.running(on(in)) {
		a.ended = true
	}
	w.emit(store.InstanceGone{ID: in.id})
}

func (w *world) crash(in *instance) {
	w.expire(in)
	w.settle()
}

func (w *world) drain(in *instance) {
	in.record.Draining = true
	w.emit(in.event())
	w.settle()
}

func (w *world) file(in *instance, report *storepb.Report) {
	in.reports++
	e := store.ReportFiled{From: in.id, Number: in.reports, Report: report}
	w.reports = append(w.reports, e)
	e.Report = proto.CloneOf(report)
	w.emit(e)
}

func exclusive(j job.Spec) bool {
	return j.Overlap != job.OverlapAllow && j.Mode != job.ModeBroadcast && j.Mode != job.ModeTasks
}

// deliver starts an inbox's attempts, and holds each against the promises.
func (w *world) deliver(to store.InstanceID, inbox *storepb.Inbox) {
	i := slices.IndexFunc(w.instances, func(in *instance) bool { return in.id == to })
	if i < 0 || len(inbox.Dispatches)+len(inbox.Stops) == 0 {
		return
	}
	type lane struct {
		job   string
		shard int
	}
	busy, totals := map[lane]bool{}, map[string]uint32{}
	for _, a := range w.running(all) {
		busy[lane{a.Job, a.shard}], totals[a.Job] = true, a.Total
	}
	for _, d := range inbox.Dispatches {
		if total, ok := totals[d.Job]; ok && total != d.Total && d.Shape == 0 && !w.lenient && w.spec(d.Job).Mode != job.ModeBroadcast {
			w.Fatalf("%s runs with totals %d and %d at once", d.Job, total, d.Total)
		}
		for shard := range lanes.Shards(d.Chunk, d.Lanes) {
			if busy[lane{d.Job, shard}] && !w.lenient && exclusive(w.spec(d.Job)) && d.Chunk != lanes.ListenerChunk {
				w.Fatalf("%s shard %d runs twice at once", d.Job, shard)
			}
			busy[lane{d.Job, shard}], totals[d.Job] = true, d.Total
			w.attempts = append(w.attempts, &attempt{Dispatch: d, shard: shard, on: w.instances[i]})
		}
	}
	for _, stop := range inbox.Stops {
		for _, a := range w.running(func(a *attempt) bool { return stop.Token == a.Token && stop.Lanes&lanes.Of(a.shard) != 0 }) {
			a.yield, a.killed = a.yield || stop.Kill == "", a.killed || stop.Kill != ""
		}
	}
}

func (w *world) running(match filter) (running []*attempt) {
	for _, a := range w.attempts {
		if !a.ended && match(a) {
			running = append(running, a)
		}
	}
	return running
}

// report ends the running attempts that match, which the leader has yet to see.
func (w *world) report(ending storepb.Ending, match filter) {
	result := &storepb.Result{Ending: ending, Duration: time.Second.Microseconds()}
	if ending == failed {
		result.Error = fmt.Sprintf("%1000s", "out of paper")
	}
	w.reportAs(result, match)
}

func (w *world) reportAs(model *storepb.Result, match filter) {
	for _, in := range w.instances {
		report := &storepb.Report{}
		for _, a := range w.running(func(a *attempt) bool { return a.on == in && match(a) }) {
			a.ended = true
			if n := len(report.Results); n == 0 || report.Results[n-1].Token != a.Token {
				report.Results = append(report.Results, &storepb.Results{Job: a.Job, Chunk: a.Chunk, Token: a.Token})
			}
			results := report.Results[len(report.Results)-1]
			result := proto.CloneOf(model)
			result.Shard = uint32(a.shard)
			results.Attempts = append(results.Attempts, result)
		}
		if len(report.Results) > 0 {
			w.file(in, report)
		}
	}
}

func (w *world) end(ending storepb.Ending, match filter) {
	w.report(ending, match)
	w.settle()
}

func (w *world) wantRunning(want ...string) {
	w.Helper()
	var got []string
	for _, a := range w.running(all) {
		got = append(got, a.String())
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		w.Fatalf("at %v, running: %q, want %q", seconds(w.now.UnixMicro()), got, want)
	}
}

func (w *world) wantCount(want int, match filter) {
	w.Helper()
	if got := len(w.running(match)); got != want {
		w.Fatalf("at %v, %d such attempts run, want %d", seconds(w.now.UnixMicro()), got, want)
	}
}
