package sdk

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/yamlfile"
)

// LoadConfig reads a config from a YAML file of at most 16 MiB. Its jobs and
// workflows come sorted by name and with the file's zone and calendars. Script and
// http sections become Handlers. Scripts run in the file's folder, and paths are relative to it.
//
// ${NAME} stands for an environment variable in app, namespace, name, labels and
// etcd, in a script's env and dir, and in an http section's url, headers and body.
//
// The error lists the faults as "file:line: field: cause; remedy". Only the
// names of strategies are left for [New] to check, and those of steps' jobs for
// [Executor.Run], since code may supply them.
func LoadConfig(path string) (Config, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Config{}, err
	}
	var file configFile
	var c Config
	err = yamlfile.Load(path, &file, func() error {
		if reflect.ValueOf(file).IsZero() {
			return &field.Error{Cause: "the file has no settings", Remedy: "start it with app: NAME, and list the jobs under jobs"}
		}
		// Other faults would be of text that only stands for a value.
		if err := file.expandVariables(); err != nil {
			return err
		}
		var faults field.Errors
		c = file.config(dir)
		faults.Add(file.checkHandlers(), "jobs")
		if file.Etcd.TLS != nil {
			var err error
			c.TLS, err = file.Etcd.TLS.load(dir)
			faults.Add(err, "etcd", "tls")
		}
		faults.Add(c.validateSettings())
		return faults.Err()
	})
	if err != nil {
		return Config{}, err
	}
	for i, j := range c.Jobs {
		c.Jobs[i] = c.complete(j)
	}
	for i, w := range c.Workflows {
		c.Workflows[i] = c.complete(w)
	}
	return c, nil
}

//go:generate go test -run TestSchemaIsCurrent -update-schema

// configFile is the shape of a file. Its fields' comments are the schema's descriptions.
type configFile struct {
	// App names the service. Its instances share its jobs.
	App string `yaml:"app"`
	// Namespace keeps environments apart on one etcd. Default "default".
	Namespace string `yaml:"namespace" nonzero:"name one, or leave it out for the default namespace"`
	// Name labels this instance in the console. Default: hostname-pid.
	Name string `yaml:"name"`
	// Etcd says how to reach etcd.
	Etcd etcdSection `yaml:"etcd"`
	// LeaseTTL is how long a silent instance keeps its shards, in whole seconds. Default 10s, at least 2s.
	LeaseTTL time.Duration `yaml:"lease_ttl" nonzero:"use 2s or more"`
	// DrainTimeout is how long a shutdown waits for handlers before it interrupts them. Default 25s.
	DrainTimeout time.Duration `yaml:"drain_timeout" nonzero:"use 1ms or more"`
	// Labels are matched by jobs' selectors.
	Labels map[string]string `yaml:"labels"`
	// Weight is this instance's share of shards, relative to its peers'. Default 1.
	Weight int `yaml:"weight" nonzero:"use 1 to 1000"`
	// MaxConcurrent is how many attempts run here at once. By default only scripts are limited, to 64.
	MaxConcurrent int `yaml:"max_concurrent" nonzero:"use 1 or more, or leave it out"`
	// SendLogs says whether handlers' logs and scripts' output go to consoles. Default true.
	SendLogs *bool `yaml:"send_logs"`
	// Zone is the time zone of jobs that set none, such as "Asia/Shanghai". Default UTC.
	Zone string `yaml:"zone"`
	// Calendars name times at which jobs do not fire.
	Calendars map[string]Calendar `yaml:"calendars"`
	// Jobs holds the app's jobs, by name.
	Jobs map[string]jobSection `yaml:"jobs"`
	// Workflows holds graphs of jobs, by name.
	Workflows map[string]Workflow `yaml:"workflows"`
}

type etcdSection struct {
	// Endpoints lists etcd's addresses, as host:port. Default 127.0.0.1:2379.
	Endpoints []string `yaml:"endpoints" commas:"true" nonzero:"list etcd's addresses, or leave it out for 127.0.0.1:2379"`
	// Username logs in to etcd, with Password.
	Username string `yaml:"username"`
	// Password is best taken from the environment, as in ${ETCD_PASSWORD}.
	Password string `yaml:"password" secret:"true"`
	// TLS secures the connection. Its paths are relative to this file.
	TLS *tlsSection `yaml:"tls" nonzero:"give ca, cert and key, or write tls: {} to trust the system's authorities"`
	// Compact lets the leader compact an etcd that is filling up. Default true.
	Compact *bool `yaml:"compact"`
}

// jobSection keeps the handler beside the job, not in it, so that it never reaches etcd.
type jobSection struct {
	Job Job `yaml:",inline"`
	// Script runs a program for each attempt. It is never stored in etcd.
	Script *Script `yaml:"script" nonzero:"give it a shell or a command"`
	// HTTP sends a request for each attempt. It is never stored in etcd.
	HTTP *HTTP `yaml:"http" nonzero:"give it a url"`
}

func (f configFile) checkHandlers() error {
	var faults field.Errors
	for _, name := range slices.Sorted(maps.Keys(f.Jobs)) {
		section := f.Jobs[name]
		if (section.Script != nil || section.HTTP != nil) && section.Job.WithDefaults().Mode == ModeMap {
			faults.Add(field.Errorf("mode", "use shards, or give the job an sdk.Map in Go", "a script or an HTTP request cannot split a map"), name)
		}
		if section.Script != nil && section.HTTP != nil {
			faults.Add(field.Errorf("http", "remove one of them, or write ~ for one that a merge brings", "the job also has a script"), name)
		}
	}
	return faults.Err()
}

func (f configFile) config(dir string) Config {
	c := Config{
		App:           f.App,
		Namespace:     f.Namespace,
		Name:          f.Name,
		Endpoints:     f.Etcd.Endpoints,
		Username:      f.Etcd.Username,
		Password:      f.Etcd.Password,
		NoCompact:     f.Etcd.Compact != nil && !*f.Etcd.Compact,
		LeaseTTL:      f.LeaseTTL,
		DrainTimeout:  f.DrainTimeout,
		Labels:        f.Labels,
		Weight:        f.Weight,
		MaxConcurrent: f.MaxConcurrent,
		NoSendLogs:    f.SendLogs != nil && !*f.SendLogs,
		Zone:          f.Zone,
		Calendars:     f.Calendars,
		Jobs:          make([]Job, 0, len(f.Jobs)),
		Handlers:      map[string]Handler{},
	}
	for _, name := range slices.Sorted(maps.Keys(f.Jobs)) {
		section := f.Jobs[name]
		section.Job.Name = name
		c.Jobs = append(c.Jobs, section.Job)
		if section.Script != nil {
			section.Script.dir = dir
			c.Handlers[name] = *section.Script
		} else if section.HTTP != nil {
			c.Handlers[name] = *section.HTTP
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.Workflows)) {
		w := f.Workflows[name]
		w.Name = name
		c.Workflows = append(c.Workflows, w)
	}
	return c
}
