package service

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/console/internal/access"
	"github.com/shardcron/shardcron/console/internal/history"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/release"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

const (
	pingInterval = time.Second
	// etcdPatience outlasts an election in etcd.
	etcdPatience = 5 * time.Second
	// startPatience is below the time in which the CLI gives up on a connection.
	startPatience = 2 * time.Second
)

// Config holds what a service answers from.
type Config struct {
	Etcd    store.Config
	History *history.DB
	// Alerts returns those that have not recovered. It may be nil.
	Alerts func() []*apipb.Alert
}

// Service implements the API for one namespace.
type Service struct {
	apipb.UnimplementedConsoleServer

	etcd    store.Config
	history *history.DB
	alerts  func() []*apipb.Alert
	changed mirror.Signal

	summaries summaries
	// taskCounts holds a *taskCount by job address.
	taskCounts sync.Map

	// These two are set before any app is loaded.
	store  *store.Store
	client *sdk.Client

	mu   sync.Mutex
	apps map[string]*mirror.Mirror // nil until they have been listed
	// loaded is set once every app of the first list has been read.
	loaded           bool
	unreachableSince *timestamppb.Timestamp
}

// New returns a service that has nothing to show until Run has read etcd.
func New(cfg Config) *Service {
	return &Service{etcd: cfg.Etcd, history: cfg.History, alerts: cfg.Alerts, unreachableSince: timestamppb.Now()}
}

// Run follows the namespace, and copies each app's journal into the history,
// until ctx ends or etcd refuses access.
func (s *Service) Run(ctx context.Context) (err error) {
	if s.store, err = store.Open(ctx, s.etcd); err != nil {
		return err
	}
	defer s.store.Close()
	if s.client, err = sdk.NewClient(sdk.Config{Client: s.store.Client(), Namespace: s.etcd.Namespace, Logger: s.etcd.Logger}); err != nil {
		return err
	}
	defer s.client.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.ping(ctx) })
	group.Go(func() error {
		return s.store.WatchApps(ctx, func(names []string) {
			s.notePing(nil, nil) // etcd has just answered
			for name, m := range s.addApps(names) {
				group.Go(func() error { return m.Run(ctx, s.store) })
				group.Go(func() error { s.history.Copy(ctx, s.store.App(name), name); return nil })
			}
		})
	})
	return group.Wait()
}

// addApps returns mirrors for the names that are new.
func (s *Service) addApps(names []string) map[string]*mirror.Mirror {
	added := map[string]*mirror.Mirror{}
	defer s.changed.Raise()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.apps == nil {
		s.apps = map[string]*mirror.Mirror{}
	}
	for _, name := range names {
		if s.apps[name] == nil {
			s.apps[name] = mirror.New(name, &s.changed)
			added[name] = s.apps[name]
		}
	}
	return added
}

// ping notices outages, which the watches ride out in silence.
func (s *Service) ping(ctx context.Context) error {
	for {
		asked := timestamppb.Now()
		err := s.store.Ping(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		s.notePing(asked, err)
		select {
		case <-ctx.Done():
		case <-time.After(pingInterval):
		}
	}
}

func (s *Service) notePing(asked *timestamppb.Timestamp, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil && s.unreachableSince != nil:
		s.unreachableSince = nil
		s.etcd.Logger.Info("etcd answers")
	case err != nil && s.unreachableSince == nil:
		s.unreachableSince = asked
		s.etcd.Logger.Warn("etcd is unreachable; the console shows what it last saw", "cause", err)
	default:
		return
	}
	s.changed.Raise()
}

// GetStatus returns the console's own state. It never fails.
func (s *Service) GetStatus(ctx context.Context, _ *apipb.GetStatusRequest) (*apipb.Status, error) {
	caller, operator, _ := access.Caller(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return &apipb.Status{
		Namespace:        s.etcd.Namespace,
		EtcdEndpoints:    s.etcd.Endpoints,
		Loaded:           s.isLoaded(),
		UnreachableSince: s.unreachableSince,
		Caller:           caller,
		Operator:         operator,
		Version:          release.Version(),
	}, nil
}

// Ready returns nil if the console has read etcd, and etcd answers.
func (s *Service) Ready() error {
	_, stale, err := s.mirrors()
	if stale {
		return status.Errorf(codes.Unavailable, "etcd at %s does not answer; check that it runs and has a quorum, and try again",
			strings.Join(s.etcd.Endpoints, ","))
	}
	return err
}

// AwaitStart gives Run a moment to read etcd. It returns all the same if etcd is down.
func (s *Service) AwaitStart(ctx context.Context) {
	s.await(ctx, startPatience, func() bool { return s.Ready() == nil })
}

// ListAlerts returns the alerts that have not recovered.
func (s *Service) ListAlerts(context.Context, *apipb.ListAlertsRequest) (*apipb.ListAlertsResponse, error) {
	if s.alerts == nil {
		return &apipb.ListAlertsResponse{}, nil
	}
	return &apipb.ListAlertsResponse{Alerts: s.alerts()}, nil
}

func (s *Service) isLoaded() bool {
	if !s.loaded && s.apps != nil {
		s.loaded = !slices.ContainsFunc(slices.Collect(maps.Values(s.apps)),
			func(m *mirror.Mirror) bool { return m.Snapshot() == nil })
	}
	return s.loaded
}
