package core

import (
	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
)

// A Greeting fixes what a device needs in order to join: its place in the log,
// the text in flight and the user's state. Every later notice follows from it.
type Greeting struct {
	Epoch string
	Seq   int64
	State [][]byte // encoded events
	// hidden holds the pushes of the cards for everyone that the user has dismissed.
	hidden map[string]bool
}

// Hides says whether a card for everyone is kept from the device.
func (g *Greeting) Hides(card *cards.Live) bool { return g.hidden[card.Push] }

// Greet returns the greeting for a device whose session has been added.
func (s *State) Greet(d *Device) *Greeting {
	c := s.session(d.Session)
	g := &Greeting{Epoch: c.Epoch, Seq: c.Seq, hidden: map[string]bool{}}
	add := func(e events.Event) { g.State = append(g.State, Encode(e)) }
	if c.turn != nil && c.turn.reply != nil && c.turn.reply.text.Len() > 0 {
		add(&events.TextSnapshot{Message: c.turn.reply.id, Text: c.turn.reply.text.String()})
	}
	if holder := s.deviceIn(c.Name, ""); holder != nil && holder.Voice {
		add(&events.VoiceMoved{Device: holder.Device})
	}
	for _, m := range s.queuedIn(c.Name) {
		add(m.event())
	}
	for _, card := range s.cards.All() {
		if card.Reaches(d.Session, d.Device) {
			add(&card.CardShown)
		}
	}
	for _, a := range s.approvals.All() {
		if a.ApprovedBy == "" {
			add(&a.ApprovalRequested)
		}
	}
	for _, j := range s.jobs.All() {
		add(&j.JobUpdated)
	}
	for _, w := range s.impulses.All() {
		add(w.Event())
	}
	for _, h := range s.hidden.All() {
		g.hidden[h.Push] = true
	}
	return g
}
