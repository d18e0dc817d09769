package yamlschema

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/shardcron/shardcron/internal/yamlfile"
)

const (
	modulePath = "github.com/shardcron/shardcron/"

	integerPattern  = `^\s*[-+]?[0-9][0-9_]*\s*$`
	durationPattern = `^\s*(0|(([0-9]+\.?[0-9]*|\.[0-9]+)([nuµμmNUM]?[sS]|m|[hH]))+)\s*$`
)

// For returns the schema of a file that is read into the struct T. moduleDir is
// the folder of go.mod. It fails if a field has no comment to describe it.
func For[T any](moduleDir string) (*jsonschema.Schema, error) {
	g := generator{moduleDir: moduleDir, sources: map[string]source{}}
	s := g.schemaOf(reflect.TypeFor[T]())
	s.Schema = "http://json-schema.org/draft-07/schema#" // the draft that most editors know
	s.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Is ignored, and gives anchors a home."}}
	return s, errors.Join(g.errs...)
}

// Restrict confines a text to some words, in any letter case.
func Restrict(s *jsonschema.Schema, words ...string) {
	s.Types, s.AnyOf = []string{"string", "null"}, nil
	for _, word := range words {
		s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Enum: []any{word}})
	}
	s.AnyOf = append(s.AnyOf, &jsonschema.Schema{Pattern: inAnyCase(words...)})
}

// inAnyCase spells out both cases, since a schema's patterns take no flags.
func inAnyCase(words ...string) string {
	return "^(" + regexp.MustCompile("[a-z]").ReplaceAllStringFunc(strings.Join(words, "|"), func(letter string) string {
		return "[" + letter + strings.ToUpper(letter) + "]"
	}) + ")$"
}

type generator struct {
	moduleDir string
	sources   map[string]source // by import path
	errs      []error
}

func (g *generator) sourceOf(t reflect.Type) source {
	dir, ours := strings.CutPrefix(t.PkgPath(), modulePath)
	if _, read := g.sources[dir]; ours && !read {
		s, err := readSource(filepath.Join(g.moduleDir, dir))
		g.sources[dir], g.errs = s, append(g.errs, err)
	}
	return g.sources[dir]
}

func (g *generator) schemaOf(t reflect.Type) *jsonschema.Schema {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		// A bare 0 is the one number that needs no unit.
		return &jsonschema.Schema{Types: []string{"string", "integer", "null"}, Pattern: durationPattern, Minimum: new(0.0), Maximum: new(0.0), Examples: []any{"30s", "5m", "1h"}}
	case kind == reflect.Pointer:
		return g.schemaOf(t.Elem())
	case kind == reflect.Struct:
		return g.structSchema(t)
	case kind == reflect.Map:
		s := &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: g.schemaOf(t.Elem())}
		if t.Key().Kind() == reflect.Int {
			s.PropertyNames = &jsonschema.Schema{Pattern: integerPattern}
		}
		return s
	case kind == reflect.Slice:
		return &jsonschema.Schema{Types: []string{"array", "null"}, Items: g.schemaOf(t.Elem())}
	case kind == reflect.Int:
		return &jsonschema.Schema{Types: []string{"integer", "string", "null"}, Pattern: integerPattern}
	case kind == reflect.Bool:
		return &jsonschema.Schema{Types: []string{"boolean", "string", "null"}, Pattern: inAnyCase("true", "false", "yes", "no", "on", "off", "y", "n")}
	case kind != reflect.String:
		g.errs = append(g.errs, fmt.Errorf("there is no schema for a %s", t))
	}
	return g.textSchema(t)
}

func (g *generator) textSchema(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Types: []string{"string", "number", "boolean", "null"}}
	choices := g.sourceOf(t).choices[t.Name()]
	if len(choices) == 0 {
		return s
	}
	words := make([]string, len(choices))
	for i, c := range choices {
		words[i] = c.value
	}
	Restrict(s, words...)
	for i, c := range choices {
		s.AnyOf[i].Description = c.comment
	}
	return s
}

func (g *generator) structSchema(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{
		Types: []string{"object", "null"}, Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for key, f := range yamlfile.Keys(t) {
		owner := t
		if last := len(f.Index) - 1; last > 0 {
			owner = t.FieldByIndex(f.Index[:last]).Type
		}
		property := g.schemaOf(f.Type)
		if property.Description = g.inFileWords(g.sourceOf(owner).comments[owner.Name()+"."+f.Name], owner); property.Description == "" {
			g.errs = append(g.errs, fmt.Errorf("%s.%s has no comment", owner, f.Name))
		}
		for _, choice := range property.AnyOf {
			choice.Description = g.inFileWords(choice.Description, owner)
		}
		if f.Tag.Get("commas") != "" {
			property.Types = append(property.Types, "string", "number")
		}
		if f.Tag.Get("nonzero") != "" && f.Type.Kind() == reflect.Int {
			property.Minimum = new(1.0)
		} else if f.Tag.Get("nonzero") != "" && f.Type == reflect.TypeFor[time.Duration]() {
			property.Types, property.Minimum, property.Maximum = []string{"string", "null"}, nil, nil
		}
		s.Properties[key] = property
	}
	return s
}

// goName matches a capitalised word, which may be a doc link.
var goName = regexp.MustCompile(`\[[A-Z]\w*\]|\b[A-Z]\w*`)

// inFileWords puts the file's keys and values in place of the names of t's fields
// and of its package's constants.
func (g *generator) inFileWords(comment string, t reflect.Type) string {
	words := map[string]string{}
	for _, choices := range g.sourceOf(t).choices {
		for _, c := range choices {
			words[c.name] = c.value
		}
	}
	for key, f := range yamlfile.Keys(t) {
		words[f.Name] = key
	}
	return goName.ReplaceAllStringFunc(strings.Join(strings.Fields(comment), " "), func(name string) string {
		if word, ok := words[strings.Trim(name, "[]")]; ok {
			return word
		}
		return name
	})
}
