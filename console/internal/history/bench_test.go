package history_test

import (
	"flag"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/console/internal/history/historytest"
	"github.com/shardcron/shardcron/proto/apipb"
)

var storedRuns = flag.Int("runs", 1_000_000, "how many runs BenchmarkRead stores first")

// reportDisk says how the bytes on disk compare with those that are counted
// against the size limit.
func reportDisk(b *testing.B, e engine, db *history.DB) {
	b.ReportMetric(float64(e.size(b, db))/float64(number(b, db, `SELECT bytes FROM series WHERE name = 'runs'`)), "disk/counted")
}

// BenchmarkCopyOneSecond stores a second of 1,000 jobs of 100 shards, in as many
// transactions as Copy would use. Each run takes two of them, and the history is
// at its size limit.
func BenchmarkCopyOneSecond(b *testing.B) {
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			s := e.site(b)
			s.MaxBytes = 16 << 20
			db, journal := s.open(b), historytest.Journal{Jobs: 1000, Shards: 100, Start: time.Now().Add(-time.Hour)}
			var last uint64
			for b.Loop() {
				for range 5 {
					for _, r := range halve(journal.Next(200)) {
						r.Previous, r.Number, last = last, last+1, last+1
						add(b, db, r)
					}
				}
				must(b, db.PruneOnce(b.Context()))
			}
			reportDisk(b, e, db)
		})
	}
}

// BenchmarkCopyManySmallRuns stores a second of 10,000 jobs of one shard.
func BenchmarkCopyManySmallRuns(b *testing.B) {
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			db, journal := e.site(b).open(b), historytest.Journal{Jobs: 10_000, Shards: 1, Start: time.Now().Add(-time.Hour)}
			for b.Loop() {
				for range 3 {
					add(b, db, journal.Next(3334))
				}
			}
			reportDisk(b, e, db)
		})
	}
}

// halve moves the first chunk of each run into a record of its own.
func halve(whole history.Record) []history.Record {
	first := record(1)
	first.Time, first.Instances = whole.Time, whole.Instances
	for _, u := range whole.Runs {
		half := run(u.Job, 0, 100)
		half.Run.Id, half.Run.FireTime = u.Run.Id, u.Run.FireTime
		half.Attempts, half.Shards, u.Attempts, u.Shards = u.Attempts[:1], u.Shards[:1], u.Attempts[1:], u.Shards[1:]
		first.Runs = append(first.Runs, half.RunUpdate)
	}
	return []history.Record{first, whole}
}

// BenchmarkRead reads pages from a million runs of 10,000 jobs, and from one run
// of 100,000 shards.
func BenchmarkRead(b *testing.B) {
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			db, began := e.site(b).open(b), time.Now()
			must(b, historytest.Fill(b.Context(), db, historytest.Load{Apps: 10, Jobs: 1000, Runs: *storedRuns, Shards: 4}))
			b.Logf("stored %d runs in %v", *storedRuns, time.Since(began))
			benchmarkRuns(b, db, began)
			benchmarkShards(b, db)
			b.Run("get", func(b *testing.B) {
				id := listed(b, db, &apipb.ListRunsRequest{App: "app-3", Job: "job-7"})[0]
				for b.Loop() {
					_, err := db.GetRun(b.Context(), id)
					must(b, err)
				}
				reportDisk(b, e, db)
			})
		})
	}
}

func benchmarkRuns(b *testing.B, db *history.DB, filled time.Time) {
	middle := timestamppb.New(filled.Add(-time.Duration(*storedRuns/20_000) * time.Second))
	rare, none := []apipb.Outcome{apipb.Outcome_OUTCOME_FAILED, apipb.Outcome_OUTCOME_LOST}, []apipb.Outcome{apipb.Outcome_OUTCOME_PARTIAL}
	for name, req := range map[string]*apipb.ListRunsRequest{
		"all": {}, "older": {To: middle}, "failed": {Outcomes: rare}, "no-match": {Outcomes: none}, "unknown-app": {App: "nope"},
		"app": {App: "app-3"}, "app-failed-older": {App: "app-3", Outcomes: rare, To: middle},
		"job": {App: "app-3", Job: "job-7"}, "job-failed-newer": {App: "app-3", Job: "job-7", Outcomes: rare, From: middle},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := db.ListRuns(b.Context(), req)
				must(b, err)
			}
		})
	}
}

func benchmarkShards(b *testing.B, db *history.DB) {
	journal := historytest.Journal{Jobs: 1, Shards: 100_000, Start: time.Now()}
	wide := journal.Next(1)
	for shard := 500; shard < 100_000; shard += 1000 {
		update{wide.Runs[0]}.tried(shard, 2, "")
	}
	add(b, db, wide)
	id := history.DescribeRun("app", "job-0", wide.Runs[0].Run).Id
	for name, troubled := range map[string]bool{"shards": false, "scattered-troubled-shards": true} {
		b.Run(name, func(b *testing.B) {
			for req := (&apipb.ListRunShardsRequest{RunId: id, Troubled: troubled}); b.Loop(); {
				page, err := db.ListRunShards(b.Context(), req, history.Live{})
				if must(b, err); !troubled {
					req.PageToken = page.NextPageToken
				}
			}
		})
	}
}
