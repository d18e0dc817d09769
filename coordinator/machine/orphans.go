package machine

import (
	"log/slog"
	"math/bits"

	"github.com/shardcron/shardcron/failover"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// abandoned handles dispatched work whose instance will report no more. p is
// nil if nothing is known of the instance.
func (m *Machine) abandoned(j *jobState, c *chunk, w *storepb.Work, p *member) {
	n := lanes.Count(w.Lanes)
	if p == nil || !p.Left {
		results := make([]*storepb.Result, 0, n)
		// No start was reported. A token tells about when it was issued.
		sent := min(int64(w.Token), m.now)
		for shard := range lanes.Shards(c.index, w.Lanes) {
			results = append(results, &storepb.Result{
				Shard: uint32(shard), Ending: storepb.Ending_ENDING_ORPHANED,
				Lag: sent - j.run(w.Run).FireTime, Duration: m.now - sent,
			})
			m.noteTask(j, w, results[len(results)-1])
		}
		m.recordAttempts(j, w, results)
	} else if w.Killed == "" {
		j.handBack(c, w, w.Lanes)
	}
	m.failOver(j, c, w, w.Lanes, true)
	m.release(j, c, w, n)
}

// handBack undoes a dispatch whose handlers were never called.
func (j *jobState) handBack(c *chunk, w *storepb.Work, set uint64) {
	switch {
	case set == 0:
	case c != j.listeners && j.pauses(w):
		c.split(w, set, parked).Attempts--
	default:
		c.split(w, set, resuming).Attempts--
	}
}

// failOver applies the job's failover policy to attempts that were cut short.
// Only those whose instance died count towards max_failovers: a shard that is
// interrupted by one deploy after another is no danger to its hosts.
func (m *Machine) failOver(j *jobState, c *chunk, w *storepb.Work, set uint64, died bool) {
	if set == 0 {
		return
	}
	if w.Killed != "" {
		m.end(j, c, w, set, storepb.Outcome_OUTCOME_CANCELLED, w.Killed)
		return
	}
	policy := failover.Policy{Enabled: *j.spec.Failover, Max: j.spec.MaxFailovers}
	if j.isListener(c, set) {
		policy.Enabled = true // a listener is called again after a crash, whatever the shards do
	}
	m.forgive(j, w)
	verdict := policy.Orphaned(0)
	switch {
	case c != j.listeners && isBroadcast(j.run(w.Run)):
		verdict = failover.Verdict{Reason: "its attempt was cut short, and a broadcast has no failover"}
	case died:
		verdict = policy.Orphaned(int(w.Failovers))
	}
	if !verdict.Restart {
		m.noteFailure(j, w, int(c.index)*lanes.Width+bits.TrailingZeros64(set), verdict.Reason)
		m.notify(slog.LevelError, "shards of a run are lost", j.name, verdict.Reason)
		m.end(j, c, w, set, storepb.Outcome_OUTCOME_LOST, verdict.Reason)
		return
	}
	orphans := c.split(w, set, orphaned)
	if died {
		orphans.Failovers++
	}
	if verdict.Delay > 0 {
		orphans.NotBefore = m.now + verdict.Delay.Microseconds()
	}
}

// yielded handles attempts that stopped at a convenient point with work left.
func (m *Machine) yielded(j *jobState, c *chunk, w *storepb.Work, set uint64) {
	switch {
	case set == 0:
	case c == j.listeners:
		c.split(w, set, resuming)
	case j.closes(c, w):
		m.end(j, c, w, set, storepb.Outcome_OUTCOME_SUCCEEDED, "")
	case j.givesWay(w):
		m.end(j, c, w, set, storepb.Outcome_OUTCOME_SKIPPED, "yielded to a newer fire with other shards")
	case j.pauses(w):
		c.split(w, set, parked)
	default:
		c.split(w, set, resuming)
	}
}
