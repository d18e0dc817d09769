package sdk_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/sdk"
)

// upTo is a split that emits the numbers below n.
func upTo(n int) func(context.Context, sdk.Shard, func(int) error) error {
	return func(_ context.Context, _ sdk.Shard, emit func(int) error) error {
		for i := range n {
			if err := emit(i); err != nil {
				return err
			}
		}
		return nil
	}
}

func doubled(_ context.Context, _ sdk.Shard, n int) (int, error) { return 2 * n, nil }

func ignoreSubtask[P any](context.Context, sdk.Shard, P) error { return nil }

// doubling is a map whose reduce fails unless it has each subtask's result in its place.
func doubling(n int) sdk.MapReduce[int, int] {
	return sdk.MapReduce[int, int]{Split: upTo(n), Map: doubled, Reduce: func(_ context.Context, s sdk.Shard, results []int) error {
		for i, r := range results {
			if r != 2*i {
				return errors.New("a result is wrong or out of place")
			}
		}
		if len(results) != n || s.Total != n {
			return errors.New("results are missing")
		}
		return nil
	}}
}

func TestAMadeUpShardRunsAWholeMap(t *testing.T) {
	m := doubling(3)
	var got []int
	m.Reduce = func(_ context.Context, _ sdk.Shard, results []int) error { got = results; return nil }
	must(t, m.Run(t.Context(), sdk.Shard{}))
	if !slices.Equal(got, []int{0, 2, 4}) {
		t.Errorf("reduced %v", got)
	}
}

// repeating is a map of n subtasks with one payload. Its split takes no notice of errors.
func repeating[P any](n int, payload P) sdk.Map[P] {
	return sdk.Map[P]{Map: ignoreSubtask[P], Split: func(_ context.Context, _ sdk.Shard, emit func(P) error) error {
		for range n {
			_ = emit(payload)
		}
		return nil
	}}
}

// textOfSize returns text whose JSON has this size.
func textOfSize(size int) string { return strings.Repeat("x", size-len(`""`)) }

func TestASplitMayReachItsLimitsAndFailsPastThem(t *testing.T) {
	t.Parallel()
	must(t, repeating(sdk.MaxSubtasks, 1).Run(t.Context(), sdk.Shard{}))
	must(t, repeating(1, textOfSize(sdk.MaxSubtaskData)).Run(t.Context(), sdk.Shard{}))
	for want, m := range map[string]sdk.Handler{
		"more than 100000 subtasks":                               repeating(sdk.MaxSubtasks+1, 1),
		"subtask 0: the payload has 65537 bytes as JSON":          repeating(1, textOfSize(sdk.MaxSubtaskData+1)),
		"with subtask 1024 the payloads come to more than 64 MiB": repeating(1025, textOfSize(sdk.MaxSubtaskData)),
		"subtask 0: the payload cannot be written as JSON":        repeating(1, math.NaN()),
	} {
		wantError(t, m.Run(t.Context(), sdk.Shard{}), want)
	}
}

func TestEmitRefusesOnceTheSplitIsOverOrCancelled(t *testing.T) {
	var kept func(int) error
	m := sdk.Map[int]{Map: ignoreSubtask[int], Split: func(_ context.Context, _ sdk.Shard, emit func(int) error) error { kept = emit; return nil }}
	must(t, m.Run(t.Context(), sdk.Shard{}))
	wantError(t, kept(1), "after Split had returned")

	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(sdk.ErrKilled)
	if err := doubling(1).Run(ctx, sdk.Shard{}); !errors.Is(err, sdk.ErrKilled) {
		t.Errorf("got %v, want the context's cause", err)
	}
}

func TestASplitCannotSaveACheckpoint(t *testing.T) {
	m := doubling(0)
	m.Split = func(ctx context.Context, s sdk.Shard, _ func(int) error) error {
		return s.SaveCheckpoint(ctx, []byte("7"))
	}
	wantError(t, m.Run(t.Context(), sdk.Shard{}), "a split has no checkpoint")
}

func TestAHandlerThatDoesNotFitItsJobIsRefused(t *testing.T) {
	type hidden struct{ from int }
	type whole struct {
		At    time.Time
		Next  *whole
		Cache hidden `json:"-"`
	}
	tasks := sdk.Tasks(func(context.Context, sdk.Shard, sdk.Task) error { return nil })
	listener := sdk.RunListener{After: func(context.Context, sdk.Run) error { return nil }}
	for _, c := range []struct {
		job     sdk.Job
		handler sdk.Handler
		want    string
	}{
		{sdk.Job{Concurrency: 2}, repeating(1, whole{}), ""},
		{sdk.Job{Mode: "Map"}, sdk.WithListener(doubling(1), listener), ""},
		{sdk.Job{Concurrency: 2}, tasks, ""},
		{sdk.Job{Mode: job.ModeTasks}, idle, ""},
		{sdk.Job{Mode: job.ModeMap}, idle, "give it an sdk.Map"},
		{sdk.Job{Mode: job.ModeTasks}, doubling(1), "needs mode: map"},
		{sdk.Job{Mode: job.ModeBroadcast}, tasks, "needs mode: tasks"},
		{sdk.Job{Shards: 4}, doubling(1), "a map has no fixed shards"},
		{sdk.Job{}, sdk.WithListener(tasks, listener), "remove the RunListener"},
		{sdk.Job{}, sdk.Tasks(nil), "nil"},
		{sdk.Job{}, sdk.Map[int]{Split: upTo(1)}, "needs both Split and Map"},
		{sdk.Job{}, sdk.MapReduce[int, int]{Split: upTo(1), Map: doubled}, "use a Map"},
		{sdk.Job{}, repeating(1, map[string][]*hidden{"a": {{from: 1}}}), "would lose the field from"},
	} {
		exec, err := sdk.New(sdk.Config{App: "billing"})
		must(t, err)
		c.job.Name = "count"
		if err := exec.Register(c.job, c.handler); c.want == "" {
			must(t, err)
		} else {
			wantError(t, err, c.want)
		}
	}
}
