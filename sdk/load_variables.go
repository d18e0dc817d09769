package sdk

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
)

// expander reads the environment into settings, and gathers the faults.
type expander struct{ faults field.Errors }

func (x *expander) text(value *string, path ...string) {
	var err error
	*value, err = field.ExpandVariables(*value)
	x.faults.Add(err, path...)
}

func (x *expander) values(values map[string]string, path ...string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		x.text(&value, slices.Concat(path, []string{key})...)
		values[key] = value
	}
}

// expandVariables replaces ${NAME} in the settings that are this process's own.
// It leaves out a script's command, where $ is the shell's or the program's, and
// jobs' settings, which are stored in etcd, shown, and meant to be alike everywhere.
func (f *configFile) expandVariables() error {
	var x expander
	x.text(&f.App, "app")
	x.text(&f.Namespace, "namespace")
	x.text(&f.Name, "name")
	x.values(f.Labels, "labels")
	x.etcd(&f.Etcd)
	for _, name := range slices.Sorted(maps.Keys(f.Jobs)) {
		if s := f.Jobs[name].Script; s != nil {
			x.text(&s.Dir, "jobs", name, "script", "dir")
			x.values(s.Env, "jobs", name, "script", "env")
		}
		if h := f.Jobs[name].HTTP; h != nil {
			x.text(&h.URL, "jobs", name, "http", "url")
			x.values(h.Headers, "jobs", name, "http", "headers")
			x.text(&h.Body, "jobs", name, "http", "body")
		}
	}
	return x.faults.Err()
}

func (x *expander) etcd(s *etcdSection) {
	var endpoints []string
	for i, written := range s.Endpoints {
		x.text(&written, "etcd", "endpoints", strconv.Itoa(i))
		// One variable may hold them all.
		for endpoint := range strings.SplitSeq(written, ",") {
			endpoints = append(endpoints, strings.TrimSpace(endpoint))
		}
	}
	s.Endpoints = endpoints
	x.text(&s.Username, "etcd", "username")
	x.text(&s.Password, "etcd", "password")
	if s.TLS != nil {
		x.text(&s.TLS.CA, "etcd", "tls", "ca")
		x.text(&s.TLS.Cert, "etcd", "tls", "cert")
		x.text(&s.TLS.Key, "etcd", "tls", "key")
		x.text(&s.TLS.ServerName, "etcd", "tls", "server_name")
	}
}
