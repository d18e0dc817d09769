package machine

import (
	"errors"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// check makes sure that a job's entries fit together as the machine relies on.
func check(j *ledger.Job) error {
	if err := checkLayout(j.Layout); err != nil {
		return err
	}
	runs, unfinished := map[uint64]*storepb.Run{}, map[uint64]int{}
	var previous *storepb.Run
	for _, r := range j.Progress.GetRuns() {
		if previous != nil && (r.Id <= previous.Id || previous.Queued() && !r.Queued()) {
			return errors.New("its runs are out of order")
		}
		if !r.Queued() && !fitsLayout(r, j.Layout) {
			return errors.New("a run's total does not fit its layout")
		}
		previous, runs[r.Id] = r, r
	}
	for index, c := range j.Chunks {
		if len(c.Work) == 0 {
			return errors.New("it has a chunk with no work")
		}
		for _, w := range c.Work {
			if isStrayStep(w, j.Layout) {
				return errors.New("it has a step that is not one of a workflow's")
			}
			if w.Lanes == 0 || w.Lanes&^lanesInPlay(runs[w.Run], index) != 0 {
				return errors.New("it has work that is not part of any of its runs")
			}
			if index != lanes.ListenerChunk {
				unfinished[w.Run] += lanes.Count(w.Lanes)
			}
		}
	}
	for id, r := range runs {
		if entered := min(int(r.Chunks)*lanes.Width, int(r.Total)); unfinished[id]+int(r.Ended()) != entered {
			return errors.New("the shards of a run do not add up to its total")
		}
	}
	return nil
}

func isStrayStep(w *storepb.Work, layout *storepb.Layout) bool {
	return w.Stage == delegated && (layout.GetShape() != workflowShape || lanes.Count(w.Lanes) != 1)
}

// inOrder reports whether each step comes only after earlier ones.
func inOrder(steps []*storepb.Node) bool {
	for i, node := range steps {
		if slices.ContainsFunc(node.After, func(before uint32) bool { return int(before) >= i }) {
			return false
		}
	}
	return true
}

func checkLayout(layout *storepb.Layout) error {
	if slices.ContainsFunc(layout.GetOwners(), func(i uint32) bool { return int(i) >= len(layout.Instances) }) {
		return errors.New("its layout names an owner that it does not list")
	}
	if !inOrder(layout.GetSteps()) {
		return errors.New("its steps are out of order")
	}
	return nil
}

func fitsLayout(r *storepb.Run, layout *storepb.Layout) bool {
	switch {
	case layout == nil || r.Shape != layout.Shape || r.Total > job.MaxShards:
		return false
	case layout.Broadcast:
		return len(r.Targets) == int(r.Total)
	case r.Shape == workflowShape && len(layout.Steps) != int(r.Total):
		return false
	}
	return len(r.Targets) == 0 && (int(r.Total) == layout.Total() || r.Shape == mapShape || r.Shape == tasksShape)
}

// lanesInPlay returns the lanes of a chunk in which a run, if any, can have work.
func lanesInPlay(r *storepb.Run, chunk uint32) uint64 {
	if chunk == lanes.ListenerChunk && r.GetShape() != workflowShape {
		return r.GetListeners()
	}
	return lanes.All(chunk, int(r.GetTotal()))
}
