//go:build browser

package console_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

func (b *tab) awaitStep(name, state string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.querySelector('.step.%s[data-key=%q] .sign').innerText === %q`, state, name, state))
}

func TestInABrowserAWorkflowWaitsForAnotherAppFailsAndIsResumed(t *testing.T) {
	f := start(t)
	f.host(app, func(e *sdk.Executor) error {
		return errors.Join(e.Register(sdk.Job{Name: "work"}, sdk.Simple(succeed)), e.RegisterWorkflow(sdk.Workflow{Name: "nightly", Steps: map[string]sdk.Step{
			"extract": {Job: "work"},
			"post":    {Job: "bank/post", After: []string{"extract"}},
			"load":    {Job: "work", After: []string{"post"}},
			"page":    {Job: "work", After: []string{"post"}, When: sdk.WhenFailure},
			"sweep":   {Job: "work", After: []string{"load"}, When: sdk.WhenAlways},
		}}))
	})
	b := f.openTab(f.loginURL(operatorToken, "/workflows"))
	b.press(`#workflows a[href$="/nightly"]`)
	b.awaitText("#undeclared", "Step post would wait for bank/post")
	b.await(`new Set([...document.querySelectorAll(".edge")].map(e => getComputedStyle(e).strokeDasharray)).size === 3`)
	b.press(`button[id$="/trigger-whole"]`)
	b.press(confirm)
	b.awaitText("#undeclared", "Step post waits for bank/post")
	b.awaitStep("extract", "succeeded")
	b.awaitStep("load", "pending")

	var mended atomic.Bool
	f.host("bank", func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "post"}, sdk.Simple(func(context.Context, sdk.Shard) error {
			if mended.Load() {
				return nil
			}
			return errors.New("<b>closed</b>")
		}))
	})
	b.awaitText("h1", "failed")
	b.awaitStep("load", "blocked")
	b.awaitStep("page", "succeeded")
	b.awaitText(`#steps [data-key="post"]`, "<b>closed</b>")
	b.press(`.step[data-key="post"] a`)
	b.awaitText("h1", "bank/post")
	b.press("#parent")
	b.awaitText("h1", "shop/nightly")
	b.press(".brand")
	b.awaitText(`[id="trouble/shop/nightly"]`, "Resume from failed steps")
	b.press(`[id="trouble/shop/nightly"] a[href^="/runs/"]`)
	b.awaitText("#facts", "Step post")

	mended.Store(true)
	b.press(`button[id$="/resume-steps"]`)
	b.awaitText("h1", "succeeded")
	b.awaitStep("load", "succeeded")
	b.awaitStep("page", "skipped")
	b.awaitText(`#steps [data-key="extract"]`, "It succeeded in an earlier run.")
}

func TestInABrowserALargeWorkflowIsSearchedPausedAndKilled(t *testing.T) {
	f := start(t)
	steps := map[string]sdk.Step{"s0": {Job: "work"}, "side": {Job: "other"}}
	for i := 1; i < 100; i++ {
		steps[fmt.Sprint("s", i)] = sdk.Step{Job: "work", After: []string{fmt.Sprint("s", i-1)}}
	}
	f.host(app, func(e *sdk.Executor) error {
		return errors.Join(e.Register(sdk.Job{Name: "work"}, sdk.Simple(untilKilled(t))), e.Register(sdk.Job{Name: "other"}, sdk.Simple(untilKilled(t))),
			e.RegisterWorkflow(sdk.Workflow{Name: "settle", Steps: steps}))
	})
	b := f.openTab(f.loginURL(operatorToken, settlePage))
	b.awaitCount(".outline a", 101)
	b.typeInto("[name=step]", "s50\r")
	b.await(`[...document.querySelectorAll(".step")].map(s => s.dataset.key).join() === "s48,s49,s50,s51,s52"`)
	b.press(`.step[data-key="s52"] > a`)
	b.awaitCount(`.step[data-key="s54"]`, 1)
	b.press(`button[id$="/pause"]`)
	b.awaitText("h1", "paused")
	b.press(`button[id$="/resume"]`)
	b.awaitText(".done", "resumed")

	b.press(`button[id$="/trigger-whole"]`)
	b.press(confirm)
	b.press(`#graph nav .running`)
	b.awaitCount("#steps tbody tr", 2)
	b.press(`#steps [data-key="side"] button`)
	b.press(confirm)
	b.awaitText("#graph nav", "1 running")
	b.awaitStep("s0", "running")
	b.press(`button[id$="/kill-whole"]`)
	b.press(confirm)
	b.awaitCount(".outline .cancelled", 101)
}

