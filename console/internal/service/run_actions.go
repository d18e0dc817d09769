package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

// KillJob cancels all of a job's unfinished runs.
func (s *Service) KillJob(ctx context.Context, req *apipb.KillJobRequest) (*apipb.Done, error) {
	asked := details{"all unfinished runs"}
	asked.reason(req.GetReason())
	entry := &apipb.AuditEntry{Action: "kill", App: req.GetApp(), Job: req.GetJob(), Detail: asked.String()}
	var targets []string
	err := s.actOnJob(ctx, entry, func(ctx context.Context, address string) error {
		if app, j, _, err := s.readJob(entry.App, entry.Job); err == nil {
			for _, u := range app.unfinishedRuns(j) {
				targets = append(targets, u.run.Label())
			}
		}
		return s.client.KillAll(ctx, address, req.GetReason())
	})
	if err != nil {
		return nil, err
	}
	s.awaitKilled(ctx, entry, targets...)
	return &apipb.Done{}, nil
}

// KillRun cancels one run, or one of its shards.
func (s *Service) KillRun(ctx context.Context, req *apipb.KillRunRequest) (*apipb.Done, error) {
	at, err := parseRunID(req.GetRunId())
	asked := details{"run " + show(at.id)}
	if req.Shard != nil {
		asked.addf("shard %d", req.GetShard())
	}
	asked.reason(req.GetReason())
	entry := &apipb.AuditEntry{Action: "kill", App: at.app, Job: at.job, Detail: asked.String()}
	if err != nil {
		return nil, s.refuse(ctx, entry, err)
	}
	if err := s.changeApp(ctx, entry, func(ctx context.Context) error { return s.kill(ctx, at, req) }); err != nil {
		return nil, err
	}
	if req.Shard == nil {
		s.awaitKilled(ctx, entry, at.name)
	}
	return &apipb.Done{}, nil
}

func (s *Service) kill(ctx context.Context, at runAddress, req *apipb.KillRunRequest) (err error) {
	if req.Shard == nil {
		err = s.client.Kill(ctx, at.id, req.GetReason())
	} else {
		err = s.client.KillShard(ctx, at.id, int(req.GetShard()), req.GetReason())
	}
	if errors.Is(err, sdk.ErrUnknownRun) {
		if _, missing := s.history.GetRun(ctx, at.id); missing == nil {
			return status.Errorf(codes.FailedPrecondition, "run %s has already ended", at.id)
		}
	}
	return err
}

// awaitKilled gives the leader a moment to end the named runs, or mark them as killed.
func (s *Service) awaitKilled(ctx context.Context, entry *apipb.AuditEntry, names ...string) {
	slices.Sort(names)
	s.awaitLeader(ctx, entry, func(app appView, j *mirror.Job) bool {
		return !slices.ContainsFunc(app.unfinishedRuns(j), func(u unfinishedRun) bool {
			_, named := slices.BinarySearch(names, u.run.Label())
			return named && u.run.GetKilled() == ""
		})
	})
}

