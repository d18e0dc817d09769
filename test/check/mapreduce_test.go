package check

import (
	"testing"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// mapCase is a faultless run: a split that crashed, one that finished, its two
// subtasks, and the reduce.
type mapCase struct {
	history
	Map
	run *storepb.Run
}

func newMapCase() *mapCase {
	c := &mapCase{Map: Map{Spec: job.Spec{Name: "count", Concurrency: 1}, Reduces: true}}
	for _, a := range []Attempt{
		{Shard: splitShard, State: Killed, Made: []string{"stale"}},
		{Shard: splitShard, State: Finished, Made: []string{"a", "b"}},
		{Shard: 0, State: Finished, Payload: "a", Result: "A"},
		{Shard: 1, State: Finished, Payload: "b", Result: "B"},
		{Shard: reduceShard, State: Finished, Reduced: []string{"A", "B"}},
	} {
		a.Job, a.RunID = "count", "app:count:1"
		c.attempt(a)
	}
	c.run = c.commit(&storepb.RunUpdate{Job: "count", Run: &storepb.Run{Id: 1, Total: 2, Succeeded: 2, Outcome: succeeded}}).Run
	return c
}

func (c *mapCase) check() error { return c.Check(c.record, c.journal) }

func TestAMapCatchesEachKindOfFault(t *testing.T) {
	catches(t, newMapCase, map[string]func(*mapCase){
		"before a split had finished": func(c *mapCase) { c.record[1].State = Killed },
		`has payload "stale"`:         func(c *mapCase) { c.record[2].Payload = "stale" },
		`has payload "b"`:             func(c *mapCase) { c.record[3].Shard = 2 },
		"before subtask 0":            func(c *mapCase) { c.record[2].State = Failed },
		"before subtask 1":            func(c *mapCase) { c.record[3].End = c.record[4].End },
		"and the results were":        func(c *mapCase) { c.record[4].Reduced = []string{"B", "A"} },
		"succeeded with 1 subtasks":   func(c *mapCase) { c.run.Total, c.run.Succeeded = 1, 1 },
		"with no reduce":              func(c *mapCase) { c.record = c.record[:4] },
		"past its concurrency":        func(c *mapCase) { c.record[2].End = c.record[3].End },
		"on one instance": func(c *mapCase) {
			c.record[2].End, c.Spec.Concurrency, c.Spec.MaxShardsPerInstance = c.record[3].End, 0, 1
		},
	})
}
