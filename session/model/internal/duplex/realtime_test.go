package duplex_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/events"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/internal/duplex"
	"github.com/unirealtime/unirealtime/tool"
)

func TestRealtimeKeepsThePlaceOfSpeechWhoseTranscriptIsLate(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{Voice: "marin", Extra: map[string]any{"audio": map[string]any{"input": map[string]any{
		"turn_detection": map[string]any{"type": "semantic_vad", "create_response": true},
	}}}})
	a := s.Dial("ann", speaker(events.Audio{Rate: 24000}))
	a.Sync()
	equal(t, up.Waiting(), 0)
	a.Speak(ramp(1000))
	rt := up.Next()
	rt.Await("input_audio_buffer.append")
	equal(t, bytes.Equal(rt.Sound(), ramp(1000)), true)
	contains(t, rt.Setting("audio").Raw, `"create_response":false,"interrupt_response":false,"type":"semantic_vad"`, `"voice":"marin"`)
	rt.SpeechStarts()
	item := rt.SpeechStops()
	equal(t, rt.Await("response.create").Get("response.output_modalities").Raw, `["audio"]`)
	rt.Begin(true)
	rt.Speak("Hello.", ramp(4300)).Done() // over 200 KiB
	equal(t, fmt.Sprint(done(a).Usage), fmt.Sprint(events.Usage{InputTokens: 30, OutputTokens: 7, CachedTokens: 10}))
	rt.Transcribe(item, "Hi")
	Await[*events.MessageUpdated](a)
	equal(t, bytes.Equal(a.Sound, ramp(4300)), true)
	equal(t, rt.Story(), "user: [sound] | assistant: Hello.")
	equal(t, s.Dial("ann").Story(), "user:  | assistant: Hello. | completed | user updated: Hi")

	rt.Drop()
	rt = up.Next() // at once, as the microphone is open
	a.Speak(ramp(20))
	rt.Await("input_audio_buffer.append")
	equal(t, rt.Story(), "user: Hi | assistant: Hello.")
}

func TestRealtimeCancelsAResponseThatIsCreatedAfterTheCancel(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{})
	a := s.Dial("ann")
	a.Say("One")
	rt := up.Next()
	equal(t, rt.Await("response.create").Get("response.output_modalities").Raw, `["text"]`)
	a.Send(&events.TurnCancel{})
	done(a)
	a.Say("Two")
	Await[*events.TurnStarted](a)
	rt.Error("response_cancel_not_active", "no active response found")
	id := rt.Begin(true)
	rt.Text("Unwanted")
	equal(t, rt.Await("response.cancel").Get("response_id").Str, id)
	rt.End("cancelled")
	rt.Respond().Text("Wanted").Done()
	done(a)
	equal(t, strings.Contains(strings.Join(a.Raw, ""), "Unwanted"), false)
	equal(t, a.Story(), "user: One | cancelled | user: Two | assistant: Wanted | completed")
	equal(t, rt.Story(), "user: One | user: Two | assistant: Wanted")
}

func TestRealtimeTruncatesEachItemWithinItsSound(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{})
	a := s.Dial("ann", speaker(events.Audio{Rate: 24000}))
	interrupt := func(sound, claim int) {
		for len(a.Sound) < 48*sound {
			Await[*Sound](a)
		}
		a.Sound = nil
		a.Send(&events.TurnCancel{PlayedMS: &claim})
		done(a)
	}
	a.Say("One")
	rt := up.Next()
	rt.Respond().Speak("Well", ramp(500))
	interrupt(500, 2000)
	end := rt.Await("conversation.item.truncate").Get("audio_end_ms").Int()
	equal(t, end, 500)
	rt.End("cancelled")

	a.Say("Two")
	rt.Respond().Speak("aaa bbb ", ramp(300)).NextItem().Speak("ccc ddd", ramp(400))
	interrupt(700, 450)
	equal(t, rt.Await("conversation.item.truncate").Get("audio_end_ms").Int(), 150)
	rt.End("cancelled")

	a.Say("Three")
	rt.Respond().Text("Soundless") // the stand-in refuses to truncate it
	Await[*events.TextDelta](a)
	interrupt(0, 100)
	rt.End("cancelled")
	a.Say("Four")
	rt.Await("response.create")
	equal(t, rt.Story(), fmt.Sprintf("user: One | assistant: %d ms | user: Two | assistant: aaa bbb  | assistant: 150 ms | user: Three | user: Four", end))
}