// RetryRun runs the failed, lost and cancelled shards of an ended run again. It
// goes by the history, which knows a run for longer than etcd does.
func (s *Service) RetryRun(ctx context.Context, req *apipb.RetryRunRequest) (*apipb.RunsStarted, error) {
	at, err := parseRunID(req.GetRunId())
	entry := &apipb.AuditEntry{Action: "retry", App: at.app, Job: at.job, Detail: "run " + show(at.id)}
	if err != nil {
		return nil, s.refuse(ctx, entry, err)
	}
	var id string
	err = s.changeApp(ctx, entry, func(ctx context.Context) (err error) {
		if id, err = s.retry(ctx, at); err == nil {
			entry.Detail += "; retried as " + id
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &apipb.RunsStarted{RunIds: []string{id}}, nil
}

func (s *Service) retry(ctx context.Context, at runAddress) (id string, err error) {
	run, err := s.GetRun(ctx, &apipb.GetRunRequest{RunId: at.id})
	switch {
	case err != nil:
		return "", err
	case run.GetShape() == apipb.Shape_SHAPE_WORKFLOW: // the leader keeps what it takes to go on
		if id, err = s.client.RetryFailed(ctx, at.id); errors.Is(err, sdk.ErrUnknownRun) {
			err = status.Error(codes.FailedPrecondition, err.Error())
		}
		return id, err
	case run.GetShape() == apipb.Shape_SHAPE_MAP:
		return "", status.Errorf(codes.FailedPrecondition, "run %s is that of a map, whose subtasks are not kept past its end; trigger the job again", at.id)
	case run.GetShape() == apipb.Shape_SHAPE_TASKS:
		return "", status.Errorf(codes.FailedPrecondition, "run %s is of delayed tasks; list the job's failed tasks, and retry them by key", at.id)
	}
	return s.retryShards(ctx, at)
}

func (s *Service) retryShards(ctx context.Context, at runAddress) (id string, err error) {
	chain, err := s.retriesOf(ctx, at)
	if err != nil {
		return "", err
	}
	last := chain[len(chain)-1]
	if !isOver(last) {
		return last.GetId(), nil
	}
	// A retry that was killed in line has changed nothing.
	chain = slices.DeleteFunc(chain, func(r *apipb.Run) bool { return r.GetStartTime() == nil })
	if len(chain) == 0 {
		return "", status.Errorf(codes.FailedPrecondition, "run %s was cancelled before it had shards; trigger the job again", at.id)
	}
	run, total, shards, err := s.history.FailedShards(ctx, chain[len(chain)-1].GetId())
	switch {
	case err != nil:
		return "", err
	case run.GetEndTime() == nil || len(shards) < int(run.GetFailed()+run.GetLost()+run.GetCancelled()):
		return "", status.Errorf(codes.FailedPrecondition,
			"the history lacks some records of run %s, so not all of its failed shards are known; trigger the job with the run's fire time", run.GetId())
	case len(shards) == 0 && run.GetId() != at.id:
		return "", status.Errorf(codes.FailedPrecondition, "run %s was retried as %s, which left no failed, lost or cancelled shard", at.id, run.GetId())
	case len(shards) == 0:
		return "", status.Errorf(codes.FailedPrecondition, "run %s has no failed, lost or cancelled shard; to run it all again, trigger the job", at.id)
	}
	id, err = s.client.RetryShards(ctx,
		sdk.Run{ID: run.GetId(), RetryOf: run.GetRetryOf(), FireTime: run.GetFireTime().AsTime(), Param: run.GetParam(), Total: total},
		shards, store.RetryKey(last.GetId(), last.GetEndTime().AsTime()))
	if errors.Is(err, sdk.ErrBadShards) { // the caller chose none: it is the job that has changed
		return "", status.Error(codes.FailedPrecondition, err.Error())
	}
	return id, err
}

// retriesOf returns an ended run, and then the retries of its work that have
// ended since or are unfinished, oldest first.
func (s *Service) retriesOf(ctx context.Context, at runAddress) ([]*apipb.Run, error) {
	app, err := s.catchUp(ctx, at.app)
	if err != nil {
		return nil, err
	}
	if !s.awaitCopy(ctx, copyPatience, app) {
		return nil, errHistoryBehind
	}
	run, err := s.GetRun(ctx, &apipb.GetRunRequest{RunId: at.id})
	switch {
	case err != nil:
		return nil, err
	case !isOver(run):
		return nil, status.Errorf(codes.FailedPrecondition, "run %s has not ended; wait for it, or kill it", at.id)
	}
	var ended, unfinished []*apipb.Run
	// All retries have the fire time of the first run.
	req := &apipb.ListRunsRequest{App: at.app, Job: at.job, From: run.GetFireTime(), To: run.GetFireTime(), PageSize: history.MaxPageSize}
	for more := true; more; more = req.PageToken != "" {
		page, err := s.ListRuns(ctx, req)
		if err != nil {
			return nil, err
		}
		for _, r := range page.GetRuns() {
			switch {
			case r.GetRetryOf() != cmp.Or(run.GetRetryOf(), run.GetId()):
			case !isOver(r):
				unfinished = append(unfinished, r)
			case byEnd(r, run) > 0:
				ended = append(ended, r)
			}
		}
		req.PageToken = page.GetNextPageToken()
	}
	slices.SortFunc(ended, byEnd)
	return slices.Concat([]*apipb.Run{run}, ended, unfinished), nil
}

func byEnd(a, b *apipb.Run) int { return a.GetEndTime().AsTime().Compare(b.GetEndTime().AsTime()) }
