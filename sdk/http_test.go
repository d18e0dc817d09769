package sdk_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/sdk"
)

func httpEndpoint(t *testing.T, handle http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// sentRequest returns the request that an endpoint gets from h, and its body.
func sentRequest(t *testing.T, h sdk.HTTP, shard sdk.Shard) (*http.Request, string) {
	t.Helper()
	requests, bodies := make(chan *http.Request, 1), make(chan []byte, 1)
	h.URL = httpEndpoint(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r
		bodies <- body
	}) + h.URL
	must(t, h.Run(t.Context(), shard))
	return <-requests, string(<-bodies)
}

func TestHTTPSendsItsSettingsAndItsShard(t *testing.T) {
	r, body := sentRequest(t, sdk.HTTP{
		Method: "put", URL: "/settle?city=New York", Body: `{"all":true}`, Headers: map[string]string{"authorization": "Bearer key\n", "Host": "billing"},
	}, sdk.Shard{
		Job: "settle", RunID: "r1", Index: 2, Total: 10, Attempt: 3, FencingToken: 77, Param: "full", ShardParam: "A", Instance: "east-1",
		FireTime: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	})
	if r.Method != http.MethodPut || r.URL.Path != "/settle" || r.FormValue("city") != "New York" || r.Host != "billing" || body != `{"all":true}` {
		t.Errorf("got %s %s %s %s", r.Method, r.Host, r.URL, body)
	}
	for name, want := range map[string]string{
		"Authorization": "Bearer key", "Content-Type": "application/json", "Idempotency-Key": "r1:2",
		"Shardcron-Job": "settle", "Shardcron-Run-Id": "r1", "Shardcron-Shard": "2", "Shardcron-Shards": "10", "Shardcron-Attempt": "3",
		"Shardcron-Fencing-Token": "77", "Shardcron-Param": "full", "Shardcron-Shard-Param": "A", "Shardcron-Instance": "east-1",
		"Shardcron-Fire-Time": "2030-01-01T00:00:00Z",
	} {
		if got := r.Header.Values(name); len(got) != 1 || got[0] != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if got := r.Header.Get("shardingContext"); !strings.HasPrefix(got, `{"jobName":"settle","taskId":"settle@-@2@-@READY@-@east-1@-@`) ||
		!strings.HasSuffix(got, `","shardingTotalCount":10,"jobParameter":"full","shardingItem":2,"shardingParameter":"A"}`) {
		t.Errorf("shardingContext is %s", got)
	}
}

func TestHTTPBodiesHaveAKnownLength(t *testing.T) {
	for _, method := range []string{"", "GET", "HEAD", "DELETE"} {
		for body, contentType := range map[string]string{"": "", "a=1": "application/x-www-form-urlencoded"} {
			r, got := sentRequest(t, sdk.HTTP{Method: method, Body: body}, sdk.Shard{})
			if got != body || r.ContentLength != int64(len(body)) || r.Header.Get("Content-Type") != contentType || method == "" && r.Method != http.MethodPost {
				t.Errorf("%q with %q: got %s with %q of length %d, %v", method, body, r.Method, got, r.ContentLength, r.Header)
			}
		}
	}
}

func TestParametersStayDataInHeaders(t *testing.T) {
	const param = " a+b 100%\r\nInjected: 1\r\n北京😀\x7f\\\" "
	r, _ := sentRequest(t, sdk.HTTP{}, sdk.Shard{Job: "结算", Param: param})
	for name, values := range r.Header {
		if name == "Injected" || strings.ContainsFunc(values[0], func(r rune) bool { return r > '~' }) {
			t.Errorf("got %s: %s", name, values[0])
		}
	}
	for _, decode := range []func(string) (string, error){url.PathUnescape, url.QueryUnescape} {
		if got, err := decode(r.Header.Get("Shardcron-Param")); got != param {
			t.Errorf("got %q, %v", got, err)
		}
	}
	var got struct{ JobName, JobParameter string }
	if must(t, json.Unmarshal([]byte(r.Header.Get("shardingContext")), &got)); got.JobName != "结算" || got.JobParameter != param {
		t.Errorf("got %q", got)
	}
}

func TestAnythingBut2xxFailsAndNoRedirectIsFollowed(t *testing.T) {
	address := httpEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Location", "/?200")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "the reason\n")
	})
	for _, client := range []*http.Client{nil, {}} {
		run := func(status string) error {
			return sdk.HTTP{URL: address + "?" + status, Client: client}.Run(t.Context(), sdk.Shard{})
		}
		for _, status := range []string{"200", "202", "204", "299"} {
			must(t, run(status))
		}
		for status, want := range map[string]string{
			"302": "status 302 Found (redirects are not followed", "307": "status 307", "304": "status 304",
			"404": "status 404 Not Found: the reason", "500": "http: POST " + address + ": status 500 Internal Server Error: the reason",
		} {
			wantError(t, run(status), want)
		}
	}
}

