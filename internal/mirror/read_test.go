package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/internal/etcdtest"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

type failer interface{ Fatal(args ...any) }

func must(t failer, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T) *store.Store {
	st, err := store.Open(t.Context(), store.Config{Client: etcdtest.Start(t).Client(t), Namespace: "test", Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	return st
}

// led is an app whose leader's writes are the test's.
type led struct {
	*store.App
	term    *store.Term
	ledger  *ledger.Ledger
	batches uint64
}

func lead(ctx context.Context, t failer, app *store.App) *led {
	lease, err := app.Grant(ctx, time.Minute)
	must(t, err)
	term, _, err := lease.Claim(ctx)
	must(t, err)
	_, err = term.Load(ctx)
	must(t, err)
	return &led{App: app, term: term, ledger: ledger.New()}
}

// declare stores a job, or deletes it if it has no spec.
func (l *led) declare(ctx context.Context, t failer, job string, spec []byte) {
	if key := (ledger.Key{Kind: storepb.Kind_KIND_DECLARED, Job: job}); len(spec) == 0 {
		l.ledger.Delete(key)
	} else {
		l.ledger.Put(key, &storepb.Declared{Spec: spec})
	}
	l.batches++
	pack, obsolete, err := l.ledger.Flush(l.batches)
	must(t, err)
	must(t, l.term.Commit(ctx, &store.Batch{Number: l.batches, Pack: pack, DropPacks: obsolete}))
}

func outline(s *Snapshot) (lines []string) {
	for _, j := range s.Jobs {
		lines = append(lines, fmt.Sprint(j.Name, len(j.Declared.GetSpec()), j.Control.GetPaused()))
	}
	for _, i := range s.Instances {
		lines = append(lines, fmt.Sprint(i.ID, i.Record.GetWeight(), len(i.activity)))
	}
	return lines
}

func TestAReaderSeesWhatAFullReadDoes(t *testing.T) {
	ctx, st, apps := t.Context(), openStore(t), 0
	rapid.Check(t, func(t *rapid.T) {
		apps++
		app := lead(ctx, t, st.App(fmt.Sprint("app-", apps)))
		reader, job := NewReader(app.Name()), rapid.SampledFrom([]string{"a", "b", "c"})
		var leases []*store.Lease
		announce := func(t *rapid.T, l *store.Lease) {
			must(t, l.Announce(ctx, &storepb.Instance{Weight: rapid.Uint32().Draw(t, "weight")}))
		}
		pick := func(t *rapid.T) int {
			if len(leases) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(leases)-1).Draw(t, "instance")
		}
		t.Repeat(map[string]func(*rapid.T){
			"declare": func(t *rapid.T) { // The largest has old packs cleaned away.
				app.declare(ctx, t, job.Draw(t, "job"), make([]byte, rapid.SampledFrom([]int{0, 1, 2, 40 << 10}).Draw(t, "size")))
			},
			"pause or resume": func(t *rapid.T) {
				must(t, app.EditControl(ctx, job.Draw(t, "job"), func(c *storepb.Control) error { c.Paused = !c.Paused; return nil }))
			},
			"join": func(t *rapid.T) {
				l, err := app.Grant(ctx, time.Minute)
				must(t, err)
				announce(t, l)
				leases = append(leases, l)
			},
			"change": func(t *rapid.T) { announce(t, leases[pick(t)]) },
			"post": func(t *rapid.T) {
				must(t, leases[pick(t)].Post(ctx, &storepb.Status{Activity: []*storepb.Activity{{Token: 1}}}))
			},
			"leave": func(t *rapid.T) {
				i := pick(t)
				must(t, leases[i].Revoke(ctx))
				leases = slices.Delete(leases, i, i+1)
			},
			"read": func(t *rapid.T) {
				got, err := reader.Read(ctx, st)
				must(t, err)
				want, err := Read(ctx, st, app.Name())
				must(t, err)
				if !slices.Equal(outline(got), outline(want)) {
					t.Fatalf("got %q, want %q", outline(got), outline(want))
				}
			},
		})
	})
}

func TestAReaderDoesNotReadUnchangedJobsAgain(t *testing.T) {
	ctx, st := t.Context(), openStore(t)
	app, reader := lead(ctx, t, st.App("app")), NewReader("app")
	app.declare(ctx, t, "a", []byte("1"))
	before, err := reader.Read(ctx, st)
	must(t, err)
	app.declare(ctx, t, "b", []byte("1"))
	after, err := reader.Read(ctx, st)
	must(t, err)
	if after.Job("b") == nil || after.Job("a").Declared != before.Job("a").Declared {
		t.Errorf("got %q, and want b to be new and a's record to be kept", outline(after))
	}
}

func TestCallersThatShareAReaderEachSeeTheirOwnWrites(t *testing.T) {
	ctx, st := t.Context(), openStore(t)
	app, reader := lead(ctx, t, st.App("app")), NewReader("app")
	var callers sync.WaitGroup
	defer callers.Wait()
	for _, job := range []string{"a", "b", "c", "d"} {
		app.declare(ctx, t, job, []byte("1"))
		callers.Go(func() {
			for n := range int64(50) {
				want := &storepb.Control{ResumedAt: n + 1}
				err := app.EditControl(ctx, job, func(c *storepb.Control) error { c.ResumedAt++; return nil })
				if s, readErr := reader.Read(ctx, st); err != nil || readErr != nil || !proto.Equal(s.Job(job).Control, want) {
					t.Errorf("write %d to job %s was not read back; errors: %v, %v", n, job, err, readErr)
					return
				}
			}
		})
	}
}
