package importer

import (
	"fmt"
	"strings"
	"unicode"
)

// kind says what a note asks of its reader.
type kind string

const (
	needsCode kind = "Needs a Go handler"
	lost      kind = "Not carried over"
	differs   kind = "Behaves differently"
	toCheck   kind = "Check"
)

// kinds is the order in which notes are listed.
var kinds = []kind{needsCode, lost, differs, toCheck}

// note is something that the reader of an import must know.
type note struct {
	kind  kind
	place place
	text  string
}

// notef adds a note that belongs to no one job, unless it has been made before.
func (c *conversion) notef(k kind, at place, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !c.noted[text] {
		c.noted[text] = true
		c.notes = append(c.notes, note{k, at, text})
	}
}

func (d *draft) notef(k kind, at place, format string, args ...any) {
	d.notes = append(d.notes, note{k, at, fmt.Sprintf(format, args...)})
}

// line words a note for a list, where job may be empty.
func (n note) line(job string) string {
	text := n.text
	if job != "" {
		text = job + ": " + text
	}
	if n.place != (place{}) {
		text = n.place.String() + ": " + text
	}
	return text
}

func (c *conversion) report() string {
	lines := map[kind][]string{}
	for _, n := range c.notes {
		lines[n.kind] = append(lines[n.kind], n.line(""))
	}
	for _, d := range c.drafts {
		for _, n := range d.notes {
			lines[n.kind] = append(lines[n.kind], n.line(d.Name))
		}
	}
	var report strings.Builder
	for _, k := range kinds {
		for i, line := range lines[k] {
			if i == 0 {
				fmt.Fprintf(&report, "\n%s:\n", k)
			} else if i == maxShown {
				fmt.Fprintf(&report, "  and %d more; the jobs file has them all, as comments\n", len(lines[k])-i)
				break
			}
			fmt.Fprintf(&report, "  %s\n", line)
		}
	}
	if len(lines[needsCode]) > 0 {
		report.WriteString("\nshardcron agent refuses a file with jobs that need a handler. Load it with sdk.LoadConfig and call Handle for each, or give each a script or http.\n")
	}
	return report.String()
}

// shownKey cuts a key where it stops looking like one. With a space missing, as
// in {password:abc}, the rest is a value.
func shownKey(key string) string {
	end := strings.IndexFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-[]", r)
	})
	if end >= 0 {
		key = key[:end] + "…"
	}
	return fmt.Sprintf("%.200s", key)
}
