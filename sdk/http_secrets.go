package sdk

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const (
	// excerptBytes leaves room for the host and status within an attempt's 1 KiB error.
	excerptBytes = 600
	// Hiding shorter values, such as the 1 of page=1, would only garble the text.
	shortestSecret = 4
	// Shorter parts of a path are words, such as "settle", and not keys.
	shortestPathKey = 12
)

// secrets returns what an error must not repeat. Error pages often quote the
// request, so it lists each value in the forms in which they do.
func (h HTTP) secrets(u *url.URL) (secrets []string) {
	add := func(shortest int, values ...string) {
		for _, v := range values {
			if len(v) >= shortest {
				quoted, _ := json.Marshal(v)
				inJSON := string(quoted[1 : len(quoted)-1])
				secrets = append(secrets, v, url.QueryEscape(v), html.EscapeString(v), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
			}
		}
	}
	if u.User != nil {
		password, _ := u.User.Password()
		add(1, password, u.User.String(), base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		add(shortestSecret, u.User.Username())
	}
	for _, path := range []string{u.Path, u.EscapedPath()} {
		add(shortestSecret, path)
		add(shortestPathKey, strings.Split(path, "/")...)
	}
	add(shortestSecret, formValues(u.RawQuery)...)
	add(shortestSecret, formValues(h.Body)...)
	for _, text := range jsonText.FindAllStringSubmatch(h.Body, -1) {
		if isKey := text[2] != ""; !isKey {
			add(shortestSecret, text[1])
		}
	}
	for name, value := range h.Headers {
		switch http.CanonicalHeaderKey(name) {
		case "Accept", "Content-Type", "Host", "User-Agent":
		default: // The value may be "Bearer KEY" or "session=KEY; theme=dark".
			add(shortestSecret, strings.TrimSpace(value))
			add(shortestSecret, strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n;,=\"", r) })...)
		}
	}
	return secrets
}

var jsonText = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"(\s*:)?`)

// formValues returns a query or a form, and each of its values as sent and as meant.
func formValues(form string) []string {
	values := []string{form}
	for pair := range strings.SplitSeq(form, "&") {
		raw := pair[strings.Index(pair, "=")+1:]
		decoded, _ := url.QueryUnescape(raw)
		values = append(values, raw, decoded)
	}
	return values
}

// excerpt returns the start of a text, with *** for each secret. They are found
// before the cut, which might otherwise leave half of one.
func excerpt(text string, secrets []string) string {
	text = strings.TrimSpace(text)
	hidden := make([]bool, min(len(text), excerptBytes))
	for i := range hidden {
		for _, secret := range secrets {
			if strings.HasPrefix(text[i:], secret) {
				for j := i; j < min(i+len(secret), len(hidden)); j++ {
					hidden[j] = true
				}
			}
		}
	}
	var shown []byte
	for i, hide := range hidden {
		switch {
		case !hide:
			shown = append(shown, text[i])
		case i == 0 || !hidden[i-1]:
			shown = append(shown, "***"...)
		}
	}
	if len(text) > excerptBytes {
		shown = append(shown, "... (cut)"...)
	}
	return printable(shown)
}
