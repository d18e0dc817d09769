package docs

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shardcron/shardcron/console"
	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

const (
	executorMetrics = "docs/operations.md#metrics"
	consoleMetrics  = "docs/alerts.md#metrics"
)

// metric writes a name with its labels, so that the two are compared together.
func metric(name string, labels []string) string {
	return name + "{" + strings.Join(slices.Sorted(slices.Values(labels)), ",") + "}"
}

func (m *manual) metricsIn(part string, common ...string) (listed []item) {
	for _, r := range m.rows {
		if names := r.column("Metric"); r.in(part) && len(names) > 0 {
			listed = append(listed, item{r.place, metric(names[0], slices.Concat(common, r.column("Labels")))})
		}
	}
	return listed
}

// describer is a registry that notes what is registered, whether or not it has been counted yet.
type describer struct {
	prometheus.Registerer
	metrics []string
}

var description = regexp.MustCompile(`fqName: "(\w+)".*constLabels: \{(.*)\}, variableLabels: \{([^}]*)\}`)

func (d *describer) Register(c prometheus.Collector) error {
	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		c.Describe(descriptions)
	}()
	for desc := range descriptions {
		parts := description.FindStringSubmatch(desc.String())
		variable := strings.FieldsFunc(parts[3], func(r rune) bool { return r == ',' })
		d.metrics = append(d.metrics, metric(parts[1], append(labelsIn(parts[2]), variable...)))
	}
	return nil
}

func labelsIn(pairs string) (labels []string) {
	for _, pair := range regexp.MustCompile(`(\w+)="[^"]*"`).FindAllStringSubmatch(pairs, -1) {
		labels = append(labels, pair[1])
	}
	return labels
}

func TestEveryMetricOfAnExecutorIsDescribedAndExists(t *testing.T) {
	t.Parallel()
	registry := &describer{}
	sdktest.Start(t, 1, nil, func(_ int, cfg *sdk.Config) { cfg.Registerer = registry })
	sameNames(t, executorMetrics, readManual(t).metricsIn(executorMetrics, "app"), registry.metrics)
}

func TestEveryMetricOfTheConsoleIsDescribedAndExists(t *testing.T) {
	t.Parallel()
	cluster := sdktest.Start(t, 1, func(e *sdk.Executor) error {
		return e.Register(sdk.Job{Name: "settle"}, sdk.Simple(func(context.Context, sdk.Shard) error { return nil }))
	})
	scrape := serveConsole(t, cluster.Config())
	_, err := cluster.Client().Trigger(t.Context(), "settle", sdk.TriggerOptions{})
	check(t, err)

	var page string
	cmdtest.Eventually(t, "the console to show the run", func() bool {
		page = scrape()
		return strings.Contains(page, `outcome="succeeded"`)
	})
	var actual []string
	for _, series := range regexp.MustCompile(`(?m)^(shardcron_\w+)(.*)`).FindAllStringSubmatch(page, -1) {
		actual = append(actual, metric(series[1], labelsIn(series[2])))
	}
	sameNames(t, consoleMetrics, readManual(t).metricsIn(consoleMetrics), slices.Compact(actual))
}

// serveConsole runs a console with one channel for alerts, and returns what reads its metrics.
func serveConsole(t *testing.T, cluster sdk.Config) (scrape func() string) {
	t.Helper()
	const token = "a-token-for-the-manual"
	hook := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(hook.Close)
	alerts, err := console.LoadAlerts(writeFile(t, "channels: {ops: {webhook: {url: '"+hook.URL+"'}}}"))
	check(t, err)
	server, err := console.Listen(console.Port{Address: "127.0.0.1:0"})
	check(t, err)
	cfg := console.Config{
		Endpoints: cluster.Endpoints, Namespace: cluster.Namespace, Logger: slog.New(slog.DiscardHandler), Alerts: alerts,
		History: filepath.Join(t.TempDir(), "history.db"), Tokens: []console.Token{{Name: "test", Role: console.Operator, Secret: token}},
	}
	served := make(chan error)
	go func() { served <- server.Serve(t.Context(), cfg) }()
	t.Cleanup(func() { check(t, <-served) })

	return func() string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL()+"/metrics", nil)
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		check(t, err)
		return string(page)
	}
}

func TestPrometheusRulesUseOnlyMetricsThatAreDescribed(t *testing.T) {
	t.Parallel()
	m := readManual(t)
	var all []string
	for _, s := range m.samplesOf(t, "yaml") {
		if strings.HasPrefix(s.text, "groups:") {
			expressions, err := ruleExpressions(s.text)
			check(t, err)
			all = append(all, expressions...)
		}
	}
	names := regexp.MustCompile(`shardcron_\w+`).FindAllString(strings.Join(all, "\n"), -1)
	if len(names) == 0 {
		t.Error("the manual has no rules")
	}
	for _, name := range names {
		if !m.names(consoleMetrics, name) && !m.names(executorMetrics, name) {
			t.Errorf("a rule uses %s, which is no metric", name)
		}
	}
}
