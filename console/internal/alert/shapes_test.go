package alert

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/shardcron/shardcron/console/internal/history/historytest"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

func declareNightly(stepJob string) sdktest.Setup {
	return func(e *sdk.Executor) error {
		return errors.Join(declare(obey, sdk.Job{Name: "settle"})(e),
			e.RegisterWorkflow(sdk.Workflow{Name: "nightly", Steps: map[string]sdk.Step{"first": {Job: stepJob}}}))
	}
}

func TestAFailedStepIsToldOnce(t *testing.T) {
	t.Parallel()
	cluster, hook, _ := watch(t, declareNightly("settle"))
	run(t, cluster.Client(), "nightly", "locked")
	contains(t, hook.await("firing failed test/settle").Summary, "step first of workflow test/nightly", "locked")
	run(t, cluster.Client(), "nightly", "")
	hook.expect("firing failed test/settle", "recovered failed test/settle")
}

func TestAChannelThatFollowsOnlyTheWorkflowHearsOfItsFailure(t *testing.T) {
	t.Parallel()
	cluster, hook := sdktest.Start(t, 1, declareNightly("settle")), receive(t, nil)
	startConsole(t, cluster.Config().Endpoints, historytest.Open(t), mustLoad(t, hasty+"channels: {ops: {jobs: [test/nightly], webhook: {url: %q}}}", hook.url))
	run(t, cluster.Client(), "nightly", "locked")
	contains(t, hook.await("firing failed test/nightly").Summary, "1 of 1 steps failed", "Step first")
}

func TestAStepThatWaitsForAnUndeclaredJobIsTold(t *testing.T) {
	t.Parallel()
	cluster, hook, _ := watch(t, declareNightly("elsewhere/nobody"))
	_, err := cluster.Client().Trigger(t.Context(), "nightly", sdk.TriggerOptions{})
	check(t, err)
	contains(t, hook.await("firing did_not_run test/nightly").Summary, "Step first has waited", "elsewhere/nobody")
}

func TestOnlyATaskThatFailsForGoodIsTold(t *testing.T) {
	t.Parallel()
	cluster, hook, _ := watch(t, func(e *sdk.Executor) error {
		job := sdk.Job{Name: "expire", Retry: sdk.Retry{Attempts: 2, Backoff: time.Millisecond}}
		return e.Register(job, sdk.Tasks(func(_ context.Context, s sdk.Shard, _ sdk.Task) error {
			if s.Attempt == 1 {
				return errors.New("try again")
			}
			return errors.New("no such order")
		}))
	})
	_, err := cluster.Client().Enqueue(t.Context(), "expire", sdk.Task{Key: "order-1"})
	check(t, err)
	contains(t, hook.await("firing failed test/expire").Summary, `1 of 1 tasks failed`, `Task "order-1"`, "no such order")
}

func TestOtherTasksCloseAnAlertButAreNoRecovery(t *testing.T) {
	l := newTimeline()
	tasks := func(outcome apipb.Outcome) *apipb.Run {
		return &apipb.Run{Id: "x", Shape: apipb.Shape_SHAPE_TASKS, Outcome: outcome}
	}
	l.pass(time.Minute, tasks(apipb.Outcome_OUTCOME_FAILED))
	l.pass(time.Hour, tasks(apipb.Outcome_OUTCOME_SKIPPED)) // all went back to wait for a retry
	l.expect(t, "firing failed")
	l.pass(time.Hour, tasks(apipb.Outcome_OUTCOME_SUCCEEDED))
	l.expect(t, "closed failed")
}
