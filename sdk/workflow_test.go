package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

// serveWorkflow runs the workflow "w", whose steps have the job "work" of two shards.
func (o operated) serveWorkflow(h sdk.Handler, graph steps) *sdk.Executor {
	o.t.Helper()
	cfg := o.config()
	cfg.Jobs, cfg.Handlers = []sdk.Job{{Name: "work", Shards: 2, Param: "own"}}, map[string]sdk.Handler{"work": h}
	cfg.Workflows = []sdk.Workflow{{Name: "w", Steps: graph}}
	e, err := sdk.New(cfg)
	o.ok(err)
	ran := make(chan error)
	go func() { ran <- e.Run(o.t.Context()) }()
	o.t.Cleanup(func() { o.ok(<-ran) })
	return e
}

func (o operated) retry(id string) string {
	o.t.Helper()
	retry, err := o.RetryFailed(o.ctx, id)
	o.ok(err)
	return retry
}

// wantSteps checks which shards of which steps have run since the last check.
func (l *callLog) wantSteps(t *testing.T, want string) []sdk.Shard {
	t.Helper()
	calls := l.take()
	var got []string
	for _, s := range calls {
		got = append(got, fmt.Sprint(s.Step.Name, s.Index))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		t.Fatalf("ran %q, want %s", got, want)
	}
	return calls
}

// relay leaves its own name and shard, followed by all that it can read.
func relay(ctx context.Context, s sdk.Shard) error {
	var read []string
	for _, step := range s.Step.After {
		results, err := s.Upstream(ctx, step)
		if err != nil {
			return err
		}
		for _, r := range results {
			read = append(read, string(r.Data))
		}
	}
	return s.SetResult(fmt.Appendf(nil, "%s%d%s", s.Step.Name, s.Index, read))
}

// lastResult has the step "z" tell what the step "y" left in its shard 0.
func lastResult(told *atomic.Value, next sdk.Simple) sdk.Simple {
	return func(ctx context.Context, s sdk.Shard) error {
		if s.Step.Name != "z" {
			return next(ctx, s)
		}
		results, err := s.Upstream(ctx, "y")
		if err == nil {
			told.Store(string(results[0].Data))
		}
		return err
	}
}

func TestStepsShareTheFireAndReadTheResultsBeforeThem(t *testing.T) {
	o := operate(t)
	var told atomic.Value
	calls := &callLog{then: lastResult(&told, relay)}
	o.serveWorkflow(calls, steps{
		"a": {Job: "work"}, "b": {Job: "work", Param: "b's"}, "y": stepAfter("work", "b", "a"), "z": stepAfter("work", "y"),
		"alarm": {Job: "work", After: []string{"z"}, When: sdk.WhenFailure},
	})
	fire := time.Date(2020, 1, 2, 3, 0, 0, 0, time.UTC)
	for param, opts := range map[string]sdk.TriggerOptions{"own": {FireTime: fire}, "full": {FireTime: fire, Param: new("full")}} {
		id := o.trigger("w", opts)
		o.wait(id, sdk.Succeeded)
		for _, s := range calls.wantSteps(t, "a0 a1 b0 b1 y0 y1 z0 z1") {
			if !s.FireTime.Equal(fire) || s.Step.RunID != id || s.Step.Workflow != "w" || s.Param != map[bool]string{false: param, true: "b's"}[s.Step.Name == "b"] {
				t.Errorf("%+v got the parameter %q at %v", s.Step, s.Param, s.FireTime)
			}
		}
		if got := told.Swap(""); got != "y0[a0[] a1[] b0[] b1[]]" {
			t.Errorf("the last step read %v", got)
		}
	}
}

