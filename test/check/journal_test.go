package check

import (
	"strings"
	"testing"
	"time"

	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	succeeded = storepb.Outcome_OUTCOME_SUCCEEDED
	failed    = storepb.Outcome_OUTCOME_FAILED
	skipped   = storepb.Outcome_OUTCOME_SKIPPED
)

// history is a record and a journal, made one event after another, a second apart.
type history struct {
	now     time.Time
	record  Record
	journal Journal
}

func (h *history) tick() time.Time {
	h.now = h.now.Add(time.Second)
	return h.now
}

func (h *history) attempt(a Attempt) {
	a.Start, a.End = h.tick(), h.tick()
	h.record = append(h.record, a)
}

func (h *history) commit(u *storepb.RunUpdate) *storepb.RunUpdate {
	h.journal = append(h.journal, Commit{"app", h.tick(), &storepb.JournalRecord{Runs: []*storepb.RunUpdate{u}}})
	return u
}

// catches wants a fresh case to pass, and each damage to it to give the fault that it is listed under.
func catches[C interface{ check() error }](t *testing.T, fresh func() C, damages map[string]func(C)) {
	t.Helper()
	if err := fresh().check(); err != nil {
		t.Fatal(err)
	}
	for fault, damage := range damages {
		c := fresh()
		damage(c)
		if err := c.check(); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("got %v, want %q", err, fault)
		}
	}
}
