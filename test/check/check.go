package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Check judges what the handlers alone can show, under any fault. Promise 1: a
// shard of a run starts again only if its last attempt left it unfinished, or its
// end may not have been stored. Promise 4: a shard runs in one place at a time,
// with rising tokens. Promise 5: never beside a different total.
func (r Record) Check() error {
	var faults []error
	alive := map[string]Record{} // by job: the attempts that later ones may overlap
	lastInLane, lastInRun, ofFire := map[lane]Attempt{}, map[lane]Attempt{}, map[lane]Attempt{}
	for _, later := range r {
		blame := func(fault string, earlier Attempt) {
			if fault != "" {
				faults = append(faults, fmt.Errorf("%s:%v", fault, Record{earlier, later}))
			}
		}
		alive[later.Job] = slices.DeleteFunc(alive[later.Job], func(a Attempt) bool { return !a.aliveAt(later.Start) })
		for _, earlier := range alive[later.Job] {
			blame(overlap(earlier, later), earlier)
		}
		alive[later.Job] = append(alive[later.Job], later)

		if earlier, ok := swap(lastInLane, lane{later.Job, later.Shard}, later); ok && later.Token <= earlier.Token &&
			!earlier.ExemptFromLanes && !later.ExemptFromLanes {
			blame("promise 4: a shard's fencing token did not rise", earlier)
		}
		if earlier, ok := swap(lastInRun, lane{later.RunID, later.Shard}, later); ok {
			blame(restart(earlier, later), earlier)
		}
		if later.Shape == storepb.Shape_SHAPE_TASKS || later.call() == lanes.Split { // the run's total is yet to be settled
			continue
		}
		if earlier, ok := swap(lastInRun, lane{later.RunID, -1}, later); ok && (earlier.Total != later.Total || !earlier.Fire.Equal(later.Fire)) {
			blame("promise 5: one run has two totals or fire times", earlier)
		}
		if later.Requested {
			continue
		}
		if earlier, ok := swap(ofFire, lane{later.Job, int(later.Fire.UnixMicro())}, later); ok && earlier.RunID != later.RunID {
			blame("promise 1: one fire has two runs", earlier)
		}
	}
	return errors.Join(faults...)
}

type lane struct {
	of    string
	index int
}

func swap(last map[lane]Attempt, key lane, a Attempt) (earlier Attempt, ok bool) {
	earlier, ok = last[key]
	last[key] = a
	return earlier, ok
}

func (a Attempt) aliveAt(t time.Time) bool {
	return !a.Frozen && (a.State == Running || a.End.After(t))
}

// stored reports whether the attempt finished, and that is known to have been stored.
func (a Attempt) stored() bool { return a.State == Finished && !a.Doubtful }

func overlap(earlier, later Attempt) string {
	switch {
	case earlier.Total != later.Total && !earlier.ExemptFromTotal && !later.ExemptFromTotal:
		return "promise 5: shard totals mixed"
	case earlier.Shard == later.Shard && (earlier.RunID == later.RunID || !earlier.ExemptFromLanes && !later.ExemptFromLanes):
		return "promise 4: a shard ran twice at once"
	}
	return ""
}

func restart(earlier, later Attempt) string {
	switch {
	case later.Number <= earlier.Number:
		return "promise 1: a shard's attempt number did not rise"
	case earlier.stored():
		return "promises 1 and 3: a shard ran again although its result was stored"
	}
	return ""
}

// CheckOnce judges the attempts of a job that fires at each interval and met no
// fault: from its first fire to last, every shard ran once and finished.
func (r Record) CheckOnce(interval time.Duration, last time.Time) error {
	if len(r) == 0 || r.Fires()[0].After(last) {
		return errors.New("nothing ran")
	}
	var faults []error
	for fire := r.Fires()[0]; !fire.After(last); fire = fire.Add(interval) {
		if run := r.Fire(fire); !run.Complete() || len(run) != run[0].Total {
			faults = append(faults, fmt.Errorf("fire %s did not run each shard once:%v", fire.UTC().Format(clock), run))
		}
	}
	return errors.Join(faults...)
}
