package mcpclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxRedirects = 5

func (s *server) endpoint(session *session, header http.Header) mcp.Transport {
	// The transport speaks HTTP/1 alone, in which it repeats a POST only if no byte of it was written.
	base := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		// A call on a connection that the server is just closing has an unknown outcome, so be the first to close.
		IdleConnTimeout:     1500 * time.Millisecond,
		MaxIdleConnsPerHost: 64,
	}
	context.AfterFunc(session.life, base.CloseIdleConnections)
	return &mcp.StreamableClientTransport{
		Endpoint: s.URL, DisableStandaloneSSE: session.key != shared, MaxEventSize: maxMessage,
		HTTPClient: &http.Client{Transport: &carrier{base, session, header, s.changed}, CheckRedirect: sameOrigin},
	}
}

func sameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || !strings.EqualFold(next.URL.Host, first.URL.Host) {
		return http.ErrUseLastResponse
	}
	return nil
}

// A carrier adds a session's headers to its requests, and fills in their exchanges.
type carrier struct {
	base    http.RoundTripper
	session *session
	header  http.Header
	changed chan struct{}
}

func (c *carrier) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(c.session.life, cancel)
	var left atomic.Bool
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { left.Store(true) }}))
	for name, values := range c.header {
		if strings.HasSuffix(name, "Idempotency-Key") {
			name = strings.ToLower(name) // the transport takes the usual spelling as leave to repeat a request
		}
		req.Header[name] = values
	}
	x, post := exchangeOf(ctx), req.Method == http.MethodPost
	response, err := c.base.RoundTrip(req)
	if post {
		x.note(func(o *outcome) { o.posted(req, response, err, left.Load()) })
	}
	if err != nil {
		stop()
		cancel()
		return nil, err
	}
	open := response.StatusCode == http.StatusOK
	response.Body = &tap{
		body: response.Body, exchange: x,
		events: strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream"),
		closed: func() {
			stop()
			cancel()
			switch {
			case open && req.Header.Get("Mcp-Method") == "subscriptions/listen":
				c.session.retire() // the SDK would never open this stream again
			case open && req.Method == http.MethodGet && c.session.key == shared:
				signal(c.changed) // it will open this one, but may miss a change meanwhile
			}
		},
	}
	return response, nil
}

func (o *outcome) posted(req *http.Request, response *http.Response, err error, left bool) {
	o.begin()
	if err != nil {
		o.failure = plainly(err)
	} else if response.StatusCode >= 300 {
		o.status = response.StatusCode
	}
	// The specification has 404 for a forgotten session. Many servers send 400.
	o.lost = req.Header.Get("Mcp-Session-Id") != "" && (o.status == http.StatusNotFound || o.status == http.StatusBadRequest)
	if left && o.status/100 != 3 && o.status/100 != 4 {
		o.delivered++
	}
}

// plainly names the kind of err and drops its text, which holds the address.
func plainly(err error) error {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return syscall.ECONNREFUSED
	case unresolved:
		return errors.New("its host name was not found")
	case untrusted:
		return errors.New("its certificate is not trusted")
	}
	return errors.New("the connection failed")
}

// A tap lets an exchange hear each message of a body before the SDK has all of it.
type tap struct {
	body     io.ReadCloser
	exchange *exchange
	events   bool // the body is an event stream, and not one message
	closed   func()

	line, message []byte
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	if !t.events {
		t.message = append(t.message, p[:n]...)
	} else {
		for piece := range bytes.Lines(p[:n]) {
			if t.line = append(t.line, piece...); bytes.HasSuffix(piece, []byte("\n")) {
				t.endLine()
			}
		}
	}
	if len(t.line)+len(t.message) > maxMessage {
		return 0, errors.New("a message is too large")
	}
	if err != nil {
		t.endLine()
		t.endMessage()
	}
	return n, err
}

func (t *tap) endLine() {
	if data, ok := bytes.CutPrefix(t.line, []byte("data:")); ok {
		t.message = append(t.message, data...)
	} else if len(bytes.TrimRight(t.line, "\r\n")) == 0 {
		t.endMessage()
	}
	t.line = nil
}

func (t *tap) endMessage() {
	t.exchange.hear(t.message)
	t.message = nil
}

func (t *tap) Close() error {
	defer t.closed()
	return t.body.Close()
}
