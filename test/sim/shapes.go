package sim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/test/check"
)

// mostData is the limit on one payload or result.
const mostData = 64 << 10

func (w *world) makeMap(a *app, name string) plannedJob {
	j := w.makeJob(a, name, false)
	j.Mode, j.Shards, j.listeners = job.ModeMap, 0, lanes.Split|pick[uint64](w, 0, lanes.Reduce, lanes.Reduce)
	j.MaxShardsPerInstance, j.Concurrency = pick(w, 0, 1, 3), pick(w, 0, 0, 2, 5)
	j.Retry = pick(w, j.Retry, job.Retry{Attempts: 3, Backoff: 10 * time.Millisecond})
	return j
}

// makeWorkflow returns a workflow with a random graph, and then the jobs that it
// has made for its steps. Steps may also be any of the others that can be.
func (w *world) makeWorkflow(others []plannedJob) []plannedJob {
	own := w.makeJob(w.apps[0], "flow", false)
	jobs := []plannedJob{{app: own.app, Spec: job.Spec{
		Name: own.Name, Every: own.Every, FixedDelay: own.FixedDelay, Overlap: own.Overlap, QueueLimit: own.QueueLimit,
		Misfire: own.Misfire, MisfireThreshold: own.MisfireThreshold, MisfireLimit: own.MisfireLimit,
		Param: pick(w, "", "nightly"), Steps: map[string]job.Step{},
	}}}
	if w.chance(0.6) {
		w.addApp("reports")
	}
	others = slices.DeleteFunc(slices.Clone(others), func(j plannedJob) bool { return j.Continuous() || j.Mode == job.ModeTasks })
	var names []string
	for _, i := range w.rand.Perm(pick(w, 1, 2, 3, 4, 4, 5, 7)) {
		if len(others) == 0 || w.chance(0.7) {
			j := w.makeStepJob(fmt.Sprint("part", i))
			jobs, others = append(jobs, j), slices.Insert(others, 0, j)
		} else {
			w.rand.Shuffle(len(others), func(i, k int) { others[i], others[k] = others[k], others[i] })
		}
		step := job.Step{Job: others[0].app.name + "/" + others[0].Name, Param: pick(w, "", "", "own")}
		step.After = slices.DeleteFunc(slices.Clone(names), func(string) bool { return w.chance(0.5) })
		if len(step.After) > 0 {
			step.When = pick(w, job.WhenSuccess, job.WhenSuccess, job.WhenFailure, job.WhenAlways)
		}
		names = append(names, fmt.Sprint("step", i))
		jobs[0].Steps[names[len(names)-1]] = step
	}
	return jobs
}

// makeStepJob returns a job with no schedule of its own.
func (w *world) makeStepJob(name string) plannedJob {
	j := w.makeJob(pick(w, w.apps...), name, false)
	if w.chance(0.15) {
		j = w.makeMap(j.app, name)
	} else if w.chance(0.1) {
		j.broadcast()
	}
	j.Every, j.FixedDelay, j.Param = 0, 0, pick(w, "", "default")
	return j
}

// resume has an operator resume runs of the workflow for as long as the faults last.
func (w *world) resume(j plannedJob) {
	if !w.faulty {
		return
	}
	w.after(nil, w.skewed(500*time.Millisecond, 5*time.Second), func() { w.resume(j) })
	kept := slices.SortedFunc(maps.Values(w.state(j.app).Kept), func(a, b *storepb.Kept) int { return int(b.Run.Id - a.Run.Id) })
	if len(kept) == 0 {
		return
	}
	k := pick(w, kept[0], pick(w, kept...))
	w.file(j, &storepb.Trigger{
		Resumes: k.Run.Lineage, Alias: storepb.RunName(k.Run.Lineage, k.Run.Alias), FireTime: k.Run.FireTime, Param: &k.Param,
	})
}

// data returns a payload or a result that no other attempt makes.
func (h *handler) data(n int) string {
	return h.in.padded(strconv.FormatUint(h.a.FencingToken, 36) + "-" + strconv.Itoa(n))
}

// read notes what the attempt is given, as the SDK would find it in etcd.
func (h *handler) read(seen *check.Attempt) {
	in, a := h.in, h.a
	switch {
	case a.Shape == storepb.Shape_SHAPE_TASKS:
		h.readTask(seen)
	case a.Shape != storepb.Shape_SHAPE_MAP:
	case a.Chunk != lanes.ListenerChunk:
		seen.Payload = strings.Join(in.fetch(func(ctx context.Context) ([]*storepb.Item, error) {
			items, err := in.root.ReadPayloads(ctx, store.PayloadShelf(in.app.name, a.Job, a.Run), a.Chunk)
			return slices.DeleteFunc(items, func(item *storepb.Item) bool { return int(item.Shard) != a.Shard }), err
		}), " and ")
	case lanes.Of(a.Shard) == lanes.Reduce:
		seen.Reduced = in.readShelf(store.OutputShelf(in.app.name, a.Job, a.Run))
	}
	if p := a.Parent; p != nil {
		seen.Step, seen.Upstream = p, map[string][]string{}
		for _, step := range p.After {
			seen.Upstream[step] = in.readShelf(store.StepShelf(p.App, p.Workflow, p.Lineage, step))
		}
	}
}

func (w *world) readShelf(shelf store.Shelf) []string {
	return w.fetch(func(ctx context.Context) ([]*storepb.Item, error) { return w.root.ReadShelf(ctx, shelf) })
}

// fetch returns items' data in the order of their shards. A read that fails only
// fails its attempt, which shows nothing new, so these never do.
func (w *world) fetch(read func(context.Context) ([]*storepb.Item, error)) (data []string) {
	w.net.sure = true
	items, err := read(context.Background())
	w.net.sure = false
	w.fault(err)
	slices.SortStableFunc(items, func(a, b *storepb.Item) int { return int(a.Shard) - int(b.Shard) })
	for _, item := range items {
		data = append(data, string(item.Data))
	}
	return data
}

// split emits some payloads now, and some more at a time up to its end, so that a
// crash can fall between them.
func (h *handler) split(takes time.Duration) {
	in := h.in
	emit := func(n int) {
		for seen := h.attempt(); n > 0 && !h.returned; n-- {
			seen.Made = append(seen.Made, h.data(len(seen.Made)))
			h.a.Emit([]byte(seen.Made[len(seen.Made)-1]))
		}
	}
	h.failing = in.faulty && in.plan.failures > 0 && in.chance(0.3)
	emit(pick(in.world, 0, 1, 3, in.plan.widest, in.plan.widest))
	in.after(in.process, takes/2, func() { emit(pick(in.world, 0, 0, 1, 4)) })
}

// setResult is called however the attempt ends; only a success may keep it.
func (h *handler) setResult() {
	in, seen := h.in, h.attempt()
	mapped := h.a.Shape == storepb.Shape_SHAPE_MAP && h.a.Chunk != lanes.ListenerChunk
	if mapped || h.a.Total < 10 && in.chance(0.8) { // more could pass the limit for a step
		seen.Result = h.data(0)
		h.a.SetOutput([]byte(seen.Result))
	}
}
