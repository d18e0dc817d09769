package service

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

// leaderPatience is how long an answer waits for the leader to act on a change.
// The change is stored by then, and stands whatever the leader does.
const leaderPatience = time.Second

// changeApp performs an action on the entry's app, and returns once the console
// shows what it stored.
func (s *Service) changeApp(ctx context.Context, entry *apipb.AuditEntry, do func(context.Context) error) error {
	return s.perform(ctx, entry, func(ctx context.Context) error {
		if err := s.Ready(); err != nil {
			return err
		}
		if entry.App == "" {
			return status.Error(codes.InvalidArgument, "set app")
		}
		m, err := s.mirror(entry.App)
		if err != nil {
			return err
		}
		if err := do(m.Lend(ctx)); err != nil {
			return err
		}
		_, _ = s.catchUp(ctx, entry.App) // the change is made, even if etcd is gone by now
		return nil
	})
}

// actOnJob is like changeApp, and gives do the job's address.
func (s *Service) actOnJob(ctx context.Context, entry *apipb.AuditEntry, do func(ctx context.Context, address string) error) error {
	return s.changeApp(ctx, entry, func(ctx context.Context) error { return do(ctx, entry.App+"/"+entry.Job) })
}

// changeJob is like actOnJob, and returns the job as the leader has taken the change in.
func (s *Service) changeJob(ctx context.Context, entry *apipb.AuditEntry, do func(ctx context.Context, address string) error) (*apipb.Job, error) {
	if err := s.actOnJob(ctx, entry, do); err != nil {
		return nil, err
	}
	s.awaitLeader(ctx, entry, controlApplied)
	return s.GetJob(ctx, &apipb.GetJobRequest{App: entry.App, Job: entry.Job})
}

// awaitLeader waits a moment for the entry's job to be done or gone, if the app has a leader.
func (s *Service) awaitLeader(ctx context.Context, entry *apipb.AuditEntry, done func(appView, *mirror.Job) bool) {
	s.await(ctx, leaderPatience, func() bool {
		app, j, _, err := s.readJob(entry.App, entry.Job)
		return err != nil || app.Leader == nil || done(app, j)
	})
}

// controlApplied reports whether the job's next fire and total follow from its
// operator layer, as far as they can by now.
func controlApplied(app appView, j *mirror.Job) bool {
	known := app.summary(j)
	if known.err != nil {
		return true
	}
	spec := known.spec
	walked, _ := json.Marshal(spec.ScheduleSpec()) // text and integers always encode
	return j.Progress.GetPaused() == j.Control.GetPaused() && bytes.Equal(walked, j.Declared.GetSchedule()) &&
		(!awaitsNewTotal(j, spec) || openRuns(j) > 0 || !app.hasTaker(spec))
}

