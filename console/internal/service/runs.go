package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
)

// A run leaves the mirror when it ends, and reaches the history a moment later.
const (
	// copyPatience is how long a call about one run waits for that.
	copyPatience = 3 * time.Second
	// listPatience is how long a list does. It can do without the newest run.
	listPatience = 100 * time.Millisecond
)

var errHistoryBehind = status.Error(codes.Unavailable, "the history is still catching up with etcd; try again in a moment")

// runAddress is a run's id and its parts.
type runAddress struct{ id, app, job, name string }

func parseRunID(id string) (at runAddress, err error) {
	var ok bool
	at.id = strings.TrimSpace(id)
	if at.app, at.job, at.name, ok = store.SplitRunID(at.id); !ok || at.app == "" || at.job == "" {
		return runAddress{id: id}, status.Errorf(codes.InvalidArgument, "run_id %.100q is not a run's id; give one as the list of runs shows it, APP:JOB:NAME", id)
	}
	return at, nil
}

// isOver reports whether nothing more will happen to a run.
func isOver(run *apipb.Run) bool {
	return run.GetOutcome() != apipb.Outcome_OUTCOME_UNSPECIFIED || run.GetGap()
}

// awaitCopy reports whether the history has come to hold all that had ended in these snapshots.
func (s *Service) awaitCopy(ctx context.Context, patience time.Duration, apps ...*mirror.Snapshot) bool {
	return s.await(ctx, patience, func() bool {
		return !slices.ContainsFunc(apps, func(app *mirror.Snapshot) bool { return s.history.Reached(app.App) < app.Journal })
	})
}

// findRun returns a run either as it is in etcd, or as it has ended. It looks in
// the order in which runs move, so none slips past.
func (s *Service) findRun(ctx context.Context, id string) (*unfinishedRun, *apipb.Run, error) {
	at, err := parseRunID(id)
	if err != nil {
		return nil, nil, err
	}
	apps, stale, readErr := s.read(at.app)
	if readErr == nil {
		if u := apps[0].findUnfinished(at); u != nil {
			return u, nil, nil
		}
	}
	run, err := s.history.GetRun(ctx, at.id)
	switch {
	case isOver(run) || err != nil && status.Code(err) != codes.NotFound:
		return nil, run, err
	case readErr != nil && (run == nil || status.Code(readErr) != codes.NotFound):
		return nil, nil, readErr
	case readErr != nil:
		run.Gap = true // etcd no longer has its app
		return nil, run, nil
	case stale:
		return nil, run, err
	}
	return s.findNewRun(ctx, apps[0], at)
}

// findNewRun looks for a run that the mirror or the history may be about to hear of.
func (s *Service) findNewRun(ctx context.Context, app appView, at runAddress) (*unfinishedRun, *apipb.Run, error) {
	var err error
	if app.Snapshot, err = s.catchUp(ctx, at.app); err != nil {
		return nil, nil, err
	}
	if u := app.findUnfinished(at); u != nil {
		return u, nil, nil
	}
	copied := s.awaitCopy(ctx, copyPatience, app.Snapshot)
	run, err := s.history.GetRun(ctx, at.id)
	switch {
	case isOver(run):
	case !copied:
		return nil, nil, errHistoryBehind
	case err == nil:
		run.Gap = true
	}
	return nil, run, err
}

// GetRun returns a run, from the moment at which it was asked for.
func (s *Service) GetRun(ctx context.Context, req *apipb.GetRunRequest) (*apipb.Run, error) {
	unfinished, run, err := s.findRun(ctx, req.GetRunId())
	if unfinished == nil {
		return run, err
	}
	return s.describeUnfinished(ctx, unfinished), nil
}

func (s *Service) describeUnfinished(ctx context.Context, u *unfinishedRun) *apipb.Run {
	run := u.describe()
	if run.GetFailed()+run.GetLost() > 0 {
		// etcd has only the job's latest failure, which will do if the history cannot be read.
		if stored, _ := s.history.GetRun(ctx, run.GetId()); stored.GetFailure() != nil {
			run.Failure = stored.GetFailure()
		}
	}
	return run
}
