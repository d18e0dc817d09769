package machine

import (
	"fmt"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// parcel is items on their way to a shelf.
type parcel struct {
	*storepb.Parcel
	shelf    store.Shelf
	payloads bool
}

func (p parcel) numberIn(b *store.Batch) uint64 {
	if p.payloads {
		return uint64(p.Items[0].Shard)
	}
	return b.Number
}

func (m *Machine) shelvePayloads(shelf store.Shelf, payloads *storepb.Parcel) {
	first := payloads.Items[0].Shard
	if slices.ContainsFunc(m.out.parcels, func(p parcel) bool { return p.shelf == shelf && p.Items[0].Shard == first }) {
		return // a late copy of a report
	}
	m.out.parcels = append(m.out.parcels, parcel{payloads, shelf, true})
	m.countWrite(len(shelf.Job))
	for _, item := range payloads.Items {
		m.out.bytes += itemBytes + len(item.Data)
	}
}

// itemBytes is what an item takes besides its data.
const itemBytes = 12

// outputShelf says where the outputs of some work go, and how much all of its
// run's may come to. kept is false if nothing will read them.
func (m *Machine) outputShelf(j *jobState, c *chunk, w *storepb.Work) (shelf store.Shelf, limit int64, kept bool) {
	run := j.run(w.Run)
	if run.Shape == mapShape && c != j.listeners {
		return store.OutputShelf(m.app, j.name, run.Id), store.MaxMapOutputs, run.Listeners&lanes.Reduce != 0
	}
	p := run.Parent
	return store.StepShelf(p.GetApp(), p.GetWorkflow(), p.GetLineage(), p.GetStep()), store.MaxStepOutputs,
		p != nil && (c != j.listeners || w.Lanes == lanes.Reduce)
}

// keepOutput moves an attempt's output to its shelf. Past the limit, the attempt
// fails: whoever reads the shelf must not take a part for the whole.
func (m *Machine) keepOutput(j *jobState, c *chunk, w *storepb.Work, r *storepb.Result) {
	output := r.Output
	if r.Output = nil; len(output) == 0 || r.Ending != storepb.Ending_ENDING_SUCCEEDED {
		return
	}
	item := &storepb.Item{Shard: r.Shard, Data: output}
	shelf, limit, kept := m.outputShelf(j, c, w)
	switch run, size := j.run(w.Run), int64(len(item.Data)); {
	case !kept:
		return
	case c == j.listeners:
		item.Shard = 0
	case run.OutputBytes+size > limit:
		r.Ending, r.Permanent = storepb.Ending_ENDING_FAILED, true
		r.Error = fmt.Sprintf("the results of this run come to more than %d MiB; keep large data elsewhere and return keys to it", limit>>20)
		return
	default:
		run.OutputBytes += size
	}
	i := slices.IndexFunc(m.out.parcels, func(p parcel) bool { return p.shelf == shelf })
	if i < 0 {
		i, m.out.parcels = len(m.out.parcels), append(m.out.parcels, parcel{&storepb.Parcel{}, shelf, false})
		m.countWrite(len(shelf.Job) + len(shelf.Part))
	}
	m.out.parcels[i].Items = append(m.out.parcels[i].Items, item)
	m.out.bytes += itemBytes + len(item.Data)
}

func (m *Machine) dropShelf(shelf store.Shelf) {
	m.out.dropShelves = append(m.out.dropShelves, shelf)
	m.countWrite(2 * (len(shelf.Job) + len(shelf.Part)))
}
