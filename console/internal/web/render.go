package web

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/proto/apipb"
)

// page is what the templates get.
type page struct {
	*locale
	Title string
	// Section names the masthead's link that the page lies under.
	Section string
	// Self is where the page's forms come back to.
	Self   string
	Live   bool
	Status *apipb.Status
	// Done confirms the action that led here.
	Done            string
	CSRF, RequestID string
	// Forms are kept apart from their buttons, so that an open dialog outlasts
	// the row that it was opened from.
	Forms []form

	// At most one of these is set; with none, the console still waits for etcd.
	Overview  *overview
	Job       *jobPage
	Run       *runPage
	Workflows *workflowsPage
	Instances *instancesPage
	History   *historyPage
	Alerts    *alertsPage
	Audit     *auditPage
	Editor    *editor
	Refused   *form
	Login     *Login
	Problem   string

	code     int
	redirect string
	// failuresDeadline is shared by all the maps on the page.
	failuresDeadline time.Time
}

// loader fills in the part of a page that its request asks for.
type loader func(r *http.Request, into *page) error

func (s *Site) newPage(r *http.Request) page {
	p := page{locale: s.languages.of(r), Self: here(r), CSRF: s.CSRFToken(r), RequestID: rand.Text(), code: http.StatusOK}
	p.Done = p.t(doneText(r.URL.Query().Get("done")))
	return p
}

// still serves a page that stays as it was loaded.
func (s *Site) still(load loader) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.write(w, r, s.fill(r, s.newPage(r), load))
	}
}

// live serves a page that follows the cluster.
func (s *Site) live(load loader) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		blank := s.newPage(r)
		blank.Live = true
		if r.Header.Get("Accept") == "text/event-stream" {
			s.stream(w, r, blank, load)
		} else {
			s.write(w, r, s.fill(r, blank, load))
		}
	}
}

func (s *Site) fill(r *http.Request, p page, load loader) *page {
	var err error
	if p.Status, err = s.API.GetStatus(r.Context(), &apipb.GetStatusRequest{}); err == nil && p.Status.GetLoaded() {
		err = load(r, &p)
	} else if err == nil && r.Method == http.MethodPost {
		err = status.Error(codes.Unavailable, p.t("The console has not read etcd yet, so nothing was done."))
	}
	if err == nil {
		return &p
	}
	p.Title, p.Problem, p.code = p.t("This page cannot be shown"), explain(err), httpStatus(err)
	if p.code == http.StatusNotFound {
		p.Title = p.t("Not found")
	}
	return &p
}

func explain(err error) string { return status.Convert(err).Message() }

func httpStatus(err error) int { return runtime.HTTPStatusFromCode(status.Code(err)) }

// invalid refuses what a reader has typed. The message is already translated.
func invalid(message string) error { return status.Error(codes.InvalidArgument, message) }

func (s *Site) write(w http.ResponseWriter, r *http.Request, p *page) {
	if p.redirect != "" {
		http.Redirect(w, r, p.redirect, http.StatusSeeOther)
		return
	}
	html, err := s.render("document", r, p)
	if err != nil {
		http.Error(w, "The console cannot show this page. Its log says why.", http.StatusInternalServerError)
		return
	}
	p.remember(w, r)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(p.code)
	_, _ = w.Write(html) // a browser that has left needs no answer
}

// stream sends the page's content as server-sent events until the browser leaves.
func (s *Site) stream(w http.ResponseWriter, r *http.Request, blank page, load loader) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
	// As a JSON string the content is one line, whatever users' text holds.
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	var sent []byte
	_ = s.Follow(r.Context(), func() error {
		html, err := s.render("content", r, s.fill(r, blank, load))
		if err != nil || bytes.Equal(html, sent) {
			return err
		}
		sent = html
		fmt.Fprint(w, "retry: 1000\ndata: ")
		if err := encoder.Encode(string(html)); err != nil {
			return err
		}
		fmt.Fprint(w, "\n")
		return http.NewResponseController(w).Flush()
	})
}

func (s *Site) render(name string, r *http.Request, p *page) ([]byte, error) {
	var out bytes.Buffer
	err := p.templates.ExecuteTemplate(&out, name, p)
	if err != nil {
		s.Logger.Error("cannot show a page", "path", r.URL.Path, "cause", err)
	}
	return out.Bytes(), err
}

// typed returns a field whose outer spaces mean nothing.
func typed(r *http.Request, name string) string { return strings.TrimSpace(r.FormValue(name)) }

// verbatim returns a field as it was typed. Browsers send line ends as CR LF.
func verbatim(r *http.Request, name string) string {
	return strings.ReplaceAll(r.FormValue(name), "\r\n", "\n")
}
