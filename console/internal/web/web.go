package web

import (
	"context"
	"embed"
	"log/slog"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shardcron/shardcron/proto/apipb"
)

//go:embed templates static locales
var files embed.FS

// Config is all that the pages know of the cluster and of their reader.
type Config struct {
	// API is called with the context of each request, and checks its caller.
	API apipb.ConsoleClient
	// Follow calls look now, and again whenever an answer may have changed.
	Follow func(ctx context.Context, look func() error) error
	// CSRFToken returns what a form must send back in its field "csrf".
	CSRFToken func(*http.Request) string
	Logger    *slog.Logger
}

// Site is the console's pages and forms.
type Site struct {
	Config
	languages languages
}

// New returns a site. It guards nothing itself: see [Site.Routes].
func New(cfg Config) *Site { return &Site{cfg, loadLanguages()} }

// Need is who may use a route.
type Need int

// The needs. The zero value is none of them.
const (
	Anyone Need = iota + 1
	Viewer
	Operator
)

// Route is one address of the site.
type Route struct {
	// Pattern is for an [http.ServeMux], and has a method.
	Pattern string
	Need    Need
	Handler http.Handler
}

// Routes lists every address, for the server to mount behind its checks.
func (s *Site) Routes() []Route {
	routes := []Route{
		{"GET /static/{file}", Anyone, http.FileServerFS(files)},
		{"GET /{$}", Viewer, s.live(s.loadOverview)},
		{"GET " + appPath, Viewer, s.live(s.loadApp)},
		{"GET " + jobPath, Viewer, s.live(s.loadJob)},
		{"GET " + runPath, Viewer, s.live(s.loadRun)},
		{"GET /workflows", Viewer, s.live(s.loadWorkflows)},
		{"GET /instances", Viewer, s.live(s.loadInstances)},
		{"GET /history", Viewer, s.live(s.loadHistory)},
		{"GET /alerts", Viewer, s.live(s.loadAlerts)},
		{"GET /audit", Viewer, s.live(s.loadAudit)},
		{"GET " + jobPath + "/edit", Operator, s.still(s.loadEditor)},
		{"POST " + jobPath + "/edit", Operator, s.still(s.submitEditor)},
		{"GET /", Viewer, s.still(func(_ *http.Request, p *page) error {
			return status.Error(codes.NotFound, p.t("There is no page at this address."))
		})},
	}
	for _, a := range actions {
		routes = append(routes, Route{"POST " + a.under + "/" + a.Name, Operator, s.still(s.perform(a))})
	}
	return routes
}

// Login is what the login page says.
type Login struct {
	// Next is the address to go on to.
	Next string
	// Refused is set after a wrong token.
	Refused bool
}

// Login writes the login page, which tells nothing of the cluster. Its form
// posts token and next to /login.
func (s *Site) Login(w http.ResponseWriter, r *http.Request, login Login) {
	p := s.newPage(r)
	p.Title, p.Login, p.Self = p.t("Log in"), &login, withParam("/login", "next", login.Next)
	if login.Refused {
		p.code = http.StatusUnauthorized
	}
	s.write(w, r, &p)
}
