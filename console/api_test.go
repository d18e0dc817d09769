package console_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/sdk"
)

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// until reads a watch until a message is as wanted.
func until[T any](t *testing.T, stream grpc.ServerStreamingClient[T], wanted func(*T) bool) *T {
	t.Helper()
	var last *T
	for {
		message, err := stream.Recv()
		if err != nil {
			t.Fatalf("%v; the last message was %v", err, last)
		}
		if last = message; wanted(message) {
			return message
		}
	}
}

func TestPagesOfAListHoldEachJobOnce(t *testing.T) {
	f := start(t)
	jobs := manyJobs(25)
	f.join("a", succeed, jobs...)
	f.awaitPage("/", "25 jobs")

	var names []string
	for req := (&apipb.ListJobsRequest{PageSize: 10}); ; {
		page, err := f.api.ListJobs(t.Context(), req)
		check(t, err)
		if page.GetTotalSize() != 25 || len(page.GetJobs()) != min(10, 25-len(names)) {
			t.Fatalf("after %d jobs, got %d of %d", len(names), len(page.GetJobs()), page.GetTotalSize())
		}
		for _, j := range page.GetJobs() {
			names = append(names, j.GetName())
		}
		if req.PageToken = page.GetNextPageToken(); req.PageToken == "" {
			break
		}
	}
	if !slices.EqualFunc(names, jobs, func(name string, j sdk.Job) bool { return name == j.Name }) {
		t.Errorf("got %q", names)
	}
	found, err := f.api.ListJobs(t.Context(), &apipb.ListJobsRequest{NameContains: "JOB-02"})
	if err != nil || len(found.GetJobs()) != 5 {
		t.Errorf("the search found %v, %v", found, err)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	f := start(t)
	for want, requests := range map[codes.Code][]*apipb.ListAssignmentsRequest{
		codes.InvalidArgument: {{}, {App: app, Job: "j", PageSize: 1001}, {App: app, Job: "j", PageSize: -1}, {App: app, Job: "j", PageToken: "2"}},
		codes.NotFound:        {{App: app, Job: "j"}},
	} {
		for _, req := range requests {
			if _, err := f.api.ListAssignments(t.Context(), req); status.Code(err) != want {
				t.Errorf("%v: got %v, want %v", req, err, want)
			}
		}
	}
}

func TestReflectionDescribesTheService(t *testing.T) {
	stream, err := reflection.NewServerReflectionClient(start(t).conn).ServerReflectionInfo(patiently(t))
	check(t, err)
	check(t, stream.Send(&reflection.ServerReflectionRequest{
		MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "shardcron.v1.Console"},
	}))
	answer, err := stream.Recv()
	if err != nil || len(answer.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("got %v, %v", answer, err)
	}
}

func TestAWatchShowsAMovedShardWhereItStillRuns(t *testing.T) {
	f := start(t)
	slow := sdk.Job{Name: "slow", Every: 100 * time.Millisecond, Shards: 2}
	gate, finish := context.WithCancel(t.Context())
	defer finish()
	hold := func(context.Context, sdk.Shard) error {
		<-gate.Done()
		return nil
	}
	leaveA := f.join("a", hold, slow)
	f.awaitJob("slow", "running", func(j *apipb.Job) bool { return j.GetOpenRuns() > 0 })
	stream, err := f.api.WatchAssignments(patiently(t), &apipb.ListAssignmentsRequest{App: app, Job: "slow"})
	check(t, err)
	awaitShards := func(want string) *apipb.ListAssignmentsResponse {
		t.Helper()
		return until(t, stream, func(page *apipb.ListAssignmentsResponse) bool {
			var shards []string
			for _, a := range page.GetAssignments() {
				shards = append(shards, fmt.Sprintf("%s@%s", a.GetOwner().GetName(), a.GetHolder().GetName()))
			}
			slices.Sort(shards)
			return strings.Join(shards, " ") == want
		})
	}
	awaitShards("a@a a@a")

	leaveB := f.join("b", hold, slow)
	for _, a := range awaitShards("a@a b@a").GetAssignments() {
		if a.GetState() != apipb.ShardState_SHARD_STATE_RUNNING || a.GetAttempts() != 1 || a.GetFireTime() == nil {
			t.Errorf("got %v", a)
		}
	}
	finish()
	awaitShards("a@a b@b")
	leaveA()
	awaitShards("b@b b@b")
	leaveB()
	awaitShards("@ @")
}

func TestAWatchOfInstancesFollowsTheLeader(t *testing.T) {
	f := start(t)
	stream, err := f.api.WatchInstances(patiently(t), &apipb.ListInstancesRequest{})
	check(t, err)
	leads := func(name string) func(*apipb.ListInstancesResponse) bool {
		return func(page *apipb.ListInstancesResponse) bool {
			all := page.GetInstances()
			return len(all) == 1 && all[0].GetName() == name && all[0].GetLeader() && all[0].GetShards().GetIdle() == 6
		}
	}
	leave := f.join("a", succeed, manyJobs(3)...)
	until(t, stream, leads("a"))
	f.join("b", succeed, manyJobs(3)...)
	leave()
	until(t, stream, leads("b"))
}

