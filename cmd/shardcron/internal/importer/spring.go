package importer

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/magiconair/properties"

	"github.com/shardcron/shardcron/internal/yamlfile"
)

// property is one setting of a Spring or registry file.
type property struct {
	// path is the key, split at its dots.
	path  []string
	text  string
	place place
	// typed says that YAML gave Java a number or a boolean that prints as other text.
	typed bool
}

// document is a file, or a part of one that a profile may switch on.
type document []property

func (p property) key() string { return strings.Join(p.path, ".") }

var relaxedSigns = strings.NewReplacer("-", "", "_", "")

// relaxed is the same for all the spellings that Spring takes for one key.
func relaxed(key string) string { return relaxedSigns.Replace(strings.ToLower(key)) }

// keyPart matches a part in brackets, whose dots do not split it, or a plain one.
var keyPart = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

func splitKey(keys ...string) (path []string) {
	for _, key := range keys {
		if !strings.ContainsAny(key, ".[") {
			path = append(path, key)
			continue
		}
		for _, part := range keyPart.FindAllString(key, -1) {
			path = append(path, strings.Trim(part, "[]"))
		}
	}
	return path
}

func readDocuments(s source) ([]document, error) {
	if strings.EqualFold(filepath.Ext(s.path), ".properties") {
		return readProperties(s)
	}
	if strings.HasPrefix(strings.TrimSpace(s.text), "<") {
		return nil, fmt.Errorf("%s: this is XML, which is not read; import the jobs' YAML from the registry, where each is at /NAMESPACE/JOB/config", s.path)
	}
	files, err := yamlfile.Leaves(s.path, []byte(s.text))
	if err != nil {
		return nil, err
	}
	documents := make([]document, len(files))
	for i, leaves := range files {
		for _, leaf := range leaves {
			at := place{s.path, leaf.Line}
			if path := splitKey(leaf.Path...); len(path) > 0 {
				documents[i] = append(documents[i], property{path, leaf.Text, at, !leaf.Quoted && retyped.MatchString(leaf.Text)})
			} else if leaf.Text != "" {
				return nil, fmt.Errorf("%s: this YAML has no keys; if it is a properties file, end its name in .properties", at)
			}
		}
	}
	return documents, nil
}

// retyped matches the common cases in which YAML 1.1 changes what was written.
var retyped = regexp.MustCompile(`^(?:0[0-7]+|0x[[:xdigit:]]+|\d+\.\d+0|[1-9]\d*(?::[0-5]?\d)+|(?i:yes|no|on|off))$`)

// readProperties hands the library one entry at a time, as it keeps no line numbers.
func readProperties(s source) ([]document, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	documents := []document{nil}
	lines := strings.Split(s.text, "\n")
	for i := 0; i < len(lines); i++ {
		first, at := i, place{s.path, i + 1}
		switch line := strings.TrimSpace(lines[i]); {
		case line == "#---" || line == "!---":
			documents = append(documents, nil)
			continue
		case line == "" || line[0] == '#' || line[0] == '!':
			continue
		}
		for continues(lines[i]) && i+1 < len(lines) {
			i++
		}
		entry, err := loader.LoadBytes([]byte(joinSurrogates(strings.Join(lines[first:i+1], "\n")) + "\n"))
		if err != nil { // It may quote the line.
			return nil, fmt.Errorf(`%s: this is not a valid property; write key=value, with \\ for a backslash and four hex digits after \u`, at)
		}
		for key, value := range entry.Map() {
			if path := splitKey(key); len(path) > 0 {
				last := &documents[len(documents)-1]
				*last = append(*last, property{path: path, text: value, place: at})
			}
		}
	}
	return documents, nil
}

// continues reports whether a line ends in a backslash that is not itself escaped.
func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// joinSurrogates writes out the characters that Java escapes as two halves, which
// the library would read one by one.
func joinSurrogates(text string) string {
	return surrogatePair.ReplaceAllStringFunc(text, func(pair string) string {
		if pair == `\\` {
			return pair
		}
		high, _ := strconv.ParseUint(pair[2:6], 16, 16) // Both are hex digits.
		low, _ := strconv.ParseUint(pair[8:], 16, 16)
		return string(utf16.DecodeRune(rune(high), rune(low)))
	})
}
