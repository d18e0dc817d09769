package service

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

var attemptStates = map[mirror.State]apipb.AttemptState{
	mirror.Waiting:     apipb.AttemptState_ATTEMPT_STATE_WAITING,
	mirror.Running:     apipb.AttemptState_ATTEMPT_STATE_RUNNING,
	mirror.Stuck:       apipb.AttemptState_ATTEMPT_STATE_STUCK,
	mirror.FailingOver: apipb.AttemptState_ATTEMPT_STATE_ORPHANED,
}

// ListRunShards returns a page of a run's shards, with the attempts that have
// ended and those under way.
func (s *Service) ListRunShards(ctx context.Context, req *apipb.ListRunShardsRequest) (*apipb.ListRunShardsResponse, error) {
	u, run, err := s.findRun(ctx, req.GetRunId())
	if err != nil {
		return nil, err
	}
	var live history.Live
	if u != nil {
		run = u.describe()
		var shards []mirror.Shard
		shards, live.InLine = u.shards()
		for _, shard := range shards {
			out := describeRunShard(shard)
			out.Task = u.job.Task(u.run.GetId(), shard.Index).GetKey()
			live.Shards = append(live.Shards, out)
		}
		s.awaitCopy(ctx, listPatience, u.app.Snapshot)
	}
	out, err := s.history.ListRunShards(ctx, &apipb.ListRunShardsRequest{
		RunId: run.GetId(), PageSize: req.GetPageSize(), PageToken: req.GetPageToken(), Troubled: req.GetTroubled(), Listeners: req.GetListeners(),
	}, live)
	if u != nil && status.Code(err) == codes.NotFound {
		return &apipb.ListRunShardsResponse{}, nil // it has no shards until it starts
	}
	return out, err
}

// shards returns those that have yet to end. A map's that wait for their first attempt come as lanes.
func (u unfinishedRun) shards() (shards []mirror.Shard, inLine map[uint32]uint64) {
	if u.run.GetShape() != storepb.Shape_SHAPE_MAP || int(u.run.GetChunks()) < lanes.Chunks(int(u.run.GetTotal())) {
		return u.app.Unfinished(u.job, u.run), nil
	}
	return u.app.Subtasks(u.job, func(_ uint32, work *storepb.Work) bool { return work.GetRun() == u.run.GetId() })
}

func describeRunShard(shard mirror.Shard) *apipb.RunShard {
	out := &apipb.RunShard{Shard: int32(shard.Index), Reason: shard.Work.GetKilled()}
	if shard.Index/lanes.Width == lanes.ListenerChunk {
		out.Shard, out.Listener = 0, lanes.Name(shard.Index)
	}
	switch shard.Work.GetStage() {
	case storepb.Stage_STAGE_DISPATCHED:
	case storepb.Stage_STAGE_DELEGATED: // its attempts are those of another run
		return out
	default:
		out.RetryTime = history.Timestamp(shard.Work.GetNotBefore())
		return out
	}
	attempt := &apipb.Attempt{
		Number:   int32(shard.Work.GetAttempts()),
		Instance: refer(shard.Holder).GetName(),
		State:    attemptStates[shard.State],
		Done:     shard.Headway.GetDone(),
		Total:    shard.Headway.GetTotal(),
	}
	if shard.State != mirror.Waiting {
		// A token is the leader's clock at the dispatch. The handler's own start comes with its report.
		attempt.StartTime = history.Timestamp(int64(shard.Work.GetToken()))
	}
	out.Attempts = []*apipb.Attempt{attempt}
	return out
}
