package console_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

// declare starts an executor, and waits for the console to show the job "settle".
func (f *fixture) declare(register func(*sdk.Executor) error) {
	f.t.Helper()
	executor, err := sdk.New(sdk.Config{App: app, Name: "one", Endpoints: []string{f.etcd.Endpoint()}, Logger: quiet})
	check(f.t, err)
	check(f.t, register(executor))
	background(f.t, executor.Run)
	f.awaitJob("settle", "declared", func(j *apipb.Job) bool { return j != nil })
}

func TestOnlyAnOperatorIsGivenAPayload(t *testing.T) {
	f := start(t)
	f.declare(func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "settle"}, sdk.Tasks(func(context.Context, sdk.Shard, sdk.Task) error { return nil }))
	})
	const job, secret = "/api/v1/jobs/shop/settle/", "card 4242"
	post := func(path, body string) answer {
		return f.send(f.request(operatorToken, http.MethodPost, job+path, body))
	}
	if got := post("tasks", `{"tasks": [{"key": "a/b?c", "payload": "`+secret+`", "delay": "3600s"}, {"key": "raw", "payload_bytes": "/w==", "delay": "60s"}]}`); got.code != http.StatusOK {
		t.Fatal(got.body)
	}
	_, body := f.get(job + "task?key=a%2Fb%3Fc")
	wantText(t, body, secret)
	_, body = f.get(job + "task?key=raw")
	wantText(t, body, `"/w=="`)
	for _, path := range []string{job + "task?key=a%2Fb%3Fc", job + "tasks", "/api/v1/audit"} {
		if got := f.send(f.request(viewerToken, http.MethodGet, path, "")); !strings.Contains(got.body, "a/b?c") || strings.Contains(got.body, secret) {
			t.Errorf("%s gave a viewer %s", path, got.body)
		}
	}
	for body, want := range map[string]string{
		`{}`: "tasks is empty",
		`{"tasks": [{"key": "x"}, {"key": "y", "delay": "-1s"}]}`: "tasks[1].delay",
		`{"tasks": [{"key": "x"}, {}]}`:                           "the key is empty",
	} {
		if got := post("tasks", body); got.code != http.StatusBadRequest || !strings.Contains(got.body, want) {
			t.Errorf("%s gave %d %s", body, got.code, got.body)
		}
	}
	_, err := f.api.GetTask(t.Context(), &apipb.TaskRequest{App: app, Job: "settle", Key: "x"})
	wantRefusal(t, err, codes.NotFound, "never enqueued")
}

func TestAMapShowsItsSplitSubtasksAndReduce(t *testing.T) {
	f := start(t)
	next := make(chan struct{})
	wait := func(ctx context.Context) {
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
	f.declare(func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "settle", Concurrency: 1}, sdk.MapReduce[int, int]{
			Split: func(ctx context.Context, _ sdk.Shard, emit func(int) error) error {
				wait(ctx)
				return errors.Join(emit(1), emit(2))
			},
			Map:    func(ctx context.Context, _ sdk.Shard, n int) (int, error) { wait(ctx); return n, nil },
			Reduce: func(ctx context.Context, _ sdk.Shard, _ []int) error { wait(ctx); return errors.New("no sum") },
		})
	})
	id := f.triggerSettle()
	for _, want := range []*apipb.Run{{Phase: "split"}, {Shards: 2, Running: 1}, {Shards: 2, Running: 1, Succeeded: 1}, {Shards: 2, Phase: "reduce"}} {
		cmdtest.Eventually(t, want.String(), func() bool {
			run, _ := f.api.GetRun(t.Context(), &apipb.GetRunRequest{RunId: id})
			return run.GetShape() == apipb.Shape_SHAPE_MAP && run.Phase == want.Phase && run.Shards == want.Shards && run.Running == want.Running &&
				(want.Phase != "" || run.Succeeded == want.Succeeded)
		})
		if want.Running == 1 && want.Succeeded == 0 {
			page, err := f.api.ListRunShards(t.Context(), &apipb.ListRunShardsRequest{RunId: id})
			check(t, err)
			held := f.awaitJob("settle", "shown", func(j *apipb.Job) bool { return j != nil }).Holdings
			if n := len(page.Shards); n < 2 || page.Shards[n-1].Shard != 1 || len(held) != 2 || held[0].Shards.Running != 1 || held[1].Shards.Waiting != 1 {
				t.Errorf("want one subtask running and one in line, got %v and %v", page, held)
			}
		}
		next <- struct{}{}
	}
	if run := f.runToEnd(id); run.Outcome != apipb.Outcome_OUTCOME_FAILED || run.Failure.GetListener() != "reduce" || run.Failure.Error != "no sum" {
		t.Errorf("got %v", run)
	}
	for only, want := range map[bool][]string{false: {"split", "", "", "reduce"}, true: {"split", "reduce"}} {
		page, err := f.api.ListRunShards(t.Context(), &apipb.ListRunShardsRequest{RunId: id, Listeners: only})
		check(t, err)
		var got []string
		for _, shard := range page.Shards {
			got = append(got, shard.Listener)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	_, err := f.api.RetryRun(t.Context(), &apipb.RetryRunRequest{RunId: id})
	wantRefusal(t, err, codes.FailedPrecondition, "trigger the job again")
}

func TestAWatchOfStepsEndsWithTheRunAndTheHistoryKeepsThem(t *testing.T) {
	f := start(t)
	f.declare(func(e *sdk.Executor) error {
		return errors.Join(
			e.Register(sdk.Job{Name: "hold"}, sdk.Simple(func(ctx context.Context, _ sdk.Shard) error { <-ctx.Done(); return ctx.Err() })),
			e.RegisterWorkflow(sdk.Workflow{Name: "settle", Steps: map[string]sdk.Step{"a": {Job: "hold"}, "b": {Job: "hold", After: []string{"a"}}}}))
	})
	req := &apipb.GetRunRequest{RunId: f.triggerSettle()}
	stream, err := f.api.WatchRunSteps(patiently(t), req)
	check(t, err)
	open := until(t, stream, func(s *apipb.Steps) bool { return s.Steps[0].Shards == 1 })
	if open.Steps[1].State != apipb.StepState_STEP_STATE_PENDING {
		t.Errorf("got %v", open)
	}
	_, err = f.api.KillRun(t.Context(), &apipb.KillRunRequest{RunId: req.RunId})
	check(t, err)
	until(t, stream, func(s *apipb.Steps) bool { return s.Run.Outcome == apipb.Outcome_OUTCOME_CANCELLED && s.Resumable })
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("after the end: %v", err)
	}

	f.trimJournal()
	ended, err := f.restart().api.GetRunSteps(t.Context(), req)
	check(t, err)
	const cancelled = apipb.StepState_STEP_STATE_CANCELLED
	if a, b := ended.Steps[0], ended.Steps[1]; a.State != cancelled || a.RunId != open.Steps[0].RunId || b.State != cancelled || b.RunId != "" {
		t.Errorf("got %v", ended)
	}
}