func TestAnEndlessOrStalledErrorBodyIsCut(t *testing.T) {
	address := httpEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
		_, err := io.WriteString(w, "upstream is down ")
		for err == nil && r.URL.RawQuery == "go" {
			_, err = io.WriteString(w, "北京")
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	wantError(t, sdk.HTTP{URL: address, Timeout: time.Hour}.Run(t.Context(), sdk.Shard{}), "502 Bad Gateway: upstream is down")
	err := sdk.HTTP{URL: address + "?go"}.Run(t.Context(), sdk.Shard{})
	if wantError(t, err, "... (cut)"); len(err.Error()) > 1000 {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}

func TestA200WhoseBodyBreaksOffFails(t *testing.T) {
	address := httpEndpoint(t, func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	wantError(t, sdk.HTTP{URL: address}.Run(t.Context(), sdk.Shard{}), "status 200, but the body broke off")
}

func TestRetryAfterHeaderSetsTheWait(t *testing.T) {
	a := newApp(t)
	cases := []struct {
		header string
		want   time.Duration
	}{{"", 0}, {"soon", 0}, {"-1", 0}, {"120", 2 * time.Minute}, {"Sat, 01 Jan 2000 00:05:00 GMT", 5 * time.Minute}}
	a.start(sdk.Config{}, sdk.Job{Shards: len(cases)}, sdk.HTTP{URL: httpEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		shard, _ := strconv.Atoi(r.Header.Get("Shardcron-Shard"))
		w.Header().Set("Date", "Sat, 01 Jan 2000 00:00:00 GMT")
		w.Header().Set("Retry-After", cases[shard].header)
		w.WriteHeader(http.StatusTooManyRequests)
	})})
	for shard, r := range a.results(len(cases)) {
		if r.Ending != storepb.Ending_ENDING_FAILED || r.RetryAfter != cases[shard].want.Microseconds() {
			t.Errorf("%q: got %v", cases[shard].header, r)
		}
	}
}

func TestARequestIsNotResentWhenAReusedConnectionBreaks(t *testing.T) {
	for _, h := range []sdk.HTTP{
		{}, {Body: "a=1"}, {Method: "GET"}, {Method: "GET", Body: "a=1"}, {Method: "HEAD"}, {Headers: map[string]string{"X-Idempotency-Key": "k"}},
	} {
		var requests atomic.Int32
		peers := make(chan string, 2)
		h.URL = httpEndpoint(t, func(_ http.ResponseWriter, r *http.Request) {
			if offer(peers, r.RemoteAddr); requests.Add(1) == 2 {
				panic(http.ErrAbortHandler)
			}
		})
		must(t, h.Run(t.Context(), sdk.Shard{}))
		if err := h.Run(t.Context(), sdk.Shard{}); err == nil || requests.Load() != 2 {
			t.Errorf("%+v: got %v after %d requests", h, err, requests.Load())
		}
		if first, second := receive(t, peers), receive(t, peers); first != second {
			t.Errorf("%+v: the connection was not reused", h)
		}
	}
}

func TestHTTPUsesAGivenClient(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 || r.Header.Get("Idempotency-Key") != "r1:0" || r.Header.Get("shardingContext") == "" {
			http.Error(w, fmt.Sprint(r.Proto, r.Header), http.StatusBadRequest)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	client := server.Client()
	for _, method := range []string{"POST", "GET"} {
		must(t, sdk.HTTP{Method: method, URL: server.URL, Client: client}.Run(t.Context(), sdk.Shard{RunID: "r1"}))
	}
	if client.CheckRedirect != nil {
		t.Error("the client was changed")
	}
}

func TestHTTPTimeoutsNameTheirSetting(t *testing.T) {
	silent := httpEndpoint(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	// Connecting is quick, so its limit must not end the wait for an answer.
	err := sdk.HTTP{URL: silent, ConnectTimeout: 500 * time.Millisecond, Timeout: 600 * time.Millisecond}.Run(t.Context(), sdk.Shard{})
	if wantError(t, err, "no complete answer within 600ms (http.timeout)"); !errors.Is(err, sdk.ErrTimeout) {
		t.Errorf("%v is not ErrTimeout", err)
	}

	noHandshake, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer noHandshake.Close()
	h := sdk.HTTP{URL: "https://" + noHandshake.Addr().String(), ConnectTimeout: 20 * time.Millisecond}
	wantError(t, h.Run(t.Context(), sdk.Shard{}), "no connection within 20ms (http.connect_timeout)")
}

func TestCancellingAnAttemptEndsItsRequest(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	address := httpEndpoint(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel(sdk.ErrKilled)
		<-r.Context().Done()
	})
	if err := (sdk.HTTP{URL: address}).Run(ctx, sdk.Shard{}); !errors.Is(err, sdk.ErrKilled) {
		t.Errorf("got %v", err)
	}
}

func TestSecretsInTheURLAndHeadersStayOutOfErrors(t *testing.T) {
	address := httpEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Shardcron-Param") {
		case "break":
			panic(http.ErrAbortHandler)
		case "redirect":
			w.Header().Set("Location", "%zz"+r.RequestURI)
			w.WriteHeader(http.StatusFound)
		case "straddle":
			http.Error(w, strings.Repeat(".", 594)+r.FormValue("key"), http.StatusForbidden)
		default:
			_, password, _ := r.BasicAuth()
			token := strings.TrimPrefix(r.Header.Get("X-Auth"), "Bearer ")
			http.Error(w, fmt.Sprintln("denied:", r.RequestURI, r.FormValue("key"), password, r.Header.Get("Authorization"), token), http.StatusForbidden)
		}
	})
	h := sdk.HTTP{
		URL:     strings.Replace(address, "//", "//user:SECRET1@", 1) + "/hook/SECRET2?key=SECRET%2F3",
		Headers: map[string]string{"X-Auth": "Bearer SECRET4"},
	}
	for param, want := range map[string]string{"echo": "denied: ***?*** *** *** Basic *** ***", "break": "EOF", "redirect": "Location", "straddle": "..***"} {
		err := h.Run(t.Context(), sdk.Shard{Param: param})
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("%s: got %v", param, err)
		}
	}
}

