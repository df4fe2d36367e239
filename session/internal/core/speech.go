package core

import (
	"slices"
	"strings"
	"time"

	"github.com/unirealtime/unirealtime/background"
	"github.com/unirealtime/unirealtime/cards"
	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
)

// Heard takes what the user said aloud. Its text may be yet to come.
func (st *Step) Heard(d *Device, id, text string) {
	st.heardUser(d)
	st.answer(st.session(d.Session), &queuedMessage{ID: id, Content: []events.Block{events.Text(text)}, Caller: d.Caller})
}

// Reword replaces a message's text: the user's with a late transcript, or the assistant's with what was heard of it.
func (st *Step) Reword(session, id string, role events.Role, text string) {
	s := st.session(session)
	if s != nil && (role == events.RoleUser || slices.ContainsFunc(s.history, func(x *exchange) bool { return x.said(id) })) {
		st.record(s, &events.MessageUpdated{
			Message: id, Role: role, Text: text, Content: []events.Block{events.Text(text)}, Interrupted: role == events.RoleAssistant,
		}, secret{})
	}
}

// WithdrawCalls ends the calls that the provider has taken back, given by their place in a reply.
func (st *Step) WithdrawCalls(session, reply string, places []int) {
	s := st.session(session)
	if s == nil || s.turn == nil || s.turn.round != reply {
		return
	}
	for place, c := range s.turn.calls {
		if c.done == nil && slices.Contains(places, place) {
			st.endCall(s, c, events.CallDone{Status: events.StatusCancelled, Content: say("The call was withdrawn. If it had started, it may have done part of its work.")})
		}
	}
}

// Replying says whether a model request is wanted in a session.
func (s *State) Replying(name string) bool {
	c := s.session(name)
	return c != nil && c.turn != nil && c.turn.reply != nil
}

// Prompter returns the attached device on whose behalf a session's turn runs, or nil.
func (s *State) Prompter(name string) *Device {
	return s.deviceIn(name, s.session(name).current().turn.caller.Device)
}

// ReadAloud has the assistant read a card that was just pushed to a device that asked for that.
func (st *Step) ReadAloud(card *cards.Live) {
	const life = 5 * time.Minute
	i := slices.IndexFunc(st.Devices, func(d *Device) bool { return d.SpeakCards && card.Reaches(d.Session, d.Device) })
	if i < 0 || st.impulses.Len() >= st.Impulses {
		return
	}
	words := slices.DeleteFunc([]string{card.Title, card.Message, card.Fallback}, func(text string) bool { return text == "" })
	data, _ := events.JSON(events.Cut(strings.Join(words, "\n"), 4<<10))
	st.queueImpulse(&background.Waiting{Asked: card.Alarm, Impulse: events.Impulse{
		Type: "card", Instruction: "A card has come for a device with no screen. Read it to the user.", Data: data,
		Session: st.Devices[i].Session, Device: st.Devices[i].Device, Delivery: events.WhenIdle, ExpiresAfter: when.Duration(life),
	}})
}
