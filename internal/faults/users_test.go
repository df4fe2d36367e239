//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
)

// A user is the record of what one user did and was told. Whatever they ask for has a tag of its own.
type user struct {
	name    string
	devices []*device

	said      []string          // the ids of messages
	shown     map[string]string // the arguments of each call that asked for approval
	allowed   map[string]bool   // by call
	impulses  map[string]fate   // by tag
	pushed    []string          // cards that got a 2xx
	unwanted  map[string]bool   // cards that someone tried to dismiss
	dismissed map[string]bool   // cards whose dismissal got a 2xx, or reached a device

	// These are the backend's.
	posts    []post
	hooks    []hook
	reported []string // jobs' results that got a 2xx

	// These are read from the store: facts in the audit feed as they come, and the export at the end.
	feed, stored []string
	held         []gjson.Result
}

type (
	post struct{ call, tool, arguments string }
	hook struct{ id, card string }
)

// A fate is how often an impulse may enter the conversation.
type fate struct{ least, most int }

type device struct {
	*client.Client
	synced   bool
	unsure   string // the id of a message that is not yet acknowledged
	facts    []string
	text     map[string]string // streamed so far, by message
	streamed map[string]string // what had been, when each message was added
	asking   map[string]bool   // by call
	cards    map[string]*events.CardShown
	gone     map[string]bool // cards
	revived  []string
}

const cardPrefix = "pushed-" // other cards are timers', and are not for all devices

func newUser(name string) *user {
	return &user{
		name: name, shown: map[string]string{}, allowed: map[string]bool{}, impulses: map[string]fate{},
		unwanted: map[string]bool{}, dismissed: map[string]bool{},
	}
}

func (r *round) attach(u *user, name string) {
	d := &device{streamed: map[string]string{}, gone: map[string]bool{}}
	eventually(r.t, "a device attaches", func() bool {
		d.Client, _ = r.nodes.dial(r.ctx, u.name, name)
		return d.Client != nil
	})
	r.note(func() { u.devices = append(u.devices, d) })
	r.running.Go(func() {
		defer d.Close()
		for e, err := range d.Events(r.ctx) {
			if err == nil {
				r.note(func() { r.see(u, d, e) })
			} else if r.ctx.Err() == nil {
				r.t.Errorf("a device of %s gave up: %v", u.name, err)
			}
		}
	})
}

// see does as docs/protocol.md tells a client to, except that it never forgets a fact.
func (r *round) see(u *user, d *device, e events.Event) {
	if _, ok := e.(events.Fact); ok {
		d.facts = append(d.facts, string(must(events.Marshal(e))))
	}
	acknowledge := func(id string) {
		if d.unsure == id {
			d.unsure = ""
		}
	}
	switch e := e.(type) {
	case *events.Ready:
		r.counts["sockets"]++
		d.text, d.asking, d.cards = map[string]string{}, map[string]bool{}, map[string]*events.CardShown{}
	case *events.Synced:
		d.synced = true
	case *client.Disconnected:
		d.synced = false
	case *events.TextSnapshot:
		r.counts["sockets that resumed in a reply"]++
		d.text[e.Message] = e.Text
	case *events.TextDelta:
		d.text[e.Message] += e.Text
	case *events.MessageAdded:
		if acknowledge(e.Message); d.text[e.Message] != "" {
			d.streamed[e.Message] = d.text[e.Message]
		}
	case *events.MessageQueued:
		acknowledge(e.Message)
	case *events.MessageRepeated:
		acknowledge(e.Message)
	case *events.ApprovalRequested:
		d.asking[e.Call], u.shown[e.Call] = true, string(e.Arguments)
	case *events.ApprovalResolved:
		delete(d.asking, e.Call)
	case *events.CardShown:
		if d.cards[e.Card] = e; d.gone[e.Card] && strings.HasPrefix(e.Card, cardPrefix) {
			d.revived = append(d.revived, e.Card)
		}
	case *events.CardDismissed:
		delete(d.cards, e.Card)
		if d.gone[e.Card] = true; !e.Everyone && strings.HasPrefix(e.Card, cardPrefix) {
			u.dismissed[e.Card] = true
		}
	case *events.Error:
		if !slices.Contains([]events.Code{events.CodeUnavailable, events.CodeNotFound, events.CodeConflict}, e.Code) {
			r.t.Errorf("a device of %s got %s: %s", u.name, e.Code, e.Message)
		}
	}
}

