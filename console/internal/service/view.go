package service

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/console/internal/late"
	"github.com/shardcron/shardcron/internal/mirror"
)

// appView is an app as the console last saw it.
type appView struct {
	*mirror.Snapshot
	// seen is now, or when etcd stopped answering. What was due after that is not
	// known to be overdue.
	seen      time.Time
	summaries *summaries
	// peers gives the apps that the steps of its workflows may lie in.
	peers late.Apps
}

// peer returns another app, whose Snapshot is nil if there is none.
func (app appView) peer(name string) appView {
	if name != app.App {
		app.Snapshot = app.peers(name)
	}
	return app
}

// View returns all apps by name, whether etcd has been read, and since when it
// does not answer. That time is zero while it does.
func (s *Service) View() (apps []*mirror.Snapshot, loaded bool, unreachableSince time.Time) {
	views, _, err := s.read("")
	for _, app := range views {
		apps = append(apps, app.Snapshot)
	}
	return apps, err == nil, s.outage()
}

func (s *Service) outage() (since time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unreachableSince != nil {
		since = s.unreachableSince.AsTime()
	}
	return since
}

// mirrors returns those of all apps, and whether they may be out of date.
func (s *Service) mirrors() (all map[string]*mirror.Mirror, stale bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isLoaded() {
		return nil, false, status.Errorf(codes.Unavailable,
			"the console has not read etcd at %s yet; its log says why", strings.Join(s.etcd.Endpoints, ","))
	}
	return maps.Clone(s.apps), s.unreachableSince != nil, nil
}

func (s *Service) mirror(app string) (*mirror.Mirror, error) {
	all, _, err := s.mirrors()
	if err == nil && all[app] == nil {
		err = s.unknownApp(app)
	}
	return all[app], err
}

func (s *Service) unknownApp(name string) error {
	return status.Errorf(codes.NotFound, "namespace %q has no app %.128q; list the apps to see their names", s.etcd.Namespace, name)
}

// read returns the named app, or all apps by name if the name is empty, and
// whether they may be out of date.
func (s *Service) read(name string) (apps []appView, stale bool, err error) {
	mirrors, stale, err := s.mirrors()
	if err != nil {
		return nil, false, err
	}
	seen := s.outage()
	if seen.IsZero() {
		seen = time.Now()
	}
	peers := func(name string) *mirror.Snapshot {
		if m := mirrors[name]; m != nil {
			return m.Snapshot()
		}
		return nil
	}
	for _, app := range slices.Sorted(maps.Keys(mirrors)) {
		if name != "" && app != name {
			continue
		}
		if snapshot := mirrors[app].Snapshot(); snapshot != nil {
			apps = append(apps, appView{snapshot, seen, &s.summaries, peers})
		}
	}
	if name != "" && len(apps) == 0 {
		return nil, false, s.unknownApp(name)
	}
	return apps, stale, nil
}

func (s *Service) readJob(appName, jobName string) (app appView, j *mirror.Job, stale bool, err error) {
	if appName == "" || jobName == "" {
		return app, nil, false, status.Error(codes.InvalidArgument, "set both app and job")
	}
	apps, stale, err := s.read(appName)
	if err != nil {
		return app, nil, false, err
	}
	if j = apps[0].Known(jobName); j == nil {
		return app, nil, false, status.Errorf(codes.NotFound, "app %q has no job %.128q; list its jobs to see their names", appName, jobName)
	}
	return apps[0], j, stale, nil
}

// catchUp returns an app with all that etcd has been told by now, by anyone.
func (s *Service) catchUp(ctx context.Context, app string) (*mirror.Snapshot, error) {
	m, err := s.mirror(app)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, etcdPatience)
	defer cancel()
	snapshot, err := m.CatchUp(ctx, s.store)
	if err != nil {
		return nil, status.Errorf(codes.Unavailable, "etcd does not answer (%v); check that it runs and has a quorum, and try again", err)
	}
	return snapshot, nil
}
