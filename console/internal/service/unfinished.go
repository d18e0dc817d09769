package service

import (
	"cmp"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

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
