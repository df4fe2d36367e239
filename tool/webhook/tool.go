package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
)

const (
	maxOptions     = 16
	maxOptionBytes = 256
)

// A request always has every key, so that a backend need not test for them.
type request struct {
	// Type is signed with the rest, so that a question cannot be passed off as an approved call.
	Type      string          `json:"type"`
	Call      string          `json:"call"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Workspace string          `json:"workspace"`
	User      string          `json:"user"`
	Session   string          `json:"session"`
	Device    string          `json:"device"`
	Timezone  string          `json:"timezone"`
	Claims    json.RawMessage `json:"claims"`
	Context   json.RawMessage `json:"context"`
	JobURL    string          `json:"job_url,omitempty"`
	JobToken  string          `json:"job_token,omitempty"`
}

func newRequest(kind string, c *tool.Call) request {
	return request{
		Type: kind, Call: c.ID, Tool: c.Tool, Arguments: object(c.Arguments),
		Workspace: c.Workspace, User: c.User, Session: c.Session, Device: c.Device, Timezone: c.Timezone,
		Claims: object(c.Claims), Context: object(c.Context),
	}
}

func object(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return json.RawMessage("{}")
	}
	return value
}

// Tool returns a tool whose calls are posted to url. The body of a 200 is the
// result. A 202 makes the call a job, which the backend ends through job_url.
func (s *Sender) Tool(d tool.Descriptor, url string) *tool.Tool {
	return tool.Dynamic(d, func(ctx context.Context, call *tool.Call) (tool.Result, error) {
		payload := newRequest("tool.call", call)
		payload.JobURL, payload.JobToken = call.Callback()
		reply, err := s.send(ctx, url, call.ID, payload)
		if err != nil {
			return tool.Result{}, err
		}
		if reply.Status == http.StatusAccepted {
			return tool.Result{Await: true}, nil
		}
		return reply.Result(), nil
	})
}

// Approver returns an approver that asks url, and expects a 200 with
// {"decision": "allow", "deny" or "ask", "summary": …, "options": [{"id": …, "label": …}]}.
// On any other answer it fails, and the call does not run.
func (s *Sender) Approver(url string) tool.Approver {
	return func(ctx context.Context, call *tool.Call) (tool.Verdict, error) {
		// The id is not the call's own, or a backend that drops repeats would drop the call.
		status, body, err := s.Post(ctx, url, call.ID+"-approval", newRequest("tool.approval", call))
		switch {
		case errors.Is(err, tool.ErrOutcomeUnknown): // of the question; the call has surely not run
			return tool.Verdict{}, errors.New("the approval webhook did not answer")
		case err != nil:
			return tool.Verdict{}, fmt.Errorf("the approval webhook: %w", err)
		case status != http.StatusOK:
			return tool.Verdict{}, fmt.Errorf("the approval webhook answered %d, not 200", status)
		}
		return readVerdict(body)
	}
}

func readVerdict(body []byte) (tool.Verdict, error) {
	var answer struct {
		Decision, Summary string
		Options           []events.RememberOption
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return tool.Verdict{}, fmt.Errorf("the approval webhook's answer cannot be read: %w", events.Explain(err))
	}
	switch answer.Decision {
	case "allow":
		return tool.Verdict{Decision: events.Allow, Summary: answer.Summary}, nil // a proposal shows it
	case "deny":
		return tool.Deny(answer.Summary), nil
	case "ask":
		if len(answer.Options) > maxOptions || slices.ContainsFunc(answer.Options, func(o events.RememberOption) bool {
			return o.ID == "" || o.Label == "" || max(len(o.ID), len(o.Label)) > maxOptionBytes
		}) {
			return tool.Verdict{}, fmt.Errorf("the approval webhook may offer %d options, each with an id and a label of 1 to %d bytes", maxOptions, maxOptionBytes)
		}
		return tool.Ask(answer.Summary, answer.Options...), nil
	}
	return tool.Verdict{}, fmt.Errorf(`the approval webhook's decision is %.32q, not "allow", "deny" or "ask"`, answer.Decision)
}
