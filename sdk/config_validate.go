package sdk

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sharding"
)

const (
	minLeaseTTL     = 2 * time.Second
	maxInstanceName = 256
	maxWeight       = 1000
	maxConcurrent   = 1_000_000
)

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

func (c Config) checkStrategy(name string) error {
	if name == "" || sharding.Builtin(strings.ToLower(name)) || c.Strategies[name] != nil {
		return nil
	}
	return field.Errorf("strategy", "use one of "+strings.Join(sharding.Builtins(), ", ")+", or add yours to Config.Strategies",
		"%.40q is not a known strategy", name)
}
