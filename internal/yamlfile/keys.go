package yamlfile

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/internal/field"
)

// entry is one key of a mapping, with its value.
type entry struct{ key, value *yaml.Node }

// entries returns a mapping's own entries, then those that it merges in with <<
// and does not set itself.
func (d *decoder) entries(n *yaml.Node) []entry {
	if n.Kind != yaml.MappingNode {
		d.failf(n, `write key: value, with a plain ": " between them, indented or inside { }`, "expected keys and values, found %s", describe(n))
		return nil
	}
	if known, ok := d.mappings[n]; ok {
		return known
	}

	var entries []entry
	var sources []*yaml.Node
	lines := make(map[string]int, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := unalias(pair[0]), pair[1]
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.failf(key, "write a plain key, and quote values that start with {", "a key is %s", describe(key))
		case key.Tag == "!!merge" && unalias(value).Kind == yaml.SequenceNode:
			sources = append(sources, unalias(value).Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case repeated && !d.gaveUp():
			d.under(key.Value, func() { d.failf(key, "rename or remove one of them", "duplicate of the one on line %d", first) })
		default:
			lines[key.Value] = key.Line
			entries = append(entries, entry{key, value})
		}
	}
	for _, source := range sources {
		for _, e := range d.entries(unalias(source)) {
			if _, set := lines[e.key.Value]; !set {
				lines[e.key.Value] = e.key.Line
				entries = append(entries, e)
			}
		}
	}
	d.mappings[n] = entries
	return entries
}

// structKeys holds a struct's fields by their YAML keys.
type structKeys map[string]reflect.StructField

func (d *decoder) keysOf(t reflect.Type) structKeys {
	if keys, ok := d.structs[t]; ok {
		return keys
	}
	d.structs[t] = Keys(t)
	return d.structs[t]
}

// Keys returns a struct's fields by their keys in a file, with inline ones lifted.
func Keys(t reflect.Type) map[string]reflect.StructField {
	keys := structKeys{}
	for f := range t.Fields() {
		switch key, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); {
		case option == "inline":
			for key, inner := range Keys(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				keys[key] = inner
			}
		case key != "" && key != "-":
			keys[key] = f
		}
	}
	return keys
}

// find returns the field for a key, or records a fault with a suggestion.
func (d *decoder) find(keys structKeys, key *yaml.Node) (reflect.StructField, bool) {
	f, ok := keys[key.Value]
	if ok || d.gaveUp() {
		return f, ok
	}
	known := slices.Sorted(maps.Keys(keys))
	if sections := d.sectionsWith(key.Value, keys); len(sections) > 0 {
		d.failf(key, "it belongs under "+strings.Join(sections, " or "), "unknown key")
		return f, false
	}
	if guess := field.Nearest(key.Value, known); guess != "" {
		d.failf(key, "did you mean "+guess+"?", "unknown key")
		return f, false
	}
	d.failf(key, "use one of "+strings.Join(known, ", "), "unknown key")
	if keys.holdSecret() {
		// In {password: a,b} or {password:ab}, the secret is part of a key.
		d.faults[len(d.faults)-1].err.Path[len(d.path)-1] = "(not shown)"
	}
	return f, false
}

func (keys structKeys) holdSecret() bool {
	for _, f := range keys {
		if f.Tag.Get("secret") != "" {
			return true
		}
	}
	return false
}

// sectionsWith returns those of the keys whose values have this key, for one that lacks its indent.
func (d *decoder) sectionsWith(key string, keys structKeys) (sections []string) {
	for section, f := range keys {
		t := f.Type
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() == reflect.Struct && d.keysOf(t)[key].Name != "" {
			sections = append(sections, section)
		}
	}
	slices.Sort(sections)
	return sections
}
