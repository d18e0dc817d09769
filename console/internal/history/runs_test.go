package history_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

func stamp(micros int64) *timestamppb.Timestamp { return timestamppb.New(time.UnixMicro(micros)) }

func TestARunIsPutTogetherFromItsRecords(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		const before, after = lanes.ListenerChunk * lanes.Width, lanes.ListenerChunk*lanes.Width + 1
		db := s.open(t)
		add(t, db, record(1, run("a", 1, 1000).tried(before, 1, "").gave(before, succeeded, "").RunUpdate))
		add(t, db, record(2, run("a", 1, 1000).tried(0, 1, "").gave(0, succeeded, "").tried(5, 1, "busy").tried(700, 1, "first").RunUpdate))
		_, _, _, err := db.FailedShards(t.Context(), "app:a:1")
		refused(t, err, codes.FailedPrecondition, "has not ended")
		same(t, all(t, db))

		last := run("a", 1, 1000).tried(5, 2, "").gave(5, succeeded, "").tried(after, 1, "").gave(after, succeeded, "").gave(999, lost, "no failover left")
		last.Param, last.Run.Succeeded, last.Run.Failed, last.Run.Lost, last.Run.Omitted = "eu", 2, 1, 1, 996
		last.Run.Alias, last.Run.Source = "first", storepb.Source_SOURCE_REQUEST
		add(t, db, record(3, run("a", 1, 1000).tried(700, 2, "second").gave(700, failed, "").RunUpdate), record(4, last.ends(failed)))

		db = s.open(t)
		got, total, retry, err := db.FailedShards(t.Context(), "app:a:1")
		must(t, err)
		want := &apipb.Run{
			Id: "app:a:1", App: "app", Job: "a", Param: "eu", RetryOf: "app:a:first", Source: apipb.Source_SOURCE_MANUAL,
			FireTime: stamp(at(1)), StartTime: stamp(at(1)), EndTime: stamp(at(2)),
			Outcome: apipb.Outcome_OUTCOME_FAILED, Shards: 4, Succeeded: 2, Failed: 1, Lost: 1,
			Failure: &apipb.Failure{RunId: "app:a:1", Shard: 700, Instance: "two", Error: "second", Time: stamp(at(3))},
		}
		if !proto.Equal(got, want) || total != 1000 {
			t.Errorf("got %v of %d\nwant %v", got, total, want)
		}
		same(t, retry, 700, 999)
		same(t, shards(t, db, "app:a:1", false),
			"before-run0 SUCCEEDED [1]", "0 SUCCEEDED [1]", "5 SUCCEEDED [1 2]", "700 FAILED [1 2]", "999 LOST []", "after-run0 SUCCEEDED [1]")
		same(t, shards(t, db, "app:a:1", true), "5 SUCCEEDED [1 2]", "700 FAILED [1 2]", "999 LOST []")

		page, err := db.ListRunShards(t.Context(), &apipb.ListRunShardsRequest{RunId: "app:a:1", Troubled: true}, history.Live{})
		must(t, err)
		attempt := &apipb.Attempt{
			Number: 1, Instance: "one", State: apipb.AttemptState_ATTEMPT_STATE_FAILED,
			StartTime: stamp(at(2)), EndTime: stamp(at(2) + 5e5), Error: "busy", LastLines: "before busy",
		}
		if !proto.Equal(page.Shards[0].Attempts[0], attempt) || page.Shards[2].Reason != "no failover left" {
			t.Errorf("got %v", page)
		}
	})
}

func TestLiveShardsAreMergedWithStoredAttempts(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		running := func(shard, attempt int32) *apipb.RunShard {
			return &apipb.RunShard{Shard: shard, Attempts: []*apipb.Attempt{{Number: attempt}}}
		}
		same(t, shards(t, db, "app:a:1", false, running(300, 1), &apipb.RunShard{Listener: "before-run"}), "before-run0 UNSPECIFIED []", "300 UNSPECIFIED [1]")
		add(t, db, record(1, run("a", 1, 400).tried(0, 1, "").gave(0, succeeded, "").tried(1, 1, "no").tried(2, 1, "no").RunUpdate))
		live := []*apipb.RunShard{running(0, 1), running(1, 2), running(2, 1), running(300, 1)}
		same(t, shards(t, db, "app:a:1", false, live...), "0 SUCCEEDED [1]", "1 UNSPECIFIED [1 2]", "2 UNSPECIFIED [1]", "300 UNSPECIFIED [1]")
		same(t, shards(t, db, "app:a:1", true, live...), "1 UNSPECIFIED [1 2]")
	})
}

