package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Account is an app's whole journal, and what its users know apart from that.
type Account struct {
	App     string
	Journal []*storepb.JournalRecord
	// Unfinished has the runs that have not ended, by job.
	Unfinished map[string][]*storepb.Run
	// Steady has the interval of each job that fired at one throughout, unpaused.
	Steady map[string]time.Duration
	// Accepted has the ids of the triggers that were accepted, by job and in order.
	Accepted map[string][]string
	// Failovers has the max_failovers of each job that is judged by it; 0 if its
	// failover is off.
	Failovers map[string]int
}

// runAccount is what the journal says of one run.
type runAccount struct {
	job      string
	run      *storepb.Run
	ends     int
	open     bool                    // the leader still has it
	outcomes map[int]storepb.Outcome // by shard
}

// Check judges the journal against what the handlers did. Promise 2: every shard
// of every fire has one outcome, and is said to have succeeded just if it did.
// Promise 3: a shard is lost only when its failovers are used up, and has no more
// than those. Promise 6: every accepted trigger becomes one run, in order.
func (a Account) Check(r Record) error {
	runs, faults := a.runs()
	last := map[lane]Attempt{}
	for _, attempt := range r {
		last[lane{attempt.RunID, attempt.Shard}] = attempt
		if runs[attempt.RunID] == nil {
			faults = append(faults, fmt.Errorf("promise 2: an attempt's run is on no account: %v", attempt))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(runs)) {
		if err := runs[id].check(id, last); err != nil {
			faults = append(faults, fmt.Errorf("promise 2: run %s: %w", id, err))
		}
	}
	for _, job := range slices.Sorted(maps.Keys(a.Steady)) {
		faults = append(faults, a.checkFires(job, runs))
	}
	for _, job := range slices.Sorted(maps.Keys(a.Accepted)) {
		faults = append(faults, checkTriggers(a.Accepted[job], runs))
	}
	return errors.Join(append(faults, a.checkFailovers(r, runs))...)
}

// ClearDoubts marks as stored the attempts whose success is in the journal.
func (a Account) ClearDoubts(r Record) {
	stored := map[lane]int{} // attempt numbers
	for _, record := range a.Journal {
		for _, u := range record.Runs {
			for _, attempts := range u.Attempts {
				for _, result := range attempts.Results {
					if result.Ending == storepb.Ending_ENDING_SUCCEEDED {
						stored[lane{store.RunID(a.App, u.Job, u.Run.Label()), int(result.Shard)}] = int(attempts.Attempt)
					}
				}
			}
		}
	}
	for i, attempt := range r {
		r[i].Doubtful = attempt.Doubtful && stored[lane{attempt.RunID, attempt.Shard}] != attempt.Number
	}
}

func (a Account) runs() (runs map[string]*runAccount, faults []error) {
	runs = map[string]*runAccount{}
	note := func(job string, run *storepb.Run) *runAccount {
		id := store.RunID(a.App, job, run.Label())
		if runs[id] == nil {
			runs[id] = &runAccount{job: job, run: run, outcomes: map[int]storepb.Outcome{}}
		}
		if runs[id].run.Id != run.Id {
			faults = append(faults, fmt.Errorf("promise 6: two runs are named %s", id))
		}
		runs[id].run = run
		return runs[id]
	}
	for _, record := range a.Journal {
		for _, u := range record.Runs {
			faults = append(faults, note(u.Job, u.Run).add(u))
		}
	}
	for job, unfinished := range a.Unfinished {
		for _, run := range unfinished {
			note(job, run).open = true
		}
	}
	return runs, faults
}

func (r *runAccount) add(u *storepb.RunUpdate) error {
	if u.Run.Outcome != 0 {
		r.ends++
	}
	for _, ended := range u.Shards {
		if ended.Chunk == lanes.ListenerChunk {
			continue
		}
		if ended.Reason == "" && ended.Outcome > storepb.Outcome_OUTCOME_FAILED {
			return fmt.Errorf("promise 2: shards of %s were %s with no reason", r.job, ended.Outcome.Word())
		}
		for shard := range lanes.Shards(ended.Chunk, ended.Lanes) {
			if _, twice := r.outcomes[shard]; twice {
				return fmt.Errorf("promise 2: shard %d of a run of %s has two outcomes", shard, r.job)
			}
			r.outcomes[shard] = ended.Outcome
		}
	}
	return nil
}

func (r *runAccount) check(id string, last map[lane]Attempt) error {
	if r.ends == 0 && !r.open {
		return errors.New("it has not ended, and the leader does not have it any more")
	}
	if want := int(r.run.Total - r.run.Omitted); r.ends > 1 || r.ends == 1 && (len(r.outcomes) != want || r.run.Outcome == 0) {
		return fmt.Errorf("it ended %d times, with outcomes for %d of %d shards", r.ends, len(r.outcomes), want)
	}
	for _, shard := range slices.Sorted(maps.Keys(r.outcomes)) {
		outcome, attempt := r.outcomes[shard], last[lane{id, shard}]
		succeeded, finished := outcome == storepb.Outcome_OUTCOME_SUCCEEDED, attempt.State == Finished
		switch {
		case r.run.Until != 0: // its shards end when the run closes, whatever they were doing
		case r.run.Shape == storepb.Shape_SHAPE_WORKFLOW: // its shards are steps; see Workflow
		case succeeded && !finished, !succeeded && finished && !attempt.Doubtful:
			return fmt.Errorf("shard %d is said to have %s, and its last attempt was: %v", shard, outcome.Word(), attempt)
		case outcome == storepb.Outcome_OUTCOME_FAILED && attempt.State == "":
			return fmt.Errorf("shard %d is said to have failed, and never ran", shard)
		}
	}
	return nil
}

// checkFires wants each fire from the first to the last on exactly one account.
func (a Account) checkFires(job string, runs map[string]*runAccount) error {
	type span struct{ first, last, count int64 }
	var spans []span
	for _, r := range runs {
		if r.job == job && r.run.Source != storepb.Source_SOURCE_REQUEST {
			spans = append(spans, span{r.run.FireTime, r.run.FireTime, 1})
		}
	}
	for _, record := range a.Journal {
		for _, s := range record.Skips {
			if s.Job == job && s.Reason != "" {
				spans = append(spans, span{s.First, s.Last, s.Count})
			}
		}
	}
	if len(spans) == 0 {
		return fmt.Errorf("promise 2: no fire of %s is on any account", job)
	}
	slices.SortFunc(spans, func(a, b span) int { return int(a.first - b.first) })
	every := a.Steady[job].Microseconds()
	for i, s := range spans {
		if s.last-s.first != (s.count-1)*every || i > 0 && s.first != spans[i-1].last+every {
			return fmt.Errorf("promise 2: a fire of %s near %s is on no account, or on two", job, time.UnixMicro(s.first).UTC().Format(clock))
		}
	}
	return nil
}

func checkTriggers(accepted []string, runs map[string]*runAccount) error {
	var before uint64
	for _, id := range accepted {
		r := runs[id]
		switch {
		case r == nil:
			return fmt.Errorf("promise 6: trigger %s was accepted, and made no run", id)
		case r.run.Queued(): // killed while it waited, which takes it out of line
		case r.run.Id < before:
			return fmt.Errorf("promise 6: trigger %s ran ahead of an earlier one", id)
		default:
			before = r.run.Id
		}
	}
	return nil
}
