package sdk

import (
	"cmp"
	"log/slog"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/logship"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Logger returns the attempt's logger. Its lines appear in the console, and in
// the executor's own logger with the job, the run and the shard. A failed
// attempt's last lines are stored in etcd, so log no secrets. It never waits for
// a console.
//
// The logger of a made-up shard only writes to [slog.Default].
func (s Shard) Logger() *slog.Logger {
	if log := s.log(); log != nil {
		return log.Logger()
	}
	return slog.With("job", s.Job, "run", s.RunID, "shard", s.Index)
}

// logOf returns the executor's logger with what names an attempt.
func (e *Executor) logOf(a *worker.Attempt) *slog.Logger {
	shard := slog.IntValue(a.Shard)
	if a.Chunk == lanes.ListenerChunk {
		shard = slog.StringValue(lanes.Name(a.Shard))
	}
	log := e.log.With("job", a.Job, "run", e.ownRunID(a), "shard", shard, "attempt", a.Number())
	if task := a.Task(); task != nil {
		return log.With("task", task.Key)
	}
	return log
}

// log returns the attempt's log, or nil for a made-up shard. It is made on first
// use, so that an attempt that logs nothing pays nothing.
func (s Shard) log() *logship.Log {
	a, ok := s.live()
	if !ok {
		return nil
	}
	if a.Log.Load() == nil {
		source := logship.Source{RunID: s.host.ownRunID(a), Shard: uint32(a.Shard), Attempt: a.Attempt, Continuous: a.Continuous}
		a.Log.CompareAndSwap(nil, logship.NewLog(s.host.shipper, source, s.host.logOf(a).Handler()))
	}
	return a.Log.Load()
}

// ownRunID names the attempt's run. For a run that retries another's shards,
// that is not the id that its handlers see.
func (e *Executor) ownRunID(a *worker.Attempt) string {
	return store.RunID(e.config.App, a.Job, storepb.RunName(a.Run, cmp.Or(a.OwnName, a.RunName)))
}
