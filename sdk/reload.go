package sdk

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Changes is what [Executor.Reload] has found.
type Changes struct {
	// Added, Changed and Removed name jobs and workflows, in order. A handler
	// that holds a function always counts as changed.
	Added, Changed, Removed []string
	// NeedRestart names the settings that differ from those in force, and that
	// only a new executor takes up. It has their keys in a file, such as "lease_ttl".
	NeedRestart []string
}

// Reload puts a config's Jobs, Workflows and Handlers, with its Zone and Calendars,
// in place of the last config's. It makes the whole change or, with an error, none.
// App and Namespace must stay the same. A job keeps the handler that it got from
// [Executor.Handle], unless the config has one for it. Jobs from [Executor.Register]
// are left alone, and go on taking their zone and calendars from the first config.
//
// Running attempts finish with the handlers they began with. Those of a removed
// job are asked to yield, and so are those of a continuous job with a new
// handler, which would otherwise never get its turn.
func (e *Executor) Reload(cfg Config) (Changes, error) {
	e.reloading.Lock()
	defer e.reloading.Unlock()
	// Another app's or environment's jobs must not run in this one.
	if cfg = cfg.withDefaults(); cfg.App != e.config.App || cfg.Namespace != e.config.Namespace {
		return Changes{}, fmt.Errorf("the config is for app %q in namespace %q, not %q in %q; restart to change those",
			cfg.App, cfg.Namespace, e.config.App, e.config.Namespace)
	}
	jobs, err := e.rebind(cfg)
	if err != nil {
		return Changes{}, err
	}
	old, err := e.replace(jobs)
	if err != nil {
		return Changes{}, err
	}
	changes := Changes{NeedRestart: e.config.fixedDifferences(cfg)}
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		switch was, now := old[name], jobs[name]; {
		case was == nil:
			changes.Added = append(changes.Added, name)
		case !now.keepsHandlerOf(was):
			if changes.Changed = append(changes.Changed, name); was.continuous || now.continuous {
				e.giveUp(name)
			}
		case !bytes.Equal(was.spec, now.spec):
			changes.Changed = append(changes.Changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if old[name].fromConfig && jobs[name] == nil {
			changes.Removed = append(changes.Removed, name)
			e.giveUp(name)
		}
	}
	return changes, nil
}

func (r *registered) keepsHandlerOf(was *registered) bool {
	return r.handled || reflect.DeepEqual(r.given, was.given)
}

// rebind binds a config's jobs with the middleware and strategies that are in force.
func (e *Executor) rebind(cfg Config) (map[string]*registered, error) {
	cfg.Middleware, cfg.Strategies = e.config.Middleware, e.config.Strategies
	handlers := map[string]Handler{}
	for _, j := range cfg.Jobs {
		if r := e.lookUp(j.Name); r != nil && r.handled {
			handlers[j.Name] = r.given
		}
	}
	own := cfg.Handlers
	maps.Copy(handlers, own)
	cfg.Handlers = handlers
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	jobs, err := cfg.bindAll()
	for name, r := range jobs {
		r.handled = r.given != nil && own[name] == nil
	}
	return jobs, err
}

// replace puts jobs in place of those from the last config, and returns all that
// was declared before. The app learns of the change in one write.
func (e *Executor) replace(jobs map[string]*registered) (old map[string]*registered, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	next := maps.Clone(jobs)
	for name, r := range e.jobs {
		if r.fromConfig {
			continue
		}
		if next[name] != nil {
			return nil, fmt.Errorf("job %q is already declared in code; rename one, or Unregister that", name)
		}
		next[name] = r
	}
	old, catalog := e.jobs, e.catalog
	if e.jobs, e.catalog = next, nil; e.started {
		if err := e.checkRunnable(); err != nil {
			e.jobs, e.catalog = old, catalog
			return nil, err
		}
	}
	e.jobsChanged()
	return old, nil
}

// fixedDifferences names the settings of a file that hold for an executor's life,
// and that another config has otherwise. Both have their defaults.
func (c Config) fixedDifferences(other Config) (keys []string) {
	for key, same := range map[string]bool{
		"name":           c.Name == other.Name,
		"etcd.endpoints": slices.Equal(c.Endpoints, other.Endpoints),
		"etcd.username":  c.Username == other.Username,
		"etcd.password":  c.Password == other.Password,
		"etcd.tls":       sameTLS(c.TLS, other.TLS),
		"etcd.compact":   c.NoCompact == other.NoCompact,
		"lease_ttl":      c.LeaseTTL == other.LeaseTTL,
		"drain_timeout":  c.DrainTimeout == other.DrainTimeout,
		"labels":         maps.Equal(c.Labels, other.Labels),
		"weight":         max(c.Weight, 1) == max(other.Weight, 1),
		"max_concurrent": c.MaxConcurrent == other.MaxConcurrent,
		"send_logs":      c.NoSendLogs == other.NoSendLogs,
	} {
		if !same {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// sameTLS compares what a file can set.
func sameTLS(a, b *tls.Config) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ServerName == b.ServerName && a.RootCAs.Equal(b.RootCAs) &&
		slices.EqualFunc(a.Certificates, b.Certificates, func(a, b tls.Certificate) bool {
			return slices.EqualFunc(a.Certificate, b.Certificate, bytes.Equal)
		})
}
