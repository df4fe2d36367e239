package duplex_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/events"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	standin "github.com/unirealtime/unirealtime/internal/standin/duplex"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/internal/duplex"
	"github.com/unirealtime/unirealtime/tool"
)

func TestGeminiHoldsItsAnswerToSpeechAndIsInterruptedByMore(t *testing.T) {
	s, up := withLive(t, duplex.Config{Voice: "Kore"})
	a := s.Dial("ann", speaker(events.Audio{Rate: 24000}))
	a.Speak(ramp(100))
	live := up.Next()
	contains(t, live.Await("setup").Raw, `"voiceName":"Kore"`, "Be brief.")
	live.Await("realtimeInput.audio")
	live.Hear("Count").Speak("one two ", ramp(1000)[:3]).Hear(" up").Speak("six ten", ramp(1000)[3:])
	for len(a.Sound) < 48000 {
		Await[*Sound](a)
	}
	equal(t, bytes.Equal(a.Sound, ramp(1000)), true)
	live.Interrupt()
	a.Send(&events.AudioPlayed{Message: Await[*events.AudioClear](a).Message, PlayedMS: 550})
	Await(a, func(m *events.MessageUpdated) bool { return m.Role == events.RoleAssistant })
	live.Hear("Stop").Speak("Fine.", ramp(100)).Done()
	turn := Await(a, func(d *events.TurnDone) bool { return d.Status == events.StatusCompleted })
	equal(t, turn.Usage.OutputTokens, 7)
	equal(t, a.Story(), "user: Count | user updated: Count up | assistant: one two six ten (cut) | cancelled | assistant updated: one two | user: Stop | assistant: Fine. | completed")
	equal(t, strings.Contains(live.Story(), "user"), false)

	live.Drop()
	live = up.Next()
	equal(t, live.Await("clientContent").Get("clientContent.turnComplete").Bool(), false)
	equal(t, live.Story(), "user: Count up | model: one two | user: Stop | model: Fine.")
}

func TestGeminiPushToTalk(t *testing.T) {
	s, up := withLive(t, duplex.Config{})
	a := s.Dial("ann", speaker(events.Audio{Rate: 16000, PushToTalk: true}))
	a.Speak(ramp(100))
	a.Send(&events.VoiceCommit{})
	live := up.Next()
	live.Await("realtimeInput.activityStart")
	live.Await("realtimeInput.activityEnd")
	equal(t, bytes.Equal(live.Sound(), ramp(100)), true)
	live.Hear("Hi").Speak("Hello.", ramp(100)).Done()
	done(a)
	equal(t, a.Story(), "user:  | user updated: Hi | assistant: Hello. | completed")
}

func TestGeminiNeverGivesOneRequestTheAnswerToAnother(t *testing.T) {
	s, up := withLive(t, duplex.Config{})
	a := s.Dial("ann")
	a.Say("One")
	up.Next().Asked()
	a.Say("Two") // nothing would mark the end of an answer that has not begun
	live := up.Next().Asked().Speak("Well", ramp(10))
	Await[*events.TextDelta](a)
	a.Say("Three")
	live.Asked().Speak(" then", ramp(10)).Interrupt().Speak("Third.", ramp(10)).Done()
	Await(a, func(d *events.TurnDone) bool { return d.Status == events.StatusCompleted })
	equal(t, a.Story(), "user: One | cancelled | user: Two | assistant: Well (cut) | cancelled | user: Three | assistant: Third. | completed")
	equal(t, len(a.Sound), 0)
}

func TestGeminiWithdrawsCalls(t *testing.T) {
	slow, quick, pay := newProbe("slow"), newProbe("quick", tool.Text("ok")), newProbe("pay")
	pay.AutoApprove = false
	s, up := withLive(t, duplex.Config{}, slow.Tool, quick.Tool, pay.Tool)
	a := s.Dial("ann")
	a.Say("Go")
	live := up.Next().Asked().Call("a", "slow", "{}")
	Receive(t, slow.started)
	live.Withdraw("a", "unknown").Call("p", "pay", "{}")
	Receive(t, slow.cancelled)
	Await[*events.ApprovalRequested](a)
	live.Withdraw("p").Call("b", "quick", "{}")
	equal(t, Await[*events.ApprovalResolved](a).Decision, events.Withdrawn)
	live.Await("toolResponse")
	live.Speak("Done.", ramp(10)).Done()
	equal(t, done(a).Status, events.StatusCompleted)
	equal(t, live.Story(), `user: Go | result: {"output":"ok"} | model: Done.`)
}

