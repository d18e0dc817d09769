package field

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestTypo is above any name, and bounds the work of a comparison.
const longestTypo = 300

// Nearest returns the name that was likely mistyped, or "". Letter case and the
// signs between words make no difference.
func Nearest(typed string, names []string) (nearest string) {
	if len(typed) > longestTypo {
		return ""
	}
	letters, least := lettersOf(typed), min(3, len(typed))
	for _, name := range names {
		// Two edits turn almost anything into a short name.
		if d := levenshtein.ComputeDistance(letters, lettersOf(name)); d < min(least, max(2, len(name)-1)) && name != typed {
			nearest, least = name, d
		}
	}
	return nearest
}

var wordSigns = strings.NewReplacer("_", "", "-", "", " ", "")

func lettersOf(name string) string { return wordSigns.Replace(strings.ToLower(name)) }

// DidYouMean suggests the name that was likely mistyped, or returns "".
func DidYouMean(typed string, names []string) string {
	if name := Nearest(typed, names); name != "" {
		return fmt.Sprintf("did you mean %q?", name)
	}
	return ""
}
