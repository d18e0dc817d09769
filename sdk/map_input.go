package sdk

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

// payloadsKept is how long a chunk's payloads stay at hand. Quick subtasks under
// a low limit come a few at a time, and would each read the whole chunk again.
const payloadsKept = time.Second

// mapInput is what one attempt of a map works on.
type mapInput struct {
	emitter *emitter // of a split
	payload []byte   // of a subtask
	results [][]byte // of a reduce
	err     error    // why it is not to be had
}

func phaseOf(d *storepb.Dispatch) Phase {
	switch {
	case d.Chunk == lanes.ListenerChunk && d.Lanes == lanes.Split:
		return PhaseSplit
	case d.Chunk == lanes.ListenerChunk && d.Lanes == lanes.Reduce:
		return PhaseReduce
	case d.Chunk != lanes.ListenerChunk && d.Shape == storepb.Shape_SHAPE_MAP:
		return PhaseMap
	}
	return ""
}

// fetchInput returns nil for an attempt that is not a map's. It waits out an
// outage of etcd, and so comes before the attempt begins: the wait then counts
// towards no timeout, and so costs no retry.
func (in *instance) fetchInput(a *worker.Attempt) *mapInput {
	var input mapInput
	switch phaseOf(a.Dispatch) {
	case PhaseSplit:
		input.emitter = &emitter{send: func(payload []byte) <-chan struct{} {
			room, _ := a.Emit(payload) // the emitter closes before the attempt ends
			return room
		}}
	case PhaseMap:
		input.payload, input.err = in.payloads.of(in.life, in.lease.App, a)
	case PhaseReduce:
		input.results, input.err = readResults(in.life, in.lease.App, a.Dispatch)
	default:
		return nil
	}
	return new(input)
}

func readResults(ctx context.Context, app *store.App, d *storepb.Dispatch) ([][]byte, error) {
	items, err := app.ReadShelf(ctx, store.OutputShelf(app.Name(), d.Job, d.Run))
	if err != nil {
		return nil, fmt.Errorf("fetch the subtasks' results: %w", err)
	}
	results := make([][]byte, d.Total)
	for _, item := range items {
		if item.Shard < d.Total {
			results[item.Shard] = item.Data
		}
	}
	for i, result := range results {
		if len(result) == 0 {
			return nil, Permanent(fmt.Errorf("subtask %d succeeded but left no result; see that every instance has the MapReduce, and that no middleware hides its errors", i))
		}
	}
	return results, nil
}

// payloadCache shares one reading of a chunk's payloads among its subtasks. A
// run's payloads never change once a subtask has been dispatched.
type payloadCache struct {
	mu     sync.Mutex
	chunks map[runChunk]func() ([]*storepb.Item, error)
}

type runChunk struct {
	shelf store.Shelf
	chunk uint32
}

func (c *payloadCache) of(ctx context.Context, app *store.App, a *worker.Attempt) ([]byte, error) {
	items, err := c.reading(ctx, app, runChunk{store.PayloadShelf(app.Name(), a.Job, a.Run), a.Chunk})()
	if err != nil {
		return nil, fmt.Errorf("fetch the subtask's payload: %w", err)
	}
	for _, item := range items {
		if int(item.Shard) == a.Shard {
			return item.Data, nil
		}
	}
	return nil, Permanent(fmt.Errorf("the payload of subtask %d is gone from etcd; trigger the job again", a.Shard))
}

func (c *payloadCache) reading(ctx context.Context, app *store.App, key runChunk) func() ([]*storepb.Item, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.chunks == nil {
		c.chunks = map[runChunk]func() ([]*storepb.Item, error){}
	}
	read := c.chunks[key]
	if read == nil {
		read = sync.OnceValues(func() ([]*storepb.Item, error) {
			items, err := app.ReadPayloads(ctx, key.shelf, key.chunk)
			if err != nil {
				c.forget(key)
			} else {
				time.AfterFunc(payloadsKept, func() { c.forget(key) })
			}
			return items, err
		})
		c.chunks[key] = read
	}
	return read
}

func (c *payloadCache) forget(key runChunk) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.chunks, key)
}
