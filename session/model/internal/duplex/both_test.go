package duplex_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/unirealtime/unirealtime/events"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin/aimock"
	standin "github.com/unirealtime/unirealtime/internal/standin/duplex"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/internal/duplex"
	"github.com/unirealtime/unirealtime/tool"
)

func TestARefusedKeyIsToldOnceAndNeverShown(t *testing.T) {
	const key = "a-key-that-is-wrong"
	for name, url := range map[string]string{"realtime": standin.NewRealtime(t).URL, "gemini": standin.NewLive(t).URL} {
		s := start(t, providers[name], url, duplex.Config{APIKey: key})
		a := s.Dial("ann", speaker(events.Audio{Rate: 16000}))
		a.Speak(ramp(20))
		contains(t, Await[*events.Error](a).Message, "refused the key")
		a.Speak(ramp(20))
		a.Send(&events.VoiceRelease{})
		failed(t, a.Turn("Hi"), events.CodeModelRefused, "refused the key")
		equal(t, strings.Contains(strings.Join(a.Raw, "")+s.Log(), key), false)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, open := range providers {
		for says, cfg := range map[string]duplex.Config{
			"no name":  {APIKey: "k"},
			"no key":   {Name: "m"},
			"base URL": {Name: "m", BaseURL: "ftp://host"},
			"negative": {Name: "m", APIKey: "k", Idle: -1},
			`"model"`:  {Name: "m", APIKey: "k", Extra: map[string]any{"model": "other"}},
		} {
			cfg.NoEnvironment = true
			_, err := open(cfg)
			if err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("got %v, want %s", err, says)
			}
		}
	}
}

func TestAToolRoundTripWithAimock(t *testing.T) {
	t.Parallel()
	url := aimock.Start(t, "testdata/aimock.json")
	for name, base := range map[string]string{"realtime": url + "/v1", "gemini": url} {
		t.Run(name, func(t *testing.T) {
			a := start(t, providers[name], base, duplex.Config{}, newProbe("weather.now", tool.Text("sleet")).Tool).Dial("ann")
			a.Turn("How is the weather?")
			a.Turn("Thanks")
			equal(t, a.Story(), "user: How is the weather? | call weather.now | result ok | assistant: Expect sleet in Tromsø. | completed | "+
				"user: Thanks | assistant: Any time. | completed")
		})
	}
}

func TestSoundForAProviderThatDoesNotReadIsBounded(t *testing.T) {
	t.Parallel()
	up := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			_ = ws.Write(t.Context(), websocket.MessageText, []byte(`{"type":"session.updated"}`))
			_ = ws.Write(t.Context(), websocket.MessageText, []byte(`{"type":"input_audio_buffer.speech_started"}`))
			<-t.Context().Done()
			_ = ws.CloseNow()
		}
	}))
	defer up.Close()
	outputs := make(chan model.Output, 8)
	conn := Must(providers["realtime"](duplex.Config{Name: "test", BaseURL: up.URL, NoEnvironment: true}))(t).Connect(func(o model.Output) { outputs <- o })
	defer conn.Close()
	conn.Send(model.Listen{Conversation: &model.Request{}})
	conn.Send(model.Audio{PCM: ramp(20)})
	equal[model.Output](t, Receive(t, outputs), model.SpeechStarted{})
	sound := make([]byte, 1<<20)
	for range 80 {
		conn.Send(model.Audio{PCM: sound})
	}
	contains(t, Receive(t, outputs).(model.Silence).Err.Error(), "not taking")
}