func TestSecretsInTheBodyStayOutOfErrors(t *testing.T) {
	address := httpEndpoint(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "bad token SECRET/1", http.StatusForbidden)
	})
	for _, body := range []string{"a=1&token=SECRET%2F1", `{"login": {"token": "SECRET/1"}}`, "SECRET/1"} {
		wantError(t, sdk.HTTP{URL: address, Body: body}.Run(t.Context(), sdk.Shard{}), "bad token ***")
	}
}

func TestBadHTTPSettingsAreRefusedWithoutQuotingThem(t *testing.T) {
	executor, err := sdk.New(sdk.Config{App: "billing", Logger: quiet})
	must(t, err)
	const address = "http://127.0.0.1/"
	for want, h := range map[string]sdk.HTTP{
		"http.url: there is no address":               {},
		"http.url: this is not a valid address":       {URL: "http://u:SECRET/x@127.0.0.1/"},
		"http.url: the address does not start with":   {URL: "localhost:80/SECRET"},
		"http.url: the address has no host":           {URL: "http:/SECRET"},
		"http.method: \"GET /\" is not a method":      {URL: address, Method: "GET /"},
		"http.headers: a name is empty, or has":       {URL: address, Headers: map[string]string{"Key: SECRET": ""}},
		"http.headers.Key: the value has a line":      {URL: address, Headers: map[string]string{"Key": "SECRET\nB: c"}},
		"http.headers.key: it is also given as Key":   {URL: address, Headers: map[string]string{"Key": "a", "key": "b"}},
		"http.headers.idempotency-key: each attempt":  {URL: address, Headers: map[string]string{"idempotency-key": "a"}},
		"http.headers.Content-Length: it follows":     {URL: address, Headers: map[string]string{"Content-Length": "1"}},
		"http.timeout: 30ns is too short":             {URL: address, Timeout: 30},
		"http.connect_timeout: -1s is too short; use": {URL: address, ConnectTimeout: -time.Second},
	} {
		err := executor.Register(sdk.Job{Name: "settle"}, h)
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), "SECRET") {
			t.Errorf("got %v", err)
		}
	}
}
