package worker

import (
	"slices"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// pieceBytes closes a piece of payloads, or a group of results with outputs.
	pieceBytes = 128 << 10
	// itemBytes is no less than what encoding adds to a payload.
	itemBytes = 16
	// backlogBytes is how much of the payloads may wait for a report before the
	// splits have to.
	backlogBytes = 512 << 10
)

// piece is payloads of one chunk, on their way to the leader.
type piece struct {
	*storepb.Subtasks
	size int
}

// split is what an attempt has emitted.
type split struct {
	count uint32
	open  piece // it has room for more
}

// Emit adds a subtask to those that a split has made, and keeps the payload. It
// reports false if the attempt has ended. If room is not nil, the split is ahead
// of the reports, and should wait for that to be closed.
//
// If the attempt succeeds, its result has the count and follows the last payload.
func (a *Attempt) Emit(payload []byte) (room <-chan struct{}, ok bool) {
	w := a.group.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.ended {
		return nil, false
	}
	if a.split == nil {
		a.split = &split{}
	}
	s := a.split
	if s.open.Subtasks == nil {
		s.open.Subtasks = &storepb.Subtasks{Job: a.Job, Token: a.Token, Payloads: &storepb.Parcel{}}
	}
	s.open.Payloads.Items = append(s.open.Payloads.Items, &storepb.Item{Shard: s.count, Data: payload})
	s.open.size += itemBytes + len(payload)
	if s.count++; s.count%lanes.Width == 0 || s.open.size >= pieceBytes {
		w.closePiece(s)
	}
	if w.backlog >= backlogBytes && w.room == nil {
		w.room = make(chan struct{})
	}
	return w.room, true
}

func (w *Worker) closePiece(s *split) {
	if s.open.Subtasks == nil {
		return
	}
	s.open.size += resultBytes + len(s.open.Job)
	w.pieces, w.backlog = append(w.pieces, s.open), w.backlog+s.open.size
	s.open = piece{}
	w.notify()
}

// endSplit sends the rest of the payloads, or drops them if nobody will want them.
func (w *Worker) endSplit(a *Attempt) {
	if a.result.Ending == storepb.Ending_ENDING_SUCCEEDED {
		a.result.Subtasks = a.split.count
		w.closePiece(a.split)
	} else {
		w.pieces = slices.DeleteFunc(w.pieces, func(p piece) bool {
			if p.Token == a.Token {
				w.unqueue(p)
			}
			return p.Token == a.Token
		})
	}
	a.split = nil
}

// takePieces returns the payloads for one report. They have an allowance of their
// own, so that a large split holds up no other job's results.
func (w *Worker) takePieces() (taken []*storepb.Subtasks) {
	for size := 0; len(w.pieces) > 0 && size < reportBytes; {
		p := w.pieces[0]
		w.pieces[0], w.pieces = piece{}, w.pieces[1:]
		w.unqueue(p)
		taken, size = append(taken, p.Subtasks), size+p.size
	}
	return taken
}

func (w *Worker) unqueue(p piece) {
	if w.backlog -= p.size; w.backlog < backlogBytes && w.room != nil {
		close(w.room)
		w.room = nil
	}
}

// hasPieces reports whether payloads of a dispatch are yet to be reported.
func (w *Worker) hasPieces(token uint64) bool {
	return slices.ContainsFunc(w.pieces, func(p piece) bool { return p.Token == token })
}
