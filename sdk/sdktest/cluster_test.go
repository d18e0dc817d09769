package sdktest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type started struct {
	sdk.Shard
	ctx context.Context
}

// holding is a job whose attempts last until they are interrupted or asked to yield.
func holding(attempts chan<- started) sdktest.Setup {
	return func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "hold", Every: 50 * time.Millisecond}, sdk.Simple(func(ctx context.Context, s sdk.Shard) error {
			attempts <- started{s, ctx}
			select {
			case <-ctx.Done():
				return nil
			case <-s.Yielding():
				return sdk.ErrYielded
			}
		}))
	}
}

func TestACrashedInstanceIsInterruptedAndReportsNothing(t *testing.T) {
	t.Parallel()
	attempts := make(chan started, 100)
	c := sdktest.Start(t, 1, holding(attempts))
	first := <-attempts
	peer := c.Add()

	c.Instance(first.Instance).Crash()
	if cause := context.Cause(first.ctx); !errors.Is(cause, sdk.ErrLeaseUntrusted) {
		t.Errorf("the first attempt's context ended with %v", cause)
	}
	if second := <-attempts; second.RunID != first.RunID || second.Attempt != 2 || second.Instance != peer.Name {
		t.Errorf("after %+v came %+v, want its second attempt on the peer", first.Shard, second.Shard)
	}
	if live := c.Instances(); len(live) != 1 || live[0] != peer || c.Leader() != peer {
		t.Errorf("the live instances are %v, want the peer alone and leading", live)
	}
}

func TestAClusterStartsThoughASelectorMatchesNoInstanceYet(t *testing.T) {
	t.Parallel()
	labels, ran := map[string]string{"gpu": "yes"}, make(chan string, 1)
	c := sdktest.Start(t, 1, func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "render", Selector: labels}, sdk.Simple(func(_ context.Context, s sdk.Shard) error {
			ran <- s.Instance
			return nil
		}))
	})
	if _, err := c.Client().Trigger(t.Context(), "render", sdk.TriggerOptions{}); err != nil {
		t.Fatal(err)
	}
	taker := c.Add(func(_ int, cfg *sdk.Config) { cfg.Labels = labels })
	if got := <-ran; got != taker.Name {
		t.Errorf("it ran on %s, want %s", got, taker.Name)
	}
}

func TestAStoppedInstanceHandsItsShardOver(t *testing.T) {
	t.Parallel()
	attempts := make(chan started, 100)
	c := sdktest.Start(t, 1, holding(attempts), func(i int, cfg *sdk.Config) { cfg.Name = []string{"old", "new"}[i] })
	first := <-attempts
	c.Add()

	c.Instance("old").Stop()
	if second := <-attempts; !first.ShouldYield() || second.RunID != first.RunID || second.Instance != "new" {
		t.Errorf("after %+v came %+v, want it to yield to the new instance", first.Shard, second.Shard)
	}
}

func TestARunTriggeredRightAfterTheStartUsesEveryInstance(t *testing.T) {
	t.Parallel()
	ran := make(chan string, 3)
	client := sdktest.Start(t, 3, func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "settle", Shards: 3}, sdk.Simple(func(_ context.Context, s sdk.Shard) error {
			ran <- s.Instance
			return nil
		}))
	}).Client()
	run, err := client.Trigger(t.Context(), "settle", sdk.TriggerOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Wait(t.Context(), run); err != nil {
		t.Fatal(err)
	}
	if on := map[string]bool{<-ran: true, <-ran: true, <-ran: true}; len(on) != 3 {
		t.Errorf("the shards ran on %v", on)
	}
}

func TestTheEndOfTheTestInterruptsHandlers(t *testing.T) {
	t.Parallel()
	running := make(chan context.Context, 100)
	var ctx context.Context
	t.Run("cluster", func(t *testing.T) {
		sdktest.Start(t, 3, func(e *sdk.Executor) error {
			return e.Register(sdk.Job{Name: "deaf", Every: 50 * time.Millisecond}, sdk.Simple(func(ctx context.Context, _ sdk.Shard) error {
				running <- ctx
				<-ctx.Done()
				return nil
			}))
		}, func(_ int, cfg *sdk.Config) { cfg.DrainTimeout = time.Hour })
		ctx = <-running
	})
	if cause := context.Cause(ctx); !errors.Is(cause, sdk.ErrDrainTimeout) {
		t.Errorf("the handler's context ended with %v", cause)
	}
}

// fatal catches what would fail a test.
type fatal struct {
	testing.TB
	message string
}

func (f *fatal) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAClusterThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	for want, configure := range map[string]sdktest.Configure{
		"a Name of its own": func(_ int, cfg *sdk.Config) { cfg.Name = "same" },
		"lease_ttl":         func(_ int, cfg *sdk.Config) { cfg.LeaseTTL = time.Second },
		"no handler":        func(_ int, cfg *sdk.Config) { cfg.Jobs = []sdk.Job{{Name: "bare"}} },
	} {
		t.Run(want, func(t *testing.T) {
			tb := &fatal{TB: t}
			var starting sync.WaitGroup
			starting.Go(func() { sdktest.Start(tb, 1, nil, configure).Add() })
			if starting.Wait(); !strings.Contains(tb.message, want) {
				t.Errorf("the test failed with %q", tb.message)
			}
		})
	}
}
