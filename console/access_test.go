package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/shardcron/shardcron/console"
	"github.com/shardcron/shardcron/console/internal/web"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/proto/storepb"
)

// verdict is what the gate said to a call, whatever became of it afterwards.
type verdict string

const (
	admitted  verdict = "admitted"
	unknown   verdict = "asked for a token"
	forbidden verdict = "forbidden"
)

// verdicts says what each kind of caller gets. One with a wrong token counts as anonymous.
type verdicts struct{ anonymous, executor, viewer, operator verdict }

var (
	forAnyone    = verdicts{admitted, admitted, admitted, admitted}
	forExecutors = verdicts{unknown, admitted, forbidden, forbidden}
	forViewers   = verdicts{unknown, forbidden, admitted, admitted}
	forOperators = verdicts{unknown, forbidden, forbidden, admitted}
)

const wrongToken = "no-console-has-this-token"

func (v verdicts) check(t *testing.T, what, logToken string, try func(token string) verdict) {
	t.Helper()
	for token, want := range map[string]verdict{
		"": v.anonymous, wrongToken: v.anonymous, logToken: v.executor, viewerToken: v.viewer, operatorToken: v.operator,
	} {
		if got := try(token); got != want {
			t.Errorf("%s with token %q: %s, want %s", what, token, got, want)
		}
	}
}

// logToken finds the executors' token as they do.
func (f *fixture) logToken() (token string) {
	f.t.Helper()
	ctx, found := context.WithCancel(patiently(f.t))
	defer found()
	etcd, err := store.Open(ctx, store.Config{Endpoints: f.cfg.Endpoints, Namespace: "default", Logger: quiet})
	check(f.t, err)
	defer etcd.Close()
	err = etcd.WatchConsoles(ctx, func(consoles []*storepb.Console) {
		if len(consoles) > 0 {
			token = consoles[0].GetToken()
			found()
		}
	})
	if token == "" {
		f.t.Fatalf("no console was announced: %v", err)
	}
	return token
}

// servedMethods returns every method of every service that the console has registered.
func (f *fixture) servedMethods() (methods []protoreflect.MethodDescriptor) {
	f.t.Helper()
	stream, err := reflection.NewServerReflectionClient(f.conn).ServerReflectionInfo(patiently(f.t))
	check(f.t, err)
	check(f.t, stream.Send(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}}))
	list, err := stream.Recv()
	check(f.t, err)
	for _, service := range list.GetListServicesResponse().GetService() {
		found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service.GetName()))
		check(f.t, err)
		own := found.(protoreflect.ServiceDescriptor).Methods()
		for i := range own.Len() {
			methods = append(methods, own.Get(i))
		}
	}
	return methods
}

var consoleMethods = apipb.File_apipb_api_proto.Services().ByName("Console").Methods()

func TestEveryRPCAdmitsOnlyItsRole(t *testing.T) {
	f := start(t)
	logToken, methods := f.logToken(), f.servedMethods()
	if len(methods) <= consoleMethods.Len() {
		t.Fatalf("found only %d methods", len(methods))
	}
	reads := regexp.MustCompile(`^shardcron\.v1\.Console\.(Get|List|Count|Watch|Follow|Preview)|^grpc\.reflection\.`)
	for _, method := range methods {
		want, name := forOperators, string(method.FullName())
		switch {
		case strings.HasPrefix(name, "grpc.health."):
			want = forAnyone
		case strings.HasPrefix(name, "shardcron.log."):
			want = forExecutors
		case reads.MatchString(name):
			want = forViewers
		}
		want.check(t, name, logToken, func(token string) verdict { return f.tryRPC(token, method) })
	}
}

// tryRPC sends an empty request, which is a valid encoding of every message.
func (f *fixture) tryRPC(token string, method protoreflect.MethodDescriptor) verdict {
	conn := f.dial(token)
	defer conn.Close()
	path := "/" + string(method.Parent().FullName()) + "/" + string(method.Name())
	stream, err := conn.NewStream(patiently(f.t), &grpc.StreamDesc{ServerStreams: true}, path)
	check(f.t, err)
	if err := stream.SendMsg(&emptypb.Empty{}); !errors.Is(err, io.EOF) {
		check(f.t, err)
	}
	switch err := stream.RecvMsg(&emptypb.Empty{}); status.Code(err) {
	case codes.Unauthenticated:
		return unknown
	case codes.PermissionDenied:
		return forbidden
	case codes.OK, codes.InvalidArgument, codes.NotFound:
		return admitted
	default:
		return verdict(err.Error())
	}
}

