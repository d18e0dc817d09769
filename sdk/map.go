package sdk

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/shardcron/shardcron/internal/lanes"
)

// The limits on one run of a map. Sizes are in bytes of JSON.
const (
	// MaxSubtasks is how many subtasks a split may make.
	MaxSubtasks = 100_000
	// MaxSubtaskData is the largest payload, and the largest result, of a subtask.
	MaxSubtaskData = 64 << 10
	// MaxMapData is the most that all payloads may come to, and likewise all results.
	MaxMapData = 64 << 20
)

// Phase says which function of a [Map] or [MapReduce] an attempt calls.
type Phase string

// The phases, in their order.
const (
	PhaseSplit  Phase = "split"
	PhaseMap    Phase = "map"
	PhaseReduce Phase = "reduce"
)

// MapReduce is a [Handler] that cuts each run into subtasks, spreads them over
// the instances as these have room, and gathers their results. Payloads P and
// results R travel as JSON. All three functions are required, and each has the
// job's Retry, Timeout and failover.
type MapReduce[P, R any] struct {
	// Split calls emit for each subtask, from any goroutine. No subtask starts
	// until it has returned nil, and another attempt starts again from nothing.
	// An error from emit fails the attempt, whatever Split then returns.
	Split func(ctx context.Context, s Shard, emit func(P) error) error
	// Map does one subtask. s.Index is its place in the order of emitting.
	Map func(ctx context.Context, s Shard, payload P) (R, error)
	// Reduce is given the results in that order, if every subtask has succeeded.
	// It is called even if there were none.
	Reduce func(ctx context.Context, s Shard, results []R) error
}

// Map is a [MapReduce] whose subtasks have no results, and so no reduce.
type Map[P any] struct {
	// Split calls emit for each subtask, as [MapReduce].Split does.
	Split func(ctx context.Context, s Shard, emit func(P) error) error
	// Map does one subtask.
	Map func(ctx context.Context, s Shard, payload P) error
}

// mapper is a Map or MapReduce of any types.
type mapper interface {
	validate() error
	// lanes returns its calls besides the subtasks.
	lanes() uint64
	split(ctx context.Context, s Shard, to *emitter) error
	subtask(ctx context.Context, s Shard, payload []byte) (result []byte, err error)
	reduce(ctx context.Context, s Shard, results [][]byte) error
}

// Run calls the function of the shard's phase. Given a made-up shard, as in a
// test, it does a whole run, one call after another.
func (m MapReduce[P, R]) Run(ctx context.Context, s Shard) error { return runMap(ctx, s, m) }

// Run is like [MapReduce.Run].
func (m Map[P]) Run(ctx context.Context, s Shard) error { return runMap(ctx, s, m) }

func (MapReduce[P, R]) lanes() uint64 { return lanes.Split | lanes.Reduce }
func (Map[P]) lanes() uint64          { return lanes.Split }

func (m MapReduce[P, R]) validate() error {
	if m.Split == nil || m.Map == nil || m.Reduce == nil {
		return errors.New("a MapReduce needs Split, Map and Reduce; set them, or use a Map if there is nothing to reduce")
	}
	return checkCarried(reflect.TypeFor[P](), reflect.TypeFor[R]())
}

func (m Map[P]) validate() error {
	if m.Split == nil || m.Map == nil {
		return errors.New("a Map needs both Split and Map; set them")
	}
	return checkCarried(reflect.TypeFor[P]())
}

func (m MapReduce[P, R]) split(ctx context.Context, s Shard, to *emitter) error {
	return Map[P]{Split: m.Split}.split(ctx, s, to)
}

func (m Map[P]) split(ctx context.Context, s Shard, to *emitter) error {
	return m.Split(ctx, s, func(payload P) error {
		data, err := encodeData("payload", &payload)
		return to.emit(ctx, data, err)
	})
}

func (m MapReduce[P, R]) subtask(ctx context.Context, s Shard, data []byte) ([]byte, error) {
	var payload P
	if err := decodeData("payload", s.Index, data, &payload); err != nil {
		return nil, err
	}
	result, err := m.Map(ctx, s, payload)
	if err != nil {
		return nil, err
	}
	return encodeData("result", &result)
}

func (m Map[P]) subtask(ctx context.Context, s Shard, data []byte) ([]byte, error) {
	var payload P
	if err := decodeData("payload", s.Index, data, &payload); err != nil {
		return nil, err
	}
	return nil, m.Map(ctx, s, payload)
}

func (m MapReduce[P, R]) reduce(ctx context.Context, s Shard, data [][]byte) error {
	results := make([]R, len(data))
	for i := range data {
		if err := decodeData("result", i, data[i], &results[i]); err != nil {
			return err
		}
	}
	return m.Reduce(ctx, s, results)
}

func (Map[P]) reduce(context.Context, Shard, [][]byte) error {
	return errors.New("the run has a reduce, but this instance's handler is a Map, which has none; deploy one handler to all instances")
}

// runMap does the part of a run that an attempt stands for.
func runMap(ctx context.Context, s Shard, m mapper) error {
	a, live := s.live()
	switch {
	case !live:
		return runMapAlone(ctx, s, m)
	case s.Phase == PhaseSplit:
		return s.input.emitter.during(func() error { return m.split(ctx, s, s.input.emitter) })
	case s.Phase == PhaseReduce:
		return m.reduce(ctx, s, s.input.results)
	case s.Phase == PhaseMap:
		result, err := m.subtask(ctx, s, s.input.payload)
		if result != nil {
			a.SetOutput(result)
		}
		return err
	}
	return errors.New("a Map or MapReduce was called for a job that does not have mode: map; register it as the job's own handler, and wrap it with Middleware only")
}

func runMapAlone(ctx context.Context, s Shard, m mapper) error {
	if err := m.validate(); err != nil {
		return Permanent(err)
	}
	var data [][]byte // payloads, each replaced by its result in turn
	to := &emitter{send: func(payload []byte) <-chan struct{} {
		data = append(data, payload)
		return nil
	}}
	s.Phase, s.Index, s.Total = PhaseSplit, 0, 0
	err := to.during(func() error { return m.split(ctx, s, to) })
	if err != nil {
		return fmt.Errorf("split: %w", err)
	}
	s.Phase, s.Total = PhaseMap, len(data)
	for s.Index = range data {
		if data[s.Index], err = m.subtask(ctx, s, data[s.Index]); err != nil {
			return fmt.Errorf("subtask %d: %w", s.Index, err)
		}
	}
	if m.lanes()&lanes.Reduce == 0 {
		return nil
	}
	s.Phase, s.Index = PhaseReduce, 0
	return m.reduce(ctx, s, data)
}
