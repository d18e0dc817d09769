package worker

import (
	"strings"

	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// reportBytes keeps a report far below etcd's request limit.
	reportBytes = 256 << 10
	resultBytes = 32
	// MaxError is how much of a failure's text is stored.
	MaxError = 1 << 10
)

// NextReport takes results that are yet to be reported; nil if there are none.
// Once the worker is draining and idle, it returns the last report: no attempt
// can begin after that.
func (w *Worker) NextReport() *storepb.Report {
	w.mu.Lock()
	defer w.mu.Unlock()
	report, size, n := &storepb.Report{Inbox: w.inbox, Subtasks: w.takePieces()}, 0, 0
	// A checkpoint must get there before the end of its attempt.
	for w.sent = nil; len(w.saves) > 0 && size < reportBytes; w.saves = w.saves[1:] {
		s := w.saves[0]
		size += 2*resultBytes + len(s.Job) + len(s.Checkpoint.Data)
		report.Checkpoints, w.sent = append(report.Checkpoints, s.SavedCheckpoint), append(w.sent, s)
	}
	for ; n < len(w.results) && size < reportBytes && !w.hasPieces(w.results[n].Token); n++ {
		results := w.results[n]
		size += resultBytes + len(results.Job)
		for _, r := range results.Attempts {
			size += resultBytes + len(r.Error) + len(r.LastLines) + len(r.Output)
		}
		if g := w.groups[results.Token]; g != nil && g.results == results {
			g.results = nil
		}
	}
	report.Results = w.results[:n:n]
	if w.results = w.results[n:]; len(w.results)+len(w.saves)+len(w.pieces) > 0 {
		w.notify()
	} else {
		w.results, report.Last = nil, w.draining && w.open == 0
	}
	if size == 0 && report.Subtasks == nil && !report.Last {
		return nil
	}
	return report
}

// save is a checkpoint on its way to etcd.
type save struct {
	*storepb.SavedCheckpoint
	stored chan struct{}
}

// Save reports a checkpoint, and returns a channel that is closed once it is
// stored. It returns nil if the attempt has ended.
func (a *Attempt) Save(data []byte) (stored <-chan struct{}) {
	w := a.group.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.ended {
		return nil
	}
	w.sequence++
	s := save{&storepb.SavedCheckpoint{
		Job: a.Job, Shard: uint32(a.Shard), Checkpoint: &storepb.Checkpoint{Data: data, Token: a.Token, Sequence: w.sequence},
	}, make(chan struct{})}
	w.saves = append(w.saves, s)
	w.notify()
	return s.stored
}

// Reported notes that the last report is stored.
func (w *Worker) Reported(report *storepb.Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, results := range report.Results {
		w.unreported -= len(results.Attempts)
	}
	for _, s := range w.sent {
		close(s.stored)
	}
	w.sent = nil
}

// Idle reports whether every attempt that was taken has ended.
func (w *Worker) Idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.open == 0
}

// Settled reports whether every attempt that was taken has been reported.
func (w *Worker) Settled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unreported == 0
}

// ErrorText makes a failure's text fit to store: valid UTF-8, of bounded size.
func ErrorText(text string) string {
	const mark = "..."
	if len(text) > MaxError {
		text = text[:MaxError-len(mark)] + mark
	}
	return strings.ToValidUTF8(text, "?")
}