func TestResumingRunsWhatFailedAndWhatCameAfterIt(t *testing.T) {
	o := operate(t)
	var told atomic.Value
	var failures atomic.Int32
	calls := &callLog{then: lastResult(&told, func(ctx context.Context, s sdk.Shard) error {
		if s.Step.Name == "b" && s.Index == 1 && failures.Add(1) <= 2 {
			_ = s.SetResult([]byte("from a failed attempt"))
			return errors.New("the table is locked")
		}
		return relay(ctx, s)
	})}
	o.serveWorkflow(calls, steps{
		"a": {Job: "work"}, "b": stepAfter("work", "a"), "y": stepAfter("work", "b"), "z": stepAfter("work", "y"),
		"alarm": {Job: "work", After: []string{"a", "y"}, When: sdk.WhenFailure},
	})
	first := o.wait(o.trigger("w", sdk.TriggerOptions{Param: new("full")}), sdk.Failed)
	if ran := calls.wantSteps(t, "a0 a1 alarm0 alarm1 b0 b1"); !slices.Equal(ran[5].Step.Failed, []string{"y"}) {
		t.Errorf("the last to run was %+v", ran[5].Step)
	}
	if len(first.Failures) != 1 || first.Failures[0].Step != "b" || first.Incomplete {
		t.Fatalf("got %+v", first)
	}
	step := o.wait(first.Failures[0].StepRunID, sdk.Failed)
	if step.Failures[0].Reason != "the table is locked" {
		t.Errorf("got %+v", step)
	}

	o.forget("journal/")
	second := o.wait(o.retry(first.ID), sdk.Failed)
	calls.wantSteps(t, "alarm0 alarm1 b1")
	third := o.wait(o.retry(first.ID), sdk.Succeeded)
	again := calls.wantSteps(t, "b1 y0 y1 z0 z1")[0]
	if again.RunID != step.ID || again.Param != "full" || !again.FireTime.Equal(first.FireTime) || third.RetryOf != first.ID {
		t.Errorf("%+v ran %+v, after %+v", third, again, step)
	}
	if got := told.Load(); got != "y0[b0[a0[] a1[]] b1[a0[] a1[]]]" {
		t.Errorf("the last step read %v", got)
	}
	for _, id := range []string{second.ID, third.ID} {
		_, err := o.RetryFailed(o.ctx, id)
		o.refused(err, sdk.ErrNothingToRetry, id)
	}
}

func TestAKilledWorkflowCanBeResumedOnceUntilItsStepsChange(t *testing.T) {
	o := operate(t)
	calls := &callLog{then: untilKilled}
	graph := steps{"a": {Job: "work"}, "tidy": {Job: "work", After: []string{"a"}, When: sdk.WhenAlways}}
	e := o.serveWorkflow(calls, graph)
	kill := func(id string) {
		t.Helper()
		if !poll(func() bool { return calls.count() == 2 }) {
			t.Fatal("the step has not started")
		}
		_, err := o.RetryFailed(o.ctx, id)
		o.refused(err, sdk.ErrNotEnded, id)
		o.ok(o.Kill(o.ctx, id, "enough"))
		if result := o.wait(id, sdk.Cancelled); len(result.Failures) != 2 || result.Failures[1].Step != "tidy" || result.Failures[1].StepRunID != "" {
			t.Errorf("got %+v", result)
		}
		calls.wantSteps(t, "a0 a1")
	}
	first := o.trigger("w", sdk.TriggerOptions{Param: new("hold")})
	kill(first)
	second := o.retry(first)
	o.await("w", "the resumption to start", func(sdk.JobState) bool { return calls.count() > 0 })
	if repeated := o.another().retry(first); repeated != second {
		t.Errorf("resumed as %s, and again as %s", second, repeated)
	}
	kill(second)

	o.ok(e.Unregister("w"))
	o.ok(e.RegisterWorkflow(sdk.Workflow{Name: "w", Steps: steps{"a": {Job: "work"}}}))
	o.await("w", "the new steps", func(s sdk.JobState) bool { return len(s.InForce.Steps) == 1 })
	o.runOnce("w") // by when the leader has taken them up
	_, err := o.RetryFailed(o.ctx, second)
	o.refused(err, sdk.ErrBadShards, "have changed")
}

func TestKillingOneStepLeavesTheOthersToTheirConditions(t *testing.T) {
	o := operate(t)
	calls := &callLog{then: untilKilled}
	o.serveWorkflow(calls, steps{
		"a": {Job: "work", Param: "hold"}, "b": stepAfter("work", "a"), "c": {Job: "work", After: []string{"a"}, When: sdk.WhenAlways},
	})
	id := o.trigger("w", sdk.TriggerOptions{})
	if !poll(func() bool { return calls.count() == 2 }) {
		t.Fatal("the step has not started")
	}
	o.ok(o.KillShard(o.ctx, id, 1, "not needed")) // It has yet to start.
	o.ok(o.KillShard(o.ctx, id, 0, "too slow"))
	o.wait(id, sdk.Cancelled)
	calls.wantSteps(t, "a0 a1 c0 c1")
}

