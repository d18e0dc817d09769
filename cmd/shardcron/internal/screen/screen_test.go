package screen

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/proto/apipb"
)

// unruly sets a window's title, clears the screen in two ways, rings, rubs out
// and reverses what follows.
const unruly = "a\x1b]0;title\a\x1b[2J\u009b2J\r\b\x7f\u202eb"

func printed(do func(*Screen)) string {
	var out strings.Builder
	do(New(&out, &out))
	return out.String()
}

func TestNothingThatATerminalObeysGetsOut(t *testing.T) {
	const spelt = `a\x1b]0;title\a\x1b[2J\u009b2J\r\b\x7f\u202eb` + "\n"
	for name, do := range map[string]func(*Screen){
		"line":     func(s *Screen) { s.Say("%s", unruly) },
		"remark":   func(s *Screen) { s.Remark("%s", unruly) },
		"quote":    func(s *Screen) { s.Quote("", unruly) },
		"prefix":   func(s *Screen) { s.Quote(unruly, "") },
		"table":    func(s *Screen) { s.Table([][]string{{unruly}}) },
		"progress": func(s *Screen) { s.Progress().Show(0, 1, unruly) },
	} {
		if got := printed(do); got != spelt {
			t.Errorf("%s: got %q, want %q", name, got, spelt)
		}
	}
	if got := Line("São 北京 \x9b"); got != "São 北京 \ufffd" {
		t.Errorf("want letters kept and a stray byte replaced, got %q", got)
	}
}

func TestEveryLineOfAQuoteHasItsPrefix(t *testing.T) {
	got := printed(func(s *Screen) { s.Quote("> ", "one\r\n\ttwo\n") })
	if want := "> one\n>     two\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestColumnsLineUpAroundWideCharacters(t *testing.T) {
	got := printed(func(s *Screen) {
		s.Table([][]string{{"CITY", "N"}, {"北京市", "1"}, {"Sa\u0303o", "2"}, {"", "3"}, {"a\nb", "4"}})
	})
	want := "CITY    N\n" + "北京市  1\n" + "Sa\u0303o     2\n" + "-       3\n" + `a\nb    4` + "\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestBriefKeepsTheStartAndTheLastLine(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("京", 60):                                  strings.Repeat("京", 49) + "…",
		strings.Repeat("a", 95) + "\nb\n disk full\n":            strings.Repeat("a", 88) + " … disk full",
		strings.Repeat("a", 95) + "\n" + strings.Repeat("b", 95): strings.Repeat("a", 50) + " … " + strings.Repeat("b", 46) + "…",
	} {
		if got := Brief(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJSONIsHarmlessAndKeepsItsValues(t *testing.T) {
	got := printed(func(s *Screen) { s.JSON(Messages([]*apipb.Failure{{Error: unruly + "\n<"}})) })
	if strings.ContainsAny(got, "\x1b\u009b\x7f\u202e") || !strings.Contains(got, `"run_id": ""`) {
		t.Errorf("want control characters escaped, and defaults in snake_case, got %q", got)
	}
	var read []struct{ Error string }
	if err := json.Unmarshal([]byte(got), &read); err != nil || read[0].Error != unruly+"\n<" {
		t.Errorf("read back %q, %v", read, err)
	}
	if got := printed(func(s *Screen) { s.JSON(Messages[*apipb.Job](nil)) }); got != "[]\n" {
		t.Errorf("an empty list is %q", got)
	}
}

func TestAResultThatCannotBeWrittenIsAnError(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	file.Close()
	s := New(file, io.Discard)
	if s.Say("lost"); s.Err() == nil {
		t.Error("got no error")
	}
}
