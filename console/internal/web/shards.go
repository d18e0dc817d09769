package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	shardsPerPage = 100
	// maxCellsInMap is the most shards that a job's map shows singly.
	maxCellsInMap = 256
	// failuresPatience bounds a page's wait for a history that is behind or down. A map is of use without it.
	failuresPatience = 500 * time.Millisecond
)

// addShards fills in the list of shards, and the map.
func (s *Site) addShards(r *http.Request, into *page, p *jobPage) error {
	p.State, p.From = r.FormValue("state"), typed(r, "from")
	req := &apipb.ListAssignmentsRequest{App: p.Job.GetApp(), Job: p.Job.GetName(), PageSize: shardsPerPage, PageToken: r.FormValue("page")}
	from, err := into.shardField(r, "from")
	if err != nil {
		return err
	}
	state, known := apipb.ShardState_value["SHARD_STATE_"+strings.ToUpper(cmp.Or(p.State, "unspecified"))]
	if !known {
		return invalid(into.t("%s is %.40q; choose one on the page.", "state", p.State))
	}
	req.FromShard, req.State = *cmp.Or(from, new(int32)), apipb.ShardState(state)
	list, err := s.API.ListAssignments(r.Context(), req)
	if err != nil {
		return err
	}
	failed := s.lastFailures(r, into, p.Job)
	p.Shards = cells(list.GetAssignments(), failed)
	p.Paging = newPaging(into.Self, req.GetPageToken(), list.GetNextPageToken()).counted(len(p.Shards), into.count(list.GetTotalSize(), "shard"))

	var held []*apipb.ShardCounts
	for _, h := range p.Job.GetHoldings() {
		held = append(held, h.GetShards())
	}
	p.Counts = stateCounts(held...)
	mapped, err := s.mapShards(r, p.Job, min(req.GetFromShard(), max(0, p.Job.GetShards()-1))/mapShards*mapShards)
	p.Holders = holders(p.Job, cells(mapped, failed))
	if p.Job.GetShards() > maxCellsInMap && len(mapped) > 0 {
		p.Folded = &block{First: mapped[0].GetShard(), Last: mapped[len(mapped)-1].GetShard()}
		fold(p.Holders, p.Folded.First, p.Folded.Last)
	}
	return err
}

func (s *Site) mapShards(r *http.Request, j *apipb.Job, from int32) (shards []*apipb.Assignment, err error) {
	for token := ""; ; {
		list, err := s.API.ListAssignments(r.Context(), &apipb.ListAssignmentsRequest{
			App: j.GetApp(), Job: j.GetName(), FromShard: from, PageSize: maxPageSize, PageToken: token,
		})
		shards, token = append(shards, list.GetAssignments()...), list.GetNextPageToken()
		if token == "" || len(shards) >= mapShards {
			return shards, err
		}
	}
}

// lastFailures returns the shards that failed or were lost in a job's last run,
// as far as one page of the API has them.
func (s *Site) lastFailures(r *http.Request, into *page, j *apipb.Job) shardSet {
	last := j.GetLastRun()
	if failures(last) == 0 {
		return nil
	}
	if into.failuresDeadline.IsZero() {
		into.failuresDeadline = time.Now().Add(failuresPatience)
	}
	ctx, cancel := context.WithDeadline(r.Context(), into.failuresDeadline)
	defer cancel()
	list, _ := s.API.ListRunShards(ctx, &apipb.ListRunShardsRequest{RunId: last.GetId(), Troubled: true, PageSize: maxPageSize})
	failed := shardSet{}
	for _, shard := range list.GetShards() {
		if outcome := shard.GetOutcome(); shard.GetListener() == "" && (outcome == apipb.Outcome_OUTCOME_FAILED || outcome == apipb.Outcome_OUTCOME_LOST) {
			failed[shard.GetShard()] = true
		}
	}
	return failed
}
