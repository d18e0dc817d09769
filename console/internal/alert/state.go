package alert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/console/internal/late"
	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/schedule"
)

// catchUp is how long an app that has come back, or come into sight, has to
// work off its overdue fires.
const catchUp = 10 * time.Second

// sighting is an unbroken time in which an app has been seen with an instance.
type sighting struct {
	// last is when the app was seen to change, as it does at least once per lease.
	// Fires are late by that time, not by the present one, or all would be late
	// in an outage of etcd that has yet to be noticed.
	first, last time.Time
	revision    int64
}

// inspector finds the causes that show in an app's state.
type inspector struct {
	sightings map[string]sighting
	// faultedDue spares a faulted job's schedule a compilation in each pass.
	faultedDue, faultedDueBefore map[*mirror.Job]time.Time
}

// inspect brings the book in line with the apps.
func (in *inspector) inspect(r review, apps map[string]*mirror.Snapshot) {
	in.faultedDueBefore, in.faultedDue = in.faultedDue, map[*mirror.Job]time.Time{}
	in.sightings = cloned(in.sightings)
	for name, app := range apps {
		if len(app.Instances) == 0 {
			delete(in.sightings, name)
			r.inspectEmpty(app)
			continue
		}
		if seen, found := in.sightings[name]; !found || seen.revision != app.Revision {
			in.sightings[name] = sighting{cmp.Or(seen.first, r.now), r.now, app.Revision}
		}
		r.Empty[name] = time.Time{}
		r.clear(subject{Kind: kindNoInstance, App: name}, "")
		for _, j := range app.Jobs {
			r.inspectStuck(app, j)
			in.inspectLate(r, func(name string) *mirror.Snapshot { return apps[name] }, app, j)
		}
	}
	r.closeOrphans(apps)
}

// inspectEmpty raises one alert for the app, in place of one for each job.
func (r review) inspectEmpty(app *mirror.Snapshot) {
	since, known := r.Empty[app.App]
	if since.IsZero() {
		since = r.now
		for _, j := range app.Jobs {
			// An app that was never seen alive has been down since it first missed a fire.
			if next := j.Progress.GetNextFire(); !known && next != 0 && next < since.UnixMicro() {
				since = time.UnixMicro(next)
			}
		}
		r.Empty[app.App] = since
	}
	s := subject{Kind: kindNoInstance, App: app.App}
	switch {
	case r.gone(app.App):
	case !slices.ContainsFunc(app.Jobs, func(j *mirror.Job) bool { return rests(j) == "" }):
		r.clear(s, "The app has no job that is meant to run.")
	case r.now.Sub(since) >= r.cfg.Grace:
		r.raise(s, finding{Summary: "The app has no live instance, so none of its jobs run.", Since: since})
	}
}

func (r review) gone(app string) bool {
	since := r.Empty[app]
	return !since.IsZero() && r.now.Sub(since) >= r.cfg.GoneAfter
}

// rests says why a job is not meant to run, or is empty.
func rests(j *mirror.Job) string {
	switch {
	case j.Control.GetPaused():
		return "The job is paused."
	case j.Progress.GetFinished() && len(j.Progress.GetRuns()) == 0:
		return "The job has no fire left."
	}
	return ""
}

func (r review) inspectStuck(app *mirror.Snapshot, j *mirror.Job) {
	s := subject{kindStuck, app.App, j.Name}
	if !app.Stuck(j.Name) {
		r.clear(s, "")
		return
	}
	const trouble = " has not returned although its context has ended. Restart the instance if it stays."
	f := finding{Summary: "A run listener" + trouble, Since: r.now}
	if j.Layout.GetShape() == storepb.Shape_SHAPE_MAP {
		f.Summary = "The split, the reduce or a run listener" + trouble
	}
	for shard := range app.Shards(j) {
		if shard.State == mirror.Stuck {
			f.Summary = oneLine(fmt.Sprintf("The handler of shard %d on %s%s", shard.Index, shard.Holder.Record.GetName(), trouble))
			f.RunID = store.RunID(app.App, j.Name, j.RunName(shard.Work.GetRun()))
			break
		}
	}
	r.raise(s, f)
}

