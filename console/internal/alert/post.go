package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/cenkalti/backoff/v5"
)

const maxReply = 64 << 10

// refusal is a reply whose status is not 2xx. Its body stays out of the error,
// since error pages repeat the request.
type refusal struct {
	status int
	body   []byte
}

func (r *refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprint("the server answered ", r.status, " ", http.StatusText(r.status)))
	if r.status/100 == 3 {
		text += "; use the address that it redirects to"
	}
	return text
}

// post returns the body of a 2xx reply.
func post[T any](ctx context.Context, address Secret, headers map[string]Secret, payload T) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // six bytes for each & would upset the size limits
	if err := encoder.Encode(payload); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(address), &body)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Close = true // messages are far apart
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("User-Agent", "shardcron")
	for name, value := range headers {
		req.Header.Set(name, string(value))
	}
	// A redirect would turn the POST into a GET that succeeds, or carry headers elsewhere.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, maxReply)) // whoever needs the body finds that it is cut
	if resp.StatusCode/100 == 2 {
		return reply, nil
	}
	err = &refusal{resp.StatusCode, reply}
	if seconds, bad := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); bad == nil {
		err = fmt.Errorf("%w (%w)", err, backoff.RetryAfter(int(seconds)))
	}
	return nil, err
}

// withoutURL says why a request failed without its address, of which even the
// host may be the key.
func withoutURL(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("look up the host: " + dns.Err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s: %w", op.Op, op.Err)
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return errors.New("the server's certificate is for another host")
	}
	if cert, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cert
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return http.ErrSchemeMismatch
	}
	// The rest may quote what the server said, which may be the request.
	return errors.New("the connection ended without an HTTP reply")
}
