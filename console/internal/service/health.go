package service

import (
	"slices"

	"github.com/shardcron/shardcron/console/internal/late"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

func (app appView) jobState(j *mirror.Job) apipb.JobState {
	switch {
	case j.Fault() != "":
		return apipb.JobState_JOB_STATE_FAULTED
	case len(app.Instances) == 0:
		return apipb.JobState_JOB_STATE_OFFLINE
	case !app.Claimed(j.Name):
		return apipb.JobState_JOB_STATE_UNCLAIMED
	case j.Control.GetPaused():
		return apipb.JobState_JOB_STATE_PAUSED
	case j.Progress.GetFinished() && len(j.Progress.GetRuns()) == 0:
		return apipb.JobState_JOB_STATE_FINISHED
	}
	return apipb.JobState_JOB_STATE_ACTIVE
}

func (app appView) overdue(j *mirror.Job) bool { return late.Overdue(app.Snapshot, j, app.seen) }

func (app appView) stranded(j *mirror.Job) bool {
	step, _ := late.StrandedStep(app.peers, app.App, j)
	return step != nil
}

// needsAttention is asked of every job for every list, so it resolves the
// settings only of those that have runs waiting and none open.
func (app appView) needsAttention(j *mirror.Job) bool {
	switch app.jobState(j) {
	case apipb.JobState_JOB_STATE_ACTIVE, apipb.JobState_JOB_STATE_PAUSED, apipb.JobState_JOB_STATE_FINISHED:
	default:
		return true
	}
	if last := j.Progress.GetLast(); last.GetFailed()+last.GetLost() > 0 || last.GetListenerFailed() || app.Stuck(j.Name) || app.overdue(j) || app.stranded(j) {
		return true
	}
	if openRuns(j) > 0 || app.queuedRuns(j) == 0 {
		return false
	}
	known := app.summary(j)
	return known.err == nil && !app.hasTaker(known.spec)
}

func openRuns(j *mirror.Job) int {
	runs := j.Progress.GetRuns()
	if i := slices.IndexFunc(runs, (*storepb.Run).Queued); i >= 0 {
		return i
	}
	return len(runs)
}

func (app appView) queuedRuns(j *mirror.Job) int {
	return len(j.Progress.GetRuns()) - openRuns(j) + len(app.Waiting(j.Name))
}

func (app appView) hasTaker(spec job.Spec) bool {
	if spec.IsWorkflow() { // the leader runs it
		return app.Claimed(spec.Name)
	}
	return slices.ContainsFunc(app.Instances, func(i *mirror.Instance) bool { return i.Takes(spec.Name, spec.Selector) })
}

var hindranceOfState = map[apipb.JobState]apipb.Hindrance{
	apipb.JobState_JOB_STATE_FAULTED:   apipb.Hindrance_HINDRANCE_FAULT,
	apipb.JobState_JOB_STATE_OFFLINE:   apipb.Hindrance_HINDRANCE_NO_INSTANCE,
	apipb.JobState_JOB_STATE_UNCLAIMED: apipb.Hindrance_HINDRANCE_UNCLAIMED,
	apipb.JobState_JOB_STATE_PAUSED:    apipb.Hindrance_HINDRANCE_PAUSED,
	apipb.JobState_JOB_STATE_FINISHED:  apipb.Hindrance_HINDRANCE_FINISHED,
}

// hindrance returns the first thing that an operator would have to put right.
func (app appView) hindrance(j *mirror.Job, spec job.Spec) apipb.Hindrance {
	if h, ok := hindranceOfState[app.jobState(j)]; ok {
		return h
	}
	open := openRuns(j)
	switch {
	case !app.hasTaker(spec):
		return apipb.Hindrance_HINDRANCE_NO_TAKER
	case app.Leader == nil:
		return apipb.Hindrance_HINDRANCE_NO_LEADER
	case spec.Mode == job.ModeTasks: // it has no fires
	case app.stranded(j):
		return apipb.Hindrance_HINDRANCE_STEP_UNDECLARED
	case open > 0 && awaitsNewTotal(j, spec):
		return apipb.Hindrance_HINDRANCE_NEW_TOTAL
	case open > 0 && app.queuedRuns(j) > 0, open > 1 && hasWorkInLine(j), open > 0 && skipsFires(j, spec):
		return apipb.Hindrance_HINDRANCE_BUSY
	case open == 0 && !spec.Continuous() && len(spec.ScheduleSpec().Triggers) == 0:
		return apipb.Hindrance_HINDRANCE_MANUAL
	}
	return apipb.Hindrance_HINDRANCE_UNSPECIFIED
}

func awaitsNewTotal(j *mirror.Job, spec job.Spec) bool {
	ownTotal := spec.IsWorkflow() || spec.Mode == job.ModeBroadcast || spec.Mode == job.ModeMap || spec.Mode == job.ModeTasks
	return !ownTotal && j.Layout.Total() != spec.Shards
}

func hasWorkInLine(j *mirror.Job) bool {
	for _, chunk := range j.Chunks {
		if slices.ContainsFunc(chunk.GetWork(), func(w *storepb.Work) bool { return w.GetStage() == storepb.Stage_STAGE_WAITING }) {
			return true
		}
	}
	return false
}

// skipsFires reports whether a fire has come, and been skipped, since the oldest
// open run began.
func skipsFires(j *mirror.Job, spec job.Spec) bool {
	return spec.Overlap == job.OverlapSkip && j.Progress.GetCursor() > j.Progress.GetRuns()[0].GetOpenedAt()
}
