package docs

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
)

// compiler type-checks samples against the real packages, beside the names in testdata/given.go.
type compiler struct {
	files    *token.FileSet
	given    *ast.File
	header   string // the package clause and imports of given
	packages types.Importer
}

func newCompiler(t *testing.T) *compiler {
	t.Helper()
	text, err := os.ReadFile("testdata/given.go")
	check(t, err)
	c := &compiler{files: token.NewFileSet()}
	c.given, err = parser.ParseFile(c.files, "testdata/given.go", text, 0)
	check(t, err)
	c.header = string(text[:c.files.Position(c.given.Decls[0].End()).Offset])

	exports := map[string]string{}
	list := func(packages ...string) {
		for line := range strings.Lines(goTool(t, "list", append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, packages...)...)) {
			path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
			exports[path] = file
		}
	}
	list("./sdk/sdktest") // which brings nearly all
	c.packages = importer.ForCompiler(c.files, "gc", func(path string) (io.ReadCloser, error) {
		if exports[path] == "" {
			list(path)
		}
		return os.Open(exports[path])
	})
	return c
}

// An excerpt may leave its results unused, and may end before its function does.
var excused = regexp.MustCompile(`declared and not used|imported and not used|missing return`)

// compile takes a whole file, some declarations, or some statements.
func (c *compiler) compile(s item) error {
	text := fmt.Sprintf("\n//line %s:1\n%s", s.place, s.text)
	var files []*ast.File
	whole := regexp.MustCompile(`(?m)^package `).MatchString(s.text)
	switch {
	case whole:
	case regexp.MustCompile(`(?m)^func `).MatchString(s.text):
		files, text = []*ast.File{c.given}, c.header+text
	default:
		files, text = []*ast.File{c.given}, c.header+"\nfunc _() error {"+text+"\n}"
	}
	file, err := parser.ParseFile(c.files, "", text, 0)
	if err != nil {
		return err
	}
	var faults []error
	config := types.Config{Importer: c.packages, Error: func(err error) {
		if whole || !excused.MatchString(err.Error()) {
			faults = append(faults, err)
		}
	}}
	_, _ = config.Check("sample", c.files, append(files, file), nil) // Error is told of each fault
	return errors.Join(faults...)
}

// resolve finds a name such as sdk.Config.Logger.
func (c *compiler) resolve(path string, names []string) error {
	pkg, err := c.packages.Import("github.com/shardcron/shardcron/" + path)
	if err != nil {
		return err
	}
	object := pkg.Scope().Lookup(names[0])
	for _, member := range names[1:] {
		if object != nil {
			object, _, _ = types.LookupFieldOrMethod(object.Type(), true, pkg, member)
		}
	}
	if object == nil {
		return fmt.Errorf("package %s has no %s", path, strings.Join(names, "."))
	}
	return nil
}

func TestGo(t *testing.T) {
	t.Parallel()
	m, c := readManual(t), newCompiler(t)

	t.Run("samples compile", func(t *testing.T) {
		for _, s := range m.samplesOf(t, "go") {
			if err := c.compile(s); err != nil {
				t.Error(err)
			}
		}
	})

	t.Run("a wrong sample is refused at its line", func(t *testing.T) {
		for _, wrong := range []string{"_ = sdk.Job{Shard: 3}", `_ = sdk.Job{Shards: "3"}`, "exec.Run()", "if {"} {
			if err := c.compile(item{place{page: "a.md", line: 7}, "n++\n" + wrong}); err == nil || !strings.Contains(err.Error(), "a.md:8") {
				t.Errorf("%s: got %v", wrong, err)
			}
		}
	})

	t.Run("names in the text exist", func(t *testing.T) {
		packages := map[string]string{"sdk": "sdk", "sdktest": "sdk/sdktest", "sharding": "sharding", "job": "job"}
		qualified := regexp.MustCompile(`^(?:(sdk|sdktest|sharding|job)\.([A-Z]\w*(?:\.[A-Z]\w*)*)|((?:Client|Config|Executor|Shard)\.[A-Z]\w*|Err[A-Z]\w*))`)
		for _, span := range m.spans {
			if match := qualified.FindStringSubmatch(span.text); match != nil {
				path := "sdk"
				if match[1] != "" {
					path = packages[match[1]]
				}
				if err := c.resolve(path, strings.Split(match[2]+match[3], ".")); err != nil {
					t.Errorf("%s: %v", span.place, err)
				}
			}
		}
	})
}