func TestAWatchOfABusyJobIsPacedAndNeverRepeats(t *testing.T) {
	f := start(t)
	f.join("a", succeed, sdk.Job{Name: "busy", Every: 10 * time.Millisecond})
	f.awaitJob("busy", "run", func(j *apipb.Job) bool { return j.GetLastRun() != nil })
	began := time.Now()
	stream, err := f.api.WatchJobs(patiently(t), &apipb.ListJobsRequest{})
	check(t, err)
	var last *apipb.ListJobsResponse
	for range 9 { // the first five may come sooner
		page, err := stream.Recv()
		check(t, err)
		if proto.Equal(page, last) {
			t.Errorf("got this twice: %v", page)
		}
		last = page
	}
	if took := time.Since(began); took < time.Second {
		t.Errorf("nine messages came in %v", took)
	}
}

func TestAJobSaysWhyItNeedsAttention(t *testing.T) {
	f := start(t)
	hourly := sdk.Job{Name: "hourly", Cron: "0 * * * *", Zone: "Asia/Shanghai"}
	leaveA := f.join("a", func(context.Context, sdk.Shard) error { return errors.New("no route to the bank") },
		sdk.Job{Name: "failing", Every: 50 * time.Millisecond})
	leaveB := f.join("b", succeed, hourly)
	awaitState := func(name string, state apipb.JobState, attention bool) *apipb.Job {
		t.Helper()
		// A job is listed once it is declared, and has its next fire once the leader has seen it.
		return f.awaitJob(name, state.String(), func(j *apipb.Job) bool {
			return j.GetState() == state && j.GetNeedsAttention() == attention &&
				(j.GetNextFireTime() != nil) == (state == apipb.JobState_JOB_STATE_ACTIVE)
		})
	}

	awaitState("hourly", apipb.JobState_JOB_STATE_ACTIVE, false)
	f.awaitJob("failing", "failed", func(j *apipb.Job) bool { return j.GetLastRun().GetOutcome() == apipb.Outcome_OUTCOME_FAILED })
	list, err := f.api.ListJobs(t.Context(), &apipb.ListJobsRequest{NeedsAttention: true})
	check(t, err)
	if len(list.GetJobs()) != 1 || list.GetJobs()[0].GetLastFailure().GetError() != "no route to the bank" {
		t.Errorf("got %v", list)
	}
	leaveA()
	awaitState("failing", apipb.JobState_JOB_STATE_UNCLAIMED, true)

	etcd, err := store.Open(t.Context(), store.Config{Client: f.etcd.Client(t), Namespace: "default", Logger: quiet})
	check(t, err)
	control := func(paused bool, shards string) {
		check(t, etcd.App(app).EditControl(t.Context(), "hourly", func(c *storepb.Control) error {
			c.Paused, c.Overrides = paused, map[string]string{"shards": shards}
			return nil
		}))
	}
	control(false, "many")
	awaitState("hourly", apipb.JobState_JOB_STATE_FAULTED, true)
	control(true, "7")
	settings := awaitState("hourly", apipb.JobState_JOB_STATE_PAUSED, false).GetSettings()
	for _, want := range []*apipb.Setting{
		{Key: "shards", Value: "7", Declared: "1", Overridden: true}, {Key: "zone", Value: "Asia/Shanghai", Declared: "Asia/Shanghai"}, {Key: "timeout"},
	} {
		if !slices.ContainsFunc(settings, func(s *apipb.Setting) bool { return proto.Equal(s, want) }) {
			t.Errorf("%v is not in %v", want, settings)
		}
	}
	leaveB()
	awaitState("hourly", apipb.JobState_JOB_STATE_OFFLINE, true)
}

func TestAScheduleIsShownInWordsAndAsFinished(t *testing.T) {
	f := start(t)
	f.join("a", succeed,
		sdk.Job{Name: "twice", FixedDelay: 10 * time.Millisecond, Repeat: 2},
		sdk.Job{Name: "past", At: "2020-01-01 08:00"},
		sdk.Job{Name: "later", Cron: "0 15 8 1 1 ? 2150", Zone: "GMT+08:00"})
	for name, ran := range map[string]bool{"twice": true, "past": false} {
		j := f.awaitJob(name, "finished", func(j *apipb.Job) bool { return j.GetState() == apipb.JobState_JOB_STATE_FINISHED })
		if j.GetNeedsAttention() || j.GetNextFireTime() != nil || (j.GetLastRun() != nil) != ran {
			t.Errorf("got %v", j)
		}
	}
	j := f.awaitJob("later", "due", func(j *apipb.Job) bool { return j.GetNextFireTime() != nil })
	if !j.GetNextFireTime().AsTime().Equal(time.Date(2150, 1, 1, 0, 15, 0, 0, time.UTC)) || !strings.Contains(j.GetScheduleWords(), "at 08:15") {
		t.Errorf("got %v", j)
	}
}
