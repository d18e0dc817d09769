package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/internal/field"
)

// fault is an error with its line, which is 0 if there is none.
type fault struct {
	line int
	err  *field.Error
}

// decoder fills values from nodes. It carries on past faults, to report them all.
type decoder struct {
	path    []string
	faults  []fault
	structs map[reflect.Type]structKeys
	// mappings holds the entries of each mapping met so far.
	mappings map[*yaml.Node][]entry
}

func newDecoder() *decoder {
	return &decoder{structs: map[reflect.Type]structKeys{}, mappings: map[*yaml.Node][]entry{}}
}

func (d *decoder) failf(n *yaml.Node, remedy, format string, args ...any) {
	d.faults = append(d.faults, fault{n.Line, &field.Error{Path: slices.Clone(d.path), Cause: fmt.Sprintf(format, args...), Remedy: remedy}})
}

// gaveUp reports whether the file is so wrong that further faults are of no use.
func (d *decoder) gaveUp() bool { return len(d.faults) >= maxFaults }

// under runs decode with key added to the path.
func (d *decoder) under(key string, decode func()) {
	d.path = append(d.path, key)
	decode()
	d.path = d.path[:len(d.path)-1]
}

func (d *decoder) value(n *yaml.Node, out reflect.Value) {
	n = unalias(n)
	if d.gaveUp() || isBlank(n, out.Kind()) {
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.value(n, out.Elem())
	case reflect.Struct:
		d.fillStruct(n, out)
	case reflect.Map:
		d.fillMap(n, out)
	case reflect.Slice:
		d.fillSlice(n, out)
	default:
		d.fillScalar(n, out)
	}
}

// isBlank reports whether a node holds no value. Where text is wanted, an
// unquoted null is a word like any other.
func isBlank(n *yaml.Node, want reflect.Kind) bool {
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" && (want != reflect.String || n.Value == "" || n.Value == "~")
}

func (d *decoder) fillStruct(n *yaml.Node, out reflect.Value) {
	keys := d.keysOf(out.Type())
	for _, e := range d.entries(n) {
		// An x- key holds anchors for use elsewhere.
		if len(d.path) == 0 && strings.HasPrefix(e.key.Value, "x-") {
			continue
		}
		d.under(e.key.Value, func() {
			if f, ok := d.find(keys, e.key); ok {
				d.fillField(e.value, f, out.FieldByIndex(f.Index))
			}
		})
	}
}

func (d *decoder) fillField(n *yaml.Node, f reflect.StructField, out reflect.Value) {
	before := len(d.faults)
	if f.Tag.Get("commas") != "" {
		n = splitAtCommas(unalias(n))
	}
	d.value(n, out)
	empty := out.IsZero() || out.Kind() == reflect.Slice && out.Len() == 0
	// A written null asks for the default, for example in place of a merged value.
	asksForDefault := n.Value != "" && isBlank(n, out.Kind())
	if remedy := f.Tag.Get("nonzero"); remedy != "" && empty && !asksForDefault && len(d.faults) == before && !d.gaveUp() {
		d.failf(n, remedy, "the value is zero or empty")
	}
}

// splitAtCommas turns a single value such as "SAT, SUN" into a list.
func splitAtCommas(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.ScalarNode || isBlank(n, reflect.Slice) {
		return n
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Line: n.Line}
	for text := range strings.SplitSeq(n.Value, ",") {
		if text = strings.TrimSpace(text); text != "" {
			item := *n
			item.Value = text
			list.Content = append(list.Content, &item)
		}
	}
	return list
}

func (d *decoder) fillMap(n *yaml.Node, out reflect.Value) {
	entries := d.entries(n)
	out.Set(reflect.MakeMapWithSize(out.Type(), len(entries)))
	for i, e := range entries {
		// To YAML, {hosts: a,b} has a key b. It stays out of the message: it may be part of a secret.
		if n.Style == yaml.FlowStyle && i > 0 && out.Type().Elem().Kind() == reflect.String && e.value.Tag == "!!null" && e.value.Value == "" {
			d.failf(e.key, `quote a value that has a comma, and write "" for empty text`, "a key inside { } has no value")
			continue
		}
		d.under(e.key.Value, func() {
			key, value := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
			before := len(d.faults)
			if d.fillScalar(e.key, key); len(d.faults) > before {
				return
			}
			if out.MapIndex(key).IsValid() { // 1 and 01 are different keys to YAML.
				d.failf(e.key, "remove one of them", "%v appears twice", key)
			}
			d.value(e.value, value)
			out.SetMapIndex(key, value)
		})
	}
}

func (d *decoder) fillSlice(n *yaml.Node, out reflect.Value) {
	if n.Kind != yaml.SequenceNode {
		d.failf(n, "write it as [first, second]", "expected a list, found %s", describe(n))
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		d.under(strconv.Itoa(i), func() { d.value(item, out.Index(i)) })
	}
}

// fillScalar reads the text as written, whatever type YAML would give it.
func (d *decoder) fillScalar(n *yaml.Node, out reflect.Value) {
	if n.Kind != yaml.ScalarNode {
		d.failf(n, "write one value, in quotes if it contains { [ or :", "expected a single value, found %s", describe(n))
		return
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" && n.Tag != "!!int" && n.Tag != "!!bool" {
		d.failf(n, "put the value in quotes", "YAML takes a leading ! as a tag and drops it")
		return
	}
	text := strings.TrimSpace(n.Value)
	switch {
	case out.Kind() == reflect.String:
		out.SetString(n.Value)
	case strings.Contains(text, "${"):
		d.failf(n, "write the value itself", "this setting is not read from the environment")
	case out.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(strings.ToLower(text))
		// 1M could be meant as a month.
		if err != nil || strings.Contains(strings.ReplaceAll(text, "MS", ""), "M") {
			d.failf(n, "write a number and a unit (ms, s, m or h), such as 30s, 1h30m or 24h", "%.40q %s", text, durationFault(text))
		}
		out.SetInt(int64(duration))
	case out.CanInt():
		number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, out.Type().Bits())
		if err != nil {
			d.failf(n, "write digits only, such as 10", "%.40q is not a whole number of a usable size", text)
			return
		}
		out.SetInt(number)
	case out.Kind() == reflect.Bool:
		// The library knows yes, no, on and off as well, once the quotes are gone.
		plain := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(text)}
		if isBlank(&plain, reflect.Bool) || plain.Decode(out.Addr().Interface()) != nil {
			d.failf(n, "write true or false", "%.40q is neither true nor false", text)
		}
	default:
		if err := n.Decode(out.Addr().Interface()); err != nil {
			d.failf(n, "correct the value", "%.40q is not a valid %s", text, out.Type())
		}
	}
}

func durationFault(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return "has no unit"
	}
	return "is not a duration"
}

// describe names a node's shape without quoting it, as it may hold a secret.
func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}

func unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
