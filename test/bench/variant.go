//go:build unix

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/sdk"
)

// A variant departs from the plain workload, which is the zero value. Only shardcron runs the others.
type variant struct {
	Uneven, Stagger  bool
	WorkMin, WorkMax time.Duration
	Fail             float64
	MoreMembers      int
	Delay            time.Duration
}

func (v *variant) addFlags() {
	flag.BoolVar(&v.Uneven, "uneven", false, "give most jobs fewer shards than -shards, down to 1, and some up to three times as many")
	flag.BoolVar(&v.Stagger, "stagger", false, "spread the jobs' fires over the second")
	flag.DurationVar(&v.Delay, "delay", 0, "delay traffic to and from etcd by this much each way")
	flag.Func("work", "have handlers take a log-uniform time in this `range`, such as 1ms-10s", func(text string) error {
		low, high, _ := strings.Cut(text, "-")
		var lowErr, highErr error
		v.WorkMin, lowErr = time.ParseDuration(low)
		v.WorkMax, highErr = time.ParseDuration(high)
		if lowErr != nil || highErr != nil || v.WorkMin <= 0 || v.WorkMax < v.WorkMin {
			return errors.New("write two rising times above zero, such as 1ms-10s")
		}
		return nil
	})
	flag.Func("fail", "have this `share` of first attempts fail and be retried, such as 0.5", func(text string) error {
		if _, err := fmt.Sscanln(text, &v.Fail); err != nil || v.Fail < 0 || v.Fail > 1 {
			return errors.New("use 0 to 1")
		}
		return nil
	})
	flag.Func("members", "`number` of etcd members (default 1)", func(text string) error {
		var members int
		if _, err := fmt.Sscanln(text, &members); err != nil || members < 1 || members > 7 {
			return errors.New("use 1 to 7")
		}
		v.MoreMembers = members - 1
		return nil
	})
}

func (v variant) describe() string {
	var words []string
	add := func(set bool, format string, args ...any) {
		if set {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	add(v.Uneven, "uneven")
	add(v.Stagger, "staggered")
	add(v.WorkMax > 0, "handlers of %v to %v", v.WorkMin, v.WorkMax)
	add(v.Fail > 0, "%.3g%% retried", 100*v.Fail)
	add(v.MoreMembers > 0, "%d etcd members", 1+v.MoreMembers)
	add(v.Delay > 0, "etcd %v away", v.Delay)
	return strings.Join(words, ", ")
}

// shardsOf returns how many shards a job has, and how many the jobs before it
// have. When uneven, two jobs of each three give shards to the third, so the sum stays.
func (s settings) shardsOf(job int) (own, before int) {
	trio, place := job/3, job%3
	if !s.Uneven || trio == s.Jobs/3 {
		return s.Shards, job * s.Shards
	}
	given := trio % s.Shards
	if own = s.Shards - given; place == 2 {
		own = s.Shards + 2*given
	}
	return own, job*s.Shards - place*given
}

func (s settings) spec(n int) sdk.Job {
	j := sdk.Job{Name: fmt.Sprint("job-", n), Cron: everySecond}
	j.Shards, _ = s.shardsOf(n)
	if s.Stagger {
		j.Jitter = time.Second
	}
	if s.Fail > 0 {
		j.Retry.Attempts = 2
	}
	if s.Fail > 0 || s.WorkMax > 0 {
		j.Overlap = job.OverlapAllow // or a busy shard would rightly skip fires
	}
	return j
}

var errPlanned = errors.New("the benchmark fails this attempt")

func (v variant) handler(job int, m *meter) sdk.Handler {
	return sdk.Simple(func(ctx context.Context, s sdk.Shard) error {
		retry := v.Fail > 0 && s.Attempt == 2
		if !retry {
			m.started(job, s.Index, s.FireTime, time.Since(s.FireTime))
		}
		if v.WorkMax > 0 {
			factor := math.Pow(float64(v.WorkMax)/float64(v.WorkMin), rand.Float64())
			sleepUntil(ctx, time.Now().Add(time.Duration(factor*float64(v.WorkMin))))
		}
		if !retry && rand.Float64() < v.Fail {
			return errPlanned
		}
		return nil
	})
}

// longestRun is about how long a run's handlers may take, with a retry and its backoff.
func (v variant) longestRun() time.Duration {
	if v.Fail > 0 {
		return 2*v.WorkMax + 1500*time.Millisecond
	}
	return v.WorkMax
}
