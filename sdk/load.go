package sdk

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/yamlfile"
)

// LoadConfig reads a config from a YAML file of at most 16 MiB. Its jobs and
// workflows come sorted by name and with the file's zone and calendars. Script and
// http sections become Handlers. Scripts run in the file's folder, and paths are relative to it.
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

type configFile struct {
	App           string                `yaml:"app"`
	Namespace     string                `yaml:"namespace" nonzero:"name one, or leave it out for the default namespace"`
	Name          string                `yaml:"name"`
	Etcd          etcdSection           `yaml:"etcd"`
	LeaseTTL      time.Duration         `yaml:"lease_ttl" nonzero:"use 2s or more"`
	DrainTimeout  time.Duration         `yaml:"drain_timeout" nonzero:"use 1ms or more"`
	Labels        map[string]string     `yaml:"labels"`
	Weight        int                   `yaml:"weight" nonzero:"use 1 to 1000"`
	MaxConcurrent int                   `yaml:"max_concurrent" nonzero:"use 1 or more, or leave it out"`
	SendLogs      *bool                 `yaml:"send_logs"`
	Zone          string                `yaml:"zone"`
	Calendars     map[string]Calendar   `yaml:"calendars"`
	Jobs          map[string]jobSection `yaml:"jobs"`
	Workflows     map[string]Workflow   `yaml:"workflows"`
}

type etcdSection struct {
	Endpoints []string    `yaml:"endpoints" nonzero:"list etcd's addresses, or leave it out for 127.0.0.1:2379"`
	Username  string      `yaml:"username"`
	Password  string      `yaml:"password" secret:"true"`
	TLS       *tlsSection `yaml:"tls" nonzero:"give ca, cert and key, or write tls: {} to trust the system's authorities"`
	Compact   *bool       `yaml:"compact"`
}

type tlsSection struct {
	CA         string `yaml:"ca"`
	Cert       string `yaml:"cert"`
	Key        string `yaml:"key"`
	ServerName string `yaml:"server_name"`
}

// jobSection keeps the handler beside the job, not in it, so that it never reaches etcd.
type jobSection struct {
	Job    Job     `yaml:",inline"`
	Script *Script `yaml:"script" nonzero:"give it a shell or a command"`
	HTTP   *HTTP   `yaml:"http" nonzero:"give it a url"`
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

func (s tlsSection) load(dir string) (*tls.Config, error) {
	var faults field.Errors
	read := func(key, path string) []byte {
		if path == "" {
			return nil
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		pem, err := os.ReadFile(path)
		if err != nil {
			// The path stays out of the message: people paste the private key itself here.
			faults.Addf(key, "give the path of a PEM file, absolute or relative to "+dir, "cannot read the file: %v", errors.Unwrap(err))
		}
		return pem
	}
	ca, cert, key := read("ca", s.CA), read("cert", s.Cert), read("key", s.Key)
	if len(faults) > 0 {
		return nil, faults
	}

	config := &tls.Config{ServerName: s.ServerName, MinVersion: tls.VersionTLS12}
	if s.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			faults.Addf("ca", "give the authority's certificate in PEM form", "the file holds no certificate")
		}
	}
	if s.Cert != "" || s.Key != "" {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			faults.Addf("cert", "set both cert and key, to PEM files that belong together", "%v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, faults.Err()
}
