package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

// A run leaves the mirror when it ends, and reaches the history a moment later.
const (
	// copyPatience is how long a call about one run waits for that.
	copyPatience = 3 * time.Second
	// listPatience is how long a list does. It can do without the newest run.
	listPatience = 100 * time.Millisecond
)

// unfinishedToken starts the page tokens that lie among the unfinished runs.
const unfinishedToken = "open."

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

// unfinishedRun is a run, or a waiting trigger in the shape of the run that it will become.
type unfinishedRun struct {
	app   appView
	job   *mirror.Job
	run   *storepb.Run
	param string
}

// unfinishedRuns returns those of a job, in the order in which they start.
func (app appView) unfinishedRuns(j *mirror.Job) (runs []unfinishedRun) {
	for _, r := range j.Progress.GetRuns() {
		runs = append(runs, unfinishedRun{app, j, r, j.Progress.GetParams()[r.GetParam()]})
	}
	for _, request := range app.Waiting(j.Name) {
		t := request.Request.GetTrigger()
		r := &storepb.Run{
			Source: storepb.Source_SOURCE_REQUEST, Name: request.Name, Alias: t.GetAlias(), FireTime: t.GetFireTime(),
			Parent: t.GetParent(), Lineage: t.GetResumes(),
		}
		runs = append(runs, unfinishedRun{app, j, r, t.GetParam()})
	}
	return runs
}

// unfinishedRunsOf also serves for a job that nobody has declared, which a step may wait for.
func (app appView) unfinishedRunsOf(job string) []unfinishedRun {
	return app.unfinishedRuns(cmp.Or(app.Known(job), &mirror.Job{Name: job}))
}

func (app appView) findUnfinished(at runAddress) *unfinishedRun {
	for _, u := range app.unfinishedRunsOf(at.job) {
		if u.run.Label() == at.name {
			return &u
		}
	}
	return nil
}

func (u unfinishedRun) describe() *apipb.Run {
	out := history.DescribeRun(u.app.App, u.job.Name, u.run)
	out.Param = u.param
	if failure := u.job.Progress.GetLastFailure(); failure != nil && failure.GetRun() == u.run.Label() {
		out.Failure = lastFailure(u.app.App, u.job)
	}
	switch {
	case u.run.Queued() && u.job.Declared != nil:
		out.Shape = u.app.shape(u.job)
	case out.Shape == apipb.Shape_SHAPE_MAP, out.Shape == apipb.Shape_SHAPE_TASKS:
		out.Running, out.Phase = u.activity()
	}
	return out
}

// activity returns how many shards are dispatched, and the call of a map that has its turn.
func (u unfinishedRun) activity() (running int32, phase string) {
	for index, chunk := range u.job.Chunks {
		for _, work := range chunk.GetWork() {
			switch {
			case work.GetRun() != u.run.GetId():
			case index == lanes.ListenerChunk:
				for call := range lanes.Shards(index, work.GetLanes()&(lanes.Split|lanes.Reduce)) {
					phase = lanes.Name(call)
				}
			case work.GetStage() == storepb.Stage_STAGE_DISPATCHED:
				running += int32(lanes.Count(work.GetLanes()))
			}
		}
	}
	return running, phase
}

func (u unfinishedRun) position() position {
	return position{Rank: -u.run.GetFireTime(), App: u.app.App, Name: u.job.Name + ":" + u.run.Label()}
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

// ListRuns returns a page of the unfinished runs, and after them of the history.
func (s *Service) ListRuns(ctx context.Context, req *apipb.ListRunsRequest) (*apipb.ListRunsResponse, error) {
	if req.GetJob() != "" && req.GetApp() == "" {
		return nil, status.Error(codes.InvalidArgument, "job is set and app is not; set both, or app alone")
	}
	after, amongUnfinished := strings.CutPrefix(req.GetPageToken(), unfinishedToken)
	if after != "" && !amongUnfinished {
		return s.history.ListRuns(ctx, req)
	}
	req = proto.CloneOf(req)
	req.PageToken = after
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	// The history also answers while etcd has not been read, and for an app that etcd has lost.
	apps, stale, _ := s.read(req.GetApp())
	var runs []*apipb.Run
	for _, u := range matchingUnfinished(apps, req) {
		if page.takes(u.position()) {
			runs = append(runs, u.describe())
		}
	}
	if page.room == 0 {
		return &apipb.ListRunsResponse{Runs: runs, NextPageToken: unfinishedToken + page.last.token()}, nil
	}

	if !stale {
		snapshots := make([]*mirror.Snapshot, len(apps))
		for i, app := range apps {
			snapshots[i] = app.Snapshot
		}
		s.awaitCopy(ctx, listPatience, snapshots...)
	}
	req.PageToken, req.PageSize = "", page.room
	out, err := s.history.ListRuns(ctx, req)
	if err != nil {
		return nil, err
	}
	// One that has ended since the mirror was read is listed as it ended.
	runs = slices.DeleteFunc(runs, func(open *apipb.Run) bool {
		return slices.ContainsFunc(out.Runs, func(r *apipb.Run) bool { return r.Id == open.Id && proto.Equal(r.FireTime, open.FireTime) })
	})
	out.Runs = append(runs, out.Runs...)
	return out, nil
}

// matchingUnfinished returns the unfinished runs that a list shows, newest first.
func matchingUnfinished(apps []appView, req *apipb.ListRunsRequest) (found []unfinishedRun) {
	if len(req.GetOutcomes()) > 0 {
		return nil
	}
	for _, app := range apps {
		for _, j := range app.Jobs {
			if req.GetJob() == "" || req.GetJob() == j.Name {
				found = append(found, app.unfinishedRuns(j)...)
			}
		}
	}
	found = slices.DeleteFunc(found, func(u unfinishedRun) bool {
		fire := time.UnixMicro(u.run.GetFireTime())
		return req.From != nil && fire.Before(req.From.AsTime()) || req.To != nil && fire.After(req.To.AsTime())
	})
	slices.SortFunc(found, func(a, b unfinishedRun) int { return a.position().compare(b.position()) })
	return found
}
