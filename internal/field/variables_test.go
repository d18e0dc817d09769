package field

import (
	"strings"
	"testing"
)

func TestOnlyBracedNamesAreVariables(t *testing.T) {
	t.Setenv("HOST", "db\r\n")
	t.Setenv("ODD", "${HOST}$1")
	for text, want := range map[string]string{
		"${HOST}:5432/${HOST}": "db:5432/db",
		"$HOST pa$$word $":     "$HOST pa$$word $",
		"$${HOST} $${a.b}":     "${HOST} ${a.b}",
		"${ODD}":               "${HOST}$1",
	} {
		if got, err := ExpandVariables(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestAVariableThatCannotBeReadIsAFault(t *testing.T) {
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"hunter2${NOT_SET_X}": "NOT_SET_X is unset",
		"${EMPTY}hunter2":     "EMPTY is unset or empty",
		"${HOST:-hunter2}":    "with no default",
		"${hunter2":           "not followed by",
	} {
		if _, err := ExpandVariables(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEscapedTextExpandsToItself(t *testing.T) {
	for _, text := range []string{"${A}", "$${A}", "$$${", "a$b${"} {
		if got, err := ExpandVariables(EscapeVariables(text)); got != text || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}
