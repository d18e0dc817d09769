package docs

import (
	"go/ast"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

const (
	executorSettings = "docs/configuration.md#executor"
	jobSettings      = "docs/configuration.md#jobs"
)

// sections says where the keys of each struct that is read from YAML are
// described, and what their names start with there.
var sections = map[string]struct{ part, prefix string }{
	"sdk.configFile":    {executorSettings, ""},
	"sdk.etcdSection":   {executorSettings, "etcd."},
	"sdk.tlsSection":    {executorSettings, "etcd.tls."},
	"sdk.jobSection":    {jobSettings, ""},
	"job.Spec":          {jobSettings, ""},
	"job.Retry":         {jobSettings, "retry."},
	"job.RunWindow":     {jobSettings, "run_window."},
	"job.Step":          {"docs/workflows.md#settings", ""},
	"schedule.Trigger":  {"docs/schedules.md#triggers", ""},
	"schedule.Calendar": {"docs/schedules.md#calendars", ""},
	"sdk.Script":        {"docs/scripts.md#scripts", ""},
	"sdk.HTTP":          {"docs/scripts.md#http", ""},
	"access.Token":      {"docs/access.md#tokens", ""},
	"alert.Config":      {"docs/alerts.md#settings", ""},
	"alert.Channel":     {"docs/alerts.md#channels", ""},
	"alert.Filter":      {"docs/alerts.md#channels", ""},
	"alert.Webhook":     {"docs/alerts.md#channels", ""},
	"alert.Bot":         {"docs/alerts.md#channels", ""},
	"alert.SignedBot":   {"docs/alerts.md#channels", ""},
	"alert.SMTP":        {"docs/alerts.md#channels", ""},
}

func keysOf(fields *ast.StructType) (keys []string) {
	for _, field := range fields.Fields.List {
		if field.Tag != nil {
			tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
			if key, _, _ := strings.Cut(tag.Get("yaml"), ","); key != "" && key != "-" {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func TestEverySettingIsDescribedAndExists(t *testing.T) {
	t.Parallel()
	m, actual := readManual(t), map[string][]string{}
	for name, fields := range structsIn(t, "sdk", "job", "schedule", "console/internal/access", "console/internal/alert") {
		section, known := sections[name]
		for _, key := range keysOf(fields) {
			full := section.prefix + key
			actual[section.part] = append(actual[section.part], full)
			// A key may be named by itself, in full, or in front of its own keys.
			describes := func(s item) bool {
				return s.in(section.part) && (s.text == key || s.text == full || strings.HasPrefix(s.text, full+"."))
			}
			if !known {
				t.Errorf("%s has the key %s; describe it, and add the type to sections", name, key)
			} else if !slices.ContainsFunc(m.spans, describes) {
				t.Errorf("%s leaves out %s", section.part, full)
			}
		}
	}
	for _, section := range sections {
		for _, key := range m.column(section.part, "Key", "Keys", "Key of a step", "Filter", "Destination") {
			if !slices.Contains(actual[section.part], key.text) {
				t.Errorf("%s: there is no setting %s", key.place, key.text)
			}
		}
	}
}

func TestEveryFieldOfConfigIsDescribedAndExists(t *testing.T) {
	t.Parallel()
	m, config := readManual(t), reflect.TypeFor[sdk.Config]()
	for field := range config.Fields() {
		if field.IsExported() && !m.names(executorSettings, field.Name) {
			t.Errorf("%s leaves out %s", executorSettings, field.Name)
		}
	}
	for _, name := range m.column(executorSettings, "In sdk.Config") {
		if _, ok := config.FieldByName(name.text); !ok {
			t.Errorf("%s: sdk.Config has no %s", name.place, name.text)
		}
	}
}

func TestWritingAJobsStatedDefaultChangesNothing(t *testing.T) {
	t.Parallel()
	load := func(setting string) string {
		cfg, err := sdk.LoadConfig(writeFile(t, "app: a\njobs: {j: {"+setting+"}}\n"))
		check(t, err)
		return string(cfg.Jobs[0].Encode()) // which leaves out defaults
	}
	usual, compared := load(""), 0
	for _, r := range readManual(t).rows {
		keys, defaults := r.column("Key"), r.column("Default")
		// A row whose default depends on the mode names that too.
		if r.in(jobSettings) && len(keys) == 1 && len(defaults) == 1 {
			setting := keys[0] + ": " + defaults[0]
			if outer, inner, nested := strings.Cut(keys[0], "."); nested {
				setting = outer + ": {" + inner + ": " + defaults[0] + "}"
			}
			if compared++; load(setting) != usual {
				t.Errorf("%s: %s is not the default", r.place, setting)
			}
		}
	}
	if compared == 0 {
		t.Errorf("%s states no default", jobSettings)
	}
}

func TestEveryVariableIsDescribedAndExists(t *testing.T) {
	t.Parallel()
	variable := regexp.MustCompile(`\bSHARDCRON_[A-Z_]*[A-Z]\b`)
	var actual []string
	for _, file := range readSources(t) {
		for node := range ast.Preorder(file.File) {
			if literal, ok := node.(*ast.BasicLit); ok && !file.isTest() {
				if text, _ := strconv.Unquote(literal.Value); text != "" && variable.FindString(text) == text {
					actual = append(actual, text)
				}
			}
		}
	}
	m := readManual(t)
	var listed []item
	for _, code := range slices.Concat(m.spans, m.samplesOf(t, "sh", "yaml")) {
		for _, name := range variable.FindAllString(code.text, -1) {
			listed = append(listed, item{code.place, name})
		}
	}
	// With these two, tests only tell their own child processes what to be.
	actual = slices.DeleteFunc(actual, func(name string) bool { return name == "SHARDCRON_TEST_MAIN" || name == "SHARDCRON_TEST_ROLE" })
	sameNames(t, "the manual", listed, actual)
}

func TestEveryCallOfTheAPIIsDescribedAndExists(t *testing.T) {
	t.Parallel()
	var actual []string
	for _, method := range apipb.Console_ServiceDesc.Methods {
		actual = append(actual, method.MethodName)
	}
	for _, stream := range apipb.Console_ServiceDesc.Streams {
		actual = append(actual, stream.StreamName)
	}
	sameNames(t, "docs/api.md", readManual(t).column("docs/api.md", "RPC"), actual)
}

func TestEveryCallOfTheClientIsDescribedAndExists(t *testing.T) {
	t.Parallel()
	var actual []string
	for method := range reflect.TypeFor[*sdk.Client]().Methods() {
		actual = append(actual, method.Name)
	}
	sameNames(t, "docs/client.md", readManual(t).column("docs/client.md", "Call"), actual)
}
