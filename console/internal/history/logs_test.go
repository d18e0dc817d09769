package history_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/proto/apipb"
)

// addLines logs each text, for the shards 0 and 1 in turn.
func addLines(tb testing.TB, db *history.DB, runID string, texts ...string) {
	tb.Helper()
	logs := make([]history.Log, len(texts))
	for i, text := range texts {
		logs[i] = history.Log{RunID: runID, Line: &apipb.LogLine{Shard: int32(i % 2), Text: text}}
	}
	must(tb, db.AddLogs(tb.Context(), rand.Text(), 1, logs))
}

// lines returns a page, with "..." if there is more, and moves req past it.
func lines(tb testing.TB, db *history.DB, req *apipb.ListLogsRequest) (texts []string) {
	tb.Helper()
	page, err := db.ListLogs(tb.Context(), req)
	must(tb, err)
	for _, line := range page.Lines {
		texts = append(texts, line.Text)
	}
	if req.PageToken = page.NextPageToken; page.More {
		texts = append(texts, "...")
	}
	return texts
}

func actions(tb testing.TB, db *history.DB, req *apipb.ListAuditRequest) (texts []string) {
	tb.Helper()
	for {
		page, err := db.ListAudit(tb.Context(), req)
		must(tb, err)
		for _, e := range page.Entries {
			texts = append(texts, e.Action+e.Error)
		}
		if req.PageToken = page.NextPageToken; req.PageToken == "" {
			return texts
		}
	}
}

func audit(tb testing.TB, db *history.DB, app, job, action string) int64 {
	tb.Helper()
	id, err := db.BeginAudit(tb.Context(), &apipb.AuditEntry{App: app, Job: job, Action: action})
	must(tb, err)
	return id
}

func TestLogsArePagedTailedAndFollowed(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		early := &apipb.ListLogsRequest{RunId: "r", Tail: true, PageSize: 2}
		same(t, lines(t, db, early))
		addLines(t, db, "r", "", "b", "c")
		addLines(t, db, "other", "x")
		same(t, lines(t, db, early), "", "b", "...")
		same(t, lines(t, db, early), "c")
		same(t, lines(t, db, early))
		tail := &apipb.ListLogsRequest{RunId: "r", Tail: true, PageSize: 2}
		same(t, lines(t, db, tail), "b", "c")
		addLines(t, db, "r", "d", "e")
		same(t, lines(t, db, tail), "d", "e")
		same(t, lines(t, db, &apipb.ListLogsRequest{RunId: "r", Shard: proto.Int32(0)}), "", "c", "d")
	})
}

func TestABatchThatIsSentAgainIsStoredOnce(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		consoles := []*history.DB{s.open(t), s.open(t)}
		for i, n := range []uint64{1, 1, 2, 1} {
			must(t, consoles[i%2].AddLogs(t.Context(), "sender", n, []history.Log{{RunID: "r", Line: &apipb.LogLine{Text: fmt.Sprint(n)}}}))
		}
		same(t, lines(t, consoles[0], &apipb.ListLogsRequest{RunId: "r"}), "1", "2")
	})
}

func TestAFollowerMissesNoLineOfOtherConsoles(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		reader := s.open(t)
		var writers errgroup.Group
		for range 3 {
			db := s.open(t)
			writers.Go(func() (err error) {
				for i := 0; i < 20 && err == nil; i++ {
					err = db.AddLogs(t.Context(), rand.Text(), 1, []history.Log{{RunID: "r", Line: &apipb.LogLine{}}})
				}
				return err
			})
		}
		seen, req := 0, &apipb.ListLogsRequest{RunId: "r"}
		await(t, reader, "60 lines", func() bool { seen += len(lines(t, reader, req)); return seen == 60 })
		must(t, writers.Wait())
	})
}

func TestAPageFitsInAMessage(t *testing.T) {
	db, long := sqlite.site(t).open(t), strings.Repeat("x", 1<<20)
	addLines(t, db, "r", long, long, long)
	req := &apipb.ListLogsRequest{RunId: "r"}
	same(t, []int{len(lines(t, db, req)), len(lines(t, db, req))}, 3, 1)
}

func TestTheAuditTrailIsListedNewestFirst(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		first := audit(t, db, "x", "a", "kill")
		audit(t, db, "x", "", "drain")
		audit(t, db, "y", "a", "pause")
		must(t, db.EndAudit(t.Context(), first, &apipb.AuditEntry{App: "x", Job: "a", Action: "kill", Error: " failed"}))
		same(t, actions(t, db, &apipb.ListAuditRequest{PageSize: 1}), "pause", "drain", "kill failed")
		same(t, actions(t, db, &apipb.ListAuditRequest{App: "x"}), "drain", "kill failed")
		same(t, actions(t, db, &apipb.ListAuditRequest{App: "x", Job: "a"}), "kill failed")
	})
}

func TestOddTextIsStoredAndFoundAsText(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		var long strings.Builder
		for range 400 {
			long.WriteString(rand.Text())
		}
		for i, odd := range []string{"a\x00b", "a\xffb", "'); DROP TABLE runs; -- ? $1 VALUES", long.String()} {
			shown := strings.ToValidUTF8(odd, "\uFFFD")
			r := record(i+1, run(odd, i+1, 1).tried(0, 1, odd).gave(0, failed, "").ends(failed))
			r.Instances[1], r.Runs[0].Param, r.Runs[0].Run.Name = odd, odd, odd
			add(t, db, r)
			got, err := db.GetRun(t.Context(), "app:"+odd+":"+odd)
			must(t, err)
			same(t, []string{got.Param, got.Failure.Error, got.Failure.Instance}, shown, shown, shown)
			same(t, shards(t, db, "app:"+odd+":"+odd, false), "0 FAILED [1]")
			addLines(t, db, odd, odd, "next")
			same(t, lines(t, db, &apipb.ListLogsRequest{RunId: odd}), shown, "next")
			audit(t, db, odd, odd, odd)
			same(t, actions(t, db, &apipb.ListAuditRequest{App: odd, Job: odd}), shown)
		}
	})
}

func TestOneOfSeveralConsolesWinsASwap(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		consoles := []*history.DB{s.open(t), s.open(t)}
		db := consoles[0]
		race := func(name string, version int64, value []byte) int32 {
			var wins atomic.Int32
			var group errgroup.Group
			for i := range 4 {
				group.Go(func() error {
					swapped, err := consoles[i%2].SwapState(t.Context(), name, version, value)
					if swapped {
						wins.Add(1)
					}
					return err
				})
			}
			must(t, group.Wait())
			return wins.Load()
		}
		same(t, []int32{race("a/1", 0, []byte("old")), race("a/2", 0, []byte{}), race("b", 0, []byte("b"))}, 1, 1, 1)
		old, err := db.GetState(t.Context(), "a/1")
		must(t, err)
		same(t, []int32{race("a/1", old.Version, nil), race("a/1", 0, []byte("new\x00")), race("a/1", old.Version, []byte("stale"))}, 1, 1, 0)
		for name, want := range map[string]string{"a/1": "new\x00", "a/2": "", "b": "b"} {
			state, err := db.GetState(t.Context(), name)
			if must(t, err); state.Version == 0 || string(state.Value) != want {
				t.Errorf("%s is %+v, want %q", name, state, want)
			}
		}
	})
}
