package sdk

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/internal/yamlschema"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/sharding"
)

const schemaPath = "../cmd/shardcron/schema.json"

var updateSchema = flag.Bool("update-schema", false, "write "+schemaPath)

// generateSchema adds what the types of a file's fields do not say.
func generateSchema(t *testing.T) string {
	s, err := yamlschema.For[configFile]("..")
	if err != nil {
		t.Fatal(err)
	}
	entry := func(section string) *jsonschema.Schema { return s.Properties[section].AdditionalProperties }
	j, workflow := entry("jobs"), entry("workflows")
	s.Title, s.Types, s.Required = "shardcron config", []string{"object"}, []string{"app"}
	workflow.Types, workflow.Required = []string{"object"}, []string{"steps"}
	delete(j.Properties, "steps")
	for _, owner := range []*jsonschema.Schema{j, workflow, j.Properties["triggers"].Items, workflow.Properties["triggers"].Items, entry("calendars")} {
		yamlschema.Restrict(owner.Properties["dialect"], "unix", "spring", "quartz")
	}
	for _, name := range sharding.Builtins() { // Code may supply others.
		j.Properties["strategy"].Examples = append(j.Properties["strategy"].Examples, name)
	}
	j.Properties["shards"].Maximum = new(float64(job.MaxShards))
	s.Properties["weight"].Maximum = new(float64(maxWeight))
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + "\n"
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestSchemaIsCurrent(t *testing.T) {
	want := generateSchema(t)
	if *updateSchema {
		writeConfigFile(t, ".", schemaPath, want)
	}
	if readText(t, schemaPath) != want {
		t.Errorf("%s is out of date; run go generate ./sdk", schemaPath)
	}
}

// asJSON returns a node as an editor hands it to a schema: keys and dates are text.
func asJSON(t *testing.T, text string) (value any) {
	t.Helper()
	var retag func(n *yaml.Node, isKey bool)
	retag = func(n *yaml.Node, isKey bool) {
		if isKey && n.Tag != "!!merge" || n.Tag == "!!timestamp" {
			n.Tag = "!!str"
		}
		for i, child := range n.Content {
			retag(child, n.Kind == yaml.MappingNode && i%2 == 0)
		}
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	retag(&root, false)
	if err := root.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestSchemaAndLoadConfigAgree(t *testing.T) {
	var s jsonschema.Schema
	if err := json.Unmarshal([]byte(readText(t, schemaPath)), &s); err != nil {
		t.Fatal(err)
	}
	schema, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	const oneJob = "app: a\njobs: {j: {%s}}"
	files := map[string]bool{
		"app: a\nx-a: &a {shards: 2}\njobs: {j: {<<: *a}, k: ~}": true,
		"app: a\netcd: {endpoints: 'a:1, b:2', tls: {}}":         true,
		"app: a\ncalendars: {c: {exclude_monthly: 8}}":           true,

		"jobs: {}":                     false,
		"app: a\njob: {}":              false,
		"app: a\njobs: [j]":            false,
		"app: a\nweight: 1001":         false,
		"app: a\nworkflows: {w: {}}":   false,
		"app: a\netcd: {endpoint: ''}": false,
		"app: a\nworkflows: {w: {steps: {a: ~, b: {after: a, when: never}}}}": false,
	}
	for _, settings := range []string{
		"overlap: SKIP, misfire: All, mode: single", "shards: '10', shard_params: {0: 北京, 1: 2}", "param: 007, description: true",
		"every: 1h30m, timeout: 0, jitter: 500MS", "failover: 'No'", "cron: ~", "at: 2030-01-02", "cron: '0 0 9 ? * 2', dialect: Quartz",
		"triggers: [{every: 5s, window: 09:00-17:00, days: 'MON, TUE'}]", "script: {command: [sleep, 1], success_codes: [3]}",
	} {
		files[fmt.Sprintf(oneJob, settings)] = true
	}
	for _, settings := range []string{
		"shard: 2", "shards: 0", "shards: 100001", "shards: many", "shards: 1.5", "overlap: skp", "every: 30", "every: 0", "every: 1M", "timeout: 30",
		"failover: maybe", "shard_params: {first: a}", "script: ./run.sh", "script: {command: ls}", "retry: {attempt: 3}", "param: [a]",
		"cron: '@daily', dialect: vixie", "steps: {a: ~}",
	} {
		files[fmt.Sprintf(oneJob, settings)] = false
	}
	samples, _ := filepath.Glob("../examples/*/shardcron.yaml")
	if len(samples) == 0 {
		t.Error("there are no examples")
	}
	for _, path := range samples {
		files[readText(t, path)] = true
	}
	for text, good := range files {
		_, loading := LoadConfig(writeConfigFile(t, t.TempDir(), "jobs.yaml", text))
		if validating := schema.Validate(asJSON(t, text)); (loading == nil) != good || (validating == nil) != good {
			t.Errorf("%q: want good=%v; LoadConfig says %v, and the schema %v", text, good, loading, validating)
		}
	}
}