func TestTheClientRefusesWhatAShapeCannotDo(t *testing.T) {
	o := operate(t)
	e := o.serveWorkflow(idle, steps{"work": {}})
	o.ok(e.Register(sdk.Job{Name: "expire", Mode: sdk.ModeTasks}, idle))
	o.ok(e.Register(sdk.Job{Name: "count"}, sdk.MapReduce[int, int]{
		Split: func(_ context.Context, s sdk.Shard, emit func(int) error) error {
			if s.Param == "" {
				return errors.New("no input")
			}
			return emit(1)
		},
		Map:    func(context.Context, sdk.Shard, int) (int, error) { return 1, nil },
		Reduce: func(context.Context, sdk.Shard, []int) error { return errors.New("no output") },
	}))
	unsplit := o.wait(o.trigger("count", sdk.TriggerOptions{}), sdk.Failed)
	unreduced := o.wait(o.trigger("count", sdk.TriggerOptions{Param: new("x")}), sdk.Failed)
	if !strings.Contains(unsplit.SplitError, "no input") || !strings.Contains(unreduced.ReduceError, "no output") || unsplit.ListenerError+unreduced.SplitError != "" {
		t.Errorf("got %+v\nand %+v", unsplit, unreduced)
	}
	_, err := o.RetryFailed(o.ctx, unsplit.ID)
	o.refused(err, sdk.ErrBadShards, "trigger the job")
	_, err = o.RetryShards(o.ctx, o.runOnce("w").Run, []int{0}, "")
	o.refused(err, sdk.ErrBadShards, "RetryFailed")
	_, err = o.Trigger(o.ctx, "expire", sdk.TriggerOptions{})
	o.refused(err, sdk.ErrInvalid, "enqueue")
	for job, text := range map[string]string{"w": "is a workflow", "count": "is a map", "expire": "delayed tasks"} {
		_, err = o.Trigger(o.ctx, job, sdk.TriggerOptions{Shards: []int{0}})
		o.refused(err, sdk.ErrInvalid, text)
		o.refused(o.DisableShard(o.ctx, job, 0), sdk.ErrBadShards, text)
	}
}

func TestAMapsReduceLeavesItsStepsResult(t *testing.T) {
	o := operate(t)
	var told atomic.Value
	e := o.serveWorkflow(lastResult(&told, nil), steps{"y": {Job: "billing/count"}, "z": stepAfter("work", "y")})
	id := o.trigger("w", sdk.TriggerOptions{})
	o.await("w", "the step to wait for its job", func(s sdk.JobState) bool { return len(s.Runs) == 1 })
	o.ok(e.Register(sdk.Job{Name: "count"}, sdk.MapReduce[int, bool]{
		Split: func(_ context.Context, _ sdk.Shard, emit func(int) error) error { return errors.Join(emit(1), emit(2)) },
		Map:   func(_ context.Context, s sdk.Shard, _ int) (bool, error) { return s.SetResult([]byte("x")) != nil, nil },
		Reduce: func(_ context.Context, s sdk.Shard, refused []bool) error {
			return s.SetResult(fmt.Append(nil, "refused: ", refused))
		},
	}))
	o.wait(id, sdk.Succeeded)
	if got := told.Load(); got != "refused: [true true]" {
		t.Errorf("the last step read %v", got)
	}
}

func TestResultsAreSmallAndReadOnlyByTheStepsDirectlyAfter(t *testing.T) {
	_, first := sdktest.NewStep(sdk.Shard{}, map[string][][]byte{"a": {nil, []byte("x")}})
	s, attempt := first.Next()
	must(t, relay(t.Context(), s))
	wantErrorWith(t, s.SetResult(make([]byte, sdk.MaxStepResult+1)), "64 KiB")
	if got := string(attempt.Result()); got != "test0[x]" {
		t.Errorf("left %q", got)
	}
	_, err := s.Upstream(t.Context(), "b")
	wantErrorWith(t, err, "add that to its after")
	_, err = sdk.Shard{}.Upstream(t.Context(), "a")
	wantErrorWith(t, err, "no step of a workflow")
	must(t, sdk.Shard{}.SetResult([]byte("x")))
}
