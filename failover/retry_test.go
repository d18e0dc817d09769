package failover_test

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/failover"
)

func TestRetriesWaitTwiceAsLongEachTimeUpToTheLimit(t *testing.T) {
	retry := failover.Retry{Backoff: 3 * time.Second, MaxBackoff: 20 * time.Second}
	for i, seconds := range []int{3, 6, 12, 20, 20} {
		if got := retry.Wait(i+1, 0); got != time.Duration(seconds)*time.Second {
			t.Errorf("after %d failures: got %v, want %ds", i+1, got, seconds)
		}
	}
}

func TestJitterGivesEightWaits(t *testing.T) {
	waits := map[time.Duration]bool{}
	for roll := range uint64(100) {
		waits[failover.Retry{Backoff: time.Millisecond, MaxBackoff: time.Minute}.Wait(1, roll)] = true
	}
	if len(waits) != 8 {
		t.Errorf("got %v", waits)
	}
}

func TestNoSettingsMakeAWaitOverflow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		backoff := rapid.Int64Range(1, math.MaxInt64/2).Draw(t, "backoff")
		limit := rapid.OneOf(rapid.Just[int64](math.MaxInt64), rapid.Int64Min(backoff)).Draw(t, "limit")
		retry := failover.Retry{Backoff: time.Duration(backoff), MaxBackoff: time.Duration(limit)}
		failures := rapid.IntRange(1, math.MaxInt32-1).Draw(t, "failures")

		plain, jittered := retry.Wait(failures, 0), retry.Wait(failures, rapid.Uint64().Draw(t, "roll"))

		if plain < retry.Backoff || plain > retry.MaxBackoff || retry.Wait(failures+1, 0) < plain || jittered < plain || jittered-plain > plain/2 {
			t.Fatalf("got %v, and %v with jitter", plain, jittered)
		}
	})
}
