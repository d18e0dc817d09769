package yamlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/field"
)

type settings struct {
	Text     string              `yaml:"text"`
	Count    int                 `yaml:"count" nonzero:"use 1 or more"`
	Wait     time.Duration       `yaml:"wait"`
	Enabled  bool                `yaml:"enabled"`
	List     []string            `yaml:"list"`
	Numbered map[int]string      `yaml:"numbered"`
	Nested   map[string]settings `yaml:"nested"`
	MaxOpen  int                 `yaml:"max_open_per_host"`
	TLS      *struct {
		CA string `yaml:"ca"`
	} `yaml:"tls"`
}

func load(t *testing.T, text string, invalid error) (settings, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var s settings
	if err := Load(path, &s, func() error { return invalid }); err != nil {
		return s, strings.ReplaceAll(err.Error(), path, "f")
	}
	return s, ""
}

func TestValuesReadAsPeopleMeanThem(t *testing.T) {
	for text, want := range map[string]settings{
		"":                                     {},
		"text: 007":                            {Text: "007"},
		"text: no":                             {Text: "no"},
		"text: null":                           {Text: "null"},
		"text: ~":                              {},
		"list: [1.10, 2030-01-01, null]":       {List: []string{"1.10", "2030-01-01", "null"}},
		"count: 010":                           {Count: 10},
		"count: '1_000'":                       {Count: 1000},
		"wait: 5S":                             {Wait: 5 * time.Second},
		"enabled: 'Yes'":                       {Enabled: true},
		"numbered: {'1': a, 02: b}":            {Numbered: map[int]string{1: "a", 2: "b"}},
		"\ufefftext: 北京\r\ncount: 2\r\n":       {Text: "北京", Count: 2},
		"---\ncount: 2\n---\n# the end\n":      {Count: 2},
		"x-a: &a {count: 2}\n<<: *a":           {Count: 2},
		"x-a: &a {count: 2}\n<<: *a\ncount: ~": {},
		"x-a: &a {count: 2, text: a}\nx-b: &b {count: 3, wait: 1s}\ntext: own\n<<: [*a, *b]": {Count: 2, Text: "own", Wait: time.Second},
	} {
		if got, fault := load(t, text, nil); fault != "" || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v %s, want %+v", text, got, fault, want)
		}
	}
}

func TestFaultsGiveLineFieldAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"\nCuont: 1":                     "f:2: Cuont: unknown key; did you mean count?",
		"colour: red":                    "f:1: colour: unknown key; use one of count, enabled,",
		"text: a\ntext: b":               "f:2: text: duplicate of the one on line 1",
		"numbered: {1: a, 01: b}":        "f:1: numbered.01: 1 appears twice",
		"count: 1.5":                     `f:1: count: "1.5" is not a whole number`,
		"count:":                         "f:1: count: the value is zero or empty; use 1 or more",
		"wait: 30":                       `f:1: wait: "30" has no unit`,
		"wait: 1M":                       `f:1: wait: "1M" is not a duration`,
		"enabled: maybe":                 `f:1: enabled: "maybe" is neither`,
		"text: {a: b}":                   "f:1: text: expected a single value",
		"text: !urgent now":              "f:1: text: YAML takes a leading !",
		"list: a":                        "f:1: list: expected a list",
		"nested:\n  - a":                 "f:2: nested: expected keys and values",
		"count: 1\ntext: */5 * * *":      "f:2: not valid YAML",
		"count: 1\n\ntext: *typo":        "f:3: not valid YAML: a value that starts with *",
		"text: \xb1\xb1":                 "save the file as UTF-8",
		"count: 1\n---\ncount: 2":        "f:2: a second YAML document",
		"&a {nested: {again: *a}}":       "f:1: an alias stands inside",
		"```yaml\ncount: 1\n```":         "remove the Markdown fence on line 1",
		"list:\n\t- a":                   "indent line 2 with spaces",
		"count: ${N}":                    "f:1: count: this setting is not read from the environment",
		"list: [${A}]":                   "put the value with ${ or ? on line 1 in quotes",
		"nested: {a: {text: 0 9 ? * *}}": "with ${ or ? on line 1 in quotes",
		"numbered: {0: 1,2}":             "f:1: numbered: a key inside { } has no value; quote a value that has a comma",
		"count: 1\ntext：北京\nwait: 1s":    "full-width colon on line 2",
		"Max-Open-Per-Host: 1":           "did you mean max_open_per_host?",
		"maxOpenPerHost: 1":              "did you mean max_open_per_host?",
		"ca: x":                          "f:1: ca: unknown key; it belongs under tls",
	} {
		if _, fault := load(t, text, nil); !strings.Contains(fault, want) {
			t.Errorf("%q: got %.300q, want %q", text, fault, want)
		}
	}
}

