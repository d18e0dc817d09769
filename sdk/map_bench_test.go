package sdk_test

import (
	"sync/atomic"
	"testing"

	"github.com/shardcron/shardcron/sdk"
)

// BenchmarkMapReduce times whole runs of subtasks that do nothing, from the trigger
// to the end of Wait. Three executors and etcd share the process.
func BenchmarkMapReduce(b *testing.B) {
	for _, c := range []struct {
		name                     string
		subtasks, payload, limit int
	}{
		{"100000", sdk.MaxSubtasks, 8, 0},
		{"60000 of 1 KiB", 60_000, 1 << 10, 0},
		{"10000 by 4", 10_000, 8, 4},
	} {
		b.Run(c.name, func(b *testing.B) {
			var reduced atomic.Int64
			a := startMap(b, 3, sdk.Job{MaxShardsPerInstance: c.limit}, sized(c.subtasks, c.payload, 8, &reduced))
			for b.Loop() {
				a.run(sdk.Succeeded)
			}
			if want := int64(b.N * c.subtasks); reduced.Load() != want {
				b.Fatalf("reduced %d results of %d", reduced.Load(), want)
			}
			b.ReportMetric(float64(reduced.Load())/b.Elapsed().Seconds(), "subtasks/s")
		})
	}
}
