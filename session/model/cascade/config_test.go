package cascade_test

import (
	"fmt"
	"math"
	"net/http"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/config"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/pcm"
	"github.com/unirealtime/unirealtime/session/model/cascade"
	"github.com/unirealtime/unirealtime/session/model/demo"
)

func TestAKeyGoesOnlyToItsOwnServer(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "for-openai")
	t.Setenv("OPENAI_BASE_URL", "")
	keys := make(chan string, 2)
	r := &rig{
		transcribe: func(w http.ResponseWriter, req *http.Request) {
			keys <- req.Header.Get("Authorization")
			fmt.Fprint(w, `{"text":"Hi"}`)
		},
		speak: func(w http.ResponseWriter, req *http.Request, _ string) {
			keys <- req.Header.Get("Authorization")
			_, _ = w.Write(pcm.WAV(make([]byte, 320), 16000))
		},
	}
	r.Transcription.APIKey = " for-transcription\r\n"
	a := r.dial(t, true)
	press(a, sound(0.5, talk(0.3)))
	Await[*events.AudioDone](a)
	equal(t, <-keys+"|"+<-keys, "Bearer for-transcription|")

	Must(cascade.New(demo.New(), cascade.Config{}))(t) // which does no I/O
	t.Setenv("OPENAI_BASE_URL", r.chat.URL)
	_, err := cascade.New(demo.New(), cascade.Config{})
	contains(t, fmt.Sprint(err), "voice.speech has no server")
}

func TestEachBadSettingIsNamed(t *testing.T) {
	_, err := cascade.New(demo.New(), cascade.Config{
		Transcription: cascade.Transcription{BaseURL: "localhost:8178"},
		Speech:        cascade.Speech{BaseURL: "http://me:secret@127.0.0.1", Format: "mp3", Speed: math.NaN(), Rate: 24},
		Detection:     cascade.Detection{Silence: -1, MinLevel: 55},
	})
	for _, want := range []string{"transcription.base_url", "speech.base_url", "speech.format", "speech.speed", "speech.rate", "detection.silence", "detection.min_level"} {
		contains(t, fmt.Sprint(err), "voice."+want)
	}
	_, err = cascade.New(new(rig).model(t), cascade.Config{})
	contains(t, fmt.Sprint(err), "a voice of its own")
}

func TestTheLocalExampleIsAValidConfig(t *testing.T) {
	var cfg cascade.Config
	if err := Must(config.Open("../../../examples/local-voice/config.yaml"))(t).Take("voice", &cfg); err != nil {
		t.Fatal(err)
	}
	Must(cascade.New(demo.New(), cfg))(t)
	equal(t, cfg.Detection.Silence.String(), "800 milliseconds")
}
