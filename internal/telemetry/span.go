package telemetry

import (
	"context"
	"log/slog"
	"net/url"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/unirealtime/unirealtime/events"
)

// A span is something under way. It is timed whether or not it is traced.
type span struct {
	trace.Span
	began time.Time
}

// conversation is a session's id among those of all users.
func (w *Watch) conversation(session string) string {
	return url.PathEscape(w.workspace) + "/" + url.PathEscape(w.user) + "/" + url.PathEscape(session)
}

// start begins a span of a session. Without a parent, it begins a trace.
func (w *Watch) start(parent trace.Span, session, name string, options ...trace.SpanStartOption) span {
	_, s := w.metrics.tracer.Start(trace.ContextWithSpan(context.Background(), parent), name, options...)
	if s.IsRecording() {
		s.SetAttributes(keyConversation.String(w.conversation(session)), keyWorkspace.String(w.workspace), keyUser.String(w.user), keySession.String(session))
	}
	return span{s, time.Now()}
}

// end takes a failure's code and never its message, which may quote the conversation.
func (s span) end(status, failure string) {
	s.SetAttributes(keyStatus.String(status))
	if failure != "" {
		s.SetAttributes(keyError.String(failure))
		s.SetStatus(codes.Error, failure)
	}
	s.End()
}

func (s span) seconds() float64 { return time.Since(s.began).Seconds() }

func usageAttributes(u events.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{keyInputTokens.Int64(u.InputTokens), keyOutputTokens.Int64(u.OutputTokens), keyCachedTokens.Int64(u.CachedTokens)}
}

// logger carries the ids that a span has, and more.
func (w *Watch) logger(session string, s span, more ...any) *slog.Logger {
	ids := append([]any{"conversation", w.conversation(session)}, more...)
	if c := s.SpanContext(); c.IsValid() {
		ids = append(ids, "trace_id", c.TraceID().String(), "span_id", c.SpanID().String())
	}
	return w.metrics.cfg.Logger.With(ids...)
}
