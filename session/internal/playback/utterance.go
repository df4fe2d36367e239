package playback

import (
	"strings"
	"time"
	"unicode"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/pcm"
	"github.com/unirealtime/unirealtime/session/model"
)

// fastestSpeech, in bytes of text a second, bounds how far past the last mark the user can have heard.
const fastestSpeech = 25

// An Utterance is the speech of one reply.
type Utterance struct {
	ID    string
	Draft bool // it belongs to a speculative turn
	Open  bool // it may be played, since all that comes before it is stored

	text       strings.Builder
	marks      []mark
	givenBytes int
	given      time.Duration // of sound from the model
	done       bool          // the model has no more
	resampler  *pcm.Resampler
	unsent     []byte // at the device's rate
	sentBytes  int
	sent       time.Duration
	ends       time.Time // when the device will have played what was sent
	closed     bool      // the device has been told that there is no more
	played     time.Duration
}

// A mark says that the sound up to a time speaks the text up to an offset.
type mark struct {
	at      time.Duration
	through int
}

// Say adds to the text that is being spoken.
func (u *Utterance) Say(text string) { u.text.WriteString(text) }

// Finish says that no more sound will come.
func (u *Utterance) Finish() {
	if !u.done && u.resampler != nil {
		u.unsent = append(u.unsent, u.resampler.Flush()...)
	}
	u.done = true
}

func (u *Utterance) add(s model.Speech, rate int) {
	if u.resampler == nil {
		u.resampler = pcm.NewResampler(s.Rate, rate)
	}
	if sound := u.resampler.Convert(s.PCM); len(u.unsent) == 0 {
		u.unsent = sound[:len(sound):len(sound)]
	} else {
		u.unsent = append(u.unsent, sound...)
	}
	u.givenBytes += len(s.PCM) // durations are rounded, so they are not added up
	if u.given = pcm.Duration(u.givenBytes, s.Rate); s.Through > 0 {
		u.marks = append(u.marks, mark{u.given, s.Through})
	}
}

// StoppedAt replaces the estimate of how far a stopped utterance was played.
func (u *Utterance) StoppedAt(played time.Duration) { u.played = min(max(played, 0), u.sent, u.given) }

// Heard returns how far a stopped utterance was played, the words that this covers, and whether it was cut short.
func (u *Utterance) Heard() (played time.Duration, words string, cut bool) {
	text := u.text.String()
	if u.done && u.played >= u.given-time.Millisecond {
		return u.played, text, false
	}
	from, to := mark{}, mark{u.given, len(text)}
	if !u.done { // the text may be far ahead of the sound
		var last mark
		if len(u.marks) > 0 {
			last = u.marks[len(u.marks)-1]
		}
		to.through = min(to.through, last.through+int((u.given-last.at).Seconds()*fastestSpeech))
	}
	for _, m := range u.marks {
		if m.at > u.played {
			to = m
			break
		}
		from = m
	}
	through := from.through
	if to.at > from.at {
		through += int(float64(to.through-from.through) * float64(u.played-from.at) / float64(to.at-from.at))
	}
	words = events.Cut(text, through)
	if rest := text[len(words):]; rest != "" && strings.IndexFunc(rest, unicode.IsSpace) != 0 && strings.ContainsFunc(text, unicode.IsSpace) {
		words = words[:max(strings.LastIndexFunc(words, unicode.IsSpace), min(from.through, len(words)))] // half a word was not heard
	}
	return u.played, strings.TrimRightFunc(words, unicode.IsSpace), true
}