func TestInABrowserAMapGoesFromSplitThroughSubtasksToReduce(t *testing.T) {
	f, proceed := start(t), make(chan struct{})
	gate := func() {
		select {
		case <-proceed:
		case <-t.Context().Done():
		}
	}
	f.host(app, func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "settle"}, sdk.MapReduce[int, int]{
			Split: func(_ context.Context, _ sdk.Shard, emit func(int) error) (err error) {
				gate()
				for i := range 60 {
					err = errors.Join(err, emit(i))
				}
				return err
			},
			Map: func(_ context.Context, _ sdk.Shard, n int) (int, error) {
				if n == 7 {
					gate()
				}
				return n, nil
			},
			Reduce: func(context.Context, sdk.Shard, []int) error { gate(); return nil },
		})
	})
	b := f.openTab(f.loginURL(operatorToken, settlePage))
	b.press(`button[id$="/trigger-whole"]`)
	b.press(confirm)
	b.awaitText(`#phases [data-key="split"]`, "running")
	proceed <- struct{}{}
	b.awaitText(`#phases [data-key="subtasks"]`, "59 of 60 subtasks succeeded")
	b.press("h1 a")
	b.awaitText(`#phases [data-key="subtasks"]`, "1 running")
	proceed <- struct{}{}
	b.awaitText(`#phases [data-key="reduce"]`, "running")
	proceed <- struct{}{}
	b.awaitText("#phases header", "succeeded")
	b.awaitText(`#phases [data-key="reduce"]`, "succeeded")
}

func TestInABrowserTasksAreEnqueuedFoundRescheduledRetriedAndCancelled(t *testing.T) {
	const key = `<i>"a/b?c=d&e#f"</i> 订单`
	f := start(t)
	var mended atomic.Bool
	f.host(app, func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "settle"}, sdk.Tasks(func(_ context.Context, _ sdk.Shard, task sdk.Task) error {
			if mended.Load() {
				return nil
			}
			return fmt.Errorf("cannot read %s", task.Payload)
		}))
	})
	b := f.openTab(f.loginURL(operatorToken, settlePage))
	enqueue := func(delay string) {
		b.press(`button[id$="/enqueue"]`)
		b.typeInto(dialog+"[name=key]", key)
		b.typeInto(dialog+"[name=payload]", "<b>bold</b>")
		b.typeInto(dialog+"[name=delay]", delay+"\r")
	}
	enqueue("soon")
	b.awaitText(".notice", `The delay is "soon"`)
	b.typeInto("[name=delay]", "5h30m\r")
	b.awaitText("#task h3", key+" pending")
	b.awaitText("#task", "in 5h")
	enqueue("1s")
	b.awaitText(".notice", "nothing changed")
	b.press("main a.button")

	b.press(`button[id*="/reschedule-task"]`)
	b.press(confirm)
	b.awaitText("#task h3", "failed")
	b.press("#tasks nav .failed")
	b.awaitText("#tasks tbody", "cannot read <b>bold</b>")
	mended.Store(true)
	b.press("#tasks tbody button")
	b.awaitText("#tasks", "No task is in this state")
	b.typeInto("#findTask input", " "+key+" \r")
	b.awaitText("#task h3", "succeeded")

	req := &apipb.EnqueueTasksRequest{App: app, Job: "settle"}
	for i := range 21 {
		due := &apipb.NewTask_Delay{Delay: durationpb.New(time.Duration(i+1) * time.Hour)}
		req.Tasks = append(req.Tasks, &apipb.NewTask{Key: fmt.Sprint("order-", i), Due: due})
	}
	_, err := f.api.EnqueueTasks(t.Context(), req)
	check(t, err)
	b.press("#tasks nav .pending")
	b.press("#tasks [rel=next]")
	b.awaitCount("#tasks tbody tr", 1)
	b.press(`button[id$="/cancel-task?key=order-20"]`)
	b.press(confirm)
	b.awaitText("#tasks nav", "20 pending")
	b.typeInto("#findTask input", "order-99\r")
	b.awaitText("#tasks", "no task with this key")
}
