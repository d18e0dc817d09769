package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/sdk"
)

const (
	indent = "  "
	// commentWidth is where notes are wrapped.
	commentWidth = 110
)

// writer builds the jobs file. It encodes one job at a time, to put comments and
// blank lines between them.
type writer struct {
	bytes.Buffer
	err error
}

func (c *conversion) write() ([]byte, error) {
	var w writer
	w.paragraph("", "", c.preamble)
	for _, k := range kinds {
		for i, n := range slices.DeleteFunc(slices.Clone(c.notes), func(n note) bool { return n.kind != k }) {
			if i == 0 {
				w.comment("", "")
				w.comment("", string(k)+":")
			}
			w.paragraph("", indent, "- "+n.line(""))
		}
	}
	w.WriteString("\n")
	w.entry("", "app", text(c.App))
	w.comment("", `etcd: {endpoints: ["127.0.0.1:2379"]}`)
	if c.Zone != "" {
		w.entry("", "zone", text(c.Zone))
	}
	if len(c.calendars) > 0 {
		w.entry("", "calendars", nodeOf(reflect.ValueOf(c.calendars)))
	}
	anchors := w.environments(c.drafts)
	w.WriteString("\njobs:")
	for _, d := range c.drafts {
		w.job(d, anchors[d.env])
	}
	for i, line := range c.postscript {
		if i == 0 {
			w.WriteString("\n")
		}
		w.comment("", line)
	}
	if w.Len() > maxBytes {
		return nil, fmt.Errorf("%s: the jobs file would be larger than %d MiB; split the jobs among several apps", c.sources[0].path, maxBytes>>20)
	}
	return w.Bytes(), w.err
}

// environments writes each one under an anchor, and returns the anchors' names.
func (w *writer) environments(drafts []*draft) map[*environment]string {
	anchors := map[*environment]string{}
	for _, d := range drafts {
		if d.env == nil || anchors[d.env] != "" || w.Len() > maxBytes {
			continue
		}
		variables := nodeOf(reflect.ValueOf(d.env.variables))
		variables.Anchor = "env" + strconv.Itoa(len(anchors)+1)
		anchors[d.env] = variables.Anchor
		w.WriteString("\n")
		w.entry("", "x-"+variables.Anchor, variables)
	}
	return anchors
}

func (w *writer) job(d *draft, envAnchor string) {
	w.WriteString("\n")
	for _, line := range d.comments {
		w.comment(indent, line)
	}
	w.comment(indent, "From "+d.place.String())
	for _, n := range d.notes {
		w.paragraph(indent, indent, string(n.kind)+": "+n.text)
	}
	settings := nodeOf(reflect.ValueOf(struct {
		Job  sdk.Job   `yaml:",inline"`
		HTTP *sdk.HTTP `yaml:"http"`
	}{d.Job, d.http}))
	if d.script != nil {
		script := nodeOf(reflect.ValueOf(d.script))
		if envAnchor != "" {
			script.Content = append(script.Content, text("env"), &yaml.Node{Kind: yaml.AliasNode, Value: envAnchor})
		}
		settings.Content = append(settings.Content, text("script"), script)
	}
	w.entry(indent, d.Name, settings)
}

func (w *writer) entry(margin, key string, value *yaml.Node) {
	if w.Len() > maxBytes {
		return
	}
	var encoded strings.Builder
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(len(indent))
	w.err = cmp.Or(w.err, encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{text(key), value}}), encoder.Close())
	for line := range strings.Lines(encoded.String()) {
		if line != "\n" {
			w.WriteString(margin)
		}
		w.WriteString(line)
	}
}

// comment writes one line. What YAML forbids, or takes for a line's end, becomes a space.
func (w *writer) comment(margin, line string) {
	line = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, line)
	w.WriteString(strings.TrimRight(margin+"# "+line, " ") + "\n")
}

// paragraph writes a comment over as many lines as it needs, with hang before all but the first.
func (w *writer) paragraph(margin, hang, words string) {
	line := ""
	for word := range strings.FieldsSeq(words) {
		if line != "" && len(line)+len(word) > commentWidth {
			w.comment(margin, line)
			line = hang
		}
		line += word + " "
	}
	w.comment(margin, line)
}

func text(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	// A block cannot keep white space at its edges once it is indented and followed by others.
	if strings.TrimSpace(s) != s || strings.ContainsAny(s, "\u0085\u2028\u2029") {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// nodeOf is the library's encoding without zero fields, which a jobs file
// refuses, and with durations as people write them.
func nodeOf(v reflect.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.String:
		return text(v.String())
	case v.Type() == reflect.TypeFor[time.Duration]():
		return text(field.FormatDuration(time.Duration(v.Int())))
	case v.Kind() == reflect.Struct:
		n.Content = fieldsOf(v)
	case v.Kind() == reflect.Map:
		for _, key := range slices.SortedFunc(slices.Values(v.MapKeys()), compareKeys) {
			n.Content = append(n.Content, nodeOf(key), nodeOf(v.MapIndex(key)))
		}
	case v.Kind() == reflect.Slice:
		n.Kind = yaml.SequenceNode
		for i := range v.Len() {
			n.Content = append(n.Content, nodeOf(v.Index(i)))
		}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
	return n
}

func fieldsOf(v reflect.Value) (content []*yaml.Node) {
	for i := range v.NumField() {
		if v.Field(i).IsZero() {
			continue
		}
		switch key, option, _ := strings.Cut(v.Type().Field(i).Tag.Get("yaml"), ","); {
		case option == "inline":
			content = append(content, fieldsOf(v.Field(i))...)
		case key != "-":
			content = append(content, text(key), nodeOf(v.Field(i)))
		}
	}
	return content
}

func compareKeys(a, b reflect.Value) int {
	if a.CanInt() {
		return cmp.Compare(a.Int(), b.Int())
	}
	return cmp.Compare(a.String(), b.String())
}
