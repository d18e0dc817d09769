package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	noticePattern = regexp.MustCompile(`(?i)^([a-z]+-)?(licen[cs]e|copying|notice|patents)([.-].*)?$`)
	errNoLicence  = errors.New("there is no licence file; find out whether it may be shipped, or build without it")
)

// notices gathers the licences of the modules that the program links. Most ask
// that their text go with every copy.
func (t target) notices() (file, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\n{{end}}{{end}}"
	listing, err := goTool(t.env(), "list", "-deps", "-f", format, commandPackage)
	if err != nil {
		return file{}, err
	}
	root, err := goTool(nil, "env", "GOROOT")
	if err != nil {
		return file{}, err
	}
	modules := append(strings.Split(listing, "\n"), "Go\t"+root)
	slices.Sort(modules)
	var text []byte
	for _, line := range slices.Compact(modules) {
		module, dir, _ := strings.Cut(line, "\t")
		found, err := noticesIn(os.DirFS(dir), module)
		if err != nil {
			return file{}, fmt.Errorf("%s, in %s: %w", module, dir, err)
		}
		text = append(text, found...)
	}
	return file{name: "THIRD_PARTY_LICENSES", mode: 0o644, data: text}, nil
}

// noticesIn returns the notices at the top of a module, each under a heading.
func noticesIn(dir fs.FS, module string) ([]byte, error) {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return nil, err
	}
	var text []byte
	for _, entry := range entries {
		if entry.IsDir() || !noticePattern.MatchString(entry.Name()) || strings.HasSuffix(entry.Name(), ".go") {
			continue
		}
		notice, err := fs.ReadFile(dir, entry.Name())
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "==== %s: %s ====\n\n%s\n\n", module, entry.Name(), bytes.TrimRight(notice, "\r\n"))
	}
	if text == nil {
		return nil, errNoLicence
	}
	return text, nil
}