func TestRealtimeRunsOnlyTheCallsOfACompletedResponse(t *testing.T) {
	mail := newProbe("mail.send", tool.Text("sent"))
	s, up := withRealtime(t, duplex.Config{}, mail.Tool)
	a := s.Dial("ann")
	a.Say("cancelled")
	rt := up.Next()
	rt.Respond().Call("mail_send", "{}").End("cancelled")
	failed(t, done(a), events.CodeModelFailed, "cancelled")
	a.Say("incomplete")
	rt.Respond().Call("mail_send", "{}").End("incomplete")
	equal(t, done(a).Error.Code, events.CodeOutputLimit)
	a.Say("failed")
	rt.Respond().Text("The total is").Call("mail_send", "{}").End("failed")
	failed(t, done(a), events.CodeModelFailed, "fell over")
	equal(t, mail.runs.Load(), 0)

	a.Say("completed")
	rt.Respond().Call("mail_send", "{}").Done()
	rt.Respond().Text("Sent.").Done()
	done(a)
	equal(t, fmt.Sprint(mail.runs.Load(), len(All[*events.TurnDone](a)), len(All[*events.TextDelta](a))), "1 4 2")
	equal(t, rt.Story(), "user: cancelled | user: incomplete | user: failed | assistant: The total is | user: completed | call: mail_send | result: sent | assistant: Sent.")
}

func TestRealtimePutsTheResultOfAnInterruptedCallBeforeTheSpeech(t *testing.T) {
	slow := newProbe("slow")
	s, up := withRealtime(t, duplex.Config{}, slow.Tool)
	a := s.Dial("ann", speaker(events.Audio{Rate: 24000}))
	a.Say("Go")
	rt := up.Next()
	rt.Respond().Call("slow", "{}").Done()
	Receive(t, slow.started)
	rt.Drop()
	a.Speak(ramp(20)) // which brings a conversation that ends in an open call
	rt = up.Next()
	rt.Await("conversation.item.create")
	rt.SpeechStarts()
	rt.SpeechStops()
	rt.Await("response.create")
	contains(t, rt.Story(), "user: Go | call: slow | result: ", " | user: [sound]")
}

func TestRealtimeImpulsesWaitForTheResponseAndOutliveACollision(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{})
	a := s.Dial("ann")
	a.Say("Talk")
	rt := up.Next()
	rt.Respond().Text("Long")
	for _, news := range []string{"First", "Second"} {
		s.Admin(200, "POST", "/v1/users/ann/impulses", events.Impulse{Instruction: news})
	}
	equal(t, rt.Story(), "user: Talk | assistant: Long")
	rt.Done()
	rt.Await("response.create")
	id := rt.Begin(false)
	rt.Text("Unasked").Error("conversation_already_has_active_response", "wait")
	equal(t, rt.Await("response.cancel").Get("response_id").Str, id)
	rt.End("cancelled")
	rt.Respond().Text("News").Done()
	done(a)
	done(a)
	equal(t, a.Story(), "user: Talk | assistant: Long | completed | impulse: First | impulse: Second | assistant: News | completed")
	contains(t, rt.Story(), "Long", "First", "Second", "News")
	equal(t, strings.Count(rt.Story(), " | "), 4)
}

func TestRealtimeOutlivesItsTimeLimit(t *testing.T) {
	book := newProbe("book", tool.Text("table 7"))
	s, up := withRealtime(t, duplex.Config{}, book.Tool)
	a := s.Dial("ann")
	a.Say("Hi")
	rt := up.Next()
	rt.Respond().Text("Hello.").Done()
	done(a)
	a.Say("Book")
	rt.Respond().Call("book", "{}").Done()
	rt.Respond().Text("Booked.").Done()
	done(a)
	rt.Error("session_expired", "the session hit its limit")
	rt.Close(1001, "")

	a.Say("Thanks")
	next := up.Next()
	next.Respond().Text("Enjoy.").Done()
	equal(t, done(a).Status, events.StatusCompleted)
	equal(t, next.Story(), rt.Story()+" | user: Thanks | assistant: Enjoy.")
	equal(t, fmt.Sprintln(next.Setting("instructions"), next.Setting("tools").Get("0.name"), book.runs.Load()), "Be brief. book 1\n")
}

