package machine

import (
	"cmp"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// fold takes a report into the state, and reports whether all of it fitted in
// the batch. The report is deleted by the transaction that folds in its last
// part; folding a part again, after a crash or from a copy, changes nothing.
func (m *Machine) fold(e store.ReportFiled) (done bool) {
	report := e.Report
	for ; len(report.Checkpoints) > 0; report.Checkpoints = report.Checkpoints[1:] {
		if m.full() {
			return false
		}
		m.foldCheckpoint(e.From, report.Checkpoints[0])
	}
	for ; len(report.Subtasks) > 0; report.Subtasks = report.Subtasks[1:] {
		if m.full() {
			return false
		}
		m.foldSubtasks(e.From, report.Subtasks[0])
	}
	for ; len(report.Results) > 0; report.Results = report.Results[1:] {
		if m.full() {
			return false
		}
		m.foldResults(e.From, report.Results[0])
	}
	box := m.mailTo(e.From)
	box.FirstReport, box.DropReports = min(cmp.Or(box.FirstReport, e.Number), e.Number), max(box.DropReports, e.Number)
	// The bound keeps a damaged number from reaching this batch's own record.
	box.DropInbox = max(box.DropInbox, min(report.Inbox, m.counters.Token))
	if p := m.members[e.From]; report.Last && p != nil && !p.Left {
		p.Left, m.rosterChanged = true, true
		m.ledger.Put(p.key(), p.Member)
	}
	return true
}

// find returns a job and one of its chunks. The chunk is nil if there is none.
func (m *Machine) find(name string, index uint32) (*jobState, *chunk) {
	j := m.jobs[name]
	if j == nil || j.damaged {
		return nil, nil
	}
	return j, j.chunk(index)
}

// isOut reports whether w is still out with an instance, under this token.
func isOut(w *storepb.Work, with store.InstanceID, token uint64) bool {
	return w.Stage == dispatched && w.Token == token && w.Instance == uint64(with)
}

// foldResults ends the attempts of one dispatch, if they are still open.
func (m *Machine) foldResults(from store.InstanceID, results *storepb.Results) {
	j, c := m.find(results.Job, results.Chunk)
	if c == nil {
		return
	}
	// A kill of some of its shards has split a dispatch's work in parts.
	for _, w := range c.Work {
		if isOut(w, from, results.Token) {
			m.foldWork(j, c, w, results.Attempts)
		}
	}
	if c.changed {
		m.saveChunk(j, c)
		m.saveProgress(j)
		j.touch(c)
		m.enqueue(j)
	}
}

// foldWork applies those of the results that are for the lanes of w.
func (m *Machine) foldWork(j *jobState, c *chunk, w *storepb.Work, results []*storepb.Result) {
	var ended uint64
	var by [storepb.Ending_ENDING_KILLED + 1]uint64 // lanes, by ending
	attempts := make([]*storepb.Result, 0, len(results))
	for _, r := range results {
		lane := lanes.Of(int(r.Shard))
		if r.Shard/lanes.Width != c.index || w.Lanes&^ended&lane == 0 {
			continue
		}
		if r.Ending <= 0 || int(r.Ending) >= len(by) {
			r.Ending, r.Error = storepb.Ending_ENDING_FAILED, "the attempt ended in a way that this leader's release does not know"
		}
		m.keepOutput(j, c, w, r)
		j.noteSplit(c, w, r)
		m.noteTask(j, w, r)
		ended |= lane
		by[r.Ending] |= lane
		if r.Ending != storepb.Ending_ENDING_DECLINED {
			attempts = append(attempts, r)
		}
		if r.Ending == storepb.Ending_ENDING_FAILED {
			m.noteFailure(j, w, int(r.Shard), r.Error)
		}
	}
	if len(attempts) > 0 {
		m.recordAttempts(j, w, attempts)
	}
	if w.Killed == "" {
		m.retry(j, c, w, by[storepb.Ending_ENDING_FAILED], attempts)
		m.goOn(j, c, w, by[storepb.Ending_ENDING_SUCCEEDED])
		m.yielded(j, c, w, by[storepb.Ending_ENDING_YIELDED])
		j.handBack(c, w, by[storepb.Ending_ENDING_DECLINED])
	}
	// What is left ends here. A result that beat a kill stands.
	m.end(j, c, w, w.Lanes&by[storepb.Ending_ENDING_SUCCEEDED], storepb.Outcome_OUTCOME_SUCCEEDED, "")
	m.end(j, c, w, w.Lanes&by[storepb.Ending_ENDING_FAILED], storepb.Outcome_OUTCOME_FAILED, "")
	m.failOver(j, c, w, w.Lanes&ended, false)
	m.release(j, c, w, lanes.Count(ended))
	m.notePace(j, c, w, attempts)
}

func (m *Machine) noteFailure(j *jobState, w *storepb.Work, shard int, text string) {
	f := &storepb.Failure{Run: j.run(w.Run).Label(), Shard: uint32(shard), Error: text, At: m.now, Task: j.task(w, shard).GetKey()}
	if w.Stage != delegated {
		f.Instance = m.nameOf(store.InstanceID(w.Instance))
	}
	j.progress.LastFailure, j.changed = f, true
}
