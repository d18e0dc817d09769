package screen

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// obeyed reports whether a terminal may act on r rather than show it: start an
// escape sequence, move the cursor, or reorder the text around it.
func obeyed(r rune) bool {
	if r <= unicode.MaxLatin1 { // A long list has millions of these, and the tables are slow.
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escape replaces each character that a terminal would obey, and each byte that
// is not UTF-8.
func escape(text string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if obeyed(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Line returns text as one harmless line, with control characters spelt as in Go.
func Line(text string) string {
	return escape(text, func(r rune) string {
		if r == '\t' {
			return "    "
		}
		return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
	})
}

// Lines splits text at its line ends, and makes each part a [Line].
func Lines(text string) []string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = Line(strings.TrimSuffix(line, "\r"))
	}
	return lines
}

// harmlessJSON escapes what JSON lets stand in a string, such as DEL and the C1
// controls. The value stays the same.
func harmlessJSON(encoded string) string {
	return escape(encoded, func(r rune) string {
		if r == '\n' { // between values: JSON allows none within a string
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}
