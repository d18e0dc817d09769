package web

import (
	"net/http"

	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	appsPerPage = 10
	// troublesFirst is how many jobs in trouble stand above the apps.
	troublesFirst = 8
	// A job with more shards than this shows counts in place of single shards.
	maxCellsInRow = 48
	maxHolders    = 6
)

// extent is how much of an app a page shows.
type extent struct{ instances, jobs int32 }

func onItsOwn() extent { return extent{instances: 60, jobs: rowsPerPage} }

// amongOthers shares the page between apps, so that it stays quick however many there are.
func amongOthers(apps int) extent {
	return extent{instances: 12, jobs: int32(min(20, rowsPerPage/apps))}
}

// overview is the first page, or the same for a single app.
type overview struct {
	Search string
	// Attention is set if the page has only the jobs in trouble.
	Attention bool

	Troubles      []trouble
	TroubleCount  int32
	TroublePaging paging
	// AllTroubles leads to the rest of them, if there are more.
	AllTroubles string

	// Found stands in for Apps after a search.
	Found  *jobTable
	Apps   []appSection
	Paging paging
}

// trouble is a job that needs attention, with what may mend it.
type trouble struct {
	Job *apipb.Job
	// Failed is set if its last failure is that of its last run.
	Failed   bool
	Editable bool
	Actions  []form
}

type appSection struct {
	App           *apipb.App
	Instances     []*apipb.Instance
	MoreInstances int
	Jobs          jobTable
}

type jobTable struct {
	Rows   []jobRow
	Paging paging
}

type jobRow struct {
	Job *apipb.Job
	// WithApp is set where the row does not stand under its app.
	WithApp     bool
	Holders     []holder
	MoreHolders int
	// Open is the open run of a job with a shape, which has no holders.
	Open *apipb.Run
}

func (s *Site) loadOverview(r *http.Request, into *page) error {
	o, err := s.newOverview(r, into)
	if err != nil || o.Attention || o.Found != nil {
		return err
	}
	token := r.FormValue("page")
	list, err := s.API.ListApps(r.Context(), &apipb.ListAppsRequest{PageSize: appsPerPage, PageToken: token})
	if err != nil {
		return err
	}
	for _, app := range list.GetApps() {
		if err := s.addApp(r, into, app, amongOthers(len(list.GetApps())), ""); err != nil {
			return err
		}
	}
	o.Paging = newPaging(into.Self, token, list.GetNextPageToken()).counted(len(o.Apps), into.count(list.GetTotalSize(), "app"))
	return nil
}

func (s *Site) loadApp(r *http.Request, into *page) error {
	app, err := s.API.GetApp(r.Context(), &apipb.GetAppRequest{App: r.PathValue("app")})
	if err != nil {
		return err
	}
	into.Title = app.GetName()
	o, err := s.newOverview(r, into)
	if err != nil || o.Attention || o.Found != nil {
		return err
	}
	return s.addApp(r, into, app, onItsOwn(), r.FormValue("page"))
}

// newOverview fills in the jobs in trouble, or those that a search finds.
func (s *Site) newOverview(r *http.Request, into *page) (*overview, error) {
	o := &overview{Search: typed(r, "q"), Attention: r.FormValue("attention") != ""}
	into.Overview, into.Section = o, "overview"
	req := &apipb.ListJobsRequest{App: r.PathValue("app"), NameContains: o.Search, PageSize: rowsPerPage, PageToken: r.FormValue("page")}
	if o.Search != "" && !o.Attention {
		found, err := s.newJobTable(r, into, into.Self, req)
		o.Found = &found
		return o, err
	}
	req.NeedsAttention = true
	if !o.Attention {
		req.PageSize, req.PageToken = troublesFirst, ""
	}
	list, err := s.API.ListJobs(r.Context(), req)
	for _, j := range list.GetJobs() {
		o.Troubles = append(o.Troubles, newTrouble(into, j))
	}
	o.TroubleCount = list.GetTotalSize()
	if o.Attention {
		o.TroublePaging = newPaging(into.Self, req.GetPageToken(), list.GetNextPageToken())
	} else if list.GetNextPageToken() != "" {
		o.AllTroubles = withParam(r.URL.EscapedPath(), "attention", "1")
	}
	return o, err
}

