package service

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	defaultPreview = 5
	maxPreview     = 100
)

// PreviewJob returns the coming fires of a job, as an edit would leave it.
func (s *Service) PreviewJob(_ context.Context, req *apipb.PreviewJobRequest) (*apipb.PreviewJobResponse, error) {
	count := int(cmp.Or(req.GetCount(), defaultPreview))
	if count < 0 || count > maxPreview {
		return nil, status.Errorf(codes.InvalidArgument, "count is %d; use 1 to %d", count, maxPreview)
	}
	_, j, _, err := s.readJob(req.GetApp(), req.GetJob())
	if err != nil {
		return nil, err
	}
	current := j.Control.GetOverrides()
	spec, fires, err := job.Resolve(j.Name, j.Declared.GetSpec(), applied(current, changeOf(current, req.GetSet(), req.GetReset_())))
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	out := &apipb.PreviewJobResponse{Zone: spec.Zone}
	_, out.ScheduleWords = spec.When(fires)
	now := time.Now()
	fires, _ = fires.Anchor(j.Declared.GetAnchors(), now)
	for at, ok := fires.Next(now); ok; at, ok = fires.Next(at) {
		if out.FireTimes = append(out.FireTimes, timestamppb.New(at)); len(out.FireTimes) == count {
			break
		}
	}
	return out, nil
}