func TestRealtimeAsksAgainAfterADropUnlessTextWasShown(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{})
	a := s.Dial("ann")
	a.Say("Sum")
	up.Next().Respond().Drop()
	rt := up.Next().Respond().Text("The total is")
	Await[*events.TextDelta](a)
	rt.Drop()
	failed(t, done(a), events.CodeModelFailed, "broke")
	equal(t, a.Story(), "user: Sum | assistant: The total is (cut) | failed")
}

func TestRealtimeSendsContextAndStoredImages(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{})
	image := events.Block{Type: events.BlockImage, Source: &events.Source{
		Type: events.SourceBase64, MediaType: "image/png", Data: append([]byte("\x89PNG\r\n\x1a\n"), make([]byte, 200<<10)...),
	}}
	s.Dial("ann").Send(&events.MessageSend{Content: []events.Block{events.Text("Look"), image}, Context: json.RawMessage(`{"room":"hall"}`)})
	contains(t, up.Next().Respond().Story(), "hall", "Look[input_image]")
}

func TestRealtimeCarriesHalfASampleBothWays(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{})
	a := s.Dial("ann", speaker(events.Audio{Rate: 24000}))
	sound := ramp(1)[:12]
	chunks := [][]byte{sound[:3], sound[3:8], sound[8:]}
	for _, chunk := range chunks {
		a.Speak(chunk)
	}
	rt := up.Next()
	Eventually(t, "the sound has come", func() bool { return bytes.Equal(rt.Sound(), sound) })
	rt.SpeechStops()
	rt.Respond().Speak("Odd", sound[:3])
	Await[*Sound](a)
	rt.SpeechStarts()
	Await[*events.AudioClear](a)
	rt.Await("response.cancel")
	rt.End("cancelled")
	a.Sound = nil
	rt.SpeechStops()
	rt.Respond()
	for _, chunk := range chunks {
		rt.Speak("x", chunk)
	}
	rt.Done()
	Await[*events.AudioDone](a)
	equal(t, string(a.Sound), string(sound))
}

func TestRealtimePushToTalkCommitsNoLessThanTheProviderTakes(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{})
	a := s.Dial("ann", speaker(events.Audio{Rate: 24000, PushToTalk: true}))
	a.Speak(ramp(99))
	a.Send(&events.VoiceCommit{})
	rt := up.Next()
	rt.Await("input_audio_buffer.clear")
	equal(t, rt.Setting("audio").Get("input.turn_detection").Raw, "null")
	a.Speak(ramp(100))
	a.Send(&events.VoiceCommit{})
	equal(t, rt.Respond().Story(), "user: [sound]")
}

func TestAMessageOneByteOverTheLimitIsAnError(t *testing.T) {
	const limit = 4096
	s, up := withRealtime(t, duplex.Config{MaxMessageBytes: limit})
	a := s.Dial("ann")
	a.Say("Hi")
	rt := up.Next().Respond()
	rt.Send("%*s", limit, "{}")
	rt.Text("Fits")
	Await[*events.TextDelta](a)
	rt.Send("%*s", limit+1, "{}")
	failed(t, done(a), events.CodeModelFailed, "over 4096 bytes")
}

func TestAStalledReplyTimesOutAndAnIdleSocketIsClosed(t *testing.T) {
	s, up := withRealtime(t, duplex.Config{Idle: 50 * time.Millisecond, Timeouts: model.Timeouts{Stall: 500 * time.Millisecond, FirstToken: 2 * time.Second}})
	a := s.Dial("ann")
	a.Say("One")
	up.Next().Respond().Text("Well")
	failed(t, done(a), events.CodeModelTimeout, "middle")
	a.Say("Two")
	up.Next().Respond()
	failed(t, done(a), events.CodeModelTimeout, "did not begin")
	a.Say("Three")
	rt := up.Next()
	rt.Respond().Text("Yes").Done()
	equal(t, done(a).Status, events.StatusCompleted)
	Receive(t, rt.Ended)
	equal(t, up.Waiting(), 0)
}
