package cascade_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/pcm"
	"github.com/unirealtime/unirealtime/internal/standin"
)

func TestSpeechStreamsFromTheFirstSentenceInOrder(t *testing.T) {
	more, first, second := make(chan struct{}), sound(0.01, hiss(0.1)), sound(7, talk(0.3))
	r := &rig{answer: standin.Script{standin.Text("**One", "** 🎉. T"), standin.Wait(more), standin.Text("wo.")}}
	r.speak = func(w http.ResponseWriter, req *http.Request, words string) {
		if words == "Two." {
			_, _ = w.Write(pcm.WAV(second, 16000))
			return
		}
		w.Header().Set("Content-Type", "audio/pcm; rate=16000")
		for part := range slices.Chunk(first, 3) {
			_, _ = w.Write(part)
			w.(http.Flusher).Flush()
		}
		select {
		case <-more:
		case <-req.Context().Done():
		}
	}
	a := r.dial(t, false)
	a.Say("Count")
	Await[*Sound](a) // while neither the reply nor its first sentence's sound has ended
	close(more)
	Await[*events.AudioDone](a)
	equal(t, <-r.spoken+<-r.spoken, "One.Two.")
	equal(t, bytes.Equal(a.Sound, slices.Concat(first, second)), true)
}

func TestEachSentencePlaysAtItsOwnRate(t *testing.T) {
	r := &rig{answer: standin.Script{standin.Text("Raw. Low. High.")}}
	r.Speech.Format, r.Speech.Rate = "PCM", 32000
	r.speak = func(w http.ResponseWriter, _ *http.Request, words string) {
		_, _ = w.Write(map[string][]byte{"Raw.": make([]byte, 64000), "Low.": pcm.WAV(make([]byte, 16000), 8000), "High.": pcm.WAV(make([]byte, 88200), 44100)}[words])
	}
	a := r.dial(t, false)
	a.Say("Talk")
	Await[*events.AudioDone](a)
	equal(t, len(a.Sound), 3*32000)
}

func TestBargingInStopsBothServersAndKeepsTheSentencesHeard(t *testing.T) {
	dropped := make(chan struct{})
	r := &rig{answer: standin.Script{standin.Text("Yes. That one is a good deal longer. Third. Fourth. And"), standin.Hold()}}
	r.speak = func(w http.ResponseWriter, req *http.Request, words string) {
		if words != "Third." {
			_, _ = w.Write(pcm.WAV(make([]byte, 5*32000), 16000))
			return
		}
		<-req.Context().Done()
		close(dropped)
	}
	a := r.dial(t, false)
	a.Say("Talk")
	for Receive(t, r.spoken) != "Third." {
	}
	speak(a, sound(0.5, talk(0.3)))
	a.Send(&events.AudioPlayed{Message: Await[*events.AudioClear](a).Message, PlayedMS: 5000})
	equal(t, Await[*events.MessageUpdated](a).Text, "Yes.")
	Receive(t, dropped)
	Receive(t, r.chat.Request(0).Cancelled())
	equal(t, len(r.spoken), 0)
}

func TestTextArrivesWhenSpeechFails(t *testing.T) {
	for want, server := range map[string]func(http.ResponseWriter){
		"HTTP 400: no such voice": func(w http.ResponseWriter) { http.Error(w, `{"message":"no such voice"}`, http.StatusBadRequest) },
		"neither WAV nor raw PCM": func(w http.ResponseWriter) { _, _ = io.WriteString(w, "ID3 and an MP3") },
		"cut short":               func(w http.ResponseWriter) { _, _ = io.WriteString(w, "RIFF....WAVE") },
		`the rate "0"`:            func(w http.ResponseWriter) { w.Header().Set("Content-Type", "audio/pcm;rate=0") },
		"after 10 minutes":        func(w http.ResponseWriter) { _, _ = w.Write(pcm.WAV(make([]byte, 32000*601), 16000)) },
		"broke off": func(w http.ResponseWriter) {
			_, _ = w.Write(pcm.WAV(make([]byte, 32000), 16000)[:20001])
			panic(http.ErrAbortHandler)
		},
	} {
		t.Run(want, func(t *testing.T) {
			more := make(chan struct{})
			r := &rig{answer: standin.Script{standin.Text("One. Two"), standin.Wait(more), standin.Text(".")}}
			r.speak = func(w http.ResponseWriter, _ *http.Request, _ string) { server(w) }
			a := New(t, gateway.Config{Model: r.model(t)}, nil).Dial("ann", events.Hello{Device: events.Device{Audio: &events.Audio{Rate: 16000, BufferMS: 1000}}})
			a.Say("Count")
			contains(t, Await[*events.Error](a).Message, want)
			close(more)
			Await[*events.TurnDone](a)
			equal(t, a.Story(), "user: Count | assistant: One. Two. | completed")
			equal(t, len(r.spoken), 1)
		})
	}
}

func TestAPassingFailureIsTriedAgain(t *testing.T) {
	var attempts atomic.Int32
	r := &rig{speak: func(w http.ResponseWriter, _ *http.Request, _ string) {
		if attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write(pcm.WAV(make([]byte, 320), 16000))
	}}
	a := r.dial(t, false)
	a.Say("Hi")
	Await[*events.AudioDone](a)
	equal(t, len(a.Sound), 320)
}

func TestADeviceWithoutSoundCostsNoSpeech(t *testing.T) {
	r := new(rig)
	a := New(t, gateway.Config{Model: r.model(t)}, nil).Dial("ann")
	a.Turn("Hi")
	a.Turn("Again")
	equal(t, len(r.spoken), 0)
}
