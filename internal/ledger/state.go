package ledger

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

// State is an app's ledger, decoded. Apply replaces records and never changes
// one, so a reader may keep those it was given.
type State struct {
	Counters    *storepb.Counters
	Journal     *storepb.JournalIndex
	Members     map[uint64]*storepb.Member
	Jobs        map[string]*Job
	Checkpoints map[Key]*storepb.Checkpoint
	Tasks       map[Key]*storepb.Task
	Steps       map[Key]*storepb.Step
	Kept        map[Key]*storepb.Kept
	// Damaged holds the entries that cannot be decoded, or that say that their
	// job's others do not fit together.
	Damaged map[Key]error
}

// Job is the entries of one job. Any of them may be nil.
type Job struct {
	Declared *storepb.Declared
	Progress *storepb.Progress
	Layout   *storepb.Layout
	Chunks   map[uint32]*storepb.Chunk
}

// NewState returns the state of an app that has never had a leader.
func NewState() *State {
	return &State{
		Members:     map[uint64]*storepb.Member{},
		Jobs:        map[string]*Job{},
		Checkpoints: map[Key]*storepb.Checkpoint{},
		Tasks:       map[Key]*storepb.Task{},
		Steps:       map[Key]*storepb.Step{},
		Kept:        map[Key]*storepb.Kept{},
		Damaged:     map[Key]error{},
	}
}

// ApplyPack applies each entry of a pack.
func (s *State) ApplyPack(p *storepb.Pack) {
	for _, e := range p.GetEntries() {
		s.Apply(KeyOf(e), e.GetValue())
	}
}

// Apply sets an entry, or removes it if value is empty. It passes over the
// kinds that only a later release knows.
func (s *State) Apply(key Key, value []byte) {
	var err error
	switch key.Kind {
	case storepb.Kind_KIND_COUNTERS:
		s.Counters, err = decode[storepb.Counters](value)
	case storepb.Kind_KIND_JOURNAL_INDEX:
		s.Journal, err = decode[storepb.JournalIndex](value)
	case storepb.Kind_KIND_MEMBER:
		err = decodeInto(s.Members, key.Index, value)
	case storepb.Kind_KIND_HELD:
		var held *storepb.Held
		if held, err = decode[storepb.Held](value); held != nil {
			s.Damaged[key] = errors.New(held.Cause)
			return
		}
	case storepb.Kind_KIND_CHECKPOINT:
		err = decodeInto(s.Checkpoints, key, value)
	case storepb.Kind_KIND_TASK:
		err = decodeInto(s.Tasks, key, value)
	case storepb.Kind_KIND_STEP:
		err = decodeInto(s.Steps, key, value)
	case storepb.Kind_KIND_KEPT:
		err = decodeInto(s.Kept, key, value)
	default:
		err = s.applyToJob(key, value)
	}
	delete(s.Damaged, key)
	if err != nil {
		s.Damaged[key] = fmt.Errorf("the stored %v record is damaged: %w", key.Kind, err)
	}
}

func (s *State) applyToJob(key Key, value []byte) (err error) {
	j := s.Jobs[key.Job]
	if j == nil {
		j = &Job{Chunks: map[uint32]*storepb.Chunk{}}
		s.Jobs[key.Job] = j
	}
	switch key.Kind {
	case storepb.Kind_KIND_DECLARED:
		j.Declared, err = decode[storepb.Declared](value)
	case storepb.Kind_KIND_PROGRESS:
		j.Progress, err = decode[storepb.Progress](value)
	case storepb.Kind_KIND_LAYOUT:
		j.Layout, err = decode[storepb.Layout](value)
	case storepb.Kind_KIND_CHUNK:
		err = decodeInto(j.Chunks, uint32(key.Index), value)
	default:
	}
	if err == nil && j.Declared == nil && j.Progress == nil && j.Layout == nil && len(j.Chunks) == 0 {
		delete(s.Jobs, key.Job)
	}
	return err
}

type record[T any] interface {
	*T
	proto.Message
}

func decode[T any, P record[T]](value []byte) (*T, error) {
	if len(value) == 0 {
		return nil, nil //nolint:nilnil // a deleted entry is no record and no error
	}
	m := new(T)
	if err := proto.Unmarshal(value, P(m)); err != nil {
		return nil, err
	}
	return m, nil
}

func decodeInto[K comparable, T any, P record[T]](into map[K]*T, key K, value []byte) error {
	m, err := decode[T, P](value)
	if m == nil {
		delete(into, key)
	} else {
		into[key] = m
	}
	return err
}
