package console_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/shardcron/shardcron/console"
	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/sdk"
)

const (
	app = "shop"
	// These tokens are named "operator" and "viewer".
	operatorToken = "operator-token-for-tests"
	viewerToken   = "viewer-token-for-tests"
)

var quiet = slog.New(slog.DiscardHandler)

// fixture is a console on a real etcd. Its conn, api and get act as the operator.
type fixture struct {
	t      *testing.T
	etcd   *etcdtest.Server
	server *console.Server
	cfg    console.Config
	url    string
	conn   *grpc.ClientConn
	api    apipb.ConsoleClient
	stop   func()
	// transport carries HTTP requests.
	transport http.RoundTripper
}

// option changes a console before it starts.
type option func(*console.Port, *console.Config)

// start returns once the console has read etcd.
func start(t *testing.T, options ...option) *fixture {
	t.Helper()
	f := serve(t, etcdtest.Start(t), options...)
	f.awaitLoaded()
	return f
}

func serve(t *testing.T, etcd *etcdtest.Server, options ...option) *fixture {
	t.Helper()
	port := console.Port{Address: "127.0.0.1:0"}
	cfg := console.Config{
		Endpoints: []string{etcd.Endpoint()},
		Tokens: []console.Token{
			{Name: "operator", Role: console.Operator, Secret: operatorToken},
			{Name: "viewer", Role: console.Viewer, Secret: viewerToken},
		},
		History: filepath.Join(t.TempDir(), "history.db"),
		Logger:  quiet,
	}
	for _, change := range options {
		change(&port, &cfg)
	}
	server, err := console.Listen(port)
	check(t, err)
	f := &fixture{t: t, etcd: etcd, server: server, cfg: cfg, url: "http://" + server.Addr(), transport: http.DefaultTransport}
	f.stop = background(t, func(ctx context.Context) error { return server.Serve(ctx, cfg) })
	f.conn = f.dial(operatorToken)
	f.api = apipb.NewConsoleClient(f.conn)
	return f
}

// restart stops the console, and starts another with the same port and history.
func (f *fixture) restart() *fixture {
	f.t.Helper()
	f.stop()
	next := serve(f.t, f.etcd, func(p *console.Port, c *console.Config) { p.Address, *c = f.server.Addr(), f.cfg })
	next.awaitLoaded()
	return next
}

func (f *fixture) awaitLoaded() {
	f.t.Helper()
	cmdtest.Eventually(f.t, "the console to read etcd", func() bool {
		status, _ := f.api.GetStatus(f.t.Context(), &apipb.GetStatusRequest{})
		return status.GetLoaded()
	})
}

// loginURL logs a browser in, and leads on to the page at path.
func (f *fixture) loginURL(token, path string) string {
	return f.server.LoginLink(token) + "&next=" + url.QueryEscape(path)
}

// bearer is a token for gRPC calls. The empty one sends nothing.
type bearer string

func (bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if b == "" {
		return nil, nil
	}
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (f *fixture) dial(token string, options ...grpc.DialOption) *grpc.ClientConn {
	f.t.Helper()
	conn, err := grpc.NewClient(f.server.Addr(), append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(bearer(token)),
	}, options...)...)
	check(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// background runs a component until stop is called or the test ends.
func background(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func succeed(context.Context, sdk.Shard) error { return nil }

// join starts an executor, with one handler for all its jobs.
func (f *fixture) join(name string, handler func(context.Context, sdk.Shard) error, jobs ...sdk.Job) (leave func()) {
	f.t.Helper()
	executor, err := sdk.New(sdk.Config{App: app, Name: name, Endpoints: []string{f.etcd.Endpoint()}, Logger: quiet})
	check(f.t, err)
	for _, j := range jobs {
		check(f.t, executor.Register(j, sdk.Simple(handler)))
	}
	return background(f.t, executor.Run)
}

// host starts an executor of any app, with whatever declare registers.
func (f *fixture) host(app string, declare func(*sdk.Executor) error) {
	f.t.Helper()
	executor, err := sdk.New(sdk.Config{App: app, Name: app + "-1", Endpoints: []string{f.etcd.Endpoint()}, Logger: quiet})
	check(f.t, err)
	check(f.t, declare(executor))
	background(f.t, executor.Run)
}

func manyJobs(n int) []sdk.Job {
	jobs := make([]sdk.Job, n)
	for i := range jobs {
		jobs[i] = sdk.Job{Name: fmt.Sprintf("job-%03d", i), Shards: 2}
	}
	return jobs
}

// request returns one that carries the token, unless that is empty.
func (f *fixture) request(token, method, path, body string) *http.Request {
	f.t.Helper()
	r, err := http.NewRequestWithContext(f.t.Context(), method, f.url+path, strings.NewReader(body))
	check(f.t, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return r
}

// answer is a response that has been read to its end.
type answer struct {
	code    int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

// send follows no redirect.
func (f *fixture) send(r *http.Request) answer {
	f.t.Helper()
	resp, err := f.transport.RoundTrip(r)
	check(f.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	check(f.t, err)
	return answer{resp.StatusCode, resp.Header, resp.Cookies(), string(text)}
}

func (f *fixture) get(path string) (code int, body string) {
	f.t.Helper()
	got := f.send(f.request(operatorToken, http.MethodGet, path, ""))
	return got.code, got.body
}

func (f *fixture) awaitPage(path, text string) (body string) {
	f.t.Helper()
	cmdtest.Eventually(f.t, text+" on "+path, func() bool {
		_, body = f.get(path)
		return strings.Contains(body, text)
	})
	return body
}

func (f *fixture) awaitJob(name, what string, holds func(*apipb.Job) bool) (j *apipb.Job) {
	f.t.Helper()
	cmdtest.Eventually(f.t, name+" to be "+what, func() bool {
		j, _ = f.api.GetJob(f.t.Context(), &apipb.GetJobRequest{App: app, Job: name})
		return holds(j)
	})
	return j
}
