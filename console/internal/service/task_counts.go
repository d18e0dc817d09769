package service

import (
	"context"
	"sync"
	"time"

	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	// A queue is read to be counted. A count that took longer than slowCount is
	// kept for countRest times as long, however many pages are open, or until
	// this console changes a task.
	slowCount = 20 * time.Millisecond
	countRest = 20
	// maxCountAge bounds that, since a count is also slow while etcd elects a leader.
	maxCountAge = 10 * time.Second
)

// taskCount is the last count of one job's tasks.
type taskCount struct {
	mu     sync.Mutex // held while counting, so that callers share the result
	counts *apipb.TaskCounts
	until  time.Time
}

// CountTasks returns how many of a job's tasks are pending, running and failed.
func (s *Service) CountTasks(ctx context.Context, req *apipb.GetJobRequest) (counts *apipb.TaskCounts, err error) {
	err = s.askEtcd(ctx, req, func(ctx context.Context, address string) error {
		stored, _ := s.taskCounts.LoadOrStore(address, &taskCount{})
		last := stored.(*taskCount)
		last.mu.Lock()
		defer last.mu.Unlock()
		if start := time.Now(); !start.Before(last.until) {
			found, err := s.client.CountTasks(ctx, address)
			if err != nil {
				return err
			}
			last.counts = &apipb.TaskCounts{
				Pending: int32(found.Pending), Running: int32(found.Running), Failed: int32(found.Failed),
				PendingAtLeast: found.PendingAtLeast, FailedAtLeast: found.FailedAtLeast,
			}
			if took := time.Since(start); took > slowCount {
				last.until = time.Now().Add(min(countRest*took, maxCountAge))
			}
		}
		counts = last.counts
		return nil
	})
	return counts, err
}
