package sdktest

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/sdk"
)

// Attempt is the executor's side of a made-up shard. It is safe for concurrent use.
type Attempt struct {
	shard    sdk.Shard
	yielding chan struct{}
	yield    sync.Once

	mu          sync.Mutex
	checkpoints [][]byte
	done, total int64
	result      []byte
	upstream    map[string][]sdk.StepResult
}

// NewShard returns a shard to call a handler with, and the attempt that records
// what the handler does with it. Zero fields get defaults: the first attempt at
// the only shard of a job named "test", which is due now.
func NewShard(s sdk.Shard) (sdk.Shard, *Attempt) {
	s.Job = cmp.Or(s.Job, "test")
	s.Total = cmp.Or(s.Total, s.Index+1)
	if s.FireTime.IsZero() {
		s.FireTime = time.Now().UTC().Truncate(time.Second)
	}
	s.RunID = cmp.Or(s.RunID, runID(s.Job, s.FireTime))
	s.Attempt = cmp.Or(s.Attempt, 1)
	s.FencingToken = cmp.Or(s.FencingToken, int64(s.Attempt))
	s.Instance = cmp.Or(s.Instance, instanceName(0))
	a := &Attempt{shard: s, yielding: make(chan struct{})}
	return s.WithStandIn(standIn{a}), a
}

// NewStep is [NewShard] for a step of a workflow. upstream has, for each step that
// it comes after, the results of that step's shards from 0 on; nil stands for none.
// The zero fields of s.Step get defaults too.
func NewStep(s sdk.Shard, upstream map[string][][]byte) (sdk.Shard, *Attempt) {
	step := *cmp.Or(s.Step, &sdk.StepInfo{})
	s.Step = &step
	s, a := NewShard(s)
	step.Workflow, step.Name = cmp.Or(step.Workflow, "workflow"), cmp.Or(step.Name, s.Job)
	step.RunID = cmp.Or(step.RunID, runID(step.Workflow, s.FireTime))
	step.After = slices.Concat(step.After, step.Failed, slices.Collect(maps.Keys(upstream)))
	slices.Sort(step.After)
	step.After = slices.Compact(step.After)
	a.upstream = make(map[string][]sdk.StepResult, len(upstream))
	for name, results := range upstream {
		for shard, data := range results {
			if len(data) > 0 {
				a.upstream[name] = append(a.upstream[name], sdk.StepResult{Shard: shard, Data: data})
			}
		}
	}
	return s, a
}

func runID(job string, fire time.Time) string {
	return store.RunID(app, job, fire.UTC().Format("20060102T150405Z"))
}

// Next returns the shard's next attempt, which has a higher fencing token and
// starts from the last checkpoint.
func (a *Attempt) Next() (sdk.Shard, *Attempt) {
	s := a.shard
	s.Attempt++
	s.FencingToken++
	if saved := a.Checkpoints(); len(saved) > 0 {
		s.Checkpoint = slices.Clone(saved[len(saved)-1])
	}
	s, next := NewShard(s)
	next.upstream = a.upstream
	return s, next
}

// AskToYield does what a move or a drain does. It may be called again.
func (a *Attempt) AskToYield() { a.yield.Do(func() { close(a.yielding) }) }

// Checkpoints returns what the handler has saved, oldest first.
func (a *Attempt) Checkpoints() [][]byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.checkpoints)
}

// Progress returns what the handler last reported.
func (a *Attempt) Progress() (done, total int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.done, a.total
}

// Result returns what the handler last gave to SetResult.
func (a *Attempt) Result() []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.result
}

// standIn keeps the handler's side out of Attempt's methods.
type standIn struct{ *Attempt }

func (s standIn) Yielding() <-chan struct{} { return s.yielding }

func (s standIn) ShouldYield() bool {
	select {
	case <-s.yielding:
		return true
	default:
		return false
	}
}

func (s standIn) SetProgress(done, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.done, s.total = done, total
}

func (s standIn) SetResult(result []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result = result
}

func (s standIn) Upstream(step string) []sdk.StepResult { return slices.Clone(s.upstream[step]) }

func (s standIn) Save(cursor []byte) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkpoints = append(s.checkpoints, cursor)
	stored := make(chan struct{})
	close(stored)
	return stored
}
