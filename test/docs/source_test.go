package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"iter"
	"os/exec"
	"path"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// source is a Go file of the repository.
type source struct {
	*ast.File
	path string
}

func (s source) isTest() bool { return strings.HasSuffix(s.path, "_test.go") }

// Reading every file also makes go test forget its cached result when one changes.
var parseSources = sync.OnceValues(func() (all []source, err error) {
	files := token.NewFileSet()
	err = eachFile(".go", func(path string, content []byte) error {
		file, err := parser.ParseFile(files, path, content, parser.ParseComments|parser.SkipObjectResolution)
		all = append(all, source{file, path})
		return err
	})
	return all, err
})

func readSources(t *testing.T) []source {
	t.Helper()
	all, err := parseSources()
	check(t, err)
	return all
}

// structsIn yields the struct types that are declared in these folders, as package.Type.
func structsIn(t *testing.T, folders ...string) iter.Seq2[string, *ast.StructType] {
	return func(yield func(string, *ast.StructType) bool) {
		for _, file := range readSources(t) {
			if file.isTest() || !slices.Contains(folders, path.Dir(file.path)) {
				continue
			}
			for node := range ast.Preorder(file.File) {
				if spec, ok := node.(*ast.TypeSpec); ok {
					if fields, ok := spec.Type.(*ast.StructType); ok && !yield(file.Name.Name+"."+spec.Name.Name, fields) {
						return
					}
				}
			}
		}
	}
}

// goTool runs a go command in the repository. It builds as this test was built,
// so that it finds the packages in the cache.
func goTool(t *testing.T, verb string, args ...string) string {
	t.Helper()
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append([]string{"-race"}, args...)
	}
	cmd := exec.CommandContext(t.Context(), "go", append([]string{verb, "-buildvcs=false"}, args...)...)
	cmd.Dir, cmd.Stderr = root, t.Output()
	out, err := cmd.Output()
	check(t, err)
	return string(out)
}

// The linter checks all other exported names. A comment may speak for the fields after its own.
func TestEveryFieldOfAPublicTypeHasADocComment(t *testing.T) {
	t.Parallel()
	for name, fields := range structsIn(t, "sdk", "sdk/sdktest", "job", "schedule", "sharding", "failover", "console") {
		if _, typeName, _ := strings.Cut(name, "."); !token.IsExported(typeName) {
			continue
		}
		var said string
		for _, field := range fields.Fields.List {
			own := field.Doc.Text() + field.Comment.Text()
			said += own
			for _, id := range field.Names {
				if id.IsExported() && own == "" && !regexp.MustCompile(`\b`+id.Name+`\b`).MatchString(said) {
					t.Errorf("%s.%s has no doc comment", name, id.Name)
				}
			}
		}
	}
}

func functionsOf(file source) (names []string) {
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			names = append(names, function.Name.Name)
		}
	}
	return names
}
