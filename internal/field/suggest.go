package field

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean suggests the name that was likely mistyped, or returns "".
func DidYouMean(typed string, names []string) (suggestion string) {
	least := min(3, len(typed))
	for _, name := range names {
		if d := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); d < least && name != typed {
			suggestion, least = fmt.Sprintf("did you mean %q?", name), d
		}
	}
	return suggestion
}
