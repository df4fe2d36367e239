// Package playback paces the speech that goes to one device, and follows how
// much of it has been heard. It does no I/O and reads no clock.
package playback

import (
	"slices"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/pcm"
	"github.com/unirealtime/unirealtime/session/model"
)

const (
	maxFrame  = 16 << 10
	maxUnsent = 64 << 20 // over ten minutes at the highest rate
	// lag is how long after its estimated end an utterance still counts as audible, as the device plays behind the gateway's clock.
	lag = 250 * time.Millisecond
)

// A Speaker is the device's side.
type Speaker interface {
	Event(events.Event)
	Sound(pcm []byte)
}

// A Player holds the utterances that are not yet heard to their end, in order.
type Player struct {
	rate   int
	buffer time.Duration // 0 if the device takes all that there is
	frame  int
	queue  []*Utterance
	until  time.Time // when the device will have played all that was sent
}

// New returns a player for a device that takes messages of up to maxBytes, or of any size if that is 0.
func New(audio events.Audio, maxBytes int) *Player {
	p := &Player{rate: audio.Rate, buffer: time.Duration(audio.BufferMS) * time.Millisecond, frame: maxFrame}
	if p.buffer > 0 {
		p.frame = min(p.frame, pcm.Bytes(p.buffer/4, p.rate))
	}
	if maxBytes > 0 {
		p.frame = min(p.frame, maxBytes&^1)
	}
	return p
}

// Add queues the utterance of a request.
func (p *Player) Add(id string, draft bool) *Utterance {
	p.queue = append(p.queue, &Utterance{ID: id, Draft: draft})
	return p.queue[len(p.queue)-1]
}

// All lists the queued utterances.
func (p *Player) All() []*Utterance { return p.queue }

// Get returns a queued utterance, or nil.
func (p *Player) Get(id string) *Utterance {
	if i := slices.IndexFunc(p.queue, func(u *Utterance) bool { return u.ID == id }); i >= 0 {
		return p.queue[i]
	}
	return nil
}

// Audible says whether the assistant is speaking, or about to.
func (p *Player) Audible() bool {
	return slices.ContainsFunc(p.queue, func(u *Utterance) bool { return !u.Draft })
}

// Take adds sound to its utterance. One that runs too far ahead of the device ends there.
func (p *Player) Take(s model.Speech) {
	switch u := p.Get(s.ID); {
	case u == nil || u.done:
	case len(u.unsent) > maxUnsent:
		u.Finish()
	default:
		u.add(s, p.rate)
	}
}

// Pump sends what the device has room for, and returns when to call it again, or zero.
func (p *Player) Pump(now time.Time, to Speaker) (next time.Time) {
	for _, u := range p.queue {
		if !u.Open {
			break
		}
		if next = p.send(u, now, to); !u.closed {
			break
		}
	}
	for len(p.queue) > 0 && p.queue[0].closed {
		if end := p.queue[0].ends.Add(lag); end.After(now) {
			if next.IsZero() || end.Before(next) {
				next = end
			}
			break
		}
		p.queue = p.queue[1:]
	}
	return next
}

func (p *Player) send(u *Utterance, now time.Time, to Speaker) (next time.Time) {
	for len(u.unsent) > 0 {
		frame := u.unsent[:min(p.frame, len(u.unsent))]
		length := pcm.Duration(len(frame), p.rate)
		if p.until.Before(now) {
			p.until = now
		}
		if room := p.until.Add(length - p.buffer); p.buffer > 0 && room.After(now) {
			return room
		}
		if u.sent == 0 {
			to.Event(&events.AudioStarted{Message: u.ID, Rate: p.rate})
		}
		to.Sound(frame)
		p.until = p.until.Add(length)
		u.sentBytes += len(frame)
		u.unsent, u.sent, u.ends = u.unsent[len(frame):], pcm.Duration(u.sentBytes, p.rate), p.until
	}
	if u.done && !u.closed {
		if u.closed = true; u.sent > 0 {
			to.Event(&events.AudioDone{Message: u.ID})
		}
	}
	return time.Time{}
}

// Played sets the player's clock by the device's word.
func (p *Player) Played(now time.Time, id string, played time.Duration) {
	i := slices.IndexFunc(p.queue, func(u *Utterance) bool { return u.ID == id })
	if i < 0 {
		return
	}
	p.queue, p.until = p.queue[i:], now.Add(-min(max(played, 0), p.queue[i].sent))
	for _, u := range p.queue {
		if p.until = p.until.Add(u.sent); u.sent > 0 {
			u.ends = p.until
		}
	}
}

// Stop takes the drafts' utterances, or else the others, out of the queue, each with an estimate of how far it was played.
func (p *Player) Stop(now time.Time, drafts bool) (stopped []*Utterance) {
	p.queue = slices.DeleteFunc(slices.Clone(p.queue), func(u *Utterance) bool {
		if u.Draft != drafts {
			return false
		}
		u.StoppedAt(u.sent - max(u.ends.Sub(now), 0))
		stopped = append(stopped, u)
		return true
	})
	if !drafts {
		p.until = now
	}
	return stopped
}

// Playing returns the utterance among stopped ones that the device is estimated to have reached, or nil if it was sent none.
func Playing(stopped []*Utterance) (playing *Utterance) {
	for _, u := range stopped {
		if u.sent > 0 && (playing == nil || u.played > 0) {
			playing = u
		}
	}
	return playing
}

// Correct applies the device's word on where it stopped: all before that was heard, and nothing after. It says whether id is among them.
func Correct(stopped []*Utterance, id string, played time.Duration) bool {
	at := slices.IndexFunc(stopped, func(u *Utterance) bool { return u.ID == id })
	if at < 0 {
		return false
	}
	for _, u := range stopped[:at] {
		u.StoppedAt(u.sent)
	}
	for _, u := range stopped[at+1:] {
		u.StoppedAt(0)
	}
	stopped[at].StoppedAt(played)
	return true
}
