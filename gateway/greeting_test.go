package gateway_test

import (
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session"
	"github.com/unirealtime/unirealtime/tool"
)

func TestADeviceAttachesThoughItsGreetingIsOverTheQueueLimit(t *testing.T) {
	s := New(t, gateway.Config{Limits: session.Limits{QueueBytes: 100_000}}, nil)
	for range 3 {
		Must(s.Gateway().User("", "ann").PushCard(t.Context(), events.Card{Message: strings.Repeat("x", 60_000)}))(t)
	}
	equal(t, len(All[*events.CardShown](s.Dial("ann"))), 3)
}

func TestQueuedMessagesAreBoundedInBytes(t *testing.T) {
	a := New(t, gateway.Config{Limits: session.Limits{MessageBytes: 100_000}}, standin.Turns(script{standin.Hold()})).Dial("ann")
	a.Say("One")
	long := &events.MessageSend{Text: strings.Repeat("x", 60_000), Queue: true}
	a.Send(long)
	Await[*events.MessageQueued](a)
	a.Send(long)
	equal(t, Await[*events.Error](a).Code, events.CodeOverLimit)
}

func TestProposalsAreBoundedInBytes(t *testing.T) {
	edit := newProbe(tool.Descriptor{Name: "edit", Scope: tool.Propose})
	long := script{standin.Call("1", "edit", `{"text":"`+strings.Repeat("x", 3<<20)+`"}`)}
	a := New(t, gateway.Config{}, standin.Turns(long, okay, long, okay, long, okay), edit.Tool).Dial("ann")
	for range 3 {
		a.Turn("Edit it")
	}
	equal(t, len(All[*events.ApprovalRequested](a)), 2)
	contains(t, events.PlainText(All[*events.CallDone](a)[2].Content), "over 8 MiB")
}
