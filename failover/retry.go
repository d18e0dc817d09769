package failover

import (
	"math"
	"time"
)

// spreads is how many different waits jitter gives. It is few, so that the
// shards of a large job that fail together are still retried in batches.
const spreads = 8

// Retry is a job's retry settings.
type Retry struct {
	// Attempts is how many attempts of one shard may fail.
	Attempts int
	// Backoff doubles with each failure, up to MaxBackoff.
	Backoff, MaxBackoff time.Duration
}

// Wait returns how long to wait after this many failures, counting from 1.
// Jitter adds up to a half, by a roll that may be any number.
func (r Retry) Wait(failures int, roll uint64) time.Duration {
	// Below half of the longest duration, neither doubling nor jitter overflows.
	wait, longest := r.Backoff, min(r.MaxBackoff, math.MaxInt64/2)
	for ; failures > 1 && wait < longest; failures-- {
		wait *= 2
	}
	wait = min(wait, longest)
	return wait + wait/(2*spreads)*time.Duration(roll%spreads)
}
