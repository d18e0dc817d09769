package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/job"
)

// defaultPerInstance is how many subtasks or tasks an instance runs at once by default.
const defaultPerInstance = 128

// Map is a job with mode map.
type Map struct {
	Spec    job.Spec
	Reduces bool
}

// Check judges a map's runs. Subtasks are those of the run's last split, which
// finished before them. Reduce comes after them all, and has just their results.
func (m Map) Check(r Record, journal Journal) error {
	r = r.Job(m.Spec.Name)
	faults, byRun := []error{checkLimits(m.Spec, r)}, r.by(runID)
	for _, s := range journal.stories() {
		if s.job != m.Spec.Name {
			continue
		}
		if err := m.checkRun(s, byRun[s.id]); err != nil {
			faults = append(faults, fmt.Errorf("map %s: %w", s.id, err))
		}
	}
	return errors.Join(faults...)
}

func (m Map) checkRun(s *story, attempts Record) error {
	last := attempts.last()
	split := last[splitShard]
	for _, a := range attempts {
		var err error
		switch {
		case a.call() == lanes.Split:
		case split.State != Finished || split.End.After(a.Start):
			err = errors.New("it started before a split had finished")
		case a.call() == lanes.Reduce:
			err = checkReduce(a, len(split.Made), last)
		case a.Shard >= len(split.Made) || a.Payload != split.Made[a.Shard]:
			err = fmt.Errorf("it has payload %.20q, which the split that counted did not give it", a.Payload)
		}
		if err != nil {
			return fmt.Errorf("%w: %v", err, a)
		}
	}
	switch {
	case !s.success():
	case split.State != Finished || int(s.run.Total) != len(split.Made) || int(s.run.Succeeded) != len(split.Made):
		return fmt.Errorf("it succeeded with %d subtasks, and its split made %d", s.run.Succeeded, len(split.Made))
	case m.Reduces && last[reduceShard].State != Finished:
		return errors.New("it succeeded with no reduce")
	}
	return nil
}

// The shard numbers of a map's own lanes.
var splitShard, reduceShard = callShard(lanes.Split), callShard(lanes.Reduce)

func callShard(lane uint64) int { return slices.Collect(lanes.Shards(lanes.ListenerChunk, lane))[0] }

func checkReduce(reduce Attempt, total int, last map[int]Attempt) error {
	var want []string
	for shard := range total {
		a := last[shard]
		if a.State != Finished || a.End.After(reduce.Start) {
			return fmt.Errorf("it reduced before subtask %d had finished", shard)
		}
		want = append(want, a.Result)
	}
	if !slices.Equal(reduce.Reduced, want) {
		return fmt.Errorf("it reduced %.20q, and the results were %.20q", reduce.Reduced, want)
	}
	return nil
}

// checkLimits holds one job's subtasks or tasks to its limits on how many run at once.
func checkLimits(spec job.Spec, r Record) error {
	perInstance := spec.MaxShardsPerInstance
	if perInstance == 0 {
		perInstance = defaultPerInstance
	}
	var alive Record
	for _, a := range r {
		if a.call() != 0 || a.Frozen {
			continue
		}
		alive = append(slices.DeleteFunc(alive, func(b Attempt) bool { return !b.aliveAt(a.Start) }), a)
		if spec.Concurrency > 0 && len(alive) > spec.Concurrency {
			return fmt.Errorf("%s is past its concurrency of %d:%v", spec.Name, spec.Concurrency, alive)
		}
		if len(alive) > perInstance && len(alive.On(a.Executor)) > perInstance {
			return fmt.Errorf("%s is past its %d on one instance:%v", spec.Name, perInstance, alive.On(a.Executor))
		}
	}
	return nil
}
