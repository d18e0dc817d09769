package sdk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/field"
)

const (
	elasticJobHeader = "shardingContext"

	defaultConnectTimeout = 5 * time.Second
	defaultHTTPTimeout    = time.Minute

	// A refusal's body is read for this long and this far. Reading a page to its
	// end keeps the connection fit for reuse.
	refusalPatience = time.Second
	refusalBytes    = 64 << 10
)

// HTTP is a [Handler] that sends one request for each attempt. Any status but
// 2xx fails the attempt, and redirects are not followed. The shard arrives in
// headers, among them Idempotency-Key and Shardcron-Fencing-Token.
type HTTP struct {
	// Method is POST by default.
	Method string `yaml:"method"`
	// URL is an http or https address. Errors show only its host.
	URL string `yaml:"url" secret:"true"`
	// Headers are sent besides those that describe the shard.
	Headers map[string]string `yaml:"headers" secret:"true"`
	// Body is sent as it is. A delayed task's payload, if it has one, is sent instead.
	Body string `yaml:"body" secret:"true"`
	// ConnectTimeout bounds getting a connection, with TLS. The default is 5s.
	ConnectTimeout time.Duration `yaml:"connect_timeout" nonzero:"use 1ms or more"`
	// Timeout bounds the whole exchange. The default is the job's timeout, or
	// one minute if it has none.
	Timeout time.Duration `yaml:"timeout" nonzero:"use 1ms or more"`
	// Client sends the requests, if it is set. Its CheckRedirect is not used.
	Client *http.Client `yaml:"-"`
}

// Run sends the request for one shard and waits for the whole answer.
func (h HTTP) Run(ctx context.Context, shard Shard) error {
	if err := h.validate(); err != nil {
		return Permanent(err)
	}
	ctx, cancel := h.withTimeouts(ctx)
	defer cancel()
	req, err := h.request(ctx, shard)
	if err != nil {
		return Permanent(fmt.Errorf("http: %w", withoutURL(err)))
	}
	var client http.Client
	if h.Client != nil {
		client = *h.Client
	} else if shard.host != nil {
		client.Transport = shard.host.transport
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	resp, err := client.Do(req)
	if err != nil {
		return h.failure(req, firstCause(ctx, withoutURL(err)))
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		defer time.AfterFunc(refusalPatience, cancel).Stop()
		return h.refusal(req, resp)
	}
	// An endpoint may send its status first and work while it writes the body.
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return h.failure(req, fmt.Errorf("status %d, but the body broke off: %w", resp.StatusCode, firstCause(ctx, err)))
	}
	return nil
}

// withTimeouts puts both limits in the context, so that they hold with any client.
func (h HTTP) withTimeouts(ctx context.Context) (context.Context, context.CancelFunc) {
	_, limited := ctx.Deadline()
	ctx, cancel := context.WithCancelCause(ctx)
	limit := func(d time.Duration, what, setting string) *time.Timer {
		return time.AfterFunc(d, func() {
			cancel(fmt.Errorf("%w: no %s within %s (%s)", ErrTimeout, what, field.FormatDuration(d), setting))
		})
	}
	whole := limit(cmp.Or(h.Timeout, defaultHTTPTimeout), "complete answer", "http.timeout")
	if limited && h.Timeout == 0 {
		whole.Stop()
	}
	connectTimeout := cmp.Or(h.ConnectTimeout, defaultConnectTimeout)
	connecting := limit(connectTimeout, "connection", "http.connect_timeout")
	connecting.Stop() // A user's transport may make no connections to tell of.
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Reset(connectTimeout) },
		GotConn: func(httptrace.GotConnInfo) { connecting.Stop() },
	})
	return ctx, func() {
		whole.Stop()
		connecting.Stop()
		cancel(nil)
	}
}

func (h HTTP) request(ctx context.Context, shard Shard) (*http.Request, error) {
	method := strings.ToUpper(cmp.Or(h.Method, http.MethodPost))
	body, contentType := h.content(shard)
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimSpace(h.URL), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Spaces are all that Go would send raw in a query, and so break the request.
	req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, " ", "%20")
	req.Header.Set("User-Agent", "shardcron")
	if len(body) > 0 {
		req.Header.Set("Content-Type", contentType)
	}
	for name, value := range h.Headers {
		req.Header.Set(name, strings.TrimSpace(value))
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	for _, fact := range shardFacts(shard) {
		req.Header.Set(fact.header, percentEncode(fact.value))
	}
	req.Header[elasticJobHeader] = []string{asciiJSON(elasticJobContext(shard))} // in ElasticJob's spelling
	forbidResending(req)
	return req, nil
}

// content returns the request's body, and its type unless Headers has another.
func (h HTTP) content(shard Shard) (body []byte, contentType string) {
	body, contentType = []byte(h.Body), "application/x-www-form-urlencoded"
	if shard.Task != nil && len(shard.Task.Payload) > 0 {
		body, contentType = shard.Task.Payload, "application/octet-stream"
	}
	if json.Valid(body) {
		contentType = "application/json"
	}
	return body, contentType
}

// forbidResending keeps net/http from sending a request again when a reused
// connection breaks, by which time the endpoint may have done the work. It does
// so if it can rewind the body, and the request has either a safe method or an
// idempotency key, which it looks for in the canonical spelling only.
func forbidResending(req *http.Request) {
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := req.Header[name]; ok {
			delete(req.Header, name)
			req.Header[strings.ToLower(name)] = values
		}
	}
	switch req.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		req.Body, req.GetBody = io.NopCloser(req.Body), nil
	}
}

func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// httpError is a failed request, told without its secrets.
type httpError struct {
	text  string
	cause error
}

func (e *httpError) Error() string { return e.text }
func (e *httpError) Unwrap() error { return e.cause }

func newHTTPError(req *http.Request, text string, cause error) error {
	return &httpError{fmt.Sprintf("http: %s %s://%s: %s", req.Method, req.URL.Scheme, req.URL.Host, text), cause}
}

func (h HTTP) failure(req *http.Request, err error) error {
	return newHTTPError(req, excerpt(err.Error(), h.secrets(req.URL)), err)
}

// refusal is the error for an answer that is not 2xx.
func (h HTTP) refusal(req *http.Request, resp *http.Response) error {
	text := strings.TrimSpace(fmt.Sprintf("status %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if resp.StatusCode/100 == 3 {
		text += " (redirects are not followed; give the final address as url)"
	}
	if resp.StatusCode != http.StatusSwitchingProtocols { // whose body no context ends
		body, _ := io.ReadAll(io.LimitReader(resp.Body, refusalBytes)) // The status is the news.
		if start := excerpt(string(body), h.secrets(req.URL)); start != "" {
			text += ": " + start
		}
	}
	err := newHTTPError(req, text, nil)
	if wait, ok := retryAfterHeader(resp.Header); ok {
		return RetryAfter(err, wait)
	}
	return err
}

func retryAfterHeader(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	// Out of range, the result is the largest number, which still fits a Duration.
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second, true
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	if now, err := http.ParseTime(header.Get("Date")); err == nil { // by the endpoint's own clock
		return then.Sub(now), true
	}
	return time.Until(then), true
}