// TriggerJob asks for one run.
func (s *Service) TriggerJob(ctx context.Context, req *apipb.TriggerJobRequest) (*apipb.RunsStarted, error) {
	opts := sdk.TriggerOptions{Param: req.Param, FireTime: timeOf(req.GetFireTime()), ID: req.GetRequestId()}
	var asked details
	asked.param(req.Param)
	for _, shard := range req.GetShards() {
		opts.Shards = append(opts.Shards, int(shard))
	}
	if opts.Shards != nil {
		asked.addf("shards %v", opts.Shards)
	}
	if !opts.FireTime.IsZero() {
		asked.addf("fire time %s", opts.FireTime.Format(time.RFC3339))
	}
	entry := &apipb.AuditEntry{Action: "trigger", App: req.GetApp(), Job: req.GetJob(), Detail: asked.String()}
	var id string
	err := s.actOnJob(ctx, entry, func(ctx context.Context, address string) (err error) {
		if id, err = s.client.Trigger(ctx, address, opts); err == nil {
			entry.Detail = append(asked, "run "+id).String()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &apipb.RunsStarted{RunIds: []string{id}}, nil
}

// BackfillJob asks for a run for each fire in a past range.
func (s *Service) BackfillJob(ctx context.Context, req *apipb.BackfillJobRequest) (*apipb.RunsStarted, error) {
	opts := sdk.BackfillOptions{From: timeOf(req.GetFrom()), To: timeOf(req.GetTo()), Param: req.Param, ID: req.GetRequestId()}
	var asked details
	asked.addf("from %s to %s", opts.From.Format(time.RFC3339), opts.To.Format(time.RFC3339))
	asked.param(req.Param)
	entry := &apipb.AuditEntry{Action: "backfill", App: req.GetApp(), Job: req.GetJob(), Detail: asked.String()}
	var ids []string
	err := s.actOnJob(ctx, entry, func(ctx context.Context, address string) (err error) {
		if ids, err = s.client.Backfill(ctx, address, opts); err == nil {
			entry.Detail = append(asked, fmt.Sprintf("runs: %d", len(ids))).String()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &apipb.RunsStarted{RunIds: ids}, nil
}

// PauseJob stops a job's schedule.
func (s *Service) PauseJob(ctx context.Context, req *apipb.GetJobRequest) (*apipb.Job, error) {
	entry := &apipb.AuditEntry{Action: "pause", App: req.GetApp(), Job: req.GetJob()}
	return s.changeJob(ctx, entry, func(ctx context.Context, address string) error {
		s.noteSwitch(entry, "paused", true, isPaused)
		return s.client.Pause(ctx, address)
	})
}

// ResumeJob ends a pause.
func (s *Service) ResumeJob(ctx context.Context, req *apipb.GetJobRequest) (*apipb.Job, error) {
	entry := &apipb.AuditEntry{Action: "resume", App: req.GetApp(), Job: req.GetJob()}
	return s.changeJob(ctx, entry, func(ctx context.Context, address string) error {
		s.noteSwitch(entry, "paused", false, isPaused)
		return s.client.Resume(ctx, address)
	})
}

func isPaused(j *mirror.Job) bool { return j.Control.GetPaused() }

// SetShardDisabled has the runs to come skip a shard, or run it again.
func (s *Service) SetShardDisabled(ctx context.Context, req *apipb.SetShardDisabledRequest) (*apipb.Job, error) {
	shard := fmt.Sprintf("shard %d", req.GetShard())
	entry := &apipb.AuditEntry{Action: "enable-shard", App: req.GetApp(), Job: req.GetJob(), Detail: shard}
	set := (*sdk.Client).EnableShard
	if req.GetDisabled() {
		entry.Action, set = "disable-shard", (*sdk.Client).DisableShard
	}
	return s.changeJob(ctx, entry, func(ctx context.Context, address string) error {
		s.noteSwitch(entry, shard+" disabled", req.GetDisabled(), func(j *mirror.Job) bool {
			return slices.Contains(j.Control.GetDisabledShards(), uint32(req.GetShard()))
		})
		return set(s.client, ctx, address, int(req.GetShard()))
	})
}

// noteSwitch puts the old and the new value of a job's switch in the entry.
func (s *Service) noteSwitch(entry *apipb.AuditEntry, name string, to bool, isOn func(*mirror.Job) bool) {
	if _, j, _, err := s.readJob(entry.App, entry.Job); err == nil {
		entry.Detail = fmt.Sprintf("%s: %t -> %t", name, isOn(j), to)
	}
}

// DeleteJob has the leader forget a job that no instance declares.
func (s *Service) DeleteJob(ctx context.Context, req *apipb.GetJobRequest) (*apipb.Done, error) {
	entry := &apipb.AuditEntry{Action: "delete", App: req.GetApp(), Job: req.GetJob()}
	err := s.actOnJob(ctx, entry, func(ctx context.Context, address string) error {
		if _, j, _, err := s.readJob(entry.App, entry.Job); err == nil && len(j.Control.GetOverrides()) > 0 {
			entry.Detail = "its overrides: " + askedEdit(&apipb.EditJobRequest{Set: j.Control.GetOverrides()})
		}
		return s.client.Delete(ctx, address)
	})
	if err != nil {
		return nil, err
	}
	// A damaged job that is still declared starts afresh.
	s.awaitLeader(ctx, entry, func(app appView, j *mirror.Job) bool { return app.Claimed(j.Name) && !j.Held })
	return &apipb.Done{}, nil
}

// SetInstanceDrained keeps shards off the instances with a name, or lets them back on.
func (s *Service) SetInstanceDrained(ctx context.Context, req *apipb.SetInstanceDrainedRequest) (*apipb.Done, error) {
	instance := "instance " + show(req.GetInstance())
	entry, set := &apipb.AuditEntry{Action: "undrain", App: req.GetApp(), Detail: instance}, (*sdk.Client).Undrain
	if req.GetDrained() {
		entry.Action, set = "drain", (*sdk.Client).Drain
	}
	err := s.changeApp(ctx, entry, func(ctx context.Context) error {
		if apps, _, err := s.read(entry.App); err == nil {
			was := slices.ContainsFunc(apps[0].Instances, func(i *mirror.Instance) bool { return i.Drained && i.Record.GetName() == req.GetInstance() })
			entry.Detail = fmt.Sprintf("%s drained: %t -> %t", instance, was, req.GetDrained())
		}
		return set(s.client, ctx, req.GetApp()+"/"+req.GetInstance())
	})
	if err != nil {
		return nil, err
	}
	return &apipb.Done{}, nil
}

// timeOf returns the zero time for an absent one.
func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}
