package store

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/etcdtest"
)

// anyRecord decodes as any message: it is one field that none of them has.
var anyRecord = []byte{0xf8, 0x01, 0x01}

func TestACommitSentBeforeALoadCannotLandAfterIt(t *testing.T) {
	app, _ := newApp(t)
	term, _ := lead(t, join(t, app))
	must(t, term.Commit(t.Context(), &Batch{Number: 1, Pack: anyRecord}))

	delayed := *term // builds the very transaction that was under way
	_, err := term.Load(t.Context())
	must(t, err)
	if err := delayed.Commit(t.Context(), &Batch{Number: 2, Pack: anyRecord}); !errors.Is(err, errOutOfSequence) {
		t.Errorf("the delayed commit gave %v", err)
	}
	must(t, term.Commit(t.Context(), &Batch{Number: 3, Pack: anyRecord}))
	if n := count(t, app, ledgerDir); n != 2 {
		t.Errorf("%d packs are stored, want 2", n)
	}
}

func TestADeposedLeaderCannotWriteOrUnseatItsSuccessor(t *testing.T) {
	app, _ := newApp(t)
	first, second := join(t, app), join(t, app)
	old, _ := lead(t, first)
	elected := background(t, func(ctx context.Context) error {
		for {
			if _, won, err := second.Claim(ctx); won || err != nil {
				return err
			}
		}
	})
	must(t, first.Revoke(t.Context()))
	must(t, receive(t, elected))

	// The successor has not loaded yet, so the leader key alone is in the way.
	if err := old.Commit(t.Context(), &Batch{Number: 1, Pack: anyRecord}); err == nil || count(t, app, ledgerDir) > 0 {
		t.Errorf("the deposed leader committed: %v", err)
	}
	if _, err := old.Load(t.Context()); !errors.Is(err, ErrDeposed) {
		t.Errorf("its load gave %v", err)
	}
	must(t, old.Resign(t.Context()))
	if id, err := app.Leader(t.Context()); id != second.ID {
		t.Errorf("the leader is %v (%v), want %v", id, err, second.ID)
	}
}

func TestAnEarlierTermOfTheSameInstanceCannotWrite(t *testing.T) {
	app, _ := newApp(t)
	lease := join(t, app)
	old, _ := lead(t, lease)
	must(t, old.Resign(t.Context()))
	lead(t, lease)
	if _, err := old.Load(t.Context()); !errors.Is(err, ErrDeposed) {
		t.Errorf("got %v, want ErrDeposed", err)
	}
}

func TestBatchesOfUpToMaxOpsCommitOnADefaultEtcd(t *testing.T) {
	app, _ := newApp(t)
	term, _ := lead(t, join(t, app))
	want := 0
	for _, ops := range []int{128, 129, MaxOps} {
		b := &Batch{Number: uint64(ops)}
		for i := range ops - 1 { // one is the sequence key's
			b.Mail = append(b.Mail, Mail{Instance: InstanceID(i + 1), Inbox: anyRecord})
		}
		// Not Commit, whose deadline would make this a test of the machine's speed.
		_, err := term.client.Txn(t.Context()).Then(nest(term.operations(b))...).Commit()
		must(t, err)
		if want += len(b.Mail); count(t, app, inboxDir) != want {
			t.Errorf("after %d operations there are %d inbox records, want %d", ops, count(t, app, inboxDir), want)
		}
	}
}

func TestABatchDeletesUpToItsNumbersAndLoadReadsEveryPage(t *testing.T) {
	app, _ := newApp(t)
	lease := join(t, app)
	term, _ := lead(t, lease)
	for n := range uint64(3) {
		must(t, lease.Report(t.Context(), n+1, nil))
		must(t, term.Commit(t.Context(), &Batch{
			Number: n + 1, Pack: anyRecord, Journal: anyRecord, Mail: []Mail{{Instance: lease.ID, Inbox: anyRecord}},
		}))
	}
	for i := range pageSize + 1 {
		put(t, app, app.overrideKey(strconv.Itoa(i)), "")
	}
	must(t, term.Commit(t.Context(), &Batch{
		Number: 4, Pack: anyRecord, DropPacks: 3, DropJournal: 1, Retired: []string{"1"},
		Mail: []Mail{{Instance: lease.ID, DropInbox: 3, DropReports: 2}},
	}))
	for dir, want := range map[string]int{ledgerDir: 1, journalDir: 2, inboxDir: 0, reportDir: 1, overrideDir: pageSize} {
		if got := count(t, app, dir); got != want {
			t.Errorf("%s has %d keys, want %d", dir, got, want)
		}
	}
	if records, err := term.Load(t.Context()); len(records) != pageSize+3 {
		t.Errorf("loaded %d records (%v), want the overrides, a pack, a report and an instance", len(records), err)
	}
}

// BenchmarkCommitAfterManyDeletes must not slow down as deleted keys pile up in an
// etcd that does not compact.
func BenchmarkCommitAfterManyDeletes(b *testing.B) {
	ctx := b.Context()
	s, err := Open(ctx, Config{Client: etcdtest.Start(b).Client(b), Namespace: "test", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	lease, err := s.App("billing").Grant(ctx, time.Hour)
	if err != nil {
		b.Fatal(err)
	}
	term, _, err := lease.TryClaim(ctx)
	if err == nil {
		_, err = term.Load(ctx)
	}
	for n := uint64(2); err == nil && b.Loop(); n++ {
		record := []byte{0}
		err = term.Commit(ctx, &Batch{Number: n, Pack: record, DropPacks: n - 1, Mail: []Mail{{Instance: 1, Inbox: record, DropInbox: n - 1}}})
	}
	if err != nil {
		b.Fatal(err)
	}
}

func TestARecallTakesBackOnlyWhatNoLeaderCanHaveSeen(t *testing.T) {
	app, _ := newApp(t)
	term, _ := lead(t, join(t, app))
	lead(t, join(t, app.App("led")))
	number := uint64(0)
	for _, c := range []struct {
		app    string
		posted []string
		want   int
	}{
		{"gone", []string{"r-1", "o-r-1"}, 0},
		{"led", []string{"r-1", "o-r-1"}, 2},
		{"begun", []string{"o-r-1"}, 1}, // its run is open, and must still be killed
	} {
		// A nested transaction has only what the levels above it leave.
		for _, ops := range []int{2, 126, 127, 128, MaxOps} {
			post, recall := &Batch{Number: number + 1}, &Batch{Number: number + 2, Recalled: []Recall{{c.app, "export", "r-1", "o-r-1"}}}
			number += 2
			for _, name := range c.posted {
				post.Posted = append(post.Posted, Posted{c.app, "export", name, anyRecord})
			}
			for i := range ops - 2 {
				recall.Handled = append(recall.Handled, RequestFiled{Job: "other", Name: strconv.Itoa(i)})
			}
			must(t, term.Commit(t.Context(), post))
			must(t, term.Commit(t.Context(), recall))
			if n := count(t, app.App(c.app), requestDir); n != c.want {
				t.Errorf("app %s has %d requests after a batch of %d operations, want %d", c.app, n, ops, c.want)
			}
		}
	}
}
