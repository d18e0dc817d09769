package yamlschema

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
)

// source is what a package's files say that reflection does not.
type source struct {
	// comments holds those of struct fields, by "Type.Field".
	comments map[string]string
	// choices holds the constants of each string type, by the type's name.
	choices map[string][]choice
}

type choice struct{ name, value, comment string }

func readSource(dir string) (source, error) {
	s := source{map[string]string{}, map[string][]choice{}}
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return s, err
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			return s, err
		}
		for node := range ast.Preorder(file) {
			switch spec := node.(type) {
			case *ast.TypeSpec:
				s.addStruct(spec)
			case *ast.ValueSpec:
				s.addChoice(spec)
			}
		}
	}
	return s, nil
}

func (s source) addStruct(spec *ast.TypeSpec) {
	t, ok := spec.Type.(*ast.StructType)
	if !ok {
		return
	}
	var comment string
	for _, f := range t.Fields.List {
		for _, name := range f.Names {
			// A comment such as "Start and End bound ..." serves the next field too.
			if f.Doc != nil || !strings.Contains(comment, name.Name) {
				comment = f.Doc.Text()
			}
			s.comments[spec.Name.Name+"."+name.Name] = comment
		}
	}
}

func (s source) addChoice(spec *ast.ValueSpec) {
	t, typed := spec.Type.(*ast.Ident)
	if !typed || len(spec.Values) != 1 {
		return
	}
	if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
		value, _ := strconv.Unquote(literal.Value) // It has been parsed as one.
		s.choices[t.Name] = append(s.choices[t.Name], choice{spec.Names[0].Name, value, spec.Doc.Text()})
	}
}