func TestGeminiResumesBeforeTheProviderGoesAway(t *testing.T) {
	s, up := withLive(t, duplex.Config{})
	a := s.Dial("ann")
	a.Say("One")
	live := up.Next()
	live.Asked().Speak("First.", ramp(10)).Done()
	live.Send(`{"sessionResumptionUpdate":{"newHandle":"h1","resumable":true}}`)
	live.Send(`{"sessionResumptionUpdate":{"resumable":false}}`)
	done(a)
	live.Ping()
	a.Say("Two")
	live.Asked().Send(`{"goAway":{"timeLeft":"0.2s"}}`)

	live = up.Next()
	equal(t, live.Await("setup").Get("setup.sessionResumption.handle").Str, "h1")
	live.Asked().Speak("Second.", ramp(10)).Done()
	equal(t, live.Story(), "user: Two | model: Second.")
	live.Send(`{"sessionResumptionUpdate":{"newHandle":%q,"resumable":true}}`, standin.Expired)
	live.Send(`{"goAway":{"timeLeft":"60s"}}`)
	Receive(t, live.Ended)
	done(a)

	a.Say("Three")
	equal(t, up.Next().Await("setup").Get("setup.sessionResumption.handle").Str, standin.Expired)
	equal(t, up.Next().Asked().Story(), "user: One | model: First. | user: Two | model: Second. | user: Three")
}

func TestGeminiGetsAResultThatOutlivedItsConnection(t *testing.T) {
	slow := newProbe("slow")
	s, up := withLive(t, duplex.Config{}, slow.Tool)
	a := s.Dial("ann")
	a.Say("Go")
	live := up.Next().Asked().Call("c1", "slow", "{}")
	Receive(t, slow.started)
	up.Status.Store(503)
	live.Drop()
	slow.results <- tool.Text("table 7")
	Eventually(t, "dials have been refused", func() bool { return up.Refused.Load() >= 3 })
	up.Status.Store(0)
	live = up.Next().Asked()
	contains(t, live.Story(), "user: Go | model: [Called slow with {}] | user: ", "table 7")
	live.Speak("Booked.", ramp(10)).Done()
	equal(t, fmt.Sprintln(done(a).Status, slow.runs.Load()), "completed 1\n")
}

func TestGeminiTakesAnyJSONSchema(t *testing.T) {
	const properties = `"properties":{"additionalProperties":{"type":["string","null"]},"rows":{"type":"array","items":{"$ref":"#/$defs/row"}}}`
	s, up := withLive(t, duplex.Config{}, tool.Dynamic(tool.Descriptor{Name: "table.add", AutoApprove: true, Parameters: json.RawMessage(
		`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","additionalProperties":false,"$defs":{"row":{"type":"integer"}},` + properties + `}`,
	)}, func(context.Context, *tool.Call) (tool.Result, error) { return tool.Text("added"), nil }))
	s.Dial("ann").Say("Go")
	live := up.Next()
	contains(t, live.Await("setup").Raw, `"behavior":"BLOCKING"`, `"name":"table_add"`, properties)
	live.Asked().Call("a", "table_add", `{"rows":["one"]}`)
	contains(t, live.Await("toolResponse").Raw, `{"error":`, "rows")
	live.Call("b", "table_add", `{"rows":[1],"additionalProperties":null}`)
	contains(t, live.Await("toolResponse").Raw, `{"output":"added"}`)
}

func TestGeminiGetsEachResultAsAnObjectAndItsCloseIsExplained(t *testing.T) {
	p := newProbe("value", tool.JSON("ok"), tool.JSON([]int{1, 2}), tool.JSON(42), tool.JSON(nil))
	s, up := withLive(t, duplex.Config{}, p.Tool)
	a := s.Dial("ann")
	a.Say("Go")
	live := up.Next().Asked()
	for _, want := range []string{`"ok"`, `[1,2]`, `42`, `null`} {
		equal(t, live.Call("c", "value", "{}").Await("toolResponse").Get("toolResponse.functionResponses.0.response").Raw, `{"output":`+want+`}`)
	}
	live.Close(1007, "Invalid argument for "+standin.Key)
	failed(t, done(a), events.CodeModelRefused, "1007", "Invalid argument for [key]")
}

func TestGeminiSpeechThatGetsNoAnswerEnds(t *testing.T) {
	s, up := withLive(t, duplex.Config{Timeouts: model.Timeouts{Stall: 100 * time.Millisecond}})
	a := s.Dial("ann", speaker(events.Audio{Rate: 16000}))
	a.Speak(ramp(20))
	live := up.Next()
	live.Await("realtimeInput.audio")
	live.Hear("Hm")
	equal(t, Await[*events.SpeechPartial](a).Text, "Hm")
	Await[*events.SpeechStopped](a)
	equal(t, a.Story(), "")
}
