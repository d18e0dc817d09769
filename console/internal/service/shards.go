package service

import (
	"context"
	"slices"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

var shardStates = [...]apipb.ShardState{
	mirror.Idle:        apipb.ShardState_SHARD_STATE_IDLE,
	mirror.Waiting:     apipb.ShardState_SHARD_STATE_WAITING,
	mirror.Parked:      apipb.ShardState_SHARD_STATE_PARKED,
	mirror.FailingOver: apipb.ShardState_SHARD_STATE_FAILING_OVER,
	mirror.Running:     apipb.ShardState_SHARD_STATE_RUNNING,
	mirror.Retrying:    apipb.ShardState_SHARD_STATE_RETRYING,
	mirror.Stuck:       apipb.ShardState_SHARD_STATE_STUCK,
	mirror.Disabled:    apipb.ShardState_SHARD_STATE_DISABLED,
}

// ListAssignments returns a page of a job's shards.
func (s *Service) ListAssignments(_ context.Context, req *apipb.ListAssignmentsRequest) (*apipb.ListAssignmentsResponse, error) {
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	app, j, stale, err := s.readJob(req.GetApp(), req.GetJob())
	if err != nil {
		return nil, err
	}
	anyState := req.GetState() == apipb.ShardState_SHARD_STATE_UNSPECIFIED
	var found []*apipb.Assignment
	for shard := range app.Shards(j) {
		matches := shard.Index >= int(req.GetFromShard()) && (anyState || req.GetState() == shardStates[shard.State])
		at := position{Rank: int64(shard.Index)}
		if j.Layout.GetShape() == storepb.Shape_SHAPE_TASKS {
			at.Number = shard.Work.GetRun() // each run counts its tasks from 0
		}
		if matches && page.takes(at) {
			found = append(found, describeShard(app.Snapshot, j, shard))
		}
	}
	return &apipb.ListAssignmentsResponse{Assignments: found, NextPageToken: page.nextToken(), TotalSize: page.total, Stale: stale}, nil
}

func describeShard(app *mirror.Snapshot, j *mirror.Job, shard mirror.Shard) *apipb.Assignment {
	out := &apipb.Assignment{
		Shard:     int32(shard.Index),
		Param:     j.Layout.GetShardParams()[uint32(shard.Index)],
		State:     shardStates[shard.State],
		Owner:     refer(shard.Owner),
		Holder:    refer(shard.Holder),
		Attempts:  int32(shard.Work.GetAttempts()),
		Failovers: int32(shard.Work.GetFailovers()),
		Disabled:  shard.Disabled,
	}
	if shard.Work == nil {
		return out
	}
	out.RunId = store.RunID(app.App, j.Name, j.RunName(shard.Work.GetRun()))
	out.FireTime = history.Timestamp(j.Run(shard.Work.GetRun()).GetFireTime())
	if shard.State == mirror.Retrying {
		out.RetryTime = history.Timestamp(shard.Work.GetNotBefore())
	}
	if h := shard.Headway; h != nil {
		out.Progress = &apipb.Progress{Done: h.GetDone(), Total: h.GetTotal()}
	}
	return out
}

// tally counts shards by holder. Those that nobody holds are under nil.
type tally map[*mirror.Instance]*apipb.ShardCounts

func (t tally) of(holder *mirror.Instance) *apipb.ShardCounts {
	counts := t[holder]
	if counts == nil {
		counts = &apipb.ShardCounts{}
		t[holder] = counts
	}
	return counts
}

func countShards(app *mirror.Snapshot, jobs ...*mirror.Job) tally {
	held := tally{}
	for _, j := range jobs {
		for shard, n := range app.Counted(j) {
			counts := held.of(shard.Holder)
			counts.Total += int32(n)
			switch shard.State {
			case mirror.Idle:
				counts.Idle += int32(n)
			case mirror.Waiting:
				counts.Waiting += int32(n)
			case mirror.Parked:
				counts.Parked += int32(n)
			case mirror.FailingOver:
				counts.FailingOver += int32(n)
			case mirror.Running:
				counts.Running += int32(n)
			case mirror.Retrying:
				counts.Retrying += int32(n)
			case mirror.Stuck:
				counts.Stuck += int32(n)
			case mirror.Disabled:
				counts.Disabled += int32(n)
			}
		}
	}
	return held
}

func holdings(app *mirror.Snapshot, j *mirror.Job) []*apipb.Holding {
	held := countShards(app, j)
	var out []*apipb.Holding
	for _, holder := range slices.Concat(app.Instances, []*mirror.Instance{nil}) {
		if counts := held[holder]; counts != nil {
			out = append(out, &apipb.Holding{Instance: refer(holder), Shards: counts})
		}
	}
	return out
}
