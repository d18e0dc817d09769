package sdk

import (
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

// metrics is an executor's Prometheus metrics. A nil *metrics measures nothing.
type metrics struct {
	attempts, runs, skipped *prometheus.CounterVec
	duration                *prometheus.HistogramVec
	lag, commits            prometheus.Histogram
	running, leader, trust  prometheus.Gauge
	leasesLost              prometheus.Counter
}

func newMetrics(registerer prometheus.Registerer, app string) (*metrics, error) {
	if registerer == nil {
		return nil, nil //nolint:nilnil // see the type
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	seconds := func(name, help string, buckets int) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, buckets)}
	}
	m := &metrics{
		attempts:   counters("attempts_total", "Attempts that ended on this instance.", "job_name", "outcome"),
		duration:   prometheus.NewHistogramVec(seconds("attempt_duration_seconds", "How long handlers ran.", 12), []string{"job_name"}),
		lag:        prometheus.NewHistogram(seconds("start_lag_seconds", "From the fire time to the start of an attempt.", 9)),
		running:    gauge("attempts_running", "Handlers that have not returned."),
		trust:      gauge("lease_trusted", "1 while this instance holds a lease that it trusts."),
		leasesLost: prometheus.NewCounter(prometheus.CounterOpts{Name: "leases_lost_total", Help: "Times that this executor has had to join again."}),
		leader:     gauge("leader", "1 while this instance leads its app."),
		runs:       counters("runs_total", "Runs that ended while this instance led.", "job_name", "outcome"),
		skipped:    counters("skipped_fires_total", "Fires that were skipped whole while this instance led.", "job_name"),
		commits:    prometheus.NewHistogram(seconds("commit_duration_seconds", "How long the leader's transactions took.", 7)),
	}
	registerer = prometheus.WrapRegistererWithPrefix("shardcron_", prometheus.WrapRegistererWith(prometheus.Labels{"app": app}, registerer))
	for _, c := range []prometheus.Collector{
		m.attempts, m.duration, m.lag, m.running, m.trust, m.leasesLost, m.leader, m.runs, m.skipped, m.commits,
	} {
		if err := registerer.Register(c); err != nil {
			return nil, fmt.Errorf("register metrics: %w; give each executor of an app its own Registerer, as with prometheus.WrapRegistererWith", err)
		}
	}
	return m, nil
}

func (m *metrics) attemptBegan() {
	if m != nil {
		m.running.Inc()
	}
}

func (m *metrics) attemptEnded(a *worker.Attempt, r *storepb.Result) {
	if m == nil {
		return
	}
	m.running.Dec()
	m.attempts.WithLabelValues(a.Job, r.Ending.Word()).Inc()
	m.duration.WithLabelValues(a.Job).Observe(float64(r.Duration) / 1e6)
	// Subtasks and a reduce wait their turn by design, and are not late for that.
	if phase := phaseOf(a.Dispatch); phase != PhaseMap && phase != PhaseReduce {
		m.lag.Observe(float64(max(a.FireTime+r.Lag-a.Due(), 0)) / 1e6)
	}
}

func (m *metrics) trusting(trusted bool) {
	if m != nil {
		setFlag(m.trust, trusted)
	}
}

func (m *metrics) leaseLost() {
	if m != nil {
		m.leasesLost.Inc()
	}
}

func (m *metrics) leading(leading bool) {
	if m != nil {
		setFlag(m.leader, leading)
	}
}

func (m *metrics) committed(took time.Duration, journal *storepb.JournalRecord) {
	if m == nil {
		return
	}
	m.commits.Observe(took.Seconds())
	for _, u := range journal.GetRuns() {
		if outcome := u.Run.Outcome; outcome != storepb.Outcome_OUTCOME_UNSPECIFIED {
			m.runs.WithLabelValues(u.Job, outcome.Word()).Inc()
		}
	}
	for _, s := range journal.GetSkips() {
		m.skipped.WithLabelValues(s.Job).Add(float64(s.Count))
	}
}

func setFlag(g prometheus.Gauge, on bool) {
	if on {
		g.Set(1)
	} else {
		g.Set(0)
	}
}
