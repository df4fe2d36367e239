package duplex_test

import (
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin/aimock"
	standin "github.com/unirealtime/unirealtime/internal/standin/duplex"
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
