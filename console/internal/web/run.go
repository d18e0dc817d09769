package web

import (
	"fmt"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	lanesPerPage = 50
	linesPerPage = 300
)

type runPage struct {
	Run     *apipb.Run
	Self    string
	Zone    string
	Actions []form
	// Flow is set for a workflow, which has no lanes or log of its own. Phases is set for a map.
	Flow   *flow
	Phases *phases

	Lanes []lane
	// Span is the length of the timeline.
	Span     string
	Troubled bool
	Paging   paging

	Log logView
}

// lane is one row of the timeline.
type lane struct {
	*apipb.RunShard
	Spans []span
}

type span struct {
	*apipb.Attempt
	X, Width string
}

type logView struct {
	Lines []logLine
	// Shard is the filter, as the URL has it.
	Shard string
	// Tail is set while the view follows the end. Next is the token of the
	// page after this one, if there is any.
	Tail bool
	Next string
}

type logLine struct {
	*apipb.LogLine
	// Key tells the line from its neighbours as they scroll by.
	Key, Clock string
	// Lane is its shard's number, or the name of a listener, split or reduce.
	Lane string
}

// canRetry is false for other shapes: a map's payloads are gone, a task is
// retried by its key, and a workflow is resumed.
func canRetry(run *apipb.Run) bool {
	return run.GetShape() == apipb.Shape_SHAPE_UNSPECIFIED && run.GetEndTime() != nil && failures(run)+run.GetCancelled() > 0
}

// failures is how many of a run's shards failed or were lost.
func failures(run *apipb.Run) int32 { return run.GetFailed() + run.GetLost() }

// ended is how many of a run's shards have an outcome.
func ended(run *apipb.Run) int32 {
	return run.GetSucceeded() + run.GetFailed() + run.GetLost() + run.GetCancelled() + run.GetSkipped()
}

func (s *Site) loadRun(r *http.Request, into *page) error {
	run, err := s.API.GetRun(r.Context(), &apipb.GetRunRequest{RunId: r.PathValue("run")})
	if status.Code(err) == codes.NotFound && into.Done != "" {
		into.Title, into.Problem = into.t("Waiting for the run"), into.t("This page fills in as soon as the app's leader has taken the request.")
		return nil
	}
	if err != nil {
		return err
	}
	p := &runPage{
		Run: run, Self: into.Self, Zone: s.zoneOf(r, run.GetApp(), run.GetJob()), Troubled: r.FormValue("troubled") != "",
	}
	if run.GetShape() == apipb.Shape_SHAPE_WORKFLOW {
		err = s.addRunSteps(r, into, p)
	} else {
		err = s.addLanes(r, into, p)
	}
	if err != nil {
		return err
	}
	into.Title, into.Section, into.Run = run.GetId(), "history", p
	return nil
}

// addLanes fills in the page of a run whose shards go to handlers.
func (s *Site) addLanes(r *http.Request, into *page, p *runPage) error {
	run := p.Run
	if run.GetOutcome() == apipb.Outcome_OUTCOME_UNSPECIFIED {
		p.Actions = into.offer(killRun.onRun(run.GetId()))
	} else if canRetry(run) {
		p.Actions = into.offer(retryRun.onRun(run.GetId()))
	}
	token := r.FormValue("page")
	list, err := s.API.ListRunShards(r.Context(), &apipb.ListRunShardsRequest{
		RunId: run.GetId(), Troubled: p.Troubled, PageSize: lanesPerPage, PageToken: token,
	})
	if err != nil {
		return err
	}
	p.Lanes, p.Span = timeline(run, list.GetShards())
	p.Paging = newPaging(into.Self, token, list.GetNextPageToken()).counted(len(p.Lanes), into.parts(list.GetTotalSize(), run.GetShape()))
	if run.GetShape() == apipb.Shape_SHAPE_MAP {
		if p.Phases, err = s.loadPhases(r, run); err != nil {
			return err
		}
	}
	return s.addLog(r, into, p)
}

// zoneOf returns a job's zone, or UTC for a job that is no more.
func (s *Site) zoneOf(r *http.Request, app, job string) string {
	j, _ := s.API.GetJob(r.Context(), &apipb.GetJobRequest{App: app, Job: job})
	if j.GetZone() == "" {
		return "UTC"
	}
	return j.GetZone()
}

// timeline lays attempts on one axis. It stretches to hold them all, since they
// are timed by other clocks than the run.
func timeline(run *apipb.Run, shards []*apipb.RunShard) (rows []lane, length string) {
	var first, last time.Time
	include := func(i interval) {
		if i.GetStartTime() == nil {
			return
		}
		start := i.GetStartTime().AsTime()
		if first.IsZero() || start.Before(first) {
			first = start
		}
		if end := start.Add(elapsed(i)); end.After(last) {
			last = end
		}
	}
	include(run)
	for _, shard := range shards {
		for _, attempt := range shard.GetAttempts() {
			include(attempt)
		}
	}
	whole := max(last.Sub(first), time.Millisecond)
	const thinnest = 0.006
	for _, shard := range shards {
		l := lane{RunShard: shard}
		for _, attempt := range shard.GetAttempts() {
			s := span{Attempt: attempt}
			if start := attempt.GetStartTime(); start != nil {
				s.X = percent(min(1-thinnest, start.AsTime().Sub(first).Seconds()/whole.Seconds()))
				s.Width = percent(max(thinnest, elapsed(attempt).Seconds()/whole.Seconds()))
			}
			l.Spans = append(l.Spans, s)
		}
		rows = append(rows, l)
	}
	return rows, brief(whole)
}

// addLog follows the log's end, unless "log" is "start" or a page's token.
func (s *Site) addLog(r *http.Request, into *page, p *runPage) error {
	shard, err := into.shardField(r, "shard")
	if err != nil {
		return err
	}
	at := r.FormValue("log")
	req := &apipb.ListLogsRequest{RunId: p.Run.GetId(), Shard: shard, PageSize: linesPerPage, Tail: at == ""}
	if at != "start" {
		req.PageToken = at
	}
	list, err := s.API.ListLogs(r.Context(), req)
	if err != nil {
		return err
	}
	p.Log = logView{Shard: typed(r, "shard"), Tail: req.GetTail()}
	if list.GetMore() && !req.GetTail() {
		p.Log.Next = list.GetNextPageToken()
	}
	zone, seen := location(p.Zone), map[string]int{}
	for _, line := range list.GetLines() {
		at := line.GetTime().AsTime()
		key := fmt.Sprintf("%d.%d", line.GetShard(), at.UnixMicro())
		seen[key]++
		p.Log.Lines = append(p.Log.Lines, logLine{
			line, fmt.Sprintf("%s.%d", key, seen[key]), at.In(zone).Format("15:04:05.000"), lanes.Name(int(line.GetShard())),
		})
	}
	return nil
}