func newTrouble(into *page, j *apipb.Job) trouble {
	last := j.GetLastRun()
	t := trouble{
		Job:      j,
		Failed:   j.GetLastFailure() != nil && (j.GetLastFailure().GetRunId() == last.GetId() || failures(last) > 0),
		Editable: into.Status.GetOperator() && j.GetFault() != "",
	}
	var forms []form
	if t.Failed && canRetry(last) {
		forms = append(forms, retryRun.onRun(last.GetId()))
	}
	if j.GetShape() == apipb.Shape_SHAPE_WORKFLOW && last.GetFailed() > 0 && j.GetOpenRuns() == 0 {
		forms = append(forms, resumeRun.onRun(last.GetId()))
	}
	if j.GetState() == apipb.JobState_JOB_STATE_ACTIVE && t.Failed {
		forms = append(forms, pause.onJob(j))
	}
	if j.GetStuck() {
		forms = append(forms, killJob.onJob(j))
	}
	if j.GetState() == apipb.JobState_JOB_STATE_UNCLAIMED {
		forms = append(forms, deleteJob.onJob(j))
	}
	t.Actions = into.offer(forms...)
	return t
}

func (s *Site) addApp(r *http.Request, into *page, app *apipb.App, show extent, token string) error {
	instances, err := s.API.ListInstances(r.Context(), &apipb.ListInstancesRequest{App: app.GetName(), PageSize: show.instances})
	if err != nil {
		return err
	}
	jobs, err := s.newJobTable(r, into, appURL(app.GetName()), &apipb.ListJobsRequest{App: app.GetName(), PageSize: show.jobs, PageToken: token})
	into.Overview.Apps = append(into.Overview.Apps, appSection{
		App:           app,
		Instances:     instances.GetInstances(),
		MoreInstances: int(instances.GetTotalSize()) - len(instances.GetInstances()),
		Jobs:          jobs,
	})
	return err
}

func (s *Site) newJobTable(r *http.Request, into *page, address string, req *apipb.ListJobsRequest) (jobTable, error) {
	list, err := s.API.ListJobs(r.Context(), req)
	var table jobTable
	for _, j := range list.GetJobs() {
		row := s.newJobRow(r, into, j)
		row.WithApp = into.Overview.Search != ""
		table.Rows = append(table.Rows, row)
	}
	table.Paging = newPaging(address, req.GetPageToken(), list.GetNextPageToken()).counted(len(table.Rows), into.count(list.GetTotalSize(), "job"))
	return table, err
}

func (s *Site) newJobRow(r *http.Request, into *page, j *apipb.Job) jobRow {
	if j.GetShape() != apipb.Shape_SHAPE_UNSPECIFIED {
		return jobRow{Job: j, Open: s.openRun(r, j)}
	}
	var shards []cell
	if j.GetShards() <= maxCellsInRow {
		// If the job has just gone, its row shows the counts this one last time.
		list, _ := s.API.ListAssignments(r.Context(), &apipb.ListAssignmentsRequest{App: j.GetApp(), Job: j.GetName()})
		shards = cells(list.GetAssignments(), s.lastFailures(r, into, j))
	}
	row := jobRow{Job: j, Holders: holders(j, shards)}
	if extra := len(row.Holders) - maxHolders; extra > 0 {
		// The last row stays, since that is where the unassigned shards are.
		row.Holders = append(row.Holders[:maxHolders-1], row.Holders[len(row.Holders)-1])
		row.MoreHolders = extra
	}
	return row
}
