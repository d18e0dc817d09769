package sdk

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.opentelemetry.io/otel/trace"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sharding"
)

// Job declares a job. A zero field means its default.
type Job = job.Spec

// Retry says how a job's failed shards are tried again.
type Retry = job.Retry

// RunWindow is the time during which a job keeps a run going.
type RunWindow = job.RunWindow

// Trigger is one of a job's several Triggers.
type Trigger = schedule.Trigger

// Calendar names times at which jobs do not fire.
type Calendar = schedule.Calendar

// Time is a moment as people write it, such as "2030-01-31 08:00" in the job's zone.
type Time = schedule.Time

// TimeOf writes an instant as a Time, for a job's At, Start or End.
func TimeOf(t time.Time) Time { return schedule.TimeOf(t) }

// The values of a job's Overlap, Mode and Misfire fields.
const (
	OverlapCoalesce = job.OverlapCoalesce
	OverlapSkip     = job.OverlapSkip
	OverlapQueue    = job.OverlapQueue
	OverlapReplace  = job.OverlapReplace
	OverlapAllow    = job.OverlapAllow
	ModeSharded     = job.ModeSharded
	ModeSingle      = job.ModeSingle
	ModeBroadcast   = job.ModeBroadcast
	ModeMap         = job.ModeMap
	ModeTasks       = job.ModeTasks
	MisfireOnce     = job.MisfireOnce
	MisfireAll      = job.MisfireAll
	MisfireSkip     = job.MisfireSkip
)

