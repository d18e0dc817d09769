package web

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/proto/apipb"
)

// maxField is the longest value that gets a field. A longer one, which can only
// be a list or a map, would take the form past the size of a request.
const maxField = 16 << 10

var (
	// usualKeys have a field whether or not the job sets them, and come first.
	usualKeys = map[apipb.Shape][]string{
		apipb.Shape_SHAPE_UNSPECIFIED: {"cron", "every", "zone", "shards", "timeout", "param"},
		apipb.Shape_SHAPE_WORKFLOW:    {"cron", "every", "zone", "param"},
		apipb.Shape_SHAPE_MAP:         {"cron", "every", "zone", "concurrency", "timeout", "param"},
		apipb.Shape_SHAPE_TASKS:       {"concurrency", "timeout", "param"},
	}
	// triggerKeys replace one another.
	triggerKeys = []string{"cron", "every", "fixed_delay", "interval", "at", "triggers", "always_on", "run_window"}
)

// editor is the form for a job's settings. It is not live: it carries the
// version and the values that its reader began with, so only what they changed
// is sent, and only on top of what they saw.
type editor struct {
	Job             *apipb.Job
	Version         string
	Rows            []settingRow
	NewKey, NewText string
	Preview         *apipb.PreviewJobResponse
	// Fault is why the settings as typed cannot apply.
	Fault string
	// Conflict is set when someone else has saved in the meantime.
	Conflict bool
}

type settingRow struct {
	*apipb.Setting
	// Was is the value that the reader began with, and Text what the field holds.
	Was, Text string
	// Clashes is set if someone else has changed the setting since.
	Clashes bool
}

// Multiline reports whether the text needs more than an input, which drops line ends.
func (row settingRow) Multiline() bool {
	return row.GetKey() == "param" || strings.Contains(row.Text, "\n")
}

func (s *Site) newEditor(r *http.Request, p *page) (*editor, error) {
	j, err := s.API.GetJob(r.Context(), jobRequest(r))
	if err != nil {
		return nil, err
	}
	e := &editor{Job: j, Version: j.GetVersion()}
	usual := usualKeys[j.GetShape()]
	for _, key := range usual {
		e.row(key)
	}
	for _, setting := range j.GetSettings() {
		if len(setting.GetValue()) > maxField || !inUse(setting) && !slices.Contains(usual, setting.GetKey()) {
			continue
		}
		text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(setting.GetValue()) // as a browser sends it back
		*e.row(setting.GetKey()) = settingRow{Setting: setting, Was: text, Text: text}
	}
	p.Title, p.Editor = p.t("Edit")+" "+j.GetApp()+"/"+j.GetName(), e
	return e, nil
}

// row finds or adds the row of a key.
func (e *editor) row(key string) *settingRow {
	i := slices.IndexFunc(e.Rows, func(row settingRow) bool { return row.GetKey() == key })
	if i < 0 {
		i, e.Rows = len(e.Rows), append(e.Rows, settingRow{Setting: &apipb.Setting{Key: key}})
	}
	return &e.Rows[i]
}

func (s *Site) loadEditor(r *http.Request, p *page) error {
	e, err := s.newEditor(r, p)
	if err == nil {
		_ = s.preview(r, e) // a job whose settings are at fault is here to be mended
	}
	return err
}

func (s *Site) submitEditor(r *http.Request, p *page) error {
	if err := r.ParseForm(); err != nil {
		return invalid(err.Error())
	}
	e, err := s.readEditor(r, p, false)
	if err != nil {
		return err
	}
	if r.FormValue("intent") != "save" {
		p.code = httpStatus(s.preview(r, e))
		return nil
	}
	if e.NewKey == "" && e.NewText != "" {
		e.Fault, p.code = p.t("The other setting has a value but no key; name it, or clear the value."), http.StatusBadRequest
		return nil
	}
	if set, reset := e.changes(); len(set)+len(reset) > 0 {
		_, err = s.API.EditJob(r.Context(), &apipb.EditJobRequest{
			App: e.Job.GetApp(), Job: e.Job.GetName(), Set: set, Reset_: reset, Version: e.Version,
		})
	}
	switch {
	case err == nil:
		p.redirect = withParam(jobURL(e.Job.GetApp(), e.Job.GetName()), "done", "edit")
	case status.Code(err) == codes.Aborted:
		return s.showConflict(r, p)
	default:
		e.Fault, p.code = explain(err), httpStatus(err)
	}
	return nil
}

// showConflict lays what was typed over the other's edit, for a second look.
func (s *Site) showConflict(r *http.Request, p *page) error {
	e, err := s.readEditor(r, p, true)
	if err != nil {
		return err
	}
	if set, reset := e.changes(); len(set)+len(reset) == 0 { // the same edit, as after a double click
		p.redirect = withParam(jobURL(e.Job.GetApp(), e.Job.GetName()), "done", "edit")
	}
	e.Conflict, p.code = true, http.StatusConflict
	_ = s.preview(r, e)
	return nil
}

// readEditor fills an editor from its form. With rebase, the job as it is now
// becomes what the reader began with.
func (s *Site) readEditor(r *http.Request, p *page, rebase bool) (*editor, error) {
	e, err := s.newEditor(r, p)
	if err != nil {
		return nil, err
	}
	if !rebase {
		e.Version = r.FormValue("version")
	}
	for i := range e.Rows { // a row that the form lacks is a setting that the other has added
		e.Rows[i].Clashes = rebase
	}
	for _, name := range slices.Sorted(maps.Keys(r.PostForm)) {
		key, ok := strings.CutPrefix(name, "set.")
		if !ok {
			continue
		}
		row, was, text := e.row(key), verbatim(r, "was."+key), verbatim(r, name)
		if !rebase {
			row.Was, row.Text = was, text
			continue
		}
		row.Clashes = row.Was != was
		if text != was {
			row.Text = text
		}
	}
	e.NewKey, e.NewText = typed(r, "new_key"), r.FormValue("new_value")
	return e, nil
}

// changes returns the overrides to set and to remove.
func (e *editor) changes() (set map[string]string, reset []string) {
	newTrigger := slices.Contains(triggerKeys, e.NewKey) || slices.ContainsFunc(e.Rows, func(row settingRow) bool {
		return slices.Contains(triggerKeys, row.GetKey()) && row.Text != row.Was && row.Text != ""
	})
	set = map[string]string{}
	for _, row := range e.Rows {
		// A new trigger takes the old one's place, whether or not that was cleared.
		replaced := newTrigger && slices.Contains(triggerKeys, row.GetKey()) && (row.Text == "" || row.Text == row.Was)
		switch {
		case row.GetOverridden() && (replaced || row.Text != row.Was && row.Text == row.GetDeclared()):
			reset = append(reset, row.GetKey())
		case !replaced && row.Text != row.Was:
			set[row.GetKey()] = row.Text
		}
	}
	if e.NewKey != "" {
		set[e.NewKey] = e.NewText
	}
	return set, reset
}

func (s *Site) preview(r *http.Request, e *editor) (err error) {
	set, reset := e.changes()
	e.Preview, err = s.API.PreviewJob(r.Context(), &apipb.PreviewJobRequest{App: e.Job.GetApp(), Job: e.Job.GetName(), Set: set, Reset_: reset})
	e.Fault = explain(err)
	return err
}
