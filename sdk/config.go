package sdk

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/trace"

	"github.com/shardcron/shardcron/sharding"
)

// Config sets up an executor. Only App is required; a zero field means its default.
type Config struct {
	// App names the service. Its instances share its jobs.
	App string
	// Namespace keeps environments apart on one etcd. Default "default".
	Namespace string
	// Name labels this instance in the console. Default: hostname-pid.
	Name string

	// Endpoints lists etcd's addresses. Default 127.0.0.1:2379.
	Endpoints []string
	// Username and Password log in to etcd. Set both or neither.
	Username, Password string
	// TLS, if set, secures the connection to etcd.
	TLS *tls.Config
	// Client, if set, is used in place of Endpoints, Username, Password and TLS.
	// The caller closes it.
	Client *clientv3.Client
	// NoCompact stops the leader from compacting an etcd that is filling up.
	NoCompact bool

	// LeaseTTL is how long a silent instance keeps its shards, in whole seconds.
	// Default 10 s, minimum 2 s.
	LeaseTTL time.Duration
	// DrainTimeout is how long a shutdown waits for handlers before it
	// interrupts them. Default 25 s.
	DrainTimeout time.Duration

	// Labels are matched by jobs' selectors. There may be 64.
	Labels map[string]string
	// Weight is this instance's share of shards, relative to its peers'.
	// Default 1, at most 1,000.
	Weight int
	// MaxConcurrent is how many attempts run here at once; the rest wait. By
	// default only scripts are limited, to 64.
	MaxConcurrent int

	// Zone is the time zone of jobs that set none. Default UTC.
	Zone string
	// Calendars holds calendars, by the name that jobs use.
	Calendars map[string]Calendar
	// Jobs are declared when the executor is made.
	Jobs []Job
	// Workflows are declared with them.
	Workflows []Workflow
	// Handlers holds handlers for Jobs, by job name.
	Handlers map[string]Handler
	// Strategies holds your own sharding strategies, by the name that jobs use.
	Strategies map[string]sharding.Strategy

	// Middleware wraps every attempt. The first is outermost.
	Middleware []Middleware
	// Listeners are told what happens while this instance leads.
	Listeners Listeners

	// TracerProvider, if set, receives a span for each attempt.
	TracerProvider trace.TracerProvider
	// Logger defaults to slog.Default().
	Logger *slog.Logger
	// NoSendLogs keeps handlers' logs and scripts' output from being sent to
	// consoles. A failed attempt's last lines are stored in etcd all the same.
	NoSendLogs bool
	// Registerer, if set, receives the executor's metrics.
	Registerer prometheus.Registerer
}

func (c Config) withDefaults() Config {
	c.Namespace = cmp.Or(c.Namespace, "default")
	if c.Name == "" {
		host, _ := os.Hostname() // The name is only a label, so it can do without.
		c.Name = fmt.Sprintf("%s-%d", cmp.Or(host, "instance"), os.Getpid())
	}
	if len(c.Endpoints) == 0 {
		c.Endpoints = []string{"127.0.0.1:2379"}
	}
	c.LeaseTTL = cmp.Or(c.LeaseTTL, 10*time.Second)
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 25*time.Second)
	c.Labels, c.Middleware = maps.Clone(c.Labels), slices.Clone(c.Middleware) // They are read long after New.
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}
