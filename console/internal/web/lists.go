package web

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/shardcron/shardcron/proto/apipb"
)

const rowsPerPage = 50

// scope is a filter by app and job, as the URL has it.
type scope struct {
	App, Job string
	// Apps are the names to suggest.
	Apps []*apipb.App
}

// readScope also takes a job as "app/job", which is how pages write it.
func (s *Site) readScope(r *http.Request) (scope, error) {
	f := scope{App: typed(r, "app"), Job: typed(r, "job")}
	if app, job, ok := strings.Cut(f.Job, "/"); ok {
		f.App, f.Job = app, job
	}
	list, err := s.API.ListApps(r.Context(), &apipb.ListAppsRequest{})
	f.Apps = list.GetApps()
	if f.App == "" && f.Job != "" && len(f.Apps) == 1 {
		f.App = f.Apps[0].GetName()
	}
	return f, err
}

type runTable struct {
	Runs []*apipb.Run
	Zone string
	// OneJob leaves out the column that names the job.
	OneJob bool
}

type historyPage struct {
	Scope             scope
	Outcome, From, To string
	Outcomes          []apipb.Outcome
	Table             runTable
	Paging            paging
	// Fault is what is wrong with the filters. They stay on the page, to be mended.
	Fault string
}

func (s *Site) loadHistory(r *http.Request, into *page) (err error) {
	p := &historyPage{Outcome: r.FormValue("outcome"), From: typed(r, "from"), To: typed(r, "to"), Table: runTable{Zone: "UTC"}}
	if p.Scope, err = s.readScope(r); err != nil {
		return err
	}
	if p.Scope.Job != "" {
		p.Table.Zone = s.zoneOf(r, p.Scope.App, p.Scope.Job)
	}
	req := &apipb.ListRunsRequest{App: p.Scope.App, Job: p.Scope.Job, PageSize: rowsPerPage, PageToken: r.FormValue("page")}
	for i := 1; i < len(apipb.Outcome_name); i++ {
		outcome := apipb.Outcome(i)
		p.Outcomes = append(p.Outcomes, outcome)
		if slug(outcome) == p.Outcome {
			req.Outcomes = append(req.Outcomes, outcome)
		}
	}
	var badOutcome, badFrom, badTo error
	if p.Outcome != "" && req.Outcomes == nil {
		badOutcome = invalid(into.t("%s is %.40q; choose one on the page.", "outcome", p.Outcome))
	}
	req.From, badFrom = into.timeField(r, "from", p.Table.Zone)
	req.To, badTo = into.timeField(r, "to", p.Table.Zone)
	var list *apipb.ListRunsResponse
	if err = cmp.Or(badOutcome, badFrom, badTo); err == nil {
		list, err = s.API.ListRuns(r.Context(), req)
	}
	p.Table.Runs, p.Paging, p.Fault = list.GetRuns(), newPaging(into.Self, req.GetPageToken(), list.GetNextPageToken()), explain(err)
	into.Title, into.Section, into.History, into.code = into.t("History"), "history", p, httpStatus(err)
	return nil
}

type auditPage struct {
	Scope   scope
	Entries []*apipb.AuditEntry
	Paging  paging
	Fault   string
}

func (s *Site) loadAudit(r *http.Request, into *page) error {
	f, err := s.readScope(r)
	if err != nil {
		return err
	}
	token := r.FormValue("page")
	list, err := s.API.ListAudit(r.Context(), &apipb.ListAuditRequest{App: f.App, Job: f.Job, PageSize: rowsPerPage, PageToken: token})
	into.Audit = &auditPage{f, list.GetEntries(), newPaging(into.Self, token, list.GetNextPageToken()), explain(err)}
	into.Title, into.Section, into.code = into.t("Audit trail"), "audit", httpStatus(err)
	return nil
}

// maxAlerts keeps the page quick when every job fails at once.
const maxAlerts = 200

type alertsPage struct {
	Alerts []*apipb.Alert
	More   int
}

func (s *Site) loadAlerts(r *http.Request, into *page) error {
	list, err := s.API.ListAlerts(r.Context(), &apipb.ListAlertsRequest{})
	shown, more := firstFew(list.GetAlerts(), maxAlerts)
	into.Title, into.Section, into.Alerts = into.t("Alerts"), "alerts", &alertsPage{shown, more}
	return err
}

type instancesPage struct {
	Scope  scope
	Rows   []instanceRow
	Paging paging
}

type instanceRow struct {
	*apipb.Instance
	Actions []form
}

func (s *Site) loadInstances(r *http.Request, into *page) error {
	f, err := s.readScope(r)
	if err != nil {
		return err
	}
	token := r.FormValue("page")
	list, err := s.API.ListInstances(r.Context(), &apipb.ListInstancesRequest{App: f.App, PageSize: rowsPerPage, PageToken: token})
	if err != nil {
		return err
	}
	p := &instancesPage{Scope: f}
	for _, instance := range list.GetInstances() {
		a := drain
		if instance.GetDrained() {
			a = undrain
		}
		p.Rows = append(p.Rows, instanceRow{instance, into.offer(a.onInstance(instance))})
	}
	p.Paging = newPaging(into.Self, token, list.GetNextPageToken()).counted(len(p.Rows), into.count(list.GetTotalSize(), "instance"))
	into.Title, into.Section, into.Instances = into.t("Instances"), "instances", p
	return nil
}
