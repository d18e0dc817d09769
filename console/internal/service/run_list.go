package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/apipb"
)

// unfinishedToken starts the page tokens that lie among the unfinished runs.
const unfinishedToken = "open."

// ListRuns returns a page of the unfinished runs, and after them of the history.
func (s *Service) ListRuns(ctx context.Context, req *apipb.ListRunsRequest) (*apipb.ListRunsResponse, error) {
	if req.GetJob() != "" && req.GetApp() == "" {
		return nil, status.Error(codes.InvalidArgument, "job is set and app is not; set both, or app alone")
	}
	after, amongUnfinished := strings.CutPrefix(req.GetPageToken(), unfinishedToken)
	if after != "" && !amongUnfinished {
		return s.history.ListRuns(ctx, req)
	}
	req = proto.CloneOf(req)
	req.PageToken = after
	page, err := newPager(req)
	if err != nil {
		return nil, err
	}
	// The history also answers while etcd has not been read, and for an app that etcd has lost.
	apps, stale, _ := s.read(req.GetApp())
	var runs []*apipb.Run
	for _, u := range matchingUnfinished(apps, req) {
		if page.takes(u.position()) {
			runs = append(runs, u.describe())
		}
	}
	if page.room == 0 {
		return &apipb.ListRunsResponse{Runs: runs, NextPageToken: unfinishedToken + page.last.token()}, nil
	}

	if !stale {
		snapshots := make([]*mirror.Snapshot, len(apps))
		for i, app := range apps {
			snapshots[i] = app.Snapshot
		}
		s.awaitCopy(ctx, listPatience, snapshots...)
	}
	req.PageToken, req.PageSize = "", page.room
	out, err := s.history.ListRuns(ctx, req)
	if err != nil {
		return nil, err
	}
	// One that has ended since the mirror was read is listed as it ended.
	runs = slices.DeleteFunc(runs, func(open *apipb.Run) bool {
		return slices.ContainsFunc(out.Runs, func(r *apipb.Run) bool { return r.Id == open.Id && proto.Equal(r.FireTime, open.FireTime) })
	})
	out.Runs = append(runs, out.Runs...)
	return out, nil
}

// matchingUnfinished returns the unfinished runs that a list shows, newest first.
func matchingUnfinished(apps []appView, req *apipb.ListRunsRequest) (found []unfinishedRun) {
	if len(req.GetOutcomes()) > 0 {
		return nil
	}
	for _, app := range apps {
		for _, j := range app.Jobs {
			if req.GetJob() == "" || req.GetJob() == j.Name {
				found = append(found, app.unfinishedRuns(j)...)
			}
		}
	}
	found = slices.DeleteFunc(found, func(u unfinishedRun) bool {
		fire := time.UnixMicro(u.run.GetFireTime())
		return req.From != nil && fire.Before(req.From.AsTime()) || req.To != nil && fire.After(req.To.AsTime())
	})
	slices.SortFunc(found, func(a, b unfinishedRun) int { return a.position().compare(b.position()) })
	return found
}
