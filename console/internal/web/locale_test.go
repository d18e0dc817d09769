package web

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/proto/apipb"
)

func enumWords[E interface {
	~int32
	fmt.Stringer
}](names map[int32]string) (all []string) {
	for value := range names {
		if value != 0 {
			all = append(all, words(E(value)))
		}
	}
	return all
}

// phrasesInUse finds every text that is given to t or count.
func phrasesInUse(t *testing.T) map[string]bool {
	t.Helper()
	used := map[string]bool{}
	add := func(texts ...string) {
		for _, text := range texts {
			used[text] = true
		}
	}
	translated := regexp.MustCompile(`(?:[{(]t |= t |\.t\()"([^"]+)"`)
	counted := regexp.MustCompile(`(?:[{(]count \S+ |\.count\(\S+ )"(\w+)"`)
	here := os.DirFS(".")
	sources, _ := fs.Glob(here, "*.go")
	templates, _ := fs.Glob(here, "templates/*.html")
	for _, name := range append(sources, templates...) {
		text, err := fs.ReadFile(here, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range translated.FindAllStringSubmatch(string(text), -1) {
			add(match[1])
		}
		for _, match := range counted.FindAllStringSubmatch(string(text), -1) {
			add("%s " + match[1])
		}
	}
	for _, a := range actions {
		add(a.Label, a.Explain, a.done)
		for _, in := range a.Inputs {
			add(in.Label, in.Hint)
		}
	}
	add(editDone, "no instance", "did not run", "etcd unreachable") // the other kinds of alert are states too
	add(enumWords[apipb.JobState](apipb.JobState_name)...)
	add(enumWords[apipb.ShardState](apipb.ShardState_name)...)
	add(enumWords[apipb.AttemptState](apipb.AttemptState_name)...)
	add(enumWords[apipb.Outcome](apipb.Outcome_name)...)
	add(enumWords[apipb.Source](apipb.Source_name)...)
	add(enumWords[apipb.StepState](apipb.StepState_name)...)
	add(enumWords[apipb.TaskState](apipb.TaskState_name)...)
	add(enumWords[apipb.Shape](apipb.Shape_name)...)
	delete(used, "")
	delete(used, "%s ") // count's own call
	return used
}

func TestEveryPhraseHasItsTranslationAndNoneIsLeftOver(t *testing.T) {
	used, verb := phrasesInUse(t), regexp.MustCompile(`%[^a-z]*[a-z]`)
	for _, l := range loadLanguages().locales[1:] {
		for phrase := range used {
			var args []any
			for _, v := range verb.FindAllString(phrase, -1) {
				if strings.HasSuffix(v, "d") {
					args = append(args, 1)
				} else {
					args = append(args, "x")
				}
			}
			if l.phrases[phrase] == "" {
				t.Errorf("%s lacks %q", l.Language, phrase)
			} else if text := l.t(phrase, args...); strings.Contains(text, "%") {
				t.Errorf("%s has other verbs than %q: %s", l.Language, phrase, text)
			}
		}
		for phrase := range l.phrases {
			if !used[phrase] {
				t.Errorf("%s has %q, which nothing uses", l.Language, phrase)
			}
		}
	}
}

func TestTheSwitchOutranksItsCookieWhichOutranksTheBrowser(t *testing.T) {
	all := loadLanguages()
	for _, c := range []struct{ query, cookie, browser, want string }{
		{"", "", "", "en"},
		{"", "", "de-DE,de;q=0.9", "en"},
		{"", "", "zh-CN,zh;q=0.9,en;q=0.8", "zh-Hans"},
		{"", "", "en-US,zh;q=0.5", "en"},
		{"", "en", "zh-CN", "en"},
		{"?lang=zh", "en", "en", "zh-Hans"},
	} {
		r := httptest.NewRequest(http.MethodGet, "/"+c.query, nil)
		r.Header.Set("Accept-Language", c.browser)
		r.AddCookie(&http.Cookie{Name: languageCookie, Value: c.cookie})
		if got := all.of(r).Language; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
