package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// State is how far an attempt got, as its handler saw it.
type State string

// The states of an attempt.
const (
	Running   State = "running"
	Finished  State = "finished"
	Cancelled State = "cancelled" // its context ended
	Failed    State = "failed"
	Yielded   State = "yielded"
	Panicked  State = "panicked"
	Killed    State = "killed" // its process died under it
)

// Attempt is one call of a handler.
type Attempt struct {
	Job, RunID   string
	Fire         time.Time
	Shard, Total int
	Number       int
	Token        int64
	Executor     string
	Start, End   time.Time
	State        State
	// Frozen says that its process was stopped while it ran. Only the fencing
	// token protects against such an attempt.
	Frozen bool
	// Doubtful says that its instance may have lost its lease before the attempt's
	// end was stored.
	Doubtful bool
	// These say that its job waives promise 4, by overlap allow, or 4 and 5, as
	// a broadcast does.
	ExemptFromLanes, ExemptFromTotal bool
	// Requested says that its run is a trigger's, which may share its fire time.
	Requested bool

	Shape storepb.Shape
	Param string
	// Payload is that of its subtask or delayed task, and Result what it returned.
	Payload, Result string
	// Made has the payloads that a split made, and Reduced what a reduce was given.
	Made, Reduced []string
	// Step is set if its run is a step of a workflow. Upstream then has the results
	// that it read, by step and in the order of their shards.
	Step     *storepb.Parent
	Upstream map[string][]string
	// Task is the key of its delayed task. Clock is the latest time that any
	// leader's clock had shown when it started.
	Task  string
	Clock time.Time
}

// call returns which of a map's own lanes the attempt is in, or 0 for a shard.
func (a Attempt) call() uint64 {
	if a.Shard/lanes.Width != lanes.ListenerChunk {
		return 0
	}
	return lanes.Of(a.Shard)
}

const clock = "15:04:05.000"

func (a Attempt) String() string {
	return fmt.Sprintf("%s fire %s shard %s/%d attempt %d on %s: %s to %s, %s (run %s, token %d)",
		a.Job, a.Fire.UTC().Format(clock), lanes.Name(a.Shard), a.Total, a.Number, a.Executor,
		a.Start.UTC().Format(clock), a.End.UTC().Format(clock), a.State, a.RunID, a.Token)
}

// Record is attempts in the order that they started.
type Record []Attempt

func (r Record) String() string {
	var text strings.Builder
	for _, a := range r {
		text.WriteString("\n\t" + a.String())
	}
	return text.String()
}

// Where returns the attempts that keep accepts.
func (r Record) Where(keep func(Attempt) bool) Record {
	return slices.DeleteFunc(slices.Clone(r), func(a Attempt) bool { return !keep(a) })
}

// by groups the attempts, and keeps their order.
func (r Record) by(key func(Attempt) string) map[string]Record {
	groups := map[string]Record{}
	for _, a := range r {
		groups[key(a)] = append(groups[key(a)], a)
	}
	return groups
}

// last returns the latest attempt of each shard, given one run's attempts.
func (r Record) last() map[int]Attempt {
	last := map[int]Attempt{}
	for _, a := range r {
		last[a.Shard] = a
	}
	return last
}

// Job returns the attempts of one job.
func (r Record) Job(name string) Record {
	return r.Where(func(a Attempt) bool { return a.Job == name })
}

// Fire returns the attempts of one fire.
func (r Record) Fire(at time.Time) Record {
	return r.Where(func(a Attempt) bool { return a.Fire.Equal(at) })
}

// Shard returns the attempts of one shard.
func (r Record) Shard(index int) Record {
	return r.Where(func(a Attempt) bool { return a.Shard == index })
}

// On returns the attempts on one executor.
func (r Record) On(executor string) Record {
	return r.Where(func(a Attempt) bool { return a.Executor == executor })
}

// In returns the attempts in one state.
func (r Record) In(state State) Record {
	return r.Where(func(a Attempt) bool { return a.State == state })
}

// Restarts returns the attempts that followed another of the same shard and run.
func (r Record) Restarts() Record {
	return r.Where(func(a Attempt) bool { return a.Number > 1 })
}

// Fires returns the distinct fire times, in order.
func (r Record) Fires() []time.Time {
	var fires []time.Time
	for _, a := range r {
		fires = append(fires, a.Fire)
	}
	slices.SortFunc(fires, time.Time.Compare)
	return slices.CompactFunc(fires, time.Time.Equal)
}

// Shards returns the distinct shards, in order.
func (r Record) Shards() []int {
	var shards []int
	for _, a := range r {
		shards = append(shards, a.Shard)
	}
	slices.Sort(shards)
	return slices.Compact(shards)
}

// Complete reports whether every shard has finished, given one run's attempts.
func (r Record) Complete() bool {
	return len(r) > 0 && len(r.In(Finished).Shards()) == r[0].Total
}
