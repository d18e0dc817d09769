package cron

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxBytes leaves room to list every value of every field but the year.
const maxBytes = 1024

// split returns the fields of an expression in upper case. It refuses what
// comes along when people paste one from a web page or a crontab.
func split(expr string) ([]string, *refusal) {
	if len(expr) > maxBytes {
		return nil, refuse("shorten it with ranges and steps", "is longer than %d bytes", maxBytes)
	}
	for _, c := range expr {
		if c > '~' || c < ' ' && !unicode.IsSpace(c) {
			return nil, strayCharacter(c)
		}
	}
	fields := strings.Fields(strings.ToUpper(expr))
	for i, f := range fields {
		switch {
		case strings.HasPrefix(f, "TZ="), strings.HasPrefix(f, "CRON_TZ="):
			_, zone, _ := strings.Cut(strings.Fields(expr)[i], "=")
			return nil, refuse(fmt.Sprintf("take it out, and set zone to %.64q", zone), "names a time zone")
		case i < 5:
		case f[0] == '#' && (len(f) == 1 || !isDigit(f[1])):
			return nil, refuse("take out the # and what follows it", "ends with a comment")
		case f[0] == '/' && len(f) > 1 && isLetter(f[1]):
			return nil, refuse("keep only the time fields", "ends with a command")
		case i == 5 && startsCommand(f):
			return nil, refuse("keep only the time fields", "has %.40q after five fields, which is no weekday and looks like a crontab's user or command",
				strings.Fields(expr)[i])
		}
	}
	return fields, nil
}

// startsCommand tells what follows the times in a crontab from the weekday of a
// six-field expression. A short word is taken for a misspelt weekday.
func startsCommand(f string) bool {
	const nameLength = 3
	if len(f) > nameLength && strings.Trim(f[:nameLength+1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		return !slices.Contains(weekdayScales[Unix].names, f[:nameLength])
	}
	return strings.HasPrefix(f, "./") || strings.HasPrefix(f, "~/")
}

// strayCharacter names a character that may look like, or hide among, those of an expression.
func strayCharacter(c rune) *refusal {
	const fullWidthShift = '！' - '!'
	name, remedy := "a character that cron does not use", "delete it, or retype the expression in ASCII"
	switch {
	case c == '\u00a0', c == '\u202f':
		name, remedy = "a non-breaking space", "type a plain space"
	case c == '\u3000':
		name, remedy = "a full-width space", "type a plain space"
	case unicode.IsSpace(c):
		name, remedy = "a special space", "type a plain space"
	case c >= '！' && c <= '～':
		name, remedy = fmt.Sprintf("a full-width %c", c), fmt.Sprintf("type the ASCII %q", string(c-fullWidthShift))
	case unicode.Is(unicode.Dash, c):
		name, remedy = fmt.Sprintf("the dash %c", c), `type the ASCII "-"`
	case !unicode.IsGraphic(c):
		name = "an invisible character"
	}
	return refuse(remedy, "has %s (%U)", name, c)
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c >= 'A' && c <= 'Z' }
