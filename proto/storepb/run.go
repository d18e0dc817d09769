package storepb

import (
	"strconv"
)

// RunName returns what tells a run from the others of its job: the name that it
// was given, or else its id.
func RunName(id uint64, given string) string {
	if given != "" {
		return given
	}
	return strconv.FormatUint(id, 36)
}

// Label returns the run's [RunName].
func (r *Run) Label() string { return RunName(r.GetId(), r.GetName()) }

// Ended returns how many of the run's shards have an outcome, or need none.
func (r *Run) Ended() uint32 {
	return r.GetSucceeded() + r.GetFailed() + r.GetCancelled() + r.GetLost() + r.GetSkipped() + r.GetOmitted()
}

// Queued reports whether the run has yet to open.
func (r *Run) Queued() bool { return r.GetTotal() == 0 && r.GetOpenedAt() == 0 }

// Total returns the number of shards that the layout cuts its job into. It is 0
// where each run has its own.
func (l *Layout) Total() int { return len(l.GetOwners()) + len(l.GetSteps()) }

// Owner returns the instance that holds a shard, or 0 if there is none.
func (l *Layout) Owner(shard int) uint64 {
	if shard >= len(l.GetOwners()) || int(l.Owners[shard]) >= len(l.Instances) {
		return 0
	}
	return l.Instances[l.Owners[shard]]
}

// Failed reports whether the step has ended unsuccessfully, or was blocked by
// one that did.
func (s *Step) Failed() bool {
	outcome := s.GetOutcome()
	return s.GetBlocked() || outcome != Outcome_OUTCOME_UNSPECIFIED && outcome != Outcome_OUTCOME_SUCCEEDED && outcome != Outcome_OUTCOME_SKIPPED
}
