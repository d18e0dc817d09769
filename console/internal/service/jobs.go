package service

import (
	"context"
	"strings"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/apipb"
)

// GetJob returns one job with its settings.
func (s *Service) GetJob(ctx context.Context, req *apipb.GetJobRequest) (*apipb.Job, error) {
	app, j, _, err := s.readJob(req.GetApp(), req.GetJob())
	if err != nil {
		return nil, err
	}
	out := app.describeJob(j)
	out.Settings = settings(j)
	if f := out.LastFailure; f != nil && out.Shape == apipb.Shape_SHAPE_TASKS {
		// etcd has only the shard, which will do if the history cannot be read.
		if run, _ := s.history.GetRun(ctx, f.RunId); run.GetFailure().GetTask() != "" {
			out.LastFailure = run.Failure
		}
	}
	return out, nil
}

// ListJobs returns a page of jobs. It resolves the settings of those alone.
func (s *Service) ListJobs(_ context.Context, req *apipb.ListJobsRequest) (*apipb.ListJobsResponse, error) {
	page, apps, stale, err := s.readPage(req, req.GetApp())
	if err != nil {
		return nil, err
	}
	var found []*apipb.Job
	for rank, group := range matchingJobs(apps, req) {
		for _, m := range group {
			if page.takes(position{Rank: int64(rank), App: m.app.App, Name: m.job.Name}) {
				found = append(found, m.app.describeJob(m.job))
			}
		}
	}
	return &apipb.ListJobsResponse{Jobs: found, NextPageToken: page.nextToken(), TotalSize: page.total, Stale: stale}, nil
}

type jobMatch struct {
	app *appView
	job *mirror.Job
}

// matchingJobs returns the jobs to be listed first, and then the others.
func matchingJobs(apps []appView, req *apipb.ListJobsRequest) (groups [2][]jobMatch) {
	part := strings.ToLower(strings.TrimSpace(req.GetNameContains()))
	for i, app := range apps {
		for _, j := range app.Jobs {
			switch {
			case part != "" && !strings.Contains(strings.ToLower(app.App+"/"+j.Name), part):
			case req.GetShape() != apipb.Shape_SHAPE_UNSPECIFIED && req.GetShape() != app.shape(j):
			case (req.GetNeedsAttention() || req.GetAttentionFirst()) && app.needsAttention(j):
				groups[0] = append(groups[0], jobMatch{&apps[i], j})
			case !req.GetNeedsAttention():
				groups[1] = append(groups[1], jobMatch{&apps[i], j})
			}
		}
	}
	return groups
}

func (app appView) describeJob(j *mirror.Job) *apipb.Job {
	known := app.summary(j)
	out := &apipb.Job{
		App:              app.App,
		Name:             j.Name,
		State:            app.jobState(j),
		Paused:           isPaused(j),
		Fault:            j.Fault(),
		Stuck:            app.Stuck(j.Name),
		Overdue:          app.overdue(j),
		NeedsAttention:   app.needsAttention(j),
		Shards:           int32(j.Total()),
		Holdings:         holdings(app.Snapshot, j),
		OpenRuns:         int32(openRuns(j)),
		QueuedRuns:       int32(app.queuedRuns(j)),
		StrategyFallback: j.Layout.GetFallback(),
		Version:          known.version,
		LastRun:          history.DescribeRun(app.App, j.Name, j.Progress.GetLast()),
		LastFailure:      lastFailure(app.App, j),
		Shape:            app.shape(j),
	}
	for _, shard := range j.Control.GetDisabledShards() {
		out.DisabledShards = append(out.DisabledShards, int32(shard))
	}
	if out.State == apipb.JobState_JOB_STATE_ACTIVE {
		out.NextFireTime = history.Timestamp(j.Progress.GetNextFire())
	}

	if known.err != nil {
		// Whether the job is at fault is the leader's to say: it may be a newer
		// release, and know settings that this one does not.
		out.Description = "The console cannot read the settings: " + known.err.Error()
		out.Hindrance = hindranceOfState[out.State]
		return out
	}
	spec := known.spec
	out.Description, out.Zone, out.Hindrance = spec.Description, spec.Zone, app.hindrance(j, spec)
	out.Schedule, out.ScheduleWords = known.brief, known.words
	switch {
	case out.Shape != apipb.Shape_SHAPE_UNSPECIFIED:
		out.Shards = int32(len(spec.Steps))
	case out.Shards == 0:
		out.Shards = int32(spec.Shards)
	}
	return out
}

// shape goes by the settings, since a job may have no layout until it first fires.
func (app appView) shape(j *mirror.Job) apipb.Shape {
	switch known := app.summary(j); {
	case known.err != nil:
		return history.DescribeShape(j.Layout.GetShape())
	case known.spec.IsWorkflow():
		return apipb.Shape_SHAPE_WORKFLOW
	case known.spec.Mode == job.ModeMap:
		return apipb.Shape_SHAPE_MAP
	case known.spec.Mode == job.ModeTasks:
		return apipb.Shape_SHAPE_TASKS
	}
	return apipb.Shape_SHAPE_UNSPECIFIED
}

func lastFailure(app string, j *mirror.Job) *apipb.Failure {
	f := history.DescribeFailure(app, j.Name, j.Progress.GetLastFailure())
	// The steps may have changed since a run that is neither open nor kept.
	if steps := j.Layout.GetSteps(); f != nil && f.Listener == "" && int(f.Shard) < len(steps) && hasGraph(j, j.Progress.GetLastFailure().GetRun()) {
		f.Step = steps[f.Shard].GetName()
	}
	return f
}

// hasGraph reports whether a workflow's named run is known to have the steps of the layout.
func hasGraph(j *mirror.Job, name string) bool {
	_, kept := keptRun(j, name)
	return j.RunNamed(name) != nil || kept
}
