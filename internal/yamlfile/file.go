package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/internal/field"
)

const (
	// maxFaults ends decoding early for a file that is wrong throughout.
	maxFaults = 1000
	maxShown  = 20
)

// Load reads the file at path into the struct *out, and then calls check, whose
// field errors have paths from the top of the file. The error has one line for
// each fault, in the form "file:line: field: cause; remedy".
func Load(path string, out any, check func() error) error {
	text, err := read(path)
	if err != nil {
		return err
	}
	root, bad := parse(text)
	if bad != nil {
		return report(path, []fault{*bad})
	}
	d := newDecoder()
	d.value(root, reflect.ValueOf(out).Elem())
	if d.gaveUp() {
		return report(path, d.faults)
	}

	var invalid field.Errors
	invalid.Add(check())
	// A value that could not be read is not also reported as invalid.
	invalid = slices.DeleteFunc(invalid, func(e *field.Error) bool {
		return slices.ContainsFunc(d.faults, func(f fault) bool { return hasPrefix(e.Path, f.err.Path) || hasPrefix(f.err.Path, e.Path) })
	})
	return report(path, slices.Concat(d.faults, d.locate(root, invalid)))
}

// Locate words faults as [Load] does, for those that are found after it has
// read the file at path.
func Locate(path string, faults field.Errors) error {
	if len(faults) == 0 {
		return nil
	}
	// A pipe cannot be read again, so its faults go without lines.
	root := &yaml.Node{}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		text, _ := read(path) // The faults matter more than their lines.
		if parsed, bad := parse(text); bad == nil {
			root = parsed
		}
	}
	d := newDecoder()
	return report(path, d.locate(root, faults))
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB; split its jobs among several apps", path, maxFileBytes>>20)
	}
	return text, err
}

func (d *decoder) locate(root *yaml.Node, faults field.Errors) (located []fault) {
	for _, e := range faults[:min(len(faults), maxFaults)] {
		located = append(located, fault{d.lineOf(root, e.Path), e})
	}
	return located
}

// lineOf returns the line of the deepest key along path that the file has.
func (d *decoder) lineOf(n *yaml.Node, path []string) int {
	line := n.Line
	for _, key := range path {
		if n = unalias(n); n.Kind == yaml.SequenceNode {
			if i, err := strconv.Atoi(key); err == nil && i < len(n.Content) {
				n, line = n.Content[i], n.Content[i].Line
				continue
			}
		}
		if n.Kind != yaml.MappingNode {
			break
		}
		entries := d.entries(n)
		i := slices.IndexFunc(entries, func(e entry) bool { return e.key.Value == key })
		if i < 0 {
			break
		}
		n, line = entries[i].value, entries[i].key.Line
	}
	return line
}

func report(path string, faults []fault) error {
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for i, f := range faults {
		if i == maxShown {
			errs = append(errs, fmt.Errorf("%s: and at least %d more", path, len(faults)-maxShown))
			break
		}
		place := path
		if f.line > 0 {
			place += ":" + strconv.Itoa(f.line)
		}
		errs = append(errs, fmt.Errorf("%s: %w", place, f.err))
	}
	return errors.Join(errs...)
}