const (
	minLeaseTTL     = 2 * time.Second
	maxInstanceName = 256
	maxWeight       = 1000
	maxConcurrent   = 1_000_000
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

// validate checks the whole config, jobs and handlers included, taking zero
// fields as their defaults.
func (c Config) validate() error {
	var faults field.Errors
	faults.Add(c.validateSettings())
	for _, j := range c.Jobs {
		faults.Add(c.checkStrategy(j.Strategy), "jobs", j.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Strategies)) {
		if sharding.Builtin(strings.ToLower(name)) || c.Strategies[name] == nil {
			faults.Addf("Strategies", "give a strategy under a name of your own", "%q is built in, or nil", name)
		}
	}
	for i, wrap := range c.Middleware {
		if wrap == nil {
			faults.Addf("Middleware", "give a function, or leave it out", "the one at index %d is nil", i)
		}
	}
	return faults.Err()
}

// validateSettings checks what a file can say. It names fields by their keys there.
func (c Config) validateSettings() error {
	c = c.withDefaults()
	var faults field.Errors
	faults.Add(job.CheckName(c.App), "app")
	faults.Add(job.CheckName(c.Namespace), "namespace")
	if len(c.Name) > maxInstanceName || !utf8.ValidString(c.Name) || strings.ContainsFunc(c.Name, unicode.IsControl) {
		faults.Addf("name", fmt.Sprintf("use one line of at most %d bytes", maxInstanceName), "%.40q cannot name an instance", c.Name)
	}
	if c.Client == nil {
		faults.Add(c.validateEtcd(), "etcd")
	}
	if c.LeaseTTL < minLeaseTTL || c.LeaseTTL%time.Second != 0 {
		faults.Addf("lease_ttl", "use whole seconds, 2s or more, such as 10s (10*time.Second in Go)", "etcd cannot keep a lease of %s", c.LeaseTTL)
	}
	faults.Add(field.CheckDuration(c.DrainTimeout), "drain_timeout")
	faults.Add(job.CheckLabels(c.Labels), "labels")
	if c.Weight < 0 || c.Weight > maxWeight {
		faults.Addf("weight", fmt.Sprintf("use 1 to %d", maxWeight), "%d is out of range", c.Weight)
	}
	if c.MaxConcurrent < 0 || c.MaxConcurrent > maxConcurrent {
		faults.Addf("max_concurrent", fmt.Sprintf("use 1 to %d, or leave it out", maxConcurrent), "%d is out of range", c.MaxConcurrent)
	}
	if _, err := schedule.LoadZone(c.Zone); err != nil {
		faults.Add(err, "zone")
		c.Zone = "" // Report it once, not again for each job.
	}
	c.Calendars = maps.Clone(c.Calendars)
	for _, name := range slices.Sorted(maps.Keys(c.Calendars)) {
		if err := cmp.Or(job.CheckName(name), c.Calendars[name].Validate()); err != nil {
			faults.Add(err, "calendars", name)
			c.Calendars[name] = Calendar{} // Likewise.
		}
	}
	faults.Add(c.validateJobs(), "jobs")
	faults.Add(c.validateWorkflows(), "workflows")
	return faults.Err()
}

func (c Config) validateEtcd() error {
	var faults field.Errors
	for i, endpoint := range c.Endpoints {
		faults.Add(checkEndpoint(endpoint, c.TLS != nil), "endpoints", strconv.Itoa(i))
	}
	// The etcd client would silently connect as nobody.
	if (c.Username == "") != (c.Password == "") {
		faults.Addf("password", "set both or neither", "only one of username and password is set")
	}
	return faults.Err()
}

// checkEndpoint never quotes the endpoint, which may have a password in it.
func checkEndpoint(endpoint string, secure bool) error {
	scheme, address, ok := strings.Cut(strings.TrimSuffix(endpoint, "/"), "://")
	if !ok {
		scheme, address = "", scheme
	}
	_, port, _ := net.SplitHostPort(address)
	_, badPort := strconv.ParseUint(port, 10, 16)
	switch {
	case strings.HasPrefix(endpoint, "unix:") || strings.HasPrefix(endpoint, "unixs:"):
		return nil
	case strings.Contains(address, "@"):
		return &field.Error{Cause: "the address has a login in it", Remedy: "move that to username and password"}
	case badPort != nil || strings.ContainsAny(address, " ,/") || !slices.Contains([]string{"", "http", "https"}, scheme):
		return &field.Error{Cause: "the address is not host:port", Remedy: "list each address on its own, such as 127.0.0.1:2379 or https://etcd:2379"}
	case scheme == "http" && secure:
		return &field.Error{Cause: "http:// would turn off the TLS that is configured", Remedy: "write https:// or no scheme"}
	}
	return nil
}

func (c Config) validateJobs() error {
	var faults field.Errors
	declared := make(map[string]bool, len(c.Jobs))
	for _, j := range c.Jobs {
		if declared[j.Name] {
			faults.Addf(j.Name, "rename or remove one of them", "two jobs have this name")
		}
		declared[j.Name] = true
		faults.Add(validateJob(c.complete(j)), j.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Handlers)) {
		if declared[name] {
			faults.Add(checkHandler(c.bareHandler(name)), name)
		} else {
			faults.Addf(name, "add the job to Jobs, or correct the name", "Handlers has this name, but no job does")
		}
	}
	return faults.Err()
}

// bareHandler returns a job's entry in Handlers without its listener.
func (c Config) bareHandler(name string) Handler {
	if l, ok := c.Handlers[name].(listened); ok {
		return l.Handler
	}
	return c.Handlers[name]
}

// checkJob returns the job with the config's zone and calendars and the defaults, or what is wrong with it.
func (c Config) checkJob(j Job) (Job, error) {
	j = c.complete(j).WithDefaults()
	if err := cmp.Or(validateJob(j), c.checkStrategy(j.Strategy)); err != nil {
		return Job{}, fmt.Errorf("job %q: %w", j.Name, err)
	}
	return j, nil
}

// complete gives a job what it takes from the config: the zone, its calendars,
// and the mode that its handler there asks for.
func (c Config) complete(j Job) Job {
	j.Mode = cmp.Or(j.Mode, modeOf(c.bareHandler(j.Name)))
	j.Zone = cmp.Or(j.Zone, c.Zone)
	return j.WithCalendars(c.Calendars)
}

func (c Config) checkStrategy(name string) error {
	if name == "" || sharding.Builtin(strings.ToLower(name)) || c.Strategies[name] != nil {
		return nil
	}
	return field.Errorf("strategy", "use one of "+strings.Join(sharding.Builtins(), ", ")+", or add yours to Config.Strategies",
		"%.40q is not a known strategy", name)
}
