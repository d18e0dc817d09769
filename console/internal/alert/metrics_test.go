package alert

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/console/internal/history/historytest"
	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/sdk"
)

// expose returns what Prometheus would read.
func expose(t testing.TB, a *Alerts) string {
	t.Helper()
	registry, page := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
	check(t, registry.Register(a.Collector()))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if page.Code != http.StatusOK {
		t.Fatal(page.Body)
	}
	return page.Body.String()
}

func manual(t *testing.T) string {
	text, err := os.ReadFile("../../../docs/alerts.md")
	check(t, err)
	return string(text)
}

func TestMetricsShowTheJobsAndMatchTheManual(t *testing.T) {
	t.Parallel()
	cluster, hook, c := watch(t, declare(obey, sdk.Job{Name: "settle", Shards: 3}))
	client, began := cluster.Client(), time.Now()
	run(t, client, "settle", "")
	run(t, client, "settle", "broken")
	hook.await("firing failed test/settle")
	var page string
	cmdtest.Eventually(t, "the message to be counted", func() bool {
		page = expose(t, c.Alerts)
		return strings.Contains(page, `shardcron_alert_messages_total{channel="ops",result="sent"} 1`) &&
			strings.Contains(page, `shardcron_history_lag_seconds{app="test"} 0`+"\n")
	})
	contains(t, page, "shardcron_etcd_reachable 1", `shardcron_app_instances{app="test"} 1`, `shardcron_app_has_leader{app="test"} 1`,
		`shardcron_job_last_outcome{app="test",job_name="settle",outcome="failed"} 1`, `shardcron_alerts_active{kind="failed"} 1`)
	lacks(t, page, "shard=")
	_, sample, _ := strings.Cut(page, `shardcron_job_last_success_timestamp_seconds{app="test",job_name="settle"} `)
	var succeeded float64
	if _, err := fmt.Sscan(sample, &succeeded); err != nil || int64(succeeded) < began.Unix() {
		t.Errorf("last success at %f: %v", succeeded, err)
	}

	name := regexp.MustCompile(`shardcron_\w+`)
	contains(t, manual(t), name.FindAllString(page, -1)...)
	for _, metric := range name.FindAllString(manual(t), -1) {
		contains(t, page, "# TYPE "+metric+" ")
	}
}

func TestTheManualsFilesLoad(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual(t), -1)
	example, rules := blocks[0][1], blocks[len(blocks)-1][1]
	for _, match := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(example, -1) {
		t.Setenv(match[1], "https://example.com/value")
	}
	if cfg := mustLoad(t, "%s", example); len(cfg.Channels) != 6 {
		t.Errorf("the example has %d channels, want one of each kind", len(cfg.Channels))
	}
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	check(t, yaml.Unmarshal([]byte(rules), &file))
	for _, rule := range file.Groups[0].Rules {
		contains(t, rule.Expr, "shardcron_")
	}
}

// crowd returns the alerts of an app with 10,000 jobs that are an hour overdue.
func crowd(tb testing.TB) *Alerts {
	app := &mirror.Snapshot{App: "shop", Instances: []*mirror.Instance{{}}, Journal: 1}
	for i := range 10_000 {
		app.Jobs = append(app.Jobs, &mirror.Job{Name: fmt.Sprintf("job-%04d", i), Job: ledger.Job{Progress: &storepb.Progress{
			NextFire: time.Now().Add(-time.Hour).UnixMicro(), Last: &storepb.Run{Outcome: storepb.Outcome_OUTCOME_SUCCEEDED, EndedAt: 1},
		}}})
	}
	source := func() ([]*mirror.Snapshot, bool, time.Time) { return []*mirror.Snapshot{app}, true, time.Time{} }
	return New(Config{}, source, historytest.Open(tb), quiet)
}

func TestMetricsShowOverdueJobsAndAHistoryThatLags(t *testing.T) {
	t.Parallel()
	a := crowd(t)
	apps, _, _ := a.source()
	apps[0].Jobs = apps[0].Jobs[:2]
	apps[0].Jobs[1].Control, a.started = &storepb.Control{Paused: true}, time.Now().Add(-500*time.Second)
	contains(t, expose(t, a), `overdue{app="shop",job_name="job-0000"} 1`, `overdue{app="shop",job_name="job-0001"} 0`, `lag_seconds{app="shop"} 5`)
}

func BenchmarkScrapeOf10000Jobs(b *testing.B) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(crowd(b).Collector())
	for b.Loop() {
		_, err := registry.Gather()
		check(b, err)
	}
}

func BenchmarkPassOver10000Alerts(b *testing.B) {
	k, now := newKeeper(crowd(b)), time.Now()
	k.pass(b.Context(), now.Add(-time.Minute))
	apps, _, _ := k.source()
	apps[0].Revision++
	k.pass(b.Context(), now)
	if n := len(k.Active()); n != 10_000 {
		b.Fatal(n, " alerts")
	}
	for b.Loop() {
		k.pass(b.Context(), now)
	}
}
