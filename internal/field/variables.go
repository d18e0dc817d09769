package field

import (
	"os"
	"regexp"
	"strings"
)

// variable matches an escape, a variable, or a ${ that is neither.
var variable = regexp.MustCompile(`\$\$\{|\$\{(?:[A-Za-z_]\w*\})?`)

// ExpandVariables replaces each ${NAME} with that environment variable, and each
// $${ with ${. Any other $ is plain text, as is all that a variable holds. What
// it cannot replace stays as written, and the error quotes nothing but names.
func ExpandVariables(text string) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	var faults Errors
	expanded := variable.ReplaceAllStringFunc(text, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case "${":
			faults.Add(&Error{Cause: "a ${ is not followed by a variable's name and }", Remedy: "write ${NAME}, with no default, or $${ for a plain ${"})
			return match
		}
		name := match[len("${") : len(match)-len("}")]
		// A value that was read from a file often keeps its line end.
		value := strings.TrimRight(os.Getenv(name), "\r\n")
		if value == "" {
			faults.Add(&Error{Cause: "the environment variable " + name + " is unset or empty", Remedy: "set it, or write $${ for a plain ${"})
			return match
		}
		return value
	})
	return expanded, faults.Err()
}

// EscapeVariables returns what [ExpandVariables] turns into text.
func EscapeVariables(text string) string { return strings.ReplaceAll(text, "${", "$${") }
