package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
)

var (
	errSplitOver = errors.New("emit was called after Split had returned; have Split wait for its goroutines")
	errSplitCut  = errors.New("the split did not come to its end")
)

// emitter takes the subtasks of one attempt at a split, and keeps to the limits.
// It remembers failure, so that no run goes ahead with some subtasks missing.
type emitter struct {
	send func(payload []byte) (room <-chan struct{})

	mu           sync.Mutex
	open         bool
	count, bytes int
	refused      error // by emit
	outcome      error // of the split
}

// during takes subtasks for as long as split runs.
func (e *emitter) during(split func() error) (err error) {
	if err := e.begin(); err != nil {
		return err
	}
	err = errSplitCut // stands if split panics
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		err = cmp.Or(e.refused, err)
		e.open, e.outcome = false, err
	}()
	return split()
}

func (e *emitter) begin() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.open || e.count > 0 {
		return errors.New("a middleware called a split again that had made subtasks; leave that to the job's retry")
	}
	e.open, e.refused, e.outcome = true, nil, errSplitCut
	return nil
}

// failure returns why the split did not succeed, though a middleware may have hidden that.
func (e *emitter) failure() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.outcome
}

// emit adds a subtask, unless encoding it has failed, and waits while the split is
// ahead of etcd.
func (e *emitter) emit(ctx context.Context, payload []byte, encoding error) error {
	room, err := e.add(payload, cmp.Or(context.Cause(ctx), encoding))
	if room != nil {
		select {
		case <-room:
		case <-ctx.Done(): // the subtask is in, and the next call fails
		}
	}
	return err
}

func (e *emitter) add(payload []byte, fault error) (room <-chan struct{}, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case !e.open:
		return nil, errSplitOver
	case e.refused != nil:
	case fault != nil:
		e.refused = fmt.Errorf("subtask %d: %w", e.count, fault)
	case e.count == MaxSubtasks:
		e.refused = Permanent(fmt.Errorf("the split makes more than %d subtasks; give each more of the work", MaxSubtasks))
	case e.bytes+len(payload) > MaxMapData:
		e.refused = Permanent(fmt.Errorf("with subtask %d the payloads come to more than %d MiB; store the data elsewhere, and pass its address", e.count, MaxMapData>>20))
	default:
		e.count, e.bytes = e.count+1, e.bytes+len(payload)
		room = e.send(payload)
	}
	return room, e.refused
}
