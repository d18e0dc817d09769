//go:build unix

package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	runChild()
	m.Run()
}

func TestASmallLoadGoesThroughEveryPhase(t *testing.T) {
	var out strings.Builder
	if err := measure(t.Context(), settings{tasks: 300, pending: 100, batch: 70, callers: 2}, &out); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`(?s)\nrun +[1-9]\d* tasks/s.*\n100 pending.*started \d+ ms after the election`).MatchString(out.String()) {
		t.Errorf("got:\n%s", &out)
	}
}
