package docs

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/console"
	"github.com/shardcron/shardcron/sdk"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sample.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// loadSample loads a sample as the kind of file that its keys suggest.
func loadSample(t *testing.T, text string) error {
	t.Helper()
	var top map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &top); err != nil {
		return err
	}
	has := func(key string) bool { _, ok := top[key]; return ok }
	var err error
	switch {
	case has("tokens"):
		// A placeholder is too short on purpose, so that no console runs with a token from the manual.
		_, err = console.LoadTokens(writeFile(t, strings.ReplaceAll(text, "token: ", "token: long-enough-")))
	case has("channels"):
		_, err = console.LoadAlerts(writeFile(t, text))
	case has("groups"):
		_, err = ruleExpressions(text)
	case has("app"):
		_, err = sdk.LoadConfig(writeFile(t, text))
	default: // part of a jobs file, or of one job
		if _, err = sdk.LoadConfig(writeFile(t, text+"app: sample\n")); err != nil {
			_, asJob := sdk.LoadConfig(writeFile(t, "app: sample\njobs:\n sample:\n  "+strings.ReplaceAll(text, "\n", "\n  ")))
			if asJob == nil {
				return nil
			}
			err = errors.Join(err, asJob)
		}
	}
	return err
}

// ruleExpressions reads a file of Prometheus's alerting rules.
func ruleExpressions(text string) (expressions []string, err error) {
	var file struct {
		Groups []struct {
			Name  string
			Rules []struct{ Alert, Expr, For string }
		}
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err = decoder.Decode(&file)
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			expressions = append(expressions, rule.Expr)
		}
	}
	return expressions, err
}

// valueFor makes up what a sample takes from the environment.
func valueFor(variable string) string {
	switch {
	case strings.Contains(variable, "URL"):
		return "https://example.com/value"
	case strings.Contains(variable, "ENDPOINT"):
		return "127.0.0.1:2379"
	}
	return "a-value-of-some-length"
}

func TestYAMLSamplesLoad(t *testing.T) {
	for _, s := range readManual(t).samplesOf(t, "yaml", "yml") {
		for _, match := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(s.text, -1) {
			if os.Getenv(match[1]) == "" {
				t.Setenv(match[1], valueFor(match[1]))
			}
		}
		if err := loadSample(t, s.text); err != nil {
			t.Errorf("%s: %v", s.place, err)
		}
	}
}

func TestAWrongYAMLSampleIsRefused(t *testing.T) {
	t.Parallel()
	for _, wrong := range []string{
		"app: a\njobs: {j: {shard: 3}}\n", "jobs: {j: {cron: never}}\n", "retry: {tries: 3}\n",
		"channels: {ops: {}}\n", "tokens: {a: {role: root}}\n", "groups: [{rule: []}]\n", "a: [\n",
	} {
		if loadSample(t, wrong) == nil {
			t.Errorf("%q was accepted", wrong)
		}
	}
}