func TestAContinuousRunKeepsOnlyItsLastAttempts(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		add(t, db, record(1, run("a", 1, 2).tried(1, 1, "").RunUpdate))
		var sizes []int64
		for n := 2; n < 122; n += 30 {
			var records []history.Record
			for i := n; i < n+30; i++ {
				records = append(records, record(i, run("a", 1, 2).tried(0, i+1000, "again").RunUpdate))
			}
			add(t, db, records...)
			sizes = append(sizes, number(t, db, `SELECT bytes FROM series WHERE name = 'runs'`))
		}
		same(t, sizes, sizes[0], sizes[0], sizes[0], sizes[0])
		var kept []int
		for n := 1102; n < 1122; n++ {
			kept = append(kept, n)
		}
		same(t, shards(t, db, "app:a:1", false), fmt.Sprint("0 UNSPECIFIED ", kept), "1 UNSPECIFIED [1]")
	})
}

func TestANameThatIsUsedAgainStandsForTheNewerRun(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		for n, job := range []string{"a", "a", "b"} {
			r := done(n+1, job)
			r.Runs[0].Run.Name = "nightly"
			add(t, db, r)
		}
		must(t, db.Append(t.Context(), "other", []history.Record{done(1, "a")}))
		got, err := db.GetRun(t.Context(), "app:a:nightly")
		must(t, err)
		same(t, []int64{got.FireTime.AsTime().UnixMicro()}, at(2))
		same(t, all(t, db), "app:b:nightly", "app:a:nightly", "other:a:1", "app:a:nightly")
		same(t, shards(t, db, "app:a:nightly", false), "0 SUCCEEDED [1]")
	})
}

func TestNeighbouringSkipsMergeHoweverRecordsAreBatched(t *testing.T) {
	records := []history.Record{
		skips(1, "a", "busy"), skips(2, "b", "busy"), done(3, "b"), record(4, run("a", 4, 1).tried(0, 1, "no").RunUpdate), skips(5, "a", "busy"),
		skips(6, "a", "late"), record(7, run("a", 4, 1).ends(failed)), skips(8, "a", "late"), skips(9, "b", "busy"), skips(10, "a", "late"),
	}
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		for _, size := range []int{1, 2, 3, 10} {
			app := fmt.Sprint("by", size)
			for some := range slices.Chunk(records, size) {
				must(t, db.Append(t.Context(), app, some))
				must(t, db.Append(t.Context(), app, some))
			}
			same(t, listed(t, db, &apipb.ListRunsRequest{App: app}),
				"b busy 9-9 x1", "a late 8-10 x2", "a late 6-6 x1", app+":a:4", app+":b:3", "b busy 2-2 x1", "a busy 1-5 x2")
		}
		same(t, listed(t, db, &apipb.ListRunsRequest{App: "by1", Job: "b", Outcomes: []apipb.Outcome{apipb.Outcome_OUTCOME_SKIPPED}}),
			"b busy 9-9 x1", "b busy 2-2 x1")
	})
}

func TestABrokenChainShowsAsAGap(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		end := run("a", 3, 2)
		end.Run.Failed = 2
		add(t, db, done(2, "a"))
		add(t, db, record(9, end.gave(1, failed, "").ends(failed)), done(10, "b"))
		same(t, listed(t, db, &apipb.ListRunsRequest{App: "app", Job: "a"}), "app:a:3", "gap 2-9", "app:a:2", "gap 2-2")
		same(t, listed(t, db, &apipb.ListRunsRequest{App: "other"}))
		_, _, _, err := db.FailedShards(t.Context(), "app:a:3")
		refused(t, err, codes.FailedPrecondition, "gap")
	})
}

