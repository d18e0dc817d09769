package sdk_test

import (
	"context"
	"crypto/tls"
	"reflect"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

func TestReloadSaysWhatChangedAndWhatNeedsARestart(t *testing.T) {
	script := sdk.Script{Shell: "true"}
	e, err := sdk.New(sdk.Config{
		App: "billing", Jobs: []sdk.Job{{Name: "same"}, {Name: "settings"}, {Name: "handler"}, {Name: "handled"}, {Name: "gone"}},
		Handlers: map[string]sdk.Handler{"same": script, "settings": script, "handler": script, "gone": script},
	})
	must(t, err)
	must(t, e.Handle("handled", idle))
	must(t, e.Register(sdk.Job{Name: "registered"}, idle))
	next := sdk.Config{
		App: "billing", LeaseTTL: 5 * time.Second, DrainTimeout: 25 * time.Second, Weight: 1, TLS: &tls.Config{},
		Jobs:      []sdk.Job{{Name: "same", Shards: 1}, {Name: "settings", Shards: 2}, {Name: "handler"}, {Name: "handled"}},
		Workflows: []sdk.Workflow{{Name: "new", Steps: map[string]sdk.Step{"registered": {}}}},
		Handlers:  map[string]sdk.Handler{"same": script, "settings": script, "handler": sdk.Script{Shell: "false"}},
	}
	restart := []string{"etcd.tls", "lease_ttl"}
	for _, want := range []sdk.Changes{
		{Added: []string{"new"}, Changed: []string{"handler", "settings"}, Removed: []string{"gone"}, NeedRestart: restart},
		{NeedRestart: restart},
	} {
		if got, err := e.Reload(next); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	wantError(t, e.Handle("handled", idle), "already has a handler")
	must(t, e.Unregister("registered"))
}

func TestARefusedReloadChangesNothing(t *testing.T) {
	script := sdk.Script{Shell: "true"}
	good := sdk.Config{
		App: "billing", Endpoints: []string{newApp(t).etcd.Endpoint()}, Logger: quiet,
		Jobs: []sdk.Job{{Name: "a"}}, Handlers: map[string]sdk.Handler{"a": script},
	}
	e, err := sdk.New(good)
	must(t, err)
	must(t, e.Register(sdk.Job{Name: "registered"}, idle))
	stopped, stop := context.WithCancel(t.Context())
	stop()
	must(t, e.Run(stopped))

	for want, spoil := range map[string]func(*sdk.Config){
		"restart to change those":  func(c *sdk.Config) { c.Namespace = "test" },
		"jobs.b.cron":              func(c *sdk.Config) { c.Jobs = append(c.Jobs, sdk.Job{Name: "b", Cron: "soon"}) },
		`no handler for ["b"]`:     func(c *sdk.Config) { c.Jobs = append(c.Jobs, sdk.Job{Name: "b"}) },
		"already declared in code": func(c *sdk.Config) { c.Jobs = append(c.Jobs, sdk.Job{Name: "registered"}) },
		`no job "b" is declared`:   func(c *sdk.Config) { c.Workflows = []sdk.Workflow{{Name: "w", Steps: map[string]sdk.Step{"b": {}}}} },
	} {
		bad := good
		bad.Jobs = []sdk.Job{{Name: "a", Shards: 2}}
		spoil(&bad)
		_, err := e.Reload(bad)
		wantError(t, err, want)
		if changes, err := e.Reload(good); err != nil || !reflect.DeepEqual(changes, sdk.Changes{}) {
			t.Errorf("after %q: got %+v, %v", want, changes, err)
		}
	}
}
