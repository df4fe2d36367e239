package telemetry

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/unirealtime/unirealtime/events"
)

// A call's span runs from the model's wish to the result, and so holds its approval.
type call struct {
	span
	turn    *turn
	tool    string // as a label
	started time.Time
}

func (w *Watch) startCall(s *session, t *turn, id, tool string) *call {
	c := &call{turn: t, tool: w.metrics.toolLabel(tool, s.offered)}
	if c.tool == unknown { // the model made the name up, so it is content
		tool = unknown
	}
	c.span = w.start(t.Span, s.name, opCall+" "+c.tool, trace.WithAttributes(keyOperation.String(opCall), keyTool.String(tool), keyCall.String(id)))
	put(&w.calls, id, c)
	return c
}

func (w *Watch) callRequested(s *session, e *events.CallRequested) {
	c := w.calls[e.Call] // a draft's has started already
	if c == nil {
		c = w.startCall(s, w.current(s), e.Call, e.Tool)
	}
	if w.wantsContent(c.span) {
		c.SetAttributes(keyTool.String(e.Tool), keyArguments.String(cut(string(e.Arguments))))
	}
}

// Call returns the context and logger for a call's approval function or handler, or a resumed job's, as it starts.
func (w *Watch) Call(ctx context.Context, session, call, tool string) (context.Context, *slog.Logger) {
	own, isJob := w.jobs[call]
	ids := []any{"call", call, "tool", tool}
	switch c, s := w.calls[call], w.sessions[session]; {
	case isJob:
	case c != nil:
		own, ids = c.span, append(ids, "turn", c.turn.id)
	case s != nil && s.draft != nil:
		c = w.startCall(s, s.draft, call, tool)
		own, c.started = c.span, c.began
	default: // it began before the user woke, so its turn's trace is out of reach
		own = w.startJob(session, call, w.metrics.toolLabel(tool, nil))
	}
	return trace.ContextWithSpan(ctx, own.Span), w.logger(session, own, ids...)
}

func (w *Watch) callDone(s *session, e *events.CallDone) {
	s.ToolCalls++
	status, c := string(e.Status), w.calls[e.Call]
	if c == nil {
		w.metrics.calls.WithLabelValues(unknown, status).Inc()
		if e.Status != events.StatusBackground {
			w.endJob(e.Call, status)
		}
		return
	}
	w.metrics.calls.WithLabelValues(c.tool, status).Inc()
	if !c.started.IsZero() {
		w.metrics.callTime.WithLabelValues(c.tool).Observe(time.Since(c.started).Seconds())
	}
	if w.wantsContent(c.span) {
		c.SetAttributes(keyResult.String(resultText(e.Content)))
	}
	if e.Status == events.StatusBackground {
		job := w.startJob(s.name, e.Call, c.tool, trace.Link{SpanContext: c.SpanContext()})
		c.AddLink(trace.Link{SpanContext: job.SpanContext()})
	}
	w.endCall(e.Call, status, failureOf(status))
}

func (w *Watch) endCall(id, status, failure string) {
	w.endApproval(id, status)
	w.calls[id].end(status, failure)
	delete(w.calls, id)
}

// failureOf returns the status of a call or job if that is a failure. A denial or a cancel is none.
func failureOf(status string) string {
	switch events.Status(status) {
	case events.StatusError, events.StatusFailed, events.StatusUnknown:
		return status
	}
	return ""
}

func (w *Watch) approvalRequested(e *events.ApprovalRequested) {
	if c := w.calls[e.Call]; c != nil && !e.Proposal { // a proposal waits as a job
		w.endApproval(e.Call, statusUnfinished)
		put(&w.approvals, e.Call, w.start(c.Span, e.Session, opApproval+" "+c.tool, trace.WithAttributes(keyCall.String(e.Call))))
		w.metrics.openApprovals.Inc()
	}
}

func (w *Watch) approvalResolved(e *events.ApprovalResolved) {
	w.metrics.approvals.WithLabelValues(string(e.Decision)).Inc()
	if a, ok := w.approvals[e.Call]; ok {
		w.metrics.approvalWait.Observe(a.seconds())
		w.endApproval(e.Call, string(e.Decision))
	}
}

func (w *Watch) endApproval(call, status string) {
	if a, ok := w.approvals[call]; ok {
		a.end(status, "")
		delete(w.approvals, call)
		w.metrics.openApprovals.Dec()
	}
}

// startJob begins a trace of its own, since a job outlasts its turn.
func (w *Watch) startJob(session, id, tool string, links ...trace.Link) span {
	job := w.start(nil, session, opJob+" "+tool, trace.WithLinks(links...), trace.WithAttributes(keyTool.String(tool), keyCall.String(id)))
	put(&w.jobs, id, job)
	w.metrics.openJobs.Inc()
	return job
}

func (w *Watch) jobUpdated(e *events.JobUpdated) {
	if e.Status == events.StatusRunning {
		if !e.DueAt.IsZero() { // its handler has left a timer, which only waits
			w.endJob(e.Job, string(events.StatusOK))
		}
		return
	}
	w.metrics.jobs.WithLabelValues(string(e.Status)).Inc()
	if job, ok := w.jobs[e.Job]; ok {
		w.metrics.jobTime.Observe(job.seconds())
		w.endJob(e.Job, string(e.Status))
	}
}

func (w *Watch) endJob(id, status string) {
	if job, ok := w.jobs[id]; ok {
		job.end(status, failureOf(status))
		delete(w.jobs, id)
		w.metrics.openJobs.Dec()
	}
}
