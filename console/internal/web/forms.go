package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/shardcron/shardcron/console/internal/access"
	"github.com/shardcron/shardcron/proto/apipb"
)

// action is something that an operator can do. Its texts are in English.
type action struct {
	Name, Label string
	// Explain is shown in a dialog before anything is done. An action without
	// it is harmless or easily undone, and takes one click.
	Explain string
	Danger  bool
	Inputs  []input

	under string // the path of what it acts on
	done  string
	// do returns where to go on, or "" for the page that the form was on.
	do func(c call) (next string, err error)
}

// input is a field of an action's dialog.
type input struct {
	Name, Label, Hint string
	// Kind is "textarea" or the type of an input element.
	Kind     string
	Required bool
	// Value is what was typed before a refusal.
	Value string
}

// call is one submitted form.
type call struct {
	*locale
	api apipb.ConsoleClient
	r   *http.Request
}

// form is an action on one thing.
type form struct {
	action
	URL string
	// Subject names the thing.
	Subject string
	// Zone is that of its times, and Version that of its job's overrides.
	Zone, Version string
	// The rest is the page's.
	Back, CSRF, RequestID string
	Error                 string
}

func (a action) onJob(j *apipb.Job) form {
	return form{
		action: a, URL: jobURL(j.GetApp(), j.GetName()) + "/" + a.Name, Subject: j.GetApp() + "/" + j.GetName(),
		Zone: j.GetZone(), Version: j.GetVersion(),
	}
}

func (a action) onRun(id string) form {
	return form{action: a, URL: runURL(id) + "/" + a.Name, Subject: id}
}

// of narrows a form to one part of its thing, which a parameter names.
func (f form) of(name, value, subject string) form {
	f.URL, f.Subject = withParam(f.URL, name, value), subject
	return f
}

func (a action) onInstance(i *apipb.Instance) form {
	return form{action: a, URL: withParam(appURL(i.GetApp())+"/"+a.Name, "instance", i.GetName()), Subject: i.GetName()}
}

// offer puts forms on the page, and returns those to show buttons for: none, to a viewer.
func (p *page) offer(forms ...form) []form {
	if !p.Status.GetOperator() {
		return nil
	}
	for _, f := range forms {
		if !slices.ContainsFunc(p.Forms, func(other form) bool { return other.URL == f.URL }) {
			f.Back, f.CSRF, f.RequestID = p.Self, p.CSRF, p.RequestID
			p.Forms = append(p.Forms, f)
		}
	}
	return forms
}

// perform does an action. If it is refused, the page has the form as it was
// filled in, with the same request id, so sending it again is harmless too.
func (s *Site) perform(a action) loader {
	return func(r *http.Request, p *page) error {
		if err := r.ParseForm(); err != nil {
			return invalid(err.Error())
		}
		p.Self = access.LocalPath(r.FormValue("back"))
		next, err := a.do(call{p.locale, s.API, r})
		if err == nil {
			p.redirect = withParam(cmp.Or(next, p.Self), "done", a.Name)
			return nil
		}
		f := form{
			action: a, URL: r.URL.RequestURI(), Subject: r.FormValue("subject"), Zone: r.FormValue("zone"), Version: r.FormValue("version"),
			Back: p.Self, CSRF: p.CSRF, RequestID: r.FormValue("request_id"), Error: explain(err),
		}
		f.Inputs = slices.Clone(a.Inputs)
		for i := range f.Inputs {
			f.Inputs[i].Value = verbatim(r, f.Inputs[i].Name)
		}
		p.Title, p.Refused, p.code = p.t(a.Label), &f, httpStatus(err)
		return nil
	}
}

const editDone = "The settings are saved."

// doneText confirms the named action.
func doneText(name string) string {
	if name == "edit" {
		return editDone
	}
	if i := slices.IndexFunc(actions, func(a action) bool { return a.Name == name }); i >= 0 {
		return actions[i].done
	}
	return ""
}