// try reads no body, which for a watch has no end.
func (f *fixture) try(r *http.Request) verdict {
	resp, err := f.transport.RoundTrip(r)
	check(f.t, err)
	_ = resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		return unknown
	case http.StatusForbidden:
		return forbidden
	case http.StatusOK, http.StatusSeeOther, http.StatusBadRequest, http.StatusNotFound:
		return admitted
	default:
		return verdict(resp.Status)
	}
}

var wildcard = regexp.MustCompile(`\{\w+(\.\.\.)?\}`)

// fill makes a path of a route's pattern.
func fill(pattern string) string {
	return wildcard.ReplaceAllString(strings.TrimSuffix(pattern, "{$}"), "1")
}

func TestEveryJSONRouteAdmitsOnlyItsRoleAndNoCookie(t *testing.T) {
	f := start(t)
	logToken, cookie := f.logToken(), f.logIn(operatorToken)
	var api struct {
		Paths map[string]map[string]json.RawMessage
	}
	_, text := f.get("/api/v1/openapi.json")
	check(t, json.Unmarshal([]byte(text), &api))
	routes := 0
	for pattern, methods := range api.Paths {
		for method := range methods {
			routes++
			method, path, want := strings.ToUpper(method), fill(pattern), forOperators
			if method == http.MethodGet {
				want = forViewers
			}
			want.check(t, method+" "+path, logToken, func(token string) verdict { return f.try(f.request(token, method, path, "")) })
			if got := f.try(f.browse(cookie, method, path, "")); got != unknown {
				t.Errorf("%s %s with a cookie: %s", method, path, got)
			}
		}
	}
	if routes != consoleMethods.Len() {
		t.Errorf("%d routes for %d RPCs", routes, consoleMethods.Len())
	}
}

func TestEveryPageAdmitsOnlyItsRole(t *testing.T) {
	f := start(t)
	logToken := f.logToken()
	patterns := []string{"GET /login", "POST /login", "GET /healthz", "GET /metrics", "GET /api/v1/openapi.json", "GET /api/v2/jobs"}
	for _, route := range web.New(web.Config{}).Routes() {
		patterns = append(patterns, route.Pattern)
	}
	open := regexp.MustCompile(`^/(login|healthz|static/1)$`)
	for _, pattern := range patterns {
		method, path, _ := strings.Cut(fill(pattern), " ")
		want := forViewers
		switch {
		case open.MatchString(path):
			want = forAnyone
		case method != http.MethodGet, strings.HasSuffix(path, "/edit"):
			want = forOperators
		}
		want.check(t, pattern, logToken, func(token string) verdict { return f.try(f.request(token, method, path, "")) })
	}
}

func TestAViewersCookieOpensNoFormEvenWithItsCSRFToken(t *testing.T) {
	f := start(t)
	cookie := f.logIn(viewerToken)
	form := f.csrfField(cookie)
	for _, route := range web.New(web.Config{}).Routes() {
		if path, posts := strings.CutPrefix(fill(route.Pattern), "POST "); posts {
			if got := f.try(f.browse(cookie, http.MethodPost, path, form)); got != forbidden {
				t.Errorf("%s: %s", route.Pattern, got)
			}
		}
	}
}

func TestWhatIsOpenTellsNothingOfTheCluster(t *testing.T) {
	f := start(t, func(_ *console.Port, c *console.Config) { c.Namespace = "night-ledger" })
	if _, body := f.get("/"); !strings.Contains(body, "night-ledger") {
		t.Fatal("even an operator does not see the namespace")
	}
	for _, path := range []string{"/", "/login", "/login?refused=1", "/healthz", "/readyz", "/metrics", "/static/none", "/api/v1/status"} {
		body := f.send(f.request("", http.MethodGet, path, "")).body
		if strings.Contains(body, "night-ledger") || strings.Contains(body, f.etcd.Endpoint()) {
			t.Errorf("%s: %s", path, body)
		}
	}
}
