package store

import (
	"context"
	"math"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// The most that all the outputs of one run may come to, in bytes.
const (
	MaxMapOutputs  = 64 << 20
	MaxStepOutputs = 1 << 20
)

// dataDir lies outside what leaders and consoles watch.
const dataDir = "data/"

// Shelf holds the parcels of one run, or one part of them.
type Shelf struct {
	App, Job string
	Run      uint64
	// Part is empty for all of the run's parts together.
	Part string
}

// PayloadShelf holds what the split of a map has made.
func PayloadShelf(app, job string, run uint64) Shelf { return Shelf{app, job, run, "in/"} }

// OutputShelf holds the results of a map's subtasks.
func OutputShelf(app, job string, run uint64) Shelf { return Shelf{app, job, run, "out/"} }

// StepShelf holds the results of one step of a workflow's lineage.
func StepShelf(app, workflow string, lineage uint64, step string) Shelf {
	return Shelf{app, workflow, lineage, "step/" + step + "/"}
}

// everyRun stands for all of a job's runs.
const everyRun = math.MaxUint64

// JobShelf holds all of a job's other shelves.
func JobShelf(app, job string) Shelf { return Shelf{App: app, Job: job, Run: everyRun} }

// Holds reports whether another shelf is this one, or a part of it.
func (s Shelf) Holds(other Shelf) bool {
	return s == other || s == other.Whole() || s == JobShelf(other.App, other.Job)
}

// Whole returns the shelf of all the parts of the run.
func (s Shelf) Whole() Shelf { return Shelf{App: s.App, Job: s.Job, Run: s.Run} }

// Parcel is a numbered [storepb.Parcel], encoded. Payloads are numbered by their
// first shard, and outputs by their batch.
type Parcel struct {
	Shelf
	Number uint64
	Data   []byte
}

func (s *Store) shelfDir(shelf Shelf) string {
	dir := s.App(shelf.App).key(dataDir) + shelf.Job + "/"
	if shelf.Run == everyRun {
		return dir
	}
	return dir + hex(shelf.Run) + "/" + shelf.Part
}

func (t *Term) parcelOperations(b *Batch) (ops []clientv3.Op) {
	for _, p := range b.Parcels {
		ops = append(ops, clientv3.OpPut(t.shelfDir(p.Shelf)+hex(p.Number), string(p.Data)))
	}
	for _, shelf := range b.DropShelves {
		ops = append(ops, clientv3.OpDelete(t.shelfDir(shelf), clientv3.WithPrefix()))
	}
	return ops
}

// ReadShelf returns the items on one part of a shelf, oldest parcel first.
func (s *Store) ReadShelf(ctx context.Context, shelf Shelf) ([]*storepb.Item, error) {
	return s.readItems(ctx, under(s.shelfDir(shelf)))
}

// ReadPayloads returns the payloads of one chunk of subtasks.
func (s *Store) ReadPayloads(ctx context.Context, shelf Shelf, chunk uint32) ([]*storepb.Item, error) {
	dir, first := s.shelfDir(shelf), uint64(chunk)*lanes.Width
	return s.readItems(ctx, span{dir + hex(first), dir + hex(first+lanes.Width)})
}

// readItems reads short pages, since parcels are large and each call has a
// deadline. They need no common revision: a shelf is complete before it is read.
func (s *Store) readItems(ctx context.Context, keys span) (items []*storepb.Item, err error) {
	const parcelsPerPage = 32
	for {
		var page *clientv3.GetResponse
		err := s.persist(ctx, "read "+keys.from, func(ctx context.Context) (err error) {
			page, err = s.client.Get(ctx, keys.from, clientv3.WithRange(keys.to), clientv3.WithLimit(parcelsPerPage))
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, kv := range page.Kvs {
			parcel := &storepb.Parcel{}
			if err := unmarshal(kv, parcel); err != nil {
				return nil, err
			}
			items, keys.from = append(items, parcel.Items...), string(kv.Key)+"\x00"
		}
		if !page.More {
			return items, nil
		}
	}
}
