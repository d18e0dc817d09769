package console_test

import (
	"context"
	"errors"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

func TestUsersTextStaysText(t *testing.T) {
	const markup = `"><marquee>`
	f := start(t)
	f.join(markup+"name", func(_ context.Context, s sdk.Shard) error {
		s.Logger().Info(markup + "line")
		return errors.New(markup + "error")
	}, sdk.Job{
		Name:        "结算",
		Description: markup + "description", Param: markup + "param", ShardParams: map[int]string{0: markup + "shard"},
	})
	const job = "/apps/shop/jobs/结算"
	f.awaitPage(job, "Trigger")
	run := f.press(job+"/trigger", url.Values{"param": {markup + "typed"}})
	for path, texts := range map[string][]string{
		"/":                      {"error", "name", "description"},
		job:                      {"error", "name", "description", "param", "shard"},
		job + "/edit":            {"description", "param"},
		run:                      {"error", "name", "typed", "line"},
		"/instances":             {"name"},
		"/history":               {"error", "name"},
		"/?q=" + markup:          {""},
		"/history?job=" + markup: {""},
		"/audit?app=" + markup:   {""},
		"/runs/" + markup:        nil,
	} {
		if _, body := f.get(path); strings.Contains(body, "<marquee") {
			t.Errorf("%s holds a user's markup", path)
		}
		for _, text := range texts {
			if body := f.awaitPage(path, html.EscapeString(markup+text)); strings.Contains(body, "<marquee") {
				t.Errorf("%s holds a user's markup", path)
			}
		}
	}
}

func TestAShardThatFailedInTheLastRunIsMarkedUntilItSucceeds(t *testing.T) {
	const marked = `class="cell idle failed"`
	f := start(t)
	f.join("a", func(_ context.Context, s sdk.Shard) error {
		if s.Index == 1 && s.Param == "" {
			return errors.New("closed")
		}
		return nil
	}, sdk.Job{Name: "settle", Shards: 3}, sdk.Job{Name: "wide", Shards: 300})
	for _, job := range []string{settlePage, "/apps/shop/jobs/wide"} {
		f.awaitPage(job, "Trigger")
		f.press(job+"/trigger", nil)
	}
	f.awaitPage("/apps/shop/jobs/wide", "0–5: 6 of 6 idle, 1 failed in the last run")
	for _, path := range []string{"/", settlePage} {
		if body := f.awaitPage(path, marked+` data-key="1"`); strings.Count(body, marked) != 1 {
			t.Errorf("%s marks other shards too", path)
		}
	}

	f.press(settlePage+"/trigger", url.Values{"param": {"mended"}})
	f.awaitJob("settle", "mended", func(j *apipb.Job) bool { return j.GetLastRun().GetSucceeded() == 3 })
	if _, body := f.get(settlePage); strings.Contains(body, "failed in the last run") {
		t.Error("the mark has outlasted a success")
	}
}

func TestAMapsPagesSpeakOfSubtasks(t *testing.T) {
	f := start(t)
	f.host(app, func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "settle"}, sdk.Map[int]{
			Split: func(_ context.Context, _ sdk.Shard, emit func(int) error) error { return emit(7) },
			Map:   func(context.Context, sdk.Shard, int) error { return errors.New("closed") },
		})
	})
	f.awaitPage(settlePage, "Trigger")
	run := f.press(settlePage+"/trigger-whole", nil)
	for _, path := range []string{"/", settlePage, "/history", run} {
		if body := f.awaitPage(path, "Subtask 0 on shop-1"); strings.Contains(body, "Shard 0") || strings.Contains(body, "all shards") {
			t.Errorf("%s speaks of shards", path)
		}
	}
}

func TestLongListsComeInPages(t *testing.T) {
	f := start(t)
	f.join("a", succeed, append(manyJobs(60), sdk.Job{Name: "huge", Shards: 10_000})...)
	next := func(body string) string {
		t.Helper()
		link := regexp.MustCompile(`href="([^"]+)" rel="next"`).FindStringSubmatch(body)
		if link == nil {
			t.Fatal("there is no link to the next page")
		}
		return html.UnescapeString(link[1])
	}
	f.awaitPage("/", "10,000 idle")
	f.awaitPage(next(f.awaitPage("/", "20 of 61 jobs")), "job-059")

	f.awaitPage(next(f.awaitPage("/apps/shop/jobs/huge", "100 of 10,000 shards")), `<tr data-key="100">`)
	f.awaitPage("/apps/shop/jobs/huge?from=9999", `<tr data-key="9999">`)
	f.press("/apps/shop/jobs/huge/disable-shard", url.Values{"shard": {"7777"}})
	if page := f.awaitPage("/apps/shop/jobs/huge", "7600–7799: 1 of 200 disabled"); len(page) > 100<<10 {
		t.Errorf("the page of 10,000 shards has %d bytes", len(page))
	}
	f.awaitPage("/apps/shop/jobs/huge?state=running", "No shard to show")
	for path, want := range map[string]int{
		"/apps/shop/jobs/huge?from=x": http.StatusBadRequest, "/apps/shop/jobs/none": http.StatusNotFound, "/apps/none": http.StatusNotFound,
	} {
		if code, _ := f.get(path); code != want {
			t.Errorf("%s: got %d, want %d", path, code, want)
		}
	}
}

func TestTheConsoleStartsAndGoesOnWithoutEtcd(t *testing.T) {
	const banner = "etcd is unreachable"
	etcd := etcdtest.Start(t)
	etcd.Close()
	f := serve(t, etcd)
	f.awaitPage("/", banner)
	if _, err := f.api.ListJobs(t.Context(), &apipb.ListJobsRequest{}); status.Code(err) != codes.Unavailable {
		t.Errorf("before the first read, got %v", err)
	}

	etcd.Restart(t)
	leave := f.join("a", succeed, sdk.Job{Name: "known"})
	f.awaitPage("/", "/jobs/known")
	leave()
	etcd.Close()
	if body := f.awaitPage("/", banner); !strings.Contains(body, "/jobs/known") {
		t.Error("the last known state is gone")
	}
	if list, err := f.api.ListJobs(t.Context(), &apipb.ListJobsRequest{}); err != nil || !list.GetStale() {
		t.Errorf("in the outage, got %v, %v", list, err)
	}

	etcd.Restart(t)
	leave = f.join("b", succeed, sdk.Job{Name: "later"})
	defer leave()
	cmdtest.Eventually(t, "the page to recover", func() bool {
		_, body := f.get("/")
		return strings.Contains(body, "/jobs/later") && !strings.Contains(body, banner)
	})
}
