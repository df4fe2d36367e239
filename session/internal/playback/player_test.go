package playback_test

import (
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/internal/playback"
	"github.com/unirealtime/unirealtime/session/model"
)

type deaf struct{}

func (deaf) Event(events.Event) {}
func (deaf) Sound([]byte)       {}

func TestWhatWasHeardFollowsTheMarksAndThePaceOfSpeech(t *testing.T) {
	const text = "Hi. This second sentence is a good deal longer than the first one was."
	second := make([]byte, 16000)
	for _, c := range []struct {
		name   string
		marks  []int // for each second of sound
		done   bool
		played time.Duration
		want   string
	}{
		{"at a mark", []int{3, 0, len(text)}, true, time.Second, "Hi."},
		{"between marks", []int{3, 0, len(text)}, true, 2 * time.Second, "Hi. This second sentence is a good"},
		{"before the first mark, with the text far ahead", []int{0}, false, time.Second, "Hi. This second sentence"},
		{"nothing", []int{3}, false, 0, ""},
	} {
		p, now := playback.New(events.Audio{Rate: 8000}, 0), time.Unix(0, 0)
		u := p.Add("m", false)
		u.Open = true
		u.Say(text)
		for _, through := range c.marks {
			p.Take(model.Speech{ID: "m", Rate: 8000, PCM: second, Through: through})
		}
		if c.done {
			u.Finish()
		}
		p.Pump(now, deaf{})
		if played, words, cut := p.Stop(now.Add(c.played), false)[0].Heard(); played != c.played || words != c.want || !cut {
			t.Errorf("%s: %v, %q, %v", c.name, played, words, cut)
		}
	}
}
