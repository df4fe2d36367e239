package telemetry

import (
	"context"
	"log/slog"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
)

// A Watch follows one user from waking to sleeping. Its methods are called
// under that user's lock, and never block. Session is empty for an event that goes to all of the user's devices.
type Watch struct{ metrics *Metrics }

// Watch begins to follow a user. What was under way before they woke is not replayed to it.
func (m *Metrics) Watch(workspace, user string) *Watch { return &Watch{m} }

// Decided takes an event when its step is decided, before it is stored and before the step's work starts.
// Streamed text does not come here. A kept draft's facts come at its commit, after its Request and Call.
func (w *Watch) Decided(session string, e events.Event) {}

// Published takes each event, streamed text too, as it is queued for devices.
func (w *Watch) Published(session string, e events.Event) { w.metrics.observe(e) }

// Request takes a model request as it is sent, and returns the logger for it. One Done or Cancelled follows.
func (w *Watch) Request(session string, info model.Info, req *model.Request, draft bool) *slog.Logger {
	w.metrics.Requests.Inc()
	return w.metrics.logger
}

// Text says that the model has given text or sound for a request.
func (w *Watch) Text(session, request string) {}

// Done takes the end of a request.
func (w *Watch) Done(session string, done model.Done) { w.metrics.Requests.Dec() }

// Cancelled says that a request was abandoned.
func (w *Watch) Cancelled(session, request string) { w.metrics.Requests.Dec() }

// Call returns the context and logger for a call's approval function or handler, or a resumed job's, as it starts.
func (w *Watch) Call(ctx context.Context, session, call, tool string) (context.Context, *slog.Logger) {
	return ctx, w.metrics.logger.With("call", call, "tool", tool)
}

// Interrupted says that the assistant was told to stop, before the step's events are Decided. It may have been at rest.
func (w *Watch) Interrupted(session string) {}

// Draft says that a session's speculative turn was kept or dropped.
func (w *Watch) Draft(session string, kept bool) {}

// Sounded says that the first sound of a reply has been queued for a device.
func (w *Watch) Sounded(session string) {}

// BargedIn says that the user spoke over the assistant.
func (w *Watch) BargedIn(session string) {}

// Busy keeps the user awake, for the sake of a trace that is still open.
func (w *Watch) Busy() bool { return false }

// Figures describe a session's turns since its user woke.
type Figures struct{}

// Figures returns a session's figures.
func (w *Watch) Figures(session string) Figures { return Figures{} }

// Close ends whatever is still open, as the user sleeps or their state is dropped. Each request has had its end by then.
func (w *Watch) Close() {}