func (in *inspector) inspectLate(r review, apps late.Apps, app *mirror.Snapshot, j *mirror.Job) {
	s := subject{kindDidNotRun, app.App, j.Name}
	if why := rests(j); why != "" {
		r.clear(s, why)
		return
	}
	due, seen := in.due(app, j, r.now), in.sightings[app.App]
	step, started := late.StrandedStep(apps, app.App, j)
	if step != nil {
		due = started
	}
	i := r.Incidents[s]
	if i.active() && !i.AwaitsRun && i.Clear.IsZero() && j.Fault() != "" {
		due = i.Since // it may be a guess, which a new keeper must not make afresh
	}
	switch {
	case !late.By(app, due, seen.last, r.cfg.Grace):
		if !i.AwaitsRun {
			r.clear(s, "")
		}
	case i.active() || seen.last.Sub(seen.first) >= min(r.cfg.Grace, catchUp):
		summary := fmt.Sprintf("The job has been due since %s. %s", stamp(due), hindrance(app, j))
		if step != nil {
			summary = fmt.Sprintf("Step %s has waited since %s: no live instance declares its job, %s/%s. Start one that does, or kill the workflow's run.",
				step.Name, stamp(due), cmp.Or(step.App, app.App), step.Job)
		}
		r.raise(s, finding{Summary: oneLine(summary), Since: due})
	}
}

// due returns when a job should next start a run, or the zero time.
func (in *inspector) due(app *mirror.Snapshot, j *mirror.Job, now time.Time) time.Time {
	faulted := j.Fault() != ""
	if runs := j.Progress.GetRuns(); len(runs) > 0 && runs[0].Queued() && (faulted || !app.Claimed(j.Name)) {
		return time.UnixMicro(runs[0].FireTime)
	}
	if !faulted {
		return late.NextFire(j)
	}
	due, found := in.faultedDueBefore[j]
	if !found {
		due = dueButForFault(j, now)
	}
	in.faultedDue[j] = due
	return due
}

// dueButForFault goes by the last good schedule, since a leader works out no
// fire for a faulted job. Where that tells nothing, the job is due now.
func dueButForFault(j *mirror.Job, now time.Time) time.Time {
	var spec schedule.Spec
	if json.Unmarshal(j.Declared.GetSchedule(), &spec) != nil {
		return now
	}
	last, err := schedule.Compile(spec)
	if err != nil || last.DelayKey() != "" {
		return now
	}
	last, _ = last.Anchor(j.Declared.GetAnchors(), now)
	// A cursor in the future is itself a fault.
	if next, ok := last.Next(time.UnixMicro(min(j.Progress.GetCursor(), now.UnixMicro()))); ok {
		return next
	}
	return time.Time{}
}

func hindrance(app *mirror.Snapshot, j *mirror.Job) string {
	switch {
	case j.Fault() != "":
		return "It is faulted: " + j.Fault()
	case !app.Claimed(j.Name):
		return "No live instance declares it. Delete it if it was removed on purpose."
	case app.Leader == nil:
		return "The app has no leader."
	}
	return "No instance takes it: see whether they are drained or lack its labels."
}

// closeOrphans ends the alerts of jobs and apps that are no more.
func (r review) closeOrphans(apps map[string]*mirror.Snapshot) {
	for s, i := range r.Incidents {
		switch {
		case !i.active() || s.App == "":
		case r.gone(s.App):
			r.clear(s, "The app has had no instance for "+field.FormatDuration(r.cfg.GoneAfter)+", and counts as shut down.")
		case apps[s.App] == nil || s.Job != "" && jobIn(apps, s.App, s.Job) == nil:
			r.clear(s, "It has been deleted.")
		case s.Kind == kindStuck && !apps[s.App].Stuck(s.Job): // its instance, the last, has died
			r.clear(s, "")
		}
	}
	for name := range r.Succeeded {
		if app, job, _ := strings.Cut(name, "/"); jobIn(apps, app, job) == nil {
			delete(r.Succeeded, name)
		}
	}
}

func jobIn(apps map[string]*mirror.Snapshot, app, job string) *mirror.Job {
	if apps[app] == nil {
		return nil
	}
	return apps[app].Job(job)
}