func TestCheckedFaultsFindTheirLines(t *testing.T) {
	var invalid field.Errors
	for _, path := range []string{"nested/a.b/text", "list/1", "nested/a.b/wait", "count"} {
		invalid.Add(&field.Error{Cause: "bad", Remedy: "fix"}, strings.Split(path, "/")...)
	}
	_, got := load(t, "x-a: &a\n  text: t\nlist:\n- a\n- b\nnested:\n  a.b:\n    <<: *a\ncount: x", invalid)
	const want = `f:2: nested.a.b.text: bad; fix
f:5: list.1: bad; fix
f:7: nested.a.b.wait: bad; fix
f:9: count: "x" is not a whole number of a usable size; write digits only, such as 10`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOversizedFilesAreRefused(t *testing.T) {
	if _, fault := load(t, strings.Repeat("#", maxFileBytes+1), nil); !strings.Contains(fault, "larger than 16 MiB") {
		t.Errorf("got %q", fault)
	}
	text := "x-0: &a0 {text: " + strings.Repeat("x", 1<<16) + "}\n"
	for i := range 20 {
		text += fmt.Sprintf("x-%d: &a%[1]d {nested: {a: *a%d, b: *a%[2]d}}\n", i+1, i)
	}
	if _, fault := load(t, text+"<<: *a20", nil); !strings.Contains(fault, "expands to more than") {
		t.Errorf("got %q", fault)
	}
}

func TestNestingIsRefusedJustPastItsLimit(t *testing.T) {
	for depth, want := range map[int]string{maxDepth: "", maxDepth + 1: "f:1: values are nested more than 64 deep", 1_000_000: "nested more than 64 deep"} {
		_, fault := load(t, "x-a: "+strings.Repeat("[", depth-1)+"a"+strings.Repeat("]", depth-1), nil)
		if !strings.Contains(fault, want) || (fault == "") != (want == "") {
			t.Errorf("at depth %d: got %q, want %q", depth, fault, want)
		}
	}
	text := "x-0: &a0 {count: 1}\n"
	for i := range maxDepth {
		text += fmt.Sprintf("x-%d: &a%[1]d {<<: *a%d}\n", i+1, i)
	}
	if _, fault := load(t, text, nil); !strings.Contains(fault, "nested more than") {
		t.Errorf("a chain of merges: got %q", fault)
	}
}

func TestALongListOfFaultsIsCutShort(t *testing.T) {
	_, fault := load(t, strings.Repeat("text: a\n", 31), nil)
	if strings.Count(fault, "\n") != maxShown || !strings.HasSuffix(fault, "at least 10 more") {
		t.Errorf("got %s", fault)
	}
}

func TestANoBreakSpaceIsNamedAsTheCause(t *testing.T) {
	_, bad := parse([]byte("a: 1\nb:\u00a02\nc: 3\n"))
	if bad == nil || !strings.Contains(bad.err.Remedy, "no-break space after the colon on line 2") {
		t.Errorf("got %+v", bad)
	}
}
