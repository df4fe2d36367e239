package outbound_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"go.opentelemetry.io/otel/trace"

	"github.com/unirealtime/unirealtime/tool/internal/outbound"
)

func TestARequestCarriesItsCallsTrace(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Traceparent")) }))
	defer server.Close()
	for want, span := range map[string]trace.SpanContextConfig{
		"": {},
		"00-01000000000000000000000000000000-0200000000000000-01": {TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled},
	} {
		req, _ := http.NewRequestWithContext(trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(span)), http.MethodGet, server.URL, nil)
		if reply, err := outbound.Send(req, nil); err != nil || string(reply.Body) != want {
			t.Errorf("got %+v and %v, want %q", reply, err, want)
		}
	}
}
