package history_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

// TestMain seeds the property tests. -rapid.seed=0 picks a random seed instead.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// engine is a kind of database. The build tag postgres adds the second.
type engine struct {
	name string
	// create returns the URL of an empty database.
	create func(tb testing.TB) string
	// size returns the bytes on disk, once the database has tidied up.
	size func(tb testing.TB, db *history.DB) int64
	// fail makes the database refuse to work, until mend is called.
	fail func(tb testing.TB, db *history.DB) (mend func())
}

var sqlite = engine{
	name:   "sqlite",
	create: func(tb testing.TB) string { return filepath.Join(tb.TempDir(), "new folder", "50% #1?.db") },
	size: func(tb testing.TB, db *history.DB) int64 {
		exec(tb, db, `PRAGMA wal_checkpoint(truncate)`)
		info, err := os.Stat(db.String())
		must(tb, err)
		return info.Size()
	},
	fail: func(tb testing.TB, db *history.DB) func() {
		exec(tb, db, `CREATE TRIGGER full BEFORE INSERT ON parts BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
		return func() { exec(tb, db, `DROP TRIGGER full`) }
	},
}

// site is one database, which any number of consoles may open.
type site struct {
	engine
	history.Config
}

func (e engine) site(tb testing.TB) site {
	return site{e, history.Config{URL: e.create(tb), Namespace: "test"}}
}

func (s site) open(tb testing.TB) *history.DB {
	tb.Helper()
	db, err := history.Open(tb.Context(), s.Config)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}

// onEach runs a test on every engine.
func onEach(t *testing.T, test func(*testing.T, site)) {
	t.Parallel()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			test(t, e.site(t))
		})
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func exec(tb testing.TB, db *history.DB, query string) {
	tb.Helper()
	_, err := db.SQL().ExecContext(tb.Context(), query)
	must(tb, err)
}

func number(tb testing.TB, db *history.DB, query string) (n int64) {
	tb.Helper()
	must(tb, db.SQL().QueryRowContext(tb.Context(), query).Scan(&n))
	return n
}

func same[T comparable](tb testing.TB, got []T, want ...T) {
	tb.Helper()
	if !slices.Equal(got, want) {
		tb.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func refused(tb testing.TB, err error, code codes.Code, text string) {
	tb.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), text) {
		tb.Errorf("got %v, want %v with %q", err, code, text)
	}
}

// await waits on the change signal until done holds.
func await(t *testing.T, db *history.DB, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for changed := db.Changed(); !done(); changed = db.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

const (
	succeeded = storepb.Outcome_OUTCOME_SUCCEEDED
	failed    = storepb.Outcome_OUTCOME_FAILED
	lost      = storepb.Outcome_OUTCOME_LOST
)

var epoch = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// at returns the time this many seconds after the epoch of the tests.
func at(second int) int64 { return epoch.Add(time.Duration(second) * time.Second).UnixMicro() }

// record is written at the second of its number, and follows the one before.
func record(n int, runs ...*storepb.RunUpdate) history.Record {
	return history.Record{Number: uint64(n), JournalRecord: &storepb.JournalRecord{
		Previous: uint64(n - 1), Time: at(n), Runs: runs, Instances: map[uint64]string{1: "one", 2: "two"},
	}}
}

func skips(n int, job, reason string) history.Record {
	r := record(n)
	r.Skips = []*storepb.SkippedFires{{Job: job, First: at(n), Last: at(n), Count: 1, Reason: reason}}
	return r
}

// update builds what a record says of a run, which fired at the second of its id.
type update struct{ *storepb.RunUpdate }

func run(job string, id, total int) update {
	return update{&storepb.RunUpdate{Job: job, Run: &storepb.Run{Id: uint64(id), FireTime: at(id), OpenedAt: at(id), Total: uint32(total)}}}
}

// tried adds an attempt, on the instance of its number's parity. It fails if it has an error.
func (u update) tried(shard, attempt int, err string) update {
	result := &storepb.Result{Shard: uint32(shard), Ending: storepb.Ending_ENDING_SUCCEEDED, Lag: int64(attempt) * 1e6, Duration: 5e5}
	if err != "" {
		result.Ending, result.Error, result.LastLines = storepb.Ending_ENDING_FAILED, err, "before "+err
	}
	u.Attempts = append(u.Attempts, &storepb.Attempts{Instance: uint64(2 - attempt%2), Attempt: uint32(attempt), Results: []*storepb.Result{result}})
	return u
}

func (u update) gave(shard int, outcome storepb.Outcome, reason string) update {
	u.Shards = append(u.Shards, &storepb.ShardsEnded{Chunk: uint32(shard / lanes.Width), Lanes: lanes.Of(shard), Outcome: outcome, Reason: reason})
	return u
}

func (u update) ends(outcome storepb.Outcome) *storepb.RunUpdate {
	u.Run.Outcome, u.Run.EndedAt = outcome, u.Run.FireTime+1e6
	return u.RunUpdate
}

// done is a record in which a whole run of one shard succeeds.
func done(n int, job string) history.Record {
	return record(n, run(job, n, 1).tried(0, 1, "").gave(0, succeeded, "").ends(succeeded))
}

func add(tb testing.TB, db *history.DB, records ...history.Record) {
	tb.Helper()
	must(tb, db.Append(tb.Context(), "app", records))
}

// listed follows a list to its end, and returns each row in a few words.
func listed(tb testing.TB, db *history.DB, req *apipb.ListRunsRequest) (rows []string) {
	tb.Helper()
	for {
		page, err := db.ListRuns(tb.Context(), req)
		must(tb, err)
		for _, r := range page.Runs {
			first, last := r.FireTime.Seconds-epoch.Unix(), r.LastFireTime.GetSeconds()-epoch.Unix()
			switch {
			case r.Gap:
				rows = append(rows, fmt.Sprintf("gap %d-%d", first, last))
			case r.Id == "":
				rows = append(rows, fmt.Sprintf("%s %s %d-%d x%d", r.Job, r.Reason, first, last, r.Fires))
			default:
				rows = append(rows, r.Id)
			}
		}
		if req.PageToken = page.NextPageToken; req.PageToken == "" {
			return rows
		}
	}
}

func all(tb testing.TB, db *history.DB) []string {
	tb.Helper()
	return listed(tb, db, &apipb.ListRunsRequest{})
}

// shards follows a run's shards to their end, two to a page, and returns each
// with its outcome and the numbers of its attempts.
func shards(tb testing.TB, db *history.DB, id string, troubled bool, live ...*apipb.RunShard) (rows []string) {
	tb.Helper()
	req := &apipb.ListRunShardsRequest{RunId: id, Troubled: troubled, PageSize: 2}
	for {
		page, err := db.ListRunShards(tb.Context(), req, history.Live{Shards: live})
		must(tb, err)
		for _, s := range page.Shards {
			var numbers []int32
			for _, a := range s.Attempts {
				numbers = append(numbers, a.Number)
			}
			rows = append(rows, fmt.Sprintf("%s%d %s %v", s.Listener, s.Shard, strings.TrimPrefix(s.Outcome.String(), "OUTCOME_"), numbers))
		}
		if req.PageToken = page.NextPageToken; req.PageToken == "" {
			if int(page.TotalSize) != len(rows) {
				tb.Errorf("total_size is %d for %v", page.TotalSize, rows)
			}
			return rows
		}
	}
}
