package model

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// HTTPClient returns a client for a [Streamer] to make its requests with.
//
// System calls and wake-ups are most of a token's cost. So while text flows
// over HTTP/1.1, the client reads the socket once in each merge window, and what
// came is one delta. That happens below TLS, where a short read shows that
// nothing more is waiting. An HTTP/2 connection is shared, and is never held up.
func HTTPClient() *http.Client {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	return &http.Client{Transport: pacedTransport{&http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			s, err := newSocket(conn)
			if err != nil {
				return nil, err
			}
			return &pacedConn{socket: s}, nil
		},
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true, // a compressor would hold tokens back
	}}}
}

type pacedTransport struct{ *http.Transport }

func (t pacedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	sink, ok := req.Context().Value(sinkKey{}).(*Sink)
	if !ok || sink.window <= 0 {
		return t.Transport.RoundTrip(req)
	}
	// The last two hooks run on the goroutine that reads the connection between
	// bodies, so a sink is only ever paced by the reads of its own response.
	var conn atomic.Pointer[pacedConn]
	hand := func(to *Sink) {
		if c := conn.Load(); c != nil {
			c.sink.Store(to)
			sink.setPaced(to != nil)
		}
	}
	return t.Transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GotConn:              func(got httptrace.GotConnInfo) { conn.Store(unshared(got.Conn)) },
		GotFirstResponseByte: func() { hand(sink) },
		PutIdleConn:          func(error) { hand(nil) },
	})))
}

// unshared finds the socket under conn, or nil if requests share it.
func unshared(conn net.Conn) *pacedConn {
	if secure, ok := conn.(*tls.Conn); ok && secure.ConnectionState().NegotiatedProtocol != "h2" {
		conn = secure.NetConn()
	}
	paced, _ := conn.(*pacedConn)
	return paced
}

type pacedConn struct {
	*socket
	sink    atomic.Pointer[Sink] // of the response being read
	drained bool                 // the last read took all that there was
}

func (c *pacedConn) Read(p []byte) (int, error) {
	if sink := c.sink.Load(); sink != nil {
		if c.drained {
			if nap := sink.caughtUp(); nap > 0 {
				c.hush()
				time.Sleep(nap)
			}
		}
		sink.mayBlock()
	}
	n, err := c.socket.Read(p)
	c.drained = n < len(p)
	return n, err
}

const (
	// longestNap bounds how late a call, an error or the end is seen, however long the window.
	longestNap = 50 * time.Millisecond
	// readGrace lets a read that does not block add to the delta that is due.
	readGrace = 2 * time.Millisecond
)

func (s *Sink) setPaced(paced bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paced = paced
	s.arm(time.Until(s.due))
}

// caughtUp is told that all that has come is parsed. It returns how long to leave the socket alone.
func (s *Sink) caughtUp() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disarm()
	now := time.Now()
	if !now.Before(s.due) {
		s.flush(now)
	}
	if s.ended || s.due.IsZero() {
		return 0
	}
	return min(s.due.Sub(now), longestNap)
}

// mayBlock sees that held text goes out even if nothing more comes.
func (s *Sink) mayBlock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.held) > 0 {
		s.arm(max(time.Until(s.due), readGrace))
	}
}