// live has a user do something every few seconds until active ends, and answer approvals until the round does.
func (r *round) live(active context.Context, u *user, random *rand.Rand) {
	for i := 0; pause(r.ctx, time.Duration(random.Int64N(int64(2*time.Second)))); i++ {
		tag, pick, choice, coin := fmt.Sprintf("%s-%05d", u.name, i), random.IntN(6), random.IntN(60), random.IntN(4)
		r.note(func() {
			d := u.devices[pick%len(u.devices)]
			if d.synced {
				u.answer(d)
			}
			if active.Err() == nil {
				r.act(u, d, tag, choice, coin)
			}
		})
	}
}

func (u *user) answer(d *device) {
	for call := range d.asking {
		decision := events.Deny
		if !strings.ContainsAny(gjson.Get(u.shown[call], "tag").Str[len(u.name)+5:], "048") {
			decision, u.allowed[call] = events.Allow, true
		}
		_ = d.Send(&events.ApprovalAnswer{Call: call, Decision: decision}) // its reader reports a client that has ended
	}
}

// act holds the lock, so it leaves API calls to goroutines. Most choices are to do nothing.
func (r *round) act(u *user, d *device, tag string, choice, coin int) {
	say := func(text string) {
		if d.unsure == "" {
			d.unsure, u.said = tag, append(u.said, tag)
			_ = d.Send(&events.MessageSend{ID: tag, Text: text, Queue: coin == 0 && len(d.asking) == 0})
		}
	}
	switch choice {
	case 0:
		say("hello")
	case 1, 2, 3, 4, 5:
		say(fmt.Sprintf(`call %s {"tag":%q}`, []string{"pay", "pay", "note", "ship", "look"}[choice-1], tag))
	case 6:
		say(fmt.Sprintf(`call set_timer {"name":%q,"duration":"%ds"}`, tag, 1+coin))
	case 7:
		u.impulses[tag] = fate{0, 1}
		r.aside(func() { r.sendImpulse(u, tag, coin) })
	case 8:
		r.aside(func() { // only once, as a second push may bring it back
			if r.call("POST", r.api(u, "/cards"), adminToken, events.Card{ID: cardPrefix + tag, Title: tag}) == done {
				r.note(func() { u.pushed = append(u.pushed, cardPrefix+tag) })
			}
		})
	case 9, 10:
		for _, id := range slices.Sorted(maps.Keys(d.cards))[min(coin/2, len(d.cards)):] {
			if u.unwanted[id] = true; choice == 9 || d.cards[id].Everyone {
				_ = d.Send(&events.CardDismiss{Card: id, Everyone: d.cards[id].Everyone})
				continue
			}
			r.aside(func() {
				if r.call("DELETE", r.api(u, "/cards/"+id), adminToken, nil) == done && strings.HasPrefix(id, cardPrefix) {
					r.note(func() { u.dismissed[id] = true })
				}
			})
		}
	}
}

func (r *round) sendImpulse(u *user, tag string, coin int) {
	impulse := events.Impulse{ID: tag, Instruction: "Mention " + tag, Delivery: events.WhenIdle}
	if coin == 1 {
		impulse.Delivery = events.Interrupt
	}
	if !r.insist("POST", r.api(u, "/impulses"), adminToken, impulse) {
		return
	}
	f := fate{1, 1}
	if coin == 0 {
		f = map[outcome]fate{done: {0, 0}, refused: {1, 1}, unsure: {0, 1}}[r.call("DELETE", r.api(u, "/impulses/"+tag), adminToken, nil)]
	}
	r.note(func() { u.impulses[tag] = f })
}
