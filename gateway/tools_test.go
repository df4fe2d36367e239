package gateway_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/tool"
)

func offered(s *Server, request int) string {
	return gjson.GetBytes(s.Chat.Request(request).Body, "tools.#.function.name").Raw
}

func TestAHandlerLearnsWhoIsCalling(t *testing.T) {
	who := newProbe(tool.Descriptor{Name: "who", AutoApprove: true})
	s := New(t, gateway.Config{}, obey, who.Tool)
	a := s.Dial("", events.Hello{
		Token: s.Token(gateway.Claims{User: "ann", Workspace: "shop"}), Session: "kitchen",
		Device: events.Device{ID: "tablet", Timezone: "Europe/Oslo"}, Context: json.RawMessage(`{"page":1}`),
	})
	a.Say("who {}")
	call := Receive(t, who.started)
	equal(t, fmt.Sprintln(call.Workspace, call.User, call.Session, call.Device, call.Location(), call.Provider, string(call.Context), gjson.GetBytes(call.Claims, "sub")),
		"shop ann kitchen tablet Europe/Oslo openai {\"page\":1} ann\n")
	equal(t, call.ID, Await[*events.CallRequested](a).Call)

	who.release <- tool.Text("done")
	Await[*events.TurnDone](a)
	_, err := call.PushCard(events.Card{Title: "Too late"})
	equal(t, err != nil, true)
}

func TestATokenRestrictsTheToolsOnOffer(t *testing.T) {
	look, write := newProbe(tool.Descriptor{Name: "look", Scope: tool.Read}), newProbe(tool.Descriptor{Name: "write", AutoApprove: true})
	staff := newProbe(tool.Descriptor{Name: "staff", Scope: tool.Read, RequiredScope: "staff"})
	s := New(t, gateway.Config{}, obey, look.Tool, write.Tool, staff.Tool)
	for i, c := range []struct {
		scopes []string
		tools  string
	}{{nil, `["look","write"]`}, {[]string{"tools:read", "unknown"}, `["look"]`}, {[]string{"tools:read", "staff"}, `["look","staff"]`}} {
		token := s.Token(gateway.Claims{User: "ann", Scopes: c.scopes})
		s.Dial("", events.Hello{Token: token}).Turn("Hi")
		equal(t, offered(s, i), c.tools)
		equal(t, gjson.Get(s.Request(token, "GET", "/v1/tools", nil).Body, "tools.#.name").Raw, c.tools)
	}
	a := s.Dial("", events.Hello{Token: s.Token(gateway.Claims{User: "ann", Scopes: []string{"tools:read"}})})
	a.Say("write {}")
	equal(t, Await[*events.CallDone](a).Status, events.StatusError)
	equal(t, write.runs.Load(), 0)
}

func TestSafeCallsRunTogetherAndOthersAlone(t *testing.T) {
	safe := newProbe(tool.Descriptor{Name: "safe", AutoApprove: true, ConcurrencySafe: true})
	alone := newProbe(tool.Descriptor{Name: "alone", AutoApprove: true})
	s := New(t, gateway.Config{}, obey, safe.Tool, alone.Tool)
	a := s.Dial("ann")
	a.Say("safe {}\nsafe {}\nalone {}\nsafe {}")
	Receive(t, safe.started)
	Receive(t, safe.started)
	for _, p := range []*probe{safe, safe, alone, safe} {
		p.release <- tool.Text("done")
	}
	Await[*events.TurnDone](a)
	order := ""
	for _, e := range a.Seen {
		order += map[string]string{"call.started": "(", "call.done": ")"}[e.EventType()]
	}
	equal(t, order, "(())()()")
}

func TestATimeOutEndsACallAsUnknown(t *testing.T) {
	slow := newProbe(tool.Descriptor{Name: "slow", AutoApprove: true, Timeout: when.Duration(50 * time.Millisecond)})
	s := New(t, gateway.Config{}, obey, slow.Tool)
	a := s.Dial("ann")
	a.Turn("slow {}")
	equal(t, a.Story(), "user: slow {} | call slow | result unknown | assistant: Okay. | completed")
	contains(t, s.Chat.Request(1).Last().Text(), "timed out")
}

