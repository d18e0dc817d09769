package history

import (
	"cmp"

	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	reasonDropped  = "etcd dropped the records of this time before a console read them"
	reasonWentBack = "etcd was restored or wiped, so records of this time may be missing"
)

// tailName is the name of the job's row of skipped fires while that may grow.
// No run has a colon in its name.
func tailName(job string) string { return key(":" + job) }

// takeSkips adds skipped fires to the job's last such row if they have its
// reason and no run has ended since, and else to a new one.
func (b *batch) takeSkips(r Record, s *storepb.SkippedFires) error {
	job := jobKey(b.app, s.Job)
	if r.Number <= b.cursor.highest {
		// The journal is being read again, so they may have been counted.
		row, err := b.firstRun(`job = ? AND kind = ? AND fire_time <= ? ORDER BY fire_time DESC`, job, kindSkips, s.First)
		if err != nil || row != nil && micros(row.run.LastFireTime) >= s.Last {
			return err
		}
	}
	d := b.tails[job]
	if d == nil || d.run.Reason != s.Reason {
		b.closeTail(job)
		d = b.newDraft(s.Job, kindSkips)
		d.name, d.fireTime, b.tails[d.job] = tailName(s.Job), s.First, d
		d.run = &apipb.Run{App: b.app, Job: s.Job, Outcome: apipb.Outcome_OUTCOME_SKIPPED, Source: apipb.Source_SOURCE_SCHEDULE, Reason: s.Reason}
	}
	d.fireTime = min(d.fireTime, s.First)
	d.run.FireTime, d.run.LastFireTime = Timestamp(d.fireTime), Timestamp(max(micros(d.run.LastFireTime), s.Last))
	d.run.EndTime = Timestamp(r.Time)
	d.run.Fires += s.Count
	d.run.AtLeast = d.run.AtLeast || s.AtLeast
	b.touch(d, r.Time)
	return nil
}

func (b *batch) closeTail(job string) {
	if d := b.tails[job]; d != nil {
		d.name, b.closed = "", append(b.closed, d.stamp)
		delete(b.tails, job)
	}
}

// checkChain adds a gap if a record does not follow the one at the cursor.
func (b *batch) checkChain(r Record) {
	switch c := b.cursor; {
	case r.Previous == c.record, c.record == 0 && c.highest != 0: // a rewind has added its gap
	case r.Previous < c.record:
		b.addGap(r.Time, reasonWentBack)
	default:
		b.addGap(r.Time, reasonDropped)
	}
}

// addGap notes that records are missing from the cursor until this time.
func (b *batch) addGap(until int64, reason string) {
	d := b.newDraft("", kindGap)
	d.fireTime = min(cmp.Or(b.cursor.time, until), until)
	d.run = &apipb.Run{App: b.app, Gap: true, Reason: reason, FireTime: Timestamp(d.fireTime), LastFireTime: Timestamp(until)}
	b.touch(d, until)
}
