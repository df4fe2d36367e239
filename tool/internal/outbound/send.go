// Package outbound sends a tool's HTTP request at most once, and words what comes of it for a model.
package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/unirealtime/unirealtime/tool"
)

// MaxBody is the most that is read of a reply, in bytes.
const MaxBody = tool.MaxResultMedia

// The transport speaks HTTP/1 alone, in which it repeats a POST only if no byte of it was written.
var transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	// A request on a connection that the server is just closing has an unknown
	// outcome. Common servers close after 2 or 5 idle seconds, so be the first.
	IdleConnTimeout:        1500 * time.Millisecond,
	MaxIdleConnsPerHost:    64,
	MaxResponseHeaderBytes: 256 << 10,
}

// CheckURL refuses what is not an HTTP URL. Its error leaves the URL out, since that may hold a secret.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(address, " #") {
		return errors.New(`expected a URL such as https://example.org/path, with no space or "#" in it`)
	}
	return nil
}

// Send sends req, and follows a redirect only if follow, which may be nil, agrees. An error
// holds no part of the URL, and wraps [tool.ErrOutcomeUnknown] if the request may have arrived.
func Send(req *http.Request, follow func(next *http.Request, via []*http.Request) bool) (*Reply, error) {
	var left atomic.Bool
	req = req.Clone(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		// A write can outlast a cancelled request, so having a connection is what counts.
		GotConn: func(httptrace.GotConnInfo) { left.Store(true) },
	}))
	propagation.TraceContext{}.Inject(req.Context(), propagation.HeaderCarrier(req.Header))
	// The transport takes these spellings as leave to repeat any request. To a server, case is nothing.
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := req.Header[name]; ok {
			delete(req.Header, name)
			req.Header[strings.ToLower(name)] = values
		}
	}
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if follow == nil || !follow(next, via) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(req)
	if err != nil {
		return nil, failure(req.Context(), err, left.Load())
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if err != nil {
		return nil, failure(req.Context(), err, true)
	}
	return &Reply{
		Status: response.StatusCode, Header: response.Header,
		Body: body[:min(len(body), MaxBody)], Truncated: len(body) > MaxBody, request: req,
	}, nil
}

// failure names the kind of err and drops its text, which holds the address.
func failure(ctx context.Context, err error, left bool) error {
	cause := errors.New("the connection failed")
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[net.Error](err)
	switch {
	case ctx.Err() != nil:
		cause = ctx.Err()
	case errors.Is(err, syscall.ECONNREFUSED):
		cause = syscall.ECONNREFUSED
	case unresolved:
		cause = errors.New("its host name was not found")
	case untrusted:
		cause = errors.New("its certificate is not trusted")
	case errors.Is(err, http.ErrSchemeMismatch):
		cause = http.ErrSchemeMismatch
	case network != nil && network.Timeout():
		cause = errors.New("the connection timed out")
	}
	if left {
		return fmt.Errorf("the request was sent, but no whole reply came (%w), so %w", cause, tool.ErrOutcomeUnknown)
	}
	return fmt.Errorf("the server could not be reached (%w), and nothing was sent", cause)
}
