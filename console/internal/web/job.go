package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	recentRuns = 6
	// maxPageSize is the API's.
	maxPageSize = 1000
)

type jobPage struct {
	Job     *apipb.Job
	Actions []form
	// Remedies stand beside the last failure.
	Remedies []form
	// Editable is set for an operator.
	Editable bool
	// Preview is nil if the job's settings are at fault.
	Preview  *apipb.PreviewJobResponse
	Settings []settingLine
	Chart    chart
	Runs     runTable
	// HistoryError is why there are no runs to show, if the database failed.
	HistoryError string

	// One of these stands in for the shards of a job with a shape. Phases is nil until a map has run.
	Flow   *flow
	Phases *phases
	Tasks  *taskList

	Holders []holder
	// Folded is the range of shards in the map, if it shows blocks.
	Folded *block
	// Counts is the whole job's, whatever the page shows of it.
	Counts []stateCount
	Shards []cell
	// State and From are the filters, as the URL has them.
	State, From string
	Paging      paging
}

type settingLine struct {
	*apipb.Setting
	Actions []form
}

func inUse(s *apipb.Setting) bool {
	return s.GetValue() != "" || s.GetDeclared() != "" || s.GetOverridden()
}

func jobRequest(r *http.Request) *apipb.GetJobRequest {
	return &apipb.GetJobRequest{App: r.PathValue("app"), Job: r.PathValue("job")}
}

func (s *Site) loadJob(r *http.Request, into *page) error {
	j, err := s.API.GetJob(r.Context(), jobRequest(r))
	if err != nil {
		return err
	}
	p := &jobPage{Job: j, Editable: into.Status.GetOperator(), Actions: into.offer(jobActions(j)...)}
	if err := s.addWork(r, into, p); err != nil {
		return err
	}
	if last := j.GetLastRun(); canRetry(last) && last.GetId() == j.GetLastFailure().GetRunId() {
		p.Remedies = into.offer(retryRun.onRun(last.GetId()))
	}
	var plain []settingLine
	for _, setting := range j.GetSettings() {
		if !inUse(setting) || setting.GetKey() == "steps" && !setting.GetOverridden() { // the graph shows those
			continue
		}
		if !setting.GetOverridden() {
			plain = append(plain, settingLine{Setting: setting})
			continue
		}
		f := resetOverride.onJob(j).of("key", setting.GetKey(), setting.GetKey())
		p.Settings = append(p.Settings, settingLine{setting, into.offer(f)})
	}
	p.Settings = append(p.Settings, plain...) // overrides first
	// The page is most needed when parts fail, so it goes on without these two.
	p.Preview, _ = s.API.PreviewJob(r.Context(), &apipb.PreviewJobRequest{App: j.GetApp(), Job: j.GetName()})
	list, err := s.API.ListRuns(r.Context(), &apipb.ListRunsRequest{App: j.GetApp(), Job: j.GetName(), PageSize: chartRuns})
	runs := list.GetRuns()
	p.Chart, p.HistoryError = newChart(runs), explain(err)
	p.Runs = runTable{Runs: runs[:min(len(runs), recentRuns)], Zone: j.GetZone(), OneJob: true}
	into.Title, into.Job = j.GetApp()+"/"+j.GetName(), p
	return nil
}

// addWork fills in the part of a job's page that depends on its shape.
func (s *Site) addWork(r *http.Request, into *page, p *jobPage) error {
	switch p.Job.GetShape() {
	case apipb.Shape_SHAPE_WORKFLOW:
		into.Section = "workflows"
		return s.addWorkflow(r, into, p)
	case apipb.Shape_SHAPE_TASKS:
		return s.addTasks(r, into, p)
	case apipb.Shape_SHAPE_MAP:
		if run := s.latestRun(r, p.Job); run != nil {
			if phases, err := s.loadPhases(r, run); err == nil { // or else the list of runs says what is wrong
				p.Phases = phases
			}
		}
		return nil
	default:
		into.offer(disableShard.onJob(p.Job), enableShard.onJob(p.Job))
		return s.addShards(r, into, p)
	}
}

// openRun returns a run of the job that has started and not ended, or nil.
func (s *Site) openRun(r *http.Request, j *apipb.Job) *apipb.Run {
	if j.GetOpenRuns() == 0 {
		return nil
	}
	req := &apipb.ListRunsRequest{App: j.GetApp(), Job: j.GetName(), PageSize: min(j.GetOpenRuns()+j.GetQueuedRuns(), maxPageSize)}
	list, _ := s.API.ListRuns(r.Context(), req) // a page is of use without it
	for _, run := range list.GetRuns() {
		if run.GetStartTime() != nil && run.GetEndTime() == nil {
			return run
		}
	}
	return nil
}

func (s *Site) latestRun(r *http.Request, j *apipb.Job) *apipb.Run {
	return cmp.Or(s.openRun(r, j), j.GetLastRun())
}

func pauseOrResume(j *apipb.Job) form {
	if j.GetPaused() {
		return resume.onJob(j)
	}
	return pause.onJob(j)
}

// jobActions leaves out what the service would refuse for this kind of job.
func jobActions(j *apipb.Job) []form {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(j.GetSettings(), func(s *apipb.Setting) bool {
			return slices.Contains(keys, s.GetKey()) && s.GetValue() != ""
		})
	}
	var forms []form
	switch {
	case j.GetShape() == apipb.Shape_SHAPE_TASKS:
		forms = append(forms, enqueueTask.onJob(j))
	case j.GetShape() != apipb.Shape_SHAPE_UNSPECIFIED:
		forms = append(forms, triggerWhole.onJob(j))
	case !has("always_on", "run_window"):
		forms = append(forms, trigger.onJob(j))
	}
	forms = append(forms, pauseOrResume(j))
	if has("cron", "every", "interval", "at", "triggers") {
		forms = append(forms, backfill.onJob(j))
	}
	forms = append(forms, killJob.onJob(j))
	if slices.Contains([]apipb.JobState{
		apipb.JobState_JOB_STATE_UNCLAIMED, apipb.JobState_JOB_STATE_OFFLINE, apipb.JobState_JOB_STATE_FAULTED,
	}, j.GetState()) {
		forms = append(forms, deleteJob.onJob(j))
	}
	return forms
}
