package web

import (
	"net/http"
	"net/url"
	"strings"
)

const (
	appPath = "/apps/{app}"
	jobPath = appPath + "/jobs/{job}"
	runPath = "/runs/{run}"
)

func appURL(app string) string { return "/apps/" + url.PathEscape(app) }

func jobURL(app, job string) string { return appURL(app) + "/jobs/" + url.PathEscape(job) }

func runURL(id string) string { return "/runs/" + url.PathEscape(id) }

// withParam sets one parameter of an address, or removes it if value is empty.
func withParam(address, name, value string) string {
	path, rawQuery, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(rawQuery) // what does not parse was ignored by the page too
	query.Del(name)
	if value != "" {
		query.Set(name, value)
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// here returns the request's address, less the parameters that act only once.
func here(r *http.Request) string {
	return withParam(withParam(r.URL.RequestURI(), "done", ""), "lang", "")
}

// paging leads through a list that takes more than one page.
type paging struct {
	Shown int32
	// Total is empty for a list that is not counted.
	Total string
	// First and Next are URLs, and empty where there is no such other page.
	First, Next string
	Section     string
}

// newPaging links to the other pages of a list at address. token is that of the
// page in hand, and next that of the one after.
func newPaging(address, token, next string) paging {
	var p paging
	if token != "" {
		p.First = withParam(address, "page", "")
	}
	if next != "" {
		p.Next = withParam(address, "page", next)
	}
	return p
}

// at makes the links lead to the list's section, where that lies far down its page.
func (p paging) at(section string) paging {
	p.Section = section
	return p
}

func (p paging) counted(shown int, total string) paging {
	p.Shown, p.Total = int32(shown), total
	return p
}
