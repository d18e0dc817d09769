package history_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

func (u update) shaped(shape storepb.Shape) update {
	u.Run.Shape = shape
	return u
}

// chain returns the update that opens a workflow whose steps follow each other.
func chain(steps int) update {
	u := run("flow", 1, steps).shaped(storepb.Shape_SHAPE_WORKFLOW)
	for i := range steps {
		u.Graph = append(u.Graph, &storepb.Node{Name: fmt.Sprint("s", i), Job: "j", After: []uint32{uint32(i - 1)}[:min(i, 1)]})
	}
	return u
}

func stepped(steps, index int, step *storepb.Step) update {
	u := run("flow", 1, steps).shaped(storepb.Shape_SHAPE_WORKFLOW)
	u.Steps = map[uint32]*storepb.Step{uint32(index): step}
	return u
}

func TestAWorkflowKeepsItsGraphAndStepsOverManyTransactions(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		const n = 300
		db := s.open(t)
		add(t, db, record(1, chain(n).RunUpdate))
		add(t, db, record(2, stepped(n, 0, &storepb.Step{Run: "r0", Outcome: succeeded, Carried: true}).gave(0, succeeded, "").RunUpdate))
		add(t, db, record(3, stepped(n, 298, &storepb.Step{Run: "r298"}).RunUpdate))
		add(t, db, record(4, stepped(n, 298, &storepb.Step{Run: "r298", Outcome: failed}).gave(298, failed, "disk full").RunUpdate))
		last := stepped(n, 299, &storepb.Step{Outcome: storepb.Outcome_OUTCOME_SKIPPED, Blocked: true}).gave(299, storepb.Outcome_OUTCOME_SKIPPED, "blocked")
		last.Graph = chain(n).Graph
		add(t, db, record(5, last.ends(failed)), done(6, "j"))

		steps, err := db.RunSteps(t.Context(), "app:flow:1")
		must(t, err)
		var got []string
		for _, i := range []int{0, 1, 298, 299} {
			got = append(got, fmt.Sprint(steps[i].Name, steps[i].After, " ", steps[i].State, " ", steps[i].RunId, " ", steps[i].Reason))
		}
		same(t, got, "s0[] STEP_STATE_SUCCEEDED app:j:r0 ", "s1[s0] STEP_STATE_UNSPECIFIED  ", "s298[s297] STEP_STATE_FAILED app:j:r298 disk full", "s299[s298] STEP_STATE_BLOCKED  blocked")
		ended, err := db.GetRun(t.Context(), "app:flow:1")
		must(t, err)
		same(t, []string{ended.Failure.Step, ended.Failure.StepRunId}, "s298", "app:j:r298")
		_, err = db.RunSteps(t.Context(), "app:j:6")
		refused(t, err, codes.FailedPrecondition, "not that of a workflow")
	})
}

func TestAMapsCallsAreListedInTheOrderOfTheRun(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		const calls = lanes.ListenerChunk * lanes.Width
		db := s.open(t)
		add(t, db, record(1, run("map", 1, 0).shaped(storepb.Shape_SHAPE_MAP).tried(calls, 1, "").gave(calls, succeeded, "").tried(calls+2, 1, "").RunUpdate))
		rest := run("map", 1, 1).shaped(storepb.Shape_SHAPE_MAP).tried(0, 1, "").gave(0, succeeded, "")
		rest.Shards = append(rest.Shards, &storepb.ShardsEnded{Chunk: lanes.ListenerChunk, Lanes: lanes.Split | lanes.Reduce | lanes.AfterRun, Outcome: succeeded})
		add(t, db, record(2, rest.ends(succeeded)))
		same(t, shards(t, db, "app:map:1", false), "before-run0 SUCCEEDED [1]", "split0 SUCCEEDED [1]", "0 SUCCEEDED [1]", "reduce0 SUCCEEDED []", "after-run0 SUCCEEDED []")
	})
}

// tasksEnded adds a success for each of count tasks, from a shard on.
func tasksEnded(id, first, count int) update {
	u := run("tasks", id, first+count).shaped(storepb.Shape_SHAPE_TASKS)
	for shard := first; shard < first+count; shard++ {
		if shard == first || shard%lanes.Width == 0 {
			u.Attempts = append(u.Attempts, &storepb.Attempts{Instance: 1, Attempt: 1})
			u.Shards = append(u.Shards, &storepb.ShardsEnded{Chunk: uint32(shard / lanes.Width), Outcome: succeeded})
		}
		a := u.Attempts[len(u.Attempts)-1]
		a.Results = append(a.Results, &storepb.Result{
			Shard: uint32(shard), Ending: storepb.Ending_ENDING_SUCCEEDED, Lag: int64(shard) * 50, Duration: 900, Task: fmt.Sprintf("order-%09d", shard),
		})
		u.Shards[len(u.Shards)-1].Lanes |= lanes.Of(shard)
	}
	return u
}

func TestARunOfTasksGrowsAndKeepsTheirKeys(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		db := s.open(t)
		add(t, db, record(1, tasksEnded(1, 0, 250).RunUpdate))
		last := tasksEnded(1, 250, 10).tried(260, 1, "no such order").gave(260, failed, "")
		last.Run.Total, last.Attempts[len(last.Attempts)-1].Results[0].Task = 261, "bad"
		add(t, db, record(2, last.ends(failed)))
		page, err := db.ListRunShards(t.Context(), &apipb.ListRunShardsRequest{RunId: "app:tasks:1", PageSize: 1000}, history.Live{})
		must(t, err)
		ended, err := db.GetRun(t.Context(), "app:tasks:1")
		must(t, err)
		same(t, []string{fmt.Sprint(ended.Shards, len(page.Shards)), page.Shards[255].Task, ended.Failure.Task}, "261 261", "order-000000255", "bad")
	})
}

// BenchmarkCopyTasks stores a second of 20,000 tasks, in as many transactions as Copy would use.
func BenchmarkCopyTasks(b *testing.B) {
	const perRecord, perTransaction, perRun = 100, 20, 200_000
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			db, n := e.site(b).open(b), 0
			for b.Loop() {
				for range 10 {
					var records []history.Record
					for range perTransaction {
						records, n = append(records, record(n+1, tasksEnded(1+n*perRecord/perRun, n*perRecord%perRun, perRecord).RunUpdate)), n+1
					}
					add(b, db, records...)
				}
			}
			b.ReportMetric(float64(number(b, db, `SELECT bytes FROM series WHERE name = 'runs'`))/float64(n*perRecord), "bytes/task")
		})
	}
}

// BenchmarkRunSteps reads a run of 1,000 steps.
func BenchmarkRunSteps(b *testing.B) {
	const n = 1000
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			db, records := e.site(b).open(b), []history.Record{record(1, chain(n).RunUpdate)}
			for i := range n {
				step := &storepb.Step{Run: fmt.Sprint("r", i), Outcome: succeeded, StartedAt: at(i), EndedAt: at(i + 1)}
				records = append(records, record(i+2, stepped(n, i, step).gave(i, succeeded, "").RunUpdate))
			}
			add(b, db, records...)
			for b.Loop() {
				_, err := db.RunSteps(b.Context(), "app:flow:1")
				must(b, err)
			}
		})
	}
}
