package wide

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

// BenchmarkTrigger times from before Trigger until the handler starts, and until
// Wait returns. A late caller waits only once the handler has started.
func BenchmarkTrigger(b *testing.B) {
	withRig(b, func(r *rig) {
		e, client := r.startApp(1, setup{Jobs: 1000, Shards: 1}), r.newClient()
		for _, caller := range []string{"prompt", "late"} {
			b.Run(caller, func(b *testing.B) {
				t := timings{}
				for i := 0; b.Loop(); i++ {
					began := time.Now()
					id, err := client.Trigger(b.Context(), jobName(i%1000), sdk.TriggerOptions{Param: new(tell)})
					must(b, err)
					handled := func() { t.add("start", receive(b, e.handled).Sub(began)) }
					if caller == "late" {
						handled()
					}
					_, err = client.Wait(b.Context(), id)
					must(b, err)
					if t.add("wait", time.Since(began)); caller == "prompt" {
						handled()
					}
				}
				t.report(b, 50, 99)
			})
		}
	})
}

// BenchmarkClient times each call about one job, in apps of several sizes.
func BenchmarkClient(b *testing.B) {
	for _, jobs := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			withRig(b, func(r *rig) {
				r.startApp(3, setup{Jobs: jobs, Shards: 10})
				for _, c := range r.calls(b.Context()) {
					b.Run(c.name, func(b *testing.B) {
						b.ReportAllocs()
						for i := 0; b.Loop(); i++ {
							if err := c.do(i); !errors.Is(err, c.want) {
								b.Fatalf("got the error %v, want %v", err, c.want)
							}
						}
					})
				}
			})
		})
	}
}

type call struct {
	name string
	do   func(i int) error
	want error
}

func (r *rig) calls(ctx context.Context) []call {
	c, job := r.newClient(), jobName(0)
	ended, err := c.Trigger(ctx, job, sdk.TriggerOptions{})
	must(r.b, err)
	_, err = c.Wait(ctx, ended)
	must(r.b, err)
	return []call{
		{"FirstState", func(int) error { return errorOf(r.newClient().State(ctx, job)) }, nil},
		{"State", func(int) error { return errorOf(c.State(ctx, job)) }, nil},
		{"WaitForEnded", func(int) error { return errorOf(c.Wait(ctx, ended)) }, nil},
		{"Kill", func(int) error { return c.Kill(ctx, ended, "") }, sdk.ErrEnded},
		{"KillAll", func(int) error { return c.KillAll(ctx, job, "") }, sdk.ErrEnded},
		{"RetryFailed", func(int) error { return errorOf(c.RetryFailed(ctx, ended)) }, sdk.ErrNothingToRetry},
		{"Delete", func(int) error { return c.Delete(ctx, job) }, sdk.ErrDeclared},
		{"PauseAndResume", func(int) error { return errors.Join(c.Pause(ctx, job), c.Resume(ctx, job)) }, nil},
		{"Override", func(i int) error {
			return errorOf(c.Override(ctx, job, sdk.Override{Set: map[string]string{"param": fmt.Sprint(i)}}))
		}, nil},
		{"Undrain", func(int) error { return c.Undrain(ctx, r.executors[0].name+"-0") }, nil},
		{"Trigger", func(int) error { return errorOf(c.Trigger(ctx, job, sdk.TriggerOptions{})) }, nil},
		{"TriggerShards", func(int) error { return errorOf(c.Trigger(ctx, job, sdk.TriggerOptions{Shards: []int{1}})) }, nil},
	}
}

func errorOf[T any](_ T, err error) error { return err }
