package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shardcron/shardcron/internal/field"
)

// parse returns the top node of the one document in text, which is within the limits.
func parse(text []byte) (*yaml.Node, *fault) {
	documents, bad := parseAll(text)
	if bad != nil {
		return nil, bad
	}
	documents = slices.DeleteFunc(documents, func(d *yaml.Node) bool { return isBlank(d.Content[0], reflect.Struct) })
	switch len(documents) {
	case 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Line: 1}, nil
	case 1:
		root := documents[0].Content[0]
		_, bad = extents{}.measure(root)
		return root, bad
	default:
		return nil, newFault(documents[1].Line, "a second YAML document starts here", "remove the --- and join the two")
	}
}

func parseAll(text []byte) (documents []*yaml.Node, bad *fault) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxFault(err, text)
		}
		documents = append(documents, &document)
	}
}

func newFault(line int, cause, remedy string) *fault {
	return &fault{line, &field.Error{Cause: cause, Remedy: remedy}}
}

var libraryMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxFault takes apart the library's message, which is all that it offers.
func syntaxFault(err error, text []byte) *fault {
	const invalid = "not valid YAML: "
	parts := libraryMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	switch cause := parts[2]; {
	case strings.HasPrefix(cause, "unknown anchor '"):
		// The name stays out of the message: it may be an unquoted password.
		before, _, _ := bytes.Cut(text, []byte("*"+strings.Split(cause, "'")[1]))
		return newFault(lineAfter(before), invalid+"a value that starts with * names no anchor", "put the value in quotes, or define the anchor above it")
	case strings.Contains(cause, "UTF-") || strings.Contains(cause, "control characters"):
		return newFault(line, invalid+cause, "save the file as UTF-8 text")
	case strings.HasPrefix(cause, "exceeded max depth"):
		return tooDeep(max(line, 1))
	default: // The library leaves out the number of the first line.
		return newFault(max(line, 1), invalid+cause, syntaxRemedy(text, line))
	}
}

// slips look like good YAML and are not. The library often stumbles on a later line.
var slips = []struct {
	pattern *regexp.Regexp
	remedy  string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence on line %d, and the one that closes it"},
	{regexp.MustCompile(`(?m)^\t+\S`), "indent line %d with spaces, not tabs"},
	{regexp.MustCompile(`:\x{a0}`), "replace the no-break space after the colon on line %d with a plain one"},
	{regexp.MustCompile(`(?m)^[ -]*[\w.-]+：`), `replace the full-width colon on line %d with ": "`},
	{regexp.MustCompile(`(?m)^[^#'"\n]*[:-] +[\[{][^#'"\n]*(\$\{|\?)`), "put the value with ${ or ? on line %d in quotes, as it stands inside [ ] or { }"},
}

func syntaxRemedy(text []byte, line int) string {
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil && lineAfter(text[:at[0]]) <= line+1 {
			return fmt.Sprintf(slip.remedy, lineAfter(text[:at[0]]))
		}
	}
	return `indent with spaces, close each quote and bracket, and quote values that start with * or @ or contain ": ", such as "*/5 * * * *"`
}

func lineAfter(text []byte) int { return 1 + bytes.Count(text, []byte("\n")) }