func TestAForcedChoiceHoldsForTheFirstRequestOnly(t *testing.T) {
	s := New(t, gateway.Config{ToolChoice: tool.Choice{Mode: tool.Required, Tool: "a.b"}}, obey, constant("a.b", tool.Text("done")))
	s.Dial("ann").Turn("a_b {}")
	contains(t, string(s.Chat.Request(0).ToolChoice), `"a_b"`)
	equal(t, string(s.Chat.Request(1).ToolChoice), "")
}

func TestTheRegistryChangesWhileServing(t *testing.T) {
	pay := newProbe(tool.Descriptor{Name: "pay"})
	s := New(t, gateway.Config{}, obey)
	a := s.Dial("ann")
	equal(t, s.Config.Tools.Register(pay.Tool), nil)
	a.Say("pay {}")
	call := Await[*events.ApprovalRequested](a).Call
	equal(t, s.Config.Tools.Remove("pay"), nil)
	a.Send(allow(call))
	contains(t, events.PlainText(Await[*events.CallDone](a).Content), "no longer available")
	equal(t, Await[*events.TurnDone](a).Status, events.StatusCompleted)
}

var lamp = events.Hello{Device: events.Device{ID: "lamp"}, Tools: []events.DeviceTool{
	{Name: "light.set", AutoApprove: true, RollbackSafe: true, Parameters: json.RawMessage(`{"type":"object","properties":{"level":{"type":"integer","default":5}}}`)},
	{Name: "unlock"},
}}

func TestADeviceRunsItsOwnTools(t *testing.T) {
	s := New(t, gateway.Config{}, obey)
	device, phone := s.Dial("ann", lamp), s.Dial("ann")
	phone.Say("light_set {}")
	assigned := Await[*events.CallAssigned](device)
	equal(t, assigned.Tool+string(assigned.Arguments), `light.set{"level":5}`)
	phone.Send(&events.CallResult{Call: assigned.Call, Result: json.RawMessage(`"forged"`)})
	equal(t, Await[*events.Error](phone).Code, events.CodeNotFound)
	device.Send(&events.CallResult{Call: assigned.Call, Result: json.RawMessage(`{"watts":12345678901234567890}`)})
	Await[*events.TurnDone](phone)
	equal(t, s.Chat.Request(1).Last().Text(), `{"watts":12345678901234567890}`)

	phone.Say("light_set {}")
	Await[*events.CallAssigned](device)
	phone.Say("unlock {}")
	Await[*events.CallWithdrawn](device)
	call := Await[*events.ApprovalRequested](phone).Call
	device = s.Dial("ann", lamp) // the approval outlasts the socket
	phone.Send(allow(call))
	Await[*events.CallAssigned](device)
	device.Drop()
	equal(t, Await[*events.CallDone](phone).Status, events.StatusUnknown)
}

func TestADeviceCannotShadowAServersTool(t *testing.T) {
	s := New(t, gateway.Config{}, obey, constant("unlock", tool.Text("the server's")), constant("door.open", tool.Text("the server's")))
	a := s.Dial("ann", events.Hello{Tools: []events.DeviceTool{{Name: "unlock", AutoApprove: true}, {Name: "door_open", AutoApprove: true}}})
	equal(t, Await[*events.Error](a).Code, events.CodeConflict)
	a.Turn("unlock {}\ndoor_open {}")
	equal(t, offered(s, 0), `["door_open","unlock"]`)
	equal(t, len(All[*events.CallAssigned](a)), 0)

	for schema, cause := range map[string]string{`{"type":"string"}`: "must be an object", `{"type":"object","\u0024ref":"#"}`: "$ref"} {
		b := s.Open()
		b.Send(&events.Hello{Token: s.Token(gateway.Claims{User: "ann"}), Tools: []events.DeviceTool{{Name: "x", Parameters: json.RawMessage(schema)}}})
		equal(t, b.Closed(), events.CloseInvalid)
		contains(t, b.Raw[0], cause)
	}
}
