package alert

import (
	"fmt"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
)

// The leader's reasons for skipping missed fires start with these.
const (
	// The newest of the fires runs late, or is skipped as too late.
	reasonMissed       = "missed, "
	reasonTooLate      = "missed by"
	reasonWindowPassed = "the run window passed"
)

// takeRun notes a run that has ended, or a row of skipped fires. j is the job
// as it stands now, and nil if it has been deleted.
func (r review) takeRun(run *apipb.Run, j *mirror.Job) {
	about := func(kind Kind) subject { return subject{kind, run.App, run.Job} }
	ended := run.EndTime.AsTime()
	if run.Outcome == apipb.Outcome_OUTCOME_SUCCEEDED {
		r.Succeeded[about("").name()] = ended
	}
	// A new database is filled with days of runs, of which only the last is news.
	if ended.Before(r.Born) && (j == nil || ended.UnixMicro() < j.Progress.GetLast().GetEndedAt()) {
		return
	}
	if run.Id == "" {
		if r.missed(run) {
			r.raiseByRun(about(kindDidNotRun), finding{Summary: describeSkips(run), Since: run.FireTime.AsTime()})
		}
		return
	}
	if run.Outcome != apipb.Outcome_OUTCOME_SKIPPED && r.Incidents[about(kindDidNotRun)].AwaitsRun {
		r.clear(about(kindDidNotRun), "")
	}
	switch run.Outcome {
	case apipb.Outcome_OUTCOME_SUCCEEDED, apipb.Outcome_OUTCOME_PARTIAL:
		closure := ""
		if run.Shape == apipb.Shape_SHAPE_TASKS { // other tasks mend nothing
			closure = "Later tasks have succeeded. Those that failed stay listed until they are retried."
		}
		r.clear(about(kindFailed), closure)
		r.clear(about(kindLost), closure)
	case apipb.Outcome_OUTCOME_FAILED:
		if !r.toldByStep(run) {
			r.raiseByRun(about(kindFailed), finding{describeFailure(run, run.Failed, "failed"), run.Id, ended})
		}
	default:
	}
	if run.Lost > 0 {
		r.raiseByRun(about(kindLost), finding{describeFailure(run, run.Lost, "lost"), run.Id, ended})
	}
}

// toldByStep reports whether a workflow's run has failed in just one step, whose
// own alert names the workflow and reaches every channel that the workflow's would.
func (r review) toldByStep(run *apipb.Run) bool {
	own, stepRun := subject{kindFailed, run.App, run.Job}, run.Failure.GetStepRunId()
	app, job, _, isStep := store.SplitRunID(stepRun)
	if !isStep || run.Failed > 1 || app != run.App || r.Incidents[own].active() {
		return false
	}
	step := subject{kindFailed, app, job}
	for _, channel := range r.cfg.Channels {
		if channel.Filter.matches(own) && !channel.Filter.matches(step) {
			return false
		}
	}
	return r.Incidents[step].active() && r.Incidents[step].RunID == stepRun
}

// missed reports whether skipped fires are worth an alert. Those that a late run
// made up for are not, if the wait was short or has had an alert of its own.
func (r review) missed(skips *apipb.Run) bool {
	if !strings.HasPrefix(skips.Reason, reasonMissed) {
		return strings.HasPrefix(skips.Reason, reasonTooLate) || strings.HasPrefix(skips.Reason, reasonWindowPassed)
	}
	first := skips.FireTime.AsTime()
	explains := func(s subject) bool {
		i, found := r.Incidents[s]
		return found && i.Since.Before(skips.EndTime.AsTime()) && (i.Clear.IsZero() || i.Clear.After(first))
	}
	return skips.EndTime.AsTime().Sub(first) > r.cfg.Grace &&
		!explains(subject{Kind: kindEtcd}) && !explains(subject{Kind: kindNoInstance, App: skips.App})
}

func describeSkips(skips *apipb.Run) string {
	first := stamp(skips.FireTime.AsTime())
	if skips.Fires <= 1 {
		return fmt.Sprintf("The fire of %s was skipped: %s", first, skips.Reason)
	}
	count := fmt.Sprint(skips.Fires)
	if skips.AtLeast {
		count = "At least " + count
	}
	return fmt.Sprintf("%s fires from %s on were skipped: %s", count, first, skips.Reason)
}

// units has what the shards of each shape are called.
var units = map[apipb.Shape]string{
	apipb.Shape_SHAPE_UNSPECIFIED: "shards",
	apipb.Shape_SHAPE_MAP:         "subtasks",
	apipb.Shape_SHAPE_TASKS:       "tasks",
	apipb.Shape_SHAPE_WORKFLOW:    "steps",
}

func describeFailure(run *apipb.Run, shards int32, verb string) string {
	text := fmt.Sprintf("%d of %d %s %s in the run of ", shards, run.Shards, units[run.Shape], verb)
	switch {
	case shards > 0:
	case run.Shape == apipb.Shape_SHAPE_MAP:
		text = "The map failed in the run of "
	default:
		text = "A listener failed in the run of "
	}
	text += stamp(run.FireTime.AsTime())
	if p := run.Parent; p != nil {
		text += fmt.Sprintf(", which is step %s of workflow %s/%s", p.Step, p.App, p.Workflow)
	}
	if f := run.Failure; f != nil {
		text += ". " + culprit(f)
		if f.Instance != "" {
			text += " on " + f.Instance
		}
		text += ": " + f.Error
	}
	return oneLine(text)
}

func culprit(f *apipb.Failure) string {
	switch {
	case f.Listener == "split" || f.Listener == "reduce":
		return "The " + f.Listener
	case f.Listener != "":
		return "The " + f.Listener + " listener"
	case f.Step != "":
		return "Step " + f.Step
	case f.Task != "":
		return fmt.Sprintf("Task %q", f.Task)
	}
	return fmt.Sprint("Shard ", f.Shard)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }
