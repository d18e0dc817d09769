package web

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/shardcron/shardcron/proto/apipb"
)

// maxUndeclared is how many steps a page names as lacking their job.
const maxUndeclared = 3

// flow is a workflow's graph and list of steps, as declared or in one run.
type flow struct {
	// Run is nil for the graph as it is declared.
	Run *apipb.Run
	// Latest is set on the workflow's own page, if there is a run to show.
	Latest    *apipb.Run
	App, Zone string
	// Base is the page's address without a choice of steps.
	Base   string
	Total  int32
	Counts []stepCount

	Undeclared     []*apipb.Step
	MoreUndeclared int

	Drawing drawing
	// Outline has every step, if Drawing has only those near Focus.
	Outline [][]*apipb.Step
	Focus   *apipb.Step

	// State and Step are the list's filters, as the URL has them.
	State, Step string
	// Unknown is set if Step names none.
	Unknown bool
	Rows    []stepRow
	Paging  paging
}

type stepCount struct {
	State apipb.StepState
	Count int32
}

type stepRow struct {
	*apipb.Step
	// Earlier is the first few of the steps that it comes after.
	Earlier     []string
	MoreEarlier int
	Actions     []form
}

// firstFew splits a list into what a page has room for, and the number of the rest.
func firstFew[T any](all []T, room int) (shown []T, more int) {
	shown = all[:min(len(all), room)]
	return shown, len(all) - len(shown)
}

func newFlow(r *http.Request, into *page, steps *apipb.Steps, app, zone string) *flow {
	g := newGraph(steps.GetSteps())
	f := &flow{
		Run: steps.GetRun(), App: app, Zone: zone, Total: int32(len(g.steps)), State: r.FormValue("state"), Step: typed(r, "step"),
		Base: withParam(r.URL.EscapedPath(), "declared", r.FormValue("declared")),
	}
	if f.Total == 0 {
		return f
	}
	f.noteUndeclared(g.steps)
	counts := map[apipb.StepState]int32{}
	for _, step := range g.steps {
		counts[step.GetState()]++
	}
	for _, state := range stepUrgency {
		if counts[state] > 0 && state != apipb.StepState_STEP_STATE_UNSPECIFIED {
			f.Counts = append(f.Counts, stepCount{state, counts[state]})
		}
	}

	drawn, listed := g.all(), g.all()
	focus, chosen := g.named[f.Step]
	if chosen {
		listed = slices.Concat([]int{focus}, g.before[focus], g.after[focus])
	} else {
		focus, f.Unknown = slices.MinFunc(drawn, g.byUrgency), f.Step != ""
	}
	if len(drawn) > maxStepsDrawn {
		drawn, f.Outline = g.near(focus), g.outline()
	}
	f.Focus, f.Drawing = g.steps[focus], g.draw(drawn)
	f.list(r, into, g, listed)
	return f
}

func (f *flow) noteUndeclared(steps []*apipb.Step) {
	lacking := slices.DeleteFunc(slices.Clone(steps), func(s *apipb.Step) bool { return !s.GetUndeclared() })
	f.Undeclared, f.MoreUndeclared = firstFew(lacking, maxUndeclared)
}

// list fills in one page of the steps with these indexes.
func (f *flow) list(r *http.Request, into *page, g graph, listed []int) {
	listed = slices.DeleteFunc(listed, func(i int) bool { return f.State != "" && slug(g.steps[i].GetState()) != f.State })
	token, next := r.FormValue("page"), ""
	from, _ := strconv.Atoi(token) // any other token is the first page's
	from = min(max(from, 0), len(listed))
	shown, more := firstFew(listed[from:], rowsPerPage)
	if more > 0 {
		next = strconv.Itoa(from + len(shown))
	}
	for _, i := range shown {
		row := stepRow{Step: g.steps[i]}
		row.Earlier, row.MoreEarlier = firstFew(row.GetAfter(), 4)
		if state := row.GetState(); state == apipb.StepState_STEP_STATE_WAITING || state == apipb.StepState_STEP_STATE_RUNNING {
			row.Actions = into.offer(killStep.onRun(f.Run.GetId()).of("shard", strconv.Itoa(i), row.GetName()))
		}
		f.Rows = append(f.Rows, row)
	}
	f.Paging = newPaging(into.Self, token, next).counted(len(shown), into.count(int32(len(listed)), "step")).at("steps")
}

// addWorkflow shows the workflow's latest run, unless the reader asks for it as declared.
func (s *Site) addWorkflow(r *http.Request, into *page, p *jobPage) error {
	declared, err := s.API.GetJobSteps(r.Context(), jobRequest(r))
	if err != nil {
		return err
	}
	shown := declared
	// Without the history's database the page goes on with what is declared.
	latest, _ := s.API.GetRunSteps(r.Context(), &apipb.GetRunRequest{RunId: s.latestRun(r, p.Job).GetId()})
	if len(latest.GetSteps()) > 0 && r.FormValue("declared") == "" {
		shown = latest
	}
	p.Flow = newFlow(r, into, shown, p.Job.GetApp(), p.Job.GetZone())
	if len(latest.GetSteps()) > 0 {
		p.Flow.Latest = latest.GetRun()
	}
	if shown.GetRun().GetEndTime() != nil {
		p.Flow.noteUndeclared(declared.GetSteps()) // the next run would wait
	}
	if latest.GetResumable() {
		p.Actions = append(into.offer(resumeRun.onRun(latest.GetRun().GetId())), p.Actions...)
	}
	return nil
}

func (s *Site) addRunSteps(r *http.Request, into *page, p *runPage) error {
	steps, err := s.API.GetRunSteps(r.Context(), &apipb.GetRunRequest{RunId: p.Run.GetId()})
	if err != nil {
		return err
	}
	p.Flow = newFlow(r, into, steps, p.Run.GetApp(), p.Zone)
	switch {
	case p.Run.GetOutcome() == apipb.Outcome_OUTCOME_UNSPECIFIED:
		p.Actions = into.offer(killWholeRun.onRun(p.Run.GetId()))
	case steps.GetResumable():
		p.Actions = into.offer(resumeRun.onRun(p.Run.GetId()))
	}
	return nil
}

type workflowsPage struct {
	Scope  scope
	Rows   []workflowRow
	Paging paging
}

type workflowRow struct {
	jobRow
	Actions []form
}

func (s *Site) loadWorkflows(r *http.Request, into *page) error {
	f, err := s.readScope(r)
	if err != nil {
		return err
	}
	token := r.FormValue("page")
	list, err := s.API.ListJobs(r.Context(), &apipb.ListJobsRequest{App: f.App, Shape: apipb.Shape_SHAPE_WORKFLOW, PageSize: rowsPerPage, PageToken: token})
	if err != nil {
		return err
	}
	p := &workflowsPage{Scope: f}
	for _, j := range list.GetJobs() {
		row := workflowRow{s.newJobRow(r, into, j), into.offer(triggerWhole.onJob(j), pauseOrResume(j))}
		row.WithApp = true
		p.Rows = append(p.Rows, row)
	}
	p.Paging = newPaging(into.Self, token, list.GetNextPageToken()).counted(len(p.Rows), into.count(list.GetTotalSize(), "workflow"))
	into.Title, into.Section, into.Workflows = into.t("Workflows"), "workflows", p
	return nil
}
