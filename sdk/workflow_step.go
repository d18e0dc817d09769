package sdk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

// MaxStepResult is the largest result of one shard of a step, in bytes. All the
// shards of a step together may leave 1 MiB.
const MaxStepResult = 64 << 10

// StepInfo says which step of a workflow a job is running as. Its lists are
// shared among shards, and must not be changed.
type StepInfo struct {
	// Workflow is the workflow's name, and RunID names its run.
	Workflow, RunID string
	// Name is the step's name.
	Name string
	// After names the steps that it comes directly after. Failed names those of
	// them that did not succeed, or were skipped because of a failure.
	After, Failed []string
}

// StepResult is what one shard of a step gave to [Shard.SetResult].
type StepResult struct {
	// Shard is the index of the shard that left the result.
	Shard int
	// Data is what it gave to [Shard.SetResult].
	Data []byte
}

// stepOf returns nil for a run that is no step.
func stepOf(p *storepb.Parent) *StepInfo {
	if p == nil {
		return nil
	}
	return &StepInfo{
		Workflow: p.Workflow, RunID: store.RunID(p.App, p.Workflow, storepb.RunName(p.Run, p.RunName)),
		Name: p.Step, After: p.After, Failed: p.Failed,
	}
}

// SetResult leaves a small result, such as a count or a path, for the steps that
// come directly after this one. The last call counts, and only if the attempt
// succeeds. Empty data is no result. In a run that is no step, it is discarded.
//
// Of a [MapReduce], only Reduce can leave one.
func (s Shard) SetResult(data []byte) error {
	if len(data) > MaxStepResult {
		return Permanent(fmt.Errorf("the result is over the limit of %d KiB; store the data elsewhere, and pass on its place", MaxStepResult>>10))
	}
	switch a := s.attempt.(type) {
	case StandIn:
		a.SetResult(slices.Clone(data))
	case *worker.Attempt:
		if a.Shape == storepb.Shape_SHAPE_MAP && (a.Chunk != lanes.ListenerChunk || lanes.Of(a.Shard) != lanes.Reduce) {
			return Permanent(errors.New("a split or a subtask cannot leave a step's result; call SetResult in Reduce"))
		}
		if a.Parent != nil {
			a.SetOutput(slices.Clone(data))
		}
	}
	return nil
}

// Upstream returns the results of one of the steps that this one comes directly
// after, in the order of their shards. Shards that left none are not listed.
// Each call reads them from etcd.
func (s Shard) Upstream(ctx context.Context, step string) ([]StepResult, error) {
	switch {
	case s.Step == nil:
		return nil, Permanent(fmt.Errorf("there are no results of %q, as this run is no step of a workflow; trigger the workflow, or check Shard.Step first", step))
	case !slices.Contains(s.Step.After, step):
		return nil, Permanent(fmt.Errorf("step %q comes after %q, so it cannot read the results of %q; add that to its after", s.Step.Name, few(s.Step.After), step))
	}
	switch a := s.attempt.(type) {
	case StandIn:
		return a.Upstream(step), nil
	case *worker.Attempt:
		items, err := s.host.lease.ReadShelf(ctx, store.StepShelf(a.Parent.App, a.Parent.Workflow, a.Parent.Lineage, step))
		if err != nil {
			return nil, fmt.Errorf("read the results of step %q: %w", step, err)
		}
		return latestResults(items), nil
	}
	return nil, nil
}

// latestResults keeps the last of each shard's items, since a resumed run may
// have run it again.
func latestResults(items []*storepb.Item) (results []StepResult) {
	latest := make(map[uint32][]byte, len(items))
	for _, item := range items {
		latest[item.Shard] = item.Data
	}
	for _, shard := range slices.Sorted(maps.Keys(latest)) {
		if data := latest[shard]; len(data) > 0 {
			results = append(results, StepResult{int(shard), data})
		}
	}
	return results
}
