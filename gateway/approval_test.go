package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session"
	"github.com/unirealtime/unirealtime/tool"
)

// obey calls what a user's message lists, one `NAME {arguments}` to a line, and answers anything else with "Okay.".
func obey(r *standin.Request) (s script) {
	for line := range strings.Lines(r.Last().Text()) {
		if name, arguments, ok := strings.Cut(line, " {"); ok && r.Last().Role == "user" && !strings.Contains(name, " ") {
			s = append(s, standin.Call(fmt.Sprint("c", r.N, "_", len(s)), name, "{"+arguments))
		}
	}
	if s == nil {
		return okay
	}
	return s
}

func allow(call string) *events.ApprovalAnswer {
	return &events.ApprovalAnswer{Call: call, Decision: events.Allow}
}

func TestAnApprovalSurvivesARestartAndRunsWhatWasShown(t *testing.T) {
	pay := newProbe(tool.Descriptor{
		Name: "pay", Parameters: json.RawMessage(`{"type":"object","properties":{"cents":{"type":"integer"},"currency":{"default":"EUR"}}}`),
	})
	pay.release <- tool.Text("paid")
	s := New(t, gateway.Config{}, obey, pay.Tool)
	a, elsewhere := s.Dial("ann"), s.Dial("ann", events.Hello{Session: "other"})
	a.Say(`pay {"cents": 1, "cents": 12345678901234567890}`)
	asked := Await[*events.ApprovalRequested](elsewhere)
	equal(t, string(asked.Arguments), `{"cents":12345678901234567890,"currency":"EUR"}`)

	s.Restart()
	phone := s.Dial("ann", events.Hello{Device: events.Device{ID: "phone"}})
	again := All[*events.ApprovalRequested](phone)
	equal(t, fmt.Sprint(len(again), again[0]), fmt.Sprint(1, asked))
	equal(t, pay.runs.Load(), 0)
	phone.Send(allow(asked.Call))
	Await[*events.TurnDone](phone)
	equal(t, string(Receive(t, pay.started).Arguments), string(asked.Arguments))
	contains(t, s.Admin(200, "GET", "/v1/users/ann/sessions/default", nil), `"approved_by":"device:phone"`)
}

func TestTheFirstAnswerWinsAndNothingRunsTwice(t *testing.T) {
	for _, second := range []events.Decision{events.Allow, events.Deny} {
		pay := newProbe(tool.Descriptor{Name: "pay"})
		pay.release <- tool.Text("paid")
		s := New(t, gateway.Config{}, obey, pay.Tool)
		a, b, watcher := s.Dial("ann"), s.Dial("ann"), s.Dial("ann")
		a.Say("pay {}")
		call := Await[*events.ApprovalRequested](watcher).Call
		b.Send(&events.ApprovalAnswer{Call: call, Decision: second})
		a.Send(allow(call))
		Await[*events.TurnDone](watcher)

		late := s.Dial("ann")
		late.Send(allow(call))
		equal(t, Await[*events.Error](late).Code, events.CodeNotFound)
		watcher.Turn("Something else")
		resolved := All[*events.ApprovalResolved](watcher)
		equal(t, fmt.Sprint(len(resolved), len(All[*events.CallDone](watcher))), "1 1")
		equal(t, pay.runs.Load() == 1, resolved[0].Decision == events.Allow)
		equal(t, pay.runs.Load() <= 1, true)
	}
}

func TestEachCallOfAReplyGetsItsOwnQuestionAndTheyRunInOrder(t *testing.T) {
	pay := newProbe(tool.Descriptor{Name: "pay"})
	s := New(t, gateway.Config{}, obey, pay.Tool)
	a := s.Dial("ann")
	a.Say("pay {}\npay {}")
	first, second := Await[*events.ApprovalRequested](a).Call, Await[*events.ApprovalRequested](a).Call
	a.Send(allow(second))
	Await[*events.ApprovalResolved](a)
	s.Restart()
	a = s.Dial("ann")
	equal(t, len(All[*events.ApprovalRequested](a)), 1)
	a.Send(allow(first))
	for _, id := range []string{first, second} {
		equal(t, Receive(t, pay.started).ID, id)
		equal(t, len(pay.started), 0)
		pay.release <- tool.Text("paid")
	}
	equal(t, Await[*events.TurnDone](a).Status, events.StatusCompleted)
}

func TestAnIgnoredQuestionIsWithdrawnOrExpires(t *testing.T) {
	pay := newProbe(tool.Descriptor{Name: "pay"})
	s := New(t, gateway.Config{Limits: session.Limits{Approval: when.Duration(time.Second)}}, obey, pay.Tool)
	a := s.Dial("ann")
	a.Say("pay {}")
	Await[*events.ApprovalRequested](a)
	a.Say("pay { }")
	equal(t, Await[*events.ApprovalResolved](a).Decision, events.Withdrawn)
	equal(t, Await[*events.ApprovalResolved](a).Decision, events.Expired)
	equal(t, Await[*events.CallDone](a).DeniedBy, "expiry")
	Await[*events.TurnDone](a)
	equal(t, a.Story(), "user: pay {} | call pay | result cancelled | cancelled | user: pay { } | call pay | result denied | assistant: Okay. | completed")
	equal(t, pay.runs.Load(), 0)
}

