package service

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/apipb"
)

// GetApp returns one app.
func (s *Service) GetApp(_ context.Context, req *apipb.GetAppRequest) (*apipb.App, error) {
	if req.GetApp() == "" {
		return nil, status.Error(codes.InvalidArgument, "set app")
	}
	apps, _, err := s.read(req.GetApp())
	if err != nil {
		return nil, err
	}
	return describeApp(apps[0]), nil
}

// ListApps returns a page of the namespace's apps.
func (s *Service) ListApps(_ context.Context, req *apipb.ListAppsRequest) (*apipb.ListAppsResponse, error) {
	page, apps, stale, err := s.readPage(req, "")
	if err != nil {
		return nil, err
	}
	var found []*apipb.App
	for _, app := range apps {
		if page.takes(position{App: app.App}) {
			found = append(found, describeApp(app))
		}
	}
	return &apipb.ListAppsResponse{Apps: found, NextPageToken: page.nextToken(), TotalSize: page.total, Stale: stale}, nil
}

func describeApp(app appView) *apipb.App {
	out := &apipb.App{
		Name:      app.App,
		Leader:    refer(app.Leader),
		Instances: int32(len(app.Instances)),
		Jobs:      int32(len(app.Jobs)),
	}
	for _, j := range app.Jobs {
		if app.needsAttention(j) {
			out.JobsNeedingAttention++
		}
	}
	return out
}

// ListInstances returns a page of the live instances.
func (s *Service) ListInstances(_ context.Context, req *apipb.ListInstancesRequest) (*apipb.ListInstancesResponse, error) {
	page, apps, stale, err := s.readPage(req, req.GetApp())
	if err != nil {
		return nil, err
	}
	var found []*apipb.Instance
	for _, app := range apps {
		var held tally
		for _, instance := range app.Instances {
			if !page.takes(position{App: app.App, Name: instance.Record.GetName(), Number: uint64(instance.ID)}) {
				continue
			}
			if held == nil {
				held = countShards(app.Snapshot, app.Jobs...)
			}
			found = append(found, &apipb.Instance{
				App:         app.App,
				Id:          instance.ID.String(),
				Name:        instance.Record.GetName(),
				Leader:      instance == app.Leader,
				Draining:    instance.Record.GetDraining(),
				JoinTime:    history.Timestamp(instance.Record.GetJoinedAt()),
				Jobs:        int32(instance.JobCount()),
				Shards:      held.of(instance),
				Drained:     instance.Drained,
				ClockOffset: clockOffset(instance),
				Labels:      instance.Record.GetLabels(),
				Weight:      int32(max(instance.Record.GetWeight(), 1)),
				Version:     instance.Record.GetVersion(),
			})
		}
	}
	return &apipb.ListInstancesResponse{Instances: found, NextPageToken: page.nextToken(), TotalSize: page.total, Stale: stale}, nil
}

// clockOffset is rounded, so that the jitter of delivery wakes no watcher.
func clockOffset(instance *mirror.Instance) *durationpb.Duration {
	if instance.ClockOffset == nil {
		return nil
	}
	return durationpb.New(instance.ClockOffset.Round(100 * time.Millisecond))
}

func refer(instance *mirror.Instance) *apipb.InstanceRef {
	if instance == nil {
		return nil
	}
	return &apipb.InstanceRef{Id: instance.ID.String(), Name: instance.Record.GetName()}
}
