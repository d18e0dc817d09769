package sdk

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/shardcron/shardcron/internal/field"
)

// validate quotes no URL or header value, since they often hold secrets.
func (h HTTP) validate() error {
	var faults, inside field.Errors
	if h.Method != "" && !httpguts.ValidHeaderFieldName(h.Method) { // both are tokens
		inside.Addf("method", "use one such as POST or GET", "%q is not a method", h.Method)
	}
	const remedy = "give one such as https://billing.example.com/settle"
	switch u, err := url.Parse(strings.TrimSpace(h.URL)); {
	case h.URL == "":
		inside.Addf("url", remedy, "there is no address")
	case err != nil:
		inside.Addf("url", remedy+", with special characters percent-encoded", "this is not a valid address")
	case u.Scheme != "http" && u.Scheme != "https":
		inside.Addf("url", remedy, "the address does not start with http:// or https://")
	case u.Hostname() == "":
		inside.Addf("url", remedy, "the address has no host")
	}
	inside.Add(validateHeaders(h.Headers), "headers")
	if h.ConnectTimeout != 0 {
		inside.Add(field.CheckDuration(h.ConnectTimeout), "connect_timeout")
	}
	if h.Timeout != 0 {
		inside.Add(field.CheckDuration(h.Timeout), "timeout")
	}
	faults.Add(inside.Err(), "http")
	return faults.Err()
}

func validateHeaders(headers map[string]string) error {
	taken := map[string]string{
		strings.ToLower(elasticJobHeader): "each attempt sets this header",
		"content-length":                  "it follows from the body",
		"transfer-encoding":               "it follows from the body",
	}
	for _, fact := range allFacts() {
		taken[strings.ToLower(fact.header)] = "each attempt sets this header"
	}
	var faults field.Errors
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		switch key := strings.ToLower(name); {
		case !httpguts.ValidHeaderFieldName(name):
			faults.Add(&field.Error{Cause: "a name is empty, or has a character such as a space or a colon", Remedy: "write each header as Name: value"})
		case taken[key] != "":
			faults.Addf(name, "leave it out", "%s", taken[key])
		case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(headers[name])):
			faults.Addf(name, "write it on one line", "the value has a line break or a control character")
		default:
			taken[key] = "it is also given as " + name
		}
	}
	return faults.Err()
}