func TestListsAgreeWithFilteringEveryRun(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		var runs []*apipb.Run
		for _, app := range []string{"x", "y"} {
			r := record(1)
			for i := range 20 {
				u := run(fmt.Sprint("j", i%3), i+1, 1).ends(storepb.Outcome(1 + i*i%7%6))
				u.Run.FireTime = at(i * 7 % 5)
				r.Runs, runs = append(r.Runs, u), append(runs, history.DescribeRun(app, u.Job, u.Run))
			}
			must(t, db.Append(t.Context(), app, []history.Record{r}))
		}
		slices.SortStableFunc(runs, func(a, b *apipb.Run) int { return a.FireTime.AsTime().Compare(b.FireTime.AsTime()) })
		rapid.Check(t, func(r *rapid.T) {
			from := rapid.IntRange(-1, 4).Draw(r, "from")
			to := rapid.IntRange(from, 5).Draw(r, "to")
			req := &apipb.ListRunsRequest{
				PageSize: rapid.Int32Range(3, 20).Draw(r, "size"), From: stamp(at(from)), To: stamp(at(to)),
				App:      rapid.SampledFrom([]string{"", "x", "y"}).Draw(r, "app"),
				Outcomes: rapid.SliceOfN(rapid.SampledFrom([]apipb.Outcome{1, 2, 3, 4, 5, 6}), 0, 3).Draw(r, "outcomes"),
			}
			if req.App != "" {
				req.Job = rapid.SampledFrom([]string{"", "j0", "j2"}).Draw(r, "job")
			}
			var want []string
			for _, run := range slices.Backward(runs) {
				if fire := run.FireTime.Seconds; fire >= req.From.Seconds && fire <= req.To.Seconds &&
					strings.HasPrefix(run.App, req.App) && strings.HasPrefix(run.Job, req.Job) && (len(req.Outcomes) == 0 || slices.Contains(req.Outcomes, run.Outcome)) {
					want = append(want, run.Id)
				}
			}
			if got := listed(t, db, req); !slices.Equal(got, want) {
				r.Fatalf("got  %v\nwant %v", got, want)
			}
		})
	})
}

func TestBadRequestsNameTheirField(t *testing.T) {
	db := sqlite.site(t).open(t)
	for text, req := range map[string]*apipb.ListRunsRequest{
		"page_size is 1001": {PageSize: 1001},
		"page_token":        {PageToken: "abc"},
		"job is set":        {Job: "a"},
		"from is after":     {From: stamp(at(2)), To: stamp(at(1))},
		"outcomes has 77":   {Outcomes: []apipb.Outcome{77}},
	} {
		_, err := db.ListRuns(t.Context(), req)
		refused(t, err, codes.InvalidArgument, text)
	}
	_, err := db.GetRun(t.Context(), "a")
	refused(t, err, codes.InvalidArgument, "APP:JOB:NAME")
	_, err = db.ListRunShards(t.Context(), &apipb.ListRunShardsRequest{RunId: "app:a:1"}, history.Live{})
	refused(t, err, codes.NotFound, "unknown run")
}

func TestEndedRunsComeOnceInTheOrderOfTheirEnds(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		add(t, db, done(1, "a"))
		after, err := db.EndedCursor(t.Context())
		must(t, err)
		read := func() (ids []string) {
			runs, next, err := db.EndedRuns(t.Context(), after, 2)
			must(t, err)
			for _, r := range runs {
				ids = append(ids, r.Id+r.Reason)
			}
			after = next
			return ids
		}
		add(t, db, record(2, run("a", 2, 1).tried(0, 1, "no").RunUpdate), skips(3, "b", "busy"))
		same(t, read(), "busy")
		add(t, db, done(4, "b"), record(5, run("a", 2, 1).ends(failed)))
		must(t, db.Append(t.Context(), "late", []history.Record{done(1, "a")}))
		same(t, read(), "app:b:4", "app:a:2")
		same(t, read(), "late:a:1")
		same(t, read())
		copied, err := db.Copied(t.Context())
		must(t, err)
		same(t, []int64{copied["app"].UnixMicro(), copied["late"].UnixMicro()}, at(5), at(1))
	})
}