func TestAPolicyDecidesAndAGrantIsRememberedUntilRevoked(t *testing.T) {
	type site struct {
		Host string `json:"host"`
	}
	fetch := tool.New(tool.Descriptor{Name: "web.fetch"}, func(context.Context, *tool.Call, site) (string, error) { return "page", nil })
	fetch.Approve = tool.Policy(func(_ context.Context, _ *tool.Call, s site) (tool.Verdict, error) {
		switch s.Host {
		case "safe":
			return tool.Allow(), nil
		case "banned":
			return tool.Deny("That site is banned."), nil
		case "failing":
			return tool.Allow(), errors.New("no answer")
		case "panicking":
			panic("oops")
		}
		return tool.Ask("Fetch "+s.Host, events.RememberOption{ID: s.Host, Label: "Always allow " + s.Host}), nil
	})
	s := New(t, gateway.Config{}, obey, fetch)
	a := s.Dial("ann")
	for host, want := range map[string]events.Status{"safe": "ok", "banned": "denied", "failing": "error", "panicking": "error"} {
		a.Say(`web_fetch {"host":"` + host + `"}`)
		equal(t, Await[*events.CallDone](a).Status, want)
		Await[*events.TurnDone](a)
	}
	const visit = `web_fetch {"host":"example.org"}`
	a.Say(visit)
	asked := Await[*events.ApprovalRequested](a)
	equal(t, fmt.Sprint(asked.Tool, asked.Options), "web.fetch[{example.org Always allow example.org}]")
	a.Send(&events.ApprovalAnswer{Call: asked.Call, Decision: events.Allow, Remember: "example.net"})
	equal(t, Await[*events.Error](a).Code, events.CodeInvalid)
	a.Send(&events.ApprovalAnswer{Call: asked.Call, Decision: events.Allow, Remember: "example.org"})
	Await[*events.TurnDone](a)

	s.Restart()
	a, b := s.Dial("ann"), s.Dial("bob")
	a.Say(visit)
	equal(t, Await[*events.CallStarted](a).ApprovedBy, "grant:example.org")
	b.Say(visit)
	Await[*events.ApprovalRequested](b)
	a.Say(`web_fetch {"host":"example.net"}`)
	Await[*events.ApprovalRequested](a)

	token := s.Token(gateway.Claims{User: "ann"})
	grant := gjson.Get(s.Request(token, "GET", "/v1/me/grants", nil).Body, "grants.0.id").Str
	equal(t, s.Request(s.Token(gateway.Claims{User: "bob"}), "DELETE", "/v1/me/grants/"+grant, nil).Status, 404)
	equal(t, s.Request(token, "DELETE", "/v1/me/grants/"+grant, nil).Status, 204)
	a.Say(visit)
	Await[*events.ApprovalRequested](a)
}

func TestOnlyThoseEntitledCanAnswer(t *testing.T) {
	refund, pay := newProbe(tool.Descriptor{Name: "refund", BackendApproves: true}), newProbe(tool.Descriptor{Name: "pay"})
	s := New(t, gateway.Config{}, obey, refund.Tool, pay.Tool)
	a := s.Dial("ann")
	a.Say("refund {}\npay {}")
	byBackend, byUser := Await[*events.ApprovalRequested](a).Call, Await[*events.ApprovalRequested](a).Call
	refused := func(from *Socket, call string, code events.Code) {
		t.Helper()
		from.Send(allow(call))
		equal(t, Await[*events.Error](from).Code, code)
	}
	refused(a, byBackend, events.CodeForbidden)
	refused(s.Dial("bob"), byUser, events.CodeNotFound)
	refused(s.Dial("ann", events.Hello{Device: events.Device{Approve: new(false)}}), byUser, events.CodeForbidden)
	refused(s.Dial("", events.Hello{Token: s.Token(gateway.Claims{User: "ann", Scopes: []string{"tools:read"}})}), byUser, events.CodeForbidden)
	equal(t, refund.runs.Load()+pay.runs.Load(), 0)

	s.Admin(400, "POST", "/v1/users/ann/approvals/"+byBackend, `{"decision":"maybe"}`)
	s.Admin(204, "POST", "/v1/users/ann/approvals/"+byBackend, `{"decision":"allow"}`)
	equal(t, Await[*events.CallStarted](a).ApprovedBy, "backend")
}

func TestAProposalWaitsWhileTheConversationGoesOn(t *testing.T) {
	edit := newProbe(tool.Descriptor{Name: "edit", Scope: tool.Propose})
	edit.release <- tool.Text("edited")
	s := New(t, gateway.Config{}, obey, edit.Tool)
	a := s.Dial("ann")
	a.Turn("edit {}\nedit {}")
	a.Turn("Something else")
	s.Restart()
	a = s.Dial("ann")
	proposals := All[*events.ApprovalRequested](a)
	equal(t, fmt.Sprint(len(proposals), proposals[0].Proposal, edit.runs.Load()), "2 true 0")

	a.Send(&events.ApprovalAnswer{Call: proposals[0].Call, Decision: events.Deny})
	equal(t, Await[*events.JobUpdated](a).Status, events.StatusCancelled)
	a.Send(allow(proposals[1].Call))
	Await[*events.TurnDone](a)
	a.Turn("Thanks")
	contains(t, s.Admin(200, "GET", "/v1/users/ann/sessions/default", nil), `"result":"edited"`, `"decided_by":"device:`, "was not applied")
	equal(t, edit.runs.Load(), 1)
}
