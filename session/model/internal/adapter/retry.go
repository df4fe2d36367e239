package adapter

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/unirealtime/unirealtime/session/model"
)

const (
	retries     = 2
	firstPause  = 500 * time.Millisecond
	longestWait = 5 * time.Second // someone is waiting
)

// passing marks a failure that another attempt may not meet.
type passing struct {
	error
	wait time.Duration // that the server asked for, or 0
}

func (p *passing) Unwrap() error { return p.error }

// Ask posts a request and reads its stream. Until text has been shown, it tries
// again after a passing failure, with a new reader. The SDKs' own retries know
// nothing of a failure within a stream.
func Ask[R Reader](ctx context.Context, s *Server, sink *model.Sink, body []byte, newReader func() R) (R, error) {
	for attempt := 0; ; attempt++ {
		r := newReader()
		err := s.attempt(ctx, sink, body, r)
		failure, ok := errors.AsType[*passing](err)
		if !ok || attempt == retries || failure.wait > longestWait || sink.Shown() {
			return r, err
		}
		if failure.wait <= 0 {
			failure.wait = firstPause<<attempt - rand.N(firstPause/2) //nolint:gosec // jitter
		}
		select {
		case <-time.After(failure.wait):
		case <-ctx.Done():
			return r, err
		}
	}
}

func (s *Server) attempt(ctx context.Context, sink *model.Sink, body []byte, r Reader) error {
	res, err := s.post(ctx, body) //nolint:bodyclose // the sink or the SDK does
	if err == nil {
		sink.Own(res.Body)
		if err := s.read(res.Body, r); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch failure := s.explain(res, err); {
	case res == nil && !untrusted:
		return &passing{error: failure}
	case res != nil && mayPass(res):
		return &passing{failure, retryAfter(res.Header)}
	default:
		return failure
	}
}

func mayPass(res *http.Response) bool {
	if advice := res.Header.Get("X-Should-Retry"); advice != "" {
		return advice == "true"
	}
	status := res.StatusCode
	return status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests || status >= 500
}

func retryAfter(header http.Header) time.Duration {
	for _, text := range []string{header.Get("Retry-After-Ms") + "ms", header.Get("Retry-After") + "s"} {
		if wait, err := time.ParseDuration(text); err == nil {
			return wait
		}
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	return 0
}
