package machine

import (
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

// retry moves the failed lanes of w that get another attempt into their
// backoff, where they keep their lanes. The others stay in w.
func (m *Machine) retry(j *jobState, c *chunk, w *storepb.Work, failed uint64, results []*storepb.Result) {
	if failed == 0 || j.isListener(c, failed) || j.closes(c, w) {
		return
	}
	m.forgive(j, w)
	policy := j.spec.Retry.Policy()
	var waits []*storepb.Work
	for _, r := range results {
		lane, task := lanes.Of(int(r.Shard)), j.task(w, int(r.Shard))
		if failed&lane == 0 || r.Permanent {
			continue
		}
		failures := max(int(w.Failures)+1, int(task.GetFailures()))
		if failures >= policy.Attempts && j.run(w.Run).Until == 0 { // a continuous run tries for as long as it lasts
			continue
		}
		at := m.now + min(r.RetryAfter, maxRetryAfter)
		if r.RetryAfter <= 0 {
			at = m.now + policy.Wait(failures, w.Token+uint64(r.Shard)).Microseconds()
		}
		switch i := slices.IndexFunc(waits, func(part *storepb.Work) bool { return part.NotBefore == at }); {
		case task != nil: // it waits in its queue, where it takes no room and no memory
			m.requeue(j, c, w, lane, at, reasonTriedAgain)
		case i >= 0:
			c.take(w, lane)
			waits[i].Lanes |= lane
		default:
			part := c.split(w, lane, resuming)
			part.Failures, part.NotBefore = uint32(failures), at
			waits = append(waits, part)
		}
	}
}

// maxRetryAfter bounds how long a handler's word can hold its lane.
const maxRetryAfter = day
