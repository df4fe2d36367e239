package telemetry

import (
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

const (
	// maxHold is how long an open turn keeps its user awake.
	maxHold = time.Hour
	// maxSessions is how many sessions at rest keep their figures.
	maxSessions = 256
)

// A Watch follows one user from waking to sleeping. Its methods are called
// under that user's lock, and never block. Session is empty for an event that goes to all of the user's devices.
type Watch struct {
	metrics         *Metrics
	workspace, user string

	sessions  map[string]*session
	requests  map[string]*request
	calls     map[string]*call
	approvals map[string]span // by call
	jobs      map[string]span
	unshown   []*turn // whose first text or end has not been published
}

type session struct {
	Figures
	name  string
	turn  *turn // under way
	draft *turn
	// unheard is the last turn, until its first sound. Speech outlasts a turn.
	unheard *turn
	offered *tool.Set // to the last request
}

// Figures describe a session's turns since its user woke.
type Figures struct {
	Turns         int   `json:"turns"`
	FailedTurns   int   `json:"failed_turns"`
	Interruptions int   `json:"interruptions"`
	BargeIns      int   `json:"barge_ins"`
	ToolCalls     int   `json:"calls"`
	DraftsKept    int   `json:"drafts_kept"`
	DraftsDropped int   `json:"drafts_dropped"`
	InputTokens   int64 `json:"input_tokens"`
	OutputTokens  int64 `json:"output_tokens"`
	// These are from the last turn that had one.
	FirstTokenMS float64 `json:"first_token_ms,omitempty"`
	FirstAudioMS float64 `json:"first_audio_ms,omitempty"`
	TurnMS       float64 `json:"turn_ms,omitempty"`
	Trace        string  `json:"trace_id,omitempty"`
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Watch begins to follow a user. What was under way before they woke is not replayed to it.
func (m *Metrics) Watch(workspace, user string) *Watch {
	return &Watch{metrics: m, workspace: workspace, user: user}
}

// put makes a map on first use: most users wake only to attach a device.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func (w *Watch) session(name string) *session {
	if s := w.sessions[name]; s != nil {
		return s
	}
	for _, s := range w.sessions {
		if len(w.sessions) < maxSessions {
			break
		}
		if s.turn == nil && s.draft == nil {
			delete(w.sessions, s.name)
			w.metrics.sessions.Dec()
		}
	}
	s := &session{name: name}
	put(&w.sessions, name, s)
	w.metrics.sessions.Inc()
	return s
}

// Decided takes an event when its step is decided, before it is stored and before the step's work starts.
// Streamed text does not come here. A kept draft's facts come at its commit, after its Request and Call.
func (w *Watch) Decided(session string, e events.Event) {
	m := w.metrics
	switch e := e.(type) {
	case *events.TurnStarted:
		w.turnStarted(w.session(session), e.Turn)
	case *events.TurnResumed:
		w.current(w.session(session)).identify(e.Turn)
	case *events.TurnDone:
		w.turnDone(w.session(session), e)
	case *events.CallRequested:
		w.callRequested(w.session(session), e)
	case *events.CallStarted:
		if c := w.calls[e.Call]; c != nil && c.started.IsZero() {
			c.started = time.Now()
		}
	case *events.CallDone:
		w.callDone(w.session(session), e)
	case *events.ApprovalRequested:
		w.approvalRequested(e)
	case *events.ApprovalResolved:
		w.approvalResolved(e)
	case *events.JobUpdated:
		w.jobUpdated(e)
	case *events.MessageQueued:
		m.messagesQueued.Inc()
	case *events.ImpulseQueued:
		m.impulsesQueued.WithLabelValues(string(e.Delivery)).Inc()
	case *events.ImpulseSettled:
		m.impulsesSettled.WithLabelValues(string(e.Outcome)).Inc()
	case *events.CardShown:
		m.cardsShown.WithLabelValues(cardLabel(e)).Inc()
	case *events.CardDismissed:
		m.cardsDismissed.WithLabelValues(string(e.Reason)).Inc()
	}
}

// Busy keeps the user awake, for the sake of a trace that is still open.
func (w *Watch) Busy() bool {
	for _, s := range w.sessions {
		if s.turn != nil && time.Since(s.turn.began) < maxHold {
			return true
		}
	}
	return false
}

// Figures returns a session's figures.
func (w *Watch) Figures(session string) Figures {
	if s := w.sessions[session]; s != nil {
		return s.Figures
	}
	return Figures{}
}

// Close ends whatever is still open, as the user sleeps or their state is dropped. Each request has had its end by then.
func (w *Watch) Close() {
	for _, s := range w.sessions {
		w.endDraft(s, statusUnfinished)
		w.endTurn(s, statusUnfinished, "")
	}
	for id := range w.jobs {
		w.endJob(id, statusUnfinished)
	}
	w.metrics.sessions.Sub(float64(len(w.sessions)))
	w.sessions, w.unshown = nil, nil
}
