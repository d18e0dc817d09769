package check

import (
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Commit is a journal record, and the true time at which etcd stored it.
type Commit struct {
	App    string
	At     time.Time
	Record *storepb.JournalRecord
}

// Journal is the records of any number of apps, in the order of their commits.
type Journal []Commit

// story is all that the journal says of one run.
type story struct {
	id, job string
	run     *storepb.Run
	param   string
	// Of a workflow, opened is when it was first heard of.
	opened, ended time.Time
	succeeded     []int // shards
	steps         map[int]stepEnd
}

// stepEnd is the last word on a step, and when that was stored.
type stepEnd struct {
	*storepb.Step
	at     time.Time
	reason string
}

// stories returns the runs in the order that they were first heard of.
func (j Journal) stories() (stories []*story) {
	byID := map[string]*story{}
	for _, c := range j {
		for _, u := range c.Record.Runs {
			id := store.RunID(c.App, u.Job, u.Run.Label())
			if byID[id] == nil {
				byID[id] = &story{id: id, job: u.Job, opened: c.At, steps: map[int]stepEnd{}}
				stories = append(stories, byID[id])
			}
			byID[id].add(u, c.At)
		}
	}
	return stories
}

func (s *story) add(u *storepb.RunUpdate, at time.Time) {
	if s.run = u.Run; u.Run.Outcome != 0 {
		s.ended, s.param = at, u.Param
	}
	for index, step := range u.Steps {
		s.steps[int(index)] = stepEnd{Step: step, at: at}
	}
	for _, ended := range u.Shards {
		for shard := range lanes.Shards(ended.Chunk, ended.Lanes) {
			switch {
			case ended.Outcome == storepb.Outcome_OUTCOME_SUCCEEDED:
				s.succeeded = append(s.succeeded, shard)
			case u.Run.Shape == storepb.Shape_SHAPE_WORKFLOW && u.Run.Killed != "" && s.steps[shard].Step == nil: // a step that a killed run had not come to
				s.steps[shard] = stepEnd{&storepb.Step{Outcome: ended.Outcome}, at, ended.Reason}
			case u.Steps[uint32(shard)] != nil:
				s.steps[shard] = stepEnd{u.Steps[uint32(shard)], at, ended.Reason}
			}
		}
	}
}

func (s *story) success() bool { return s.run.Outcome == storepb.Outcome_OUTCOME_SUCCEEDED }

func runID(a Attempt) string { return a.RunID }
