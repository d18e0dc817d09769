package machine

import (
	"fmt"
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// allowedAtOnce is how many attempts a lane holds under overlap allow.
const allowedAtOnce = 100

const (
	reasonSuperseded = "a newer fire took its place while an earlier run was still busy"
	reasonReplaced   = "a newer fire replaced it"
)

func queueFull(j *jobState) string {
	return fmt.Sprintf("queue_limit (%d) fires were already waiting", j.spec.QueueLimit)
}

// turnsAway reports whether a fire is skipped where it cannot start at once.
func (j *jobState) turnsAway() bool {
	return j.spec.Overlap == job.OverlapSkip || j.spec.Overlap == job.OverlapAllow
}

func (j *jobState) reasonBusy() string {
	if j.spec.Overlap == job.OverlapAllow {
		return fmt.Sprintf("%d earlier runs were still busy", allowedAtOnce)
	}
	return "an earlier run was still busy, and overlap is skip"
}

// supersedes reports whether work must make way for the newest fire, if it
// cannot start at once.
func (j *jobState) supersedes(newestFire uint64, w *storepb.Work) bool {
	return w.Run < newestFire && (j.spec.Overlap == job.OverlapCoalesce || j.spec.Overlap == job.OverlapReplace) && isFire(j.run(w.Run))
}

// laneSize returns how many attempts a lane holds.
func (j *jobState) laneSize() int {
	if j.spec.Overlap == job.OverlapAllow {
		return allowedAtOnce
	}
	return 1
}

func occupies(w *storepb.Work) bool { return w.Stage != parked }

// crowded returns the lanes of a run's chunk that have n pieces of matching work.
func (j *jobState) crowded(c *chunk, run *storepb.Run, n int, match func(*storepb.Work) bool) uint64 {
	if isBroadcast(run) {
		return j.crowdedTargets(c, run, n, match)
	}
	return c.lanesOf(n, match)
}

// overlap applies the job's overlap policy to a fire as a whole. Once the run
// opens, the same policy is applied to each lane.
func (m *Machine) overlap(j *jobState, at int64) {
	j.touchAll()                                                     // older work may now be superseded, or have to give way
	if j.spec.Overlap == job.OverlapReplace && j.layout.Shape != 0 { // its runs go as a whole
		for _, r := range j.openRuns() {
			if isFire(r) && r.Killed == "" {
				m.killRun(j, r, reasonReplaced)
			}
		}
	}
	switch first := slices.IndexFunc(j.progress.Runs, isQueuedFire); {
	case j.spec.Overlap == job.OverlapQueue:
		if j.countRuns(isQueuedFire) >= j.spec.QueueLimit {
			m.skipFire(j, at, queueFull(j))
			return
		}
	// While a new total waits for the old runs to finish, every policy keeps a
	// fire: that it waits is what makes an endless stream yield.
	case j.turnsAway() && !j.recut:
		if j.firstQueued() != nil || !j.canOpen() {
			m.skipFire(j, at, j.reasonBusy())
			return
		}
	case first >= 0:
		// It takes over the place in line, or a row of requests would starve it.
		run := j.progress.Runs[first]
		m.skipFire(j, run.FireTime, reasonSuperseded)
		m.dropQueued(j, func(r *storepb.Run) bool { return isFire(r) && r != run }, reasonSuperseded)
		run.FireTime, run.KilledShards, j.changed = at, nil, true
		return
	}
	m.queueRun(j, &storepb.Run{FireTime: at, Source: storepb.Source_SOURCE_SCHEDULE})
}

// enter puts a run in line for a chunk's lanes, but for those that it leaves
// out or where the overlap policy turns it away.
func (m *Machine) enter(j *jobState, c *chunk, run *storepb.Run) {
	const skipped = storepb.Outcome_OUTCOME_SKIPPED
	w := &storepb.Work{Run: run.Id, Lanes: lanes.All(c.index, int(run.Total)), Stage: waiting}
	if run.OnlyOf != 0 {
		all := w.Lanes
		if w.Lanes = 0; int(c.index) < len(run.Only) {
			w.Lanes = all & run.Only[c.index]
		}
		m.finish(j, c, run.Id, all&^w.Lanes, storepb.Outcome_OUTCOME_UNSPECIFIED, "")
	}
	switch {
	case !isFire(run):
	case j.turnsAway():
		m.end(j, c, w, w.Lanes&j.crowded(c, run, j.laneSize(), occupies), skipped, j.reasonBusy())
	case j.spec.Overlap == job.OverlapQueue:
		full := j.crowded(c, run, j.spec.QueueLimit, func(w *storepb.Work) bool { return w.Stage == waiting && isFire(j.run(w.Run)) })
		m.end(j, c, w, w.Lanes&full, skipped, queueFull(j))
	}
	c.Work, c.changed = append(c.Work, w), true
	m.advance(j, c)
}
