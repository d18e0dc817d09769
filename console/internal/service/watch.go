package service

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/apipb"
)

const (
	// minPause bounds what one watcher costs, however busy the leaders are. The
	// pause grows to it from firstPause, so that a short run's end is told at once.
	minPause   = 250 * time.Millisecond
	firstPause = 16 * time.Millisecond
	// maxPause catches what changes with the clock alone, such as the next fire.
	maxPause = time.Second
)

// Follow calls look now, and then whenever an answer may have changed, until
// ctx ends or look fails. However long look takes, it holds up nobody else, and
// all changes in the meantime lead to one more call.
func (s *Service) Follow(ctx context.Context, look func() error) error {
	for pause := firstPause; ; pause = min(2*pause, minPause) {
		changed, stored := s.changed.Next(), s.history.Changed()
		if err := look(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-stored:
		case <-time.After(maxPause - pause):
		}
		if ctx.Err() != nil {
			return status.FromContextError(ctx.Err()).Err()
		}
	}
}

// await waits until holds is true, but no longer than patience, and reports
// whether it is.
func (s *Service) await(ctx context.Context, patience time.Duration, holds func() bool) bool {
	giveUp := time.After(patience)
	for {
		changed, stored := s.changed.Next(), s.history.Changed()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-stored:
		case <-giveUp:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// errComplete ends a watch that has nothing more to say.
var errComplete = errors.New("the watch is complete")

// followToEnd is like Follow, and returns nil once look returns errComplete.
func (s *Service) followToEnd(ctx context.Context, look func() error) error {
	if err := s.Follow(ctx, look); !errors.Is(err, errComplete) {
		return err
	}
	return nil
}

type sender[Response any] interface {
	Context() context.Context
	Send(Response) error
}

// watch sends the answer to a list request each time it differs.
func watch[Request any, Response proto.Message](
	s *Service, req Request, stream sender[Response], list func(context.Context, Request) (Response, error),
) error {
	return watchToEnd(s, req, stream, list, func(Response) bool { return false })
}

// WatchApps follows a page of ListApps.
func (s *Service) WatchApps(req *apipb.ListAppsRequest, stream apipb.Console_WatchAppsServer) error {
	return watch(s, req, stream, s.ListApps)
}

// WatchJobs follows a page of ListJobs.
func (s *Service) WatchJobs(req *apipb.ListJobsRequest, stream apipb.Console_WatchJobsServer) error {
	return watch(s, req, stream, s.ListJobs)
}

// WatchInstances follows a page of ListInstances.
func (s *Service) WatchInstances(req *apipb.ListInstancesRequest, stream apipb.Console_WatchInstancesServer) error {
	return watch(s, req, stream, s.ListInstances)
}

// WatchAssignments follows a page of ListAssignments.
func (s *Service) WatchAssignments(req *apipb.ListAssignmentsRequest, stream apipb.Console_WatchAssignmentsServer) error {
	return watch(s, req, stream, s.ListAssignments)
}

// WatchRuns follows a page of ListRuns.
func (s *Service) WatchRuns(req *apipb.ListRunsRequest, stream apipb.Console_WatchRunsServer) error {
	return watch(s, req, stream, s.ListRuns)
}

// WatchRun follows a run until it is over.
func (s *Service) WatchRun(req *apipb.GetRunRequest, stream apipb.Console_WatchRunServer) error {
	return watchToEnd(s, req, stream, s.GetRun, isOver)
}

// watchToEnd is like watch, and ends once it has sent an answer that is final.
func watchToEnd[Request any, Response proto.Message](
	s *Service, req Request, stream sender[Response], get func(context.Context, Request) (Response, error), final func(Response) bool,
) error {
	var sent proto.Message
	return s.followToEnd(stream.Context(), func() error {
		answer, err := get(stream.Context(), req)
		if err != nil || proto.Equal(sent, answer) {
			return err
		}
		sent = answer
		if err := stream.Send(answer); err != nil || !final(answer) {
			return err
		}
		return errComplete
	})
}
