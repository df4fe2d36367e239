//go:build linux

package faults_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
)

// tamper changes the round's sound records to what a gateway with some bug would have left.
func (r *round) tamper(t *testing.T) {
	for _, c := range []struct {
		rule, bug string
		change    func(u *user, d *device)
	}{
		{durable, "facts leave before their write", func(u *user, _ *device) { u.stored = u.stored[:len(u.stored)/2] }},
		{durable, "a card is acknowledged and lost", func(u *user, _ *device) { u.pushed = append(u.pushed, cardPrefix+"lost") }},
		{resumed, "a device resumes a fact late", func(_ *user, d *device) { d.facts = d.facts[min(1, len(d.facts)):] }},
		{resumed, "a delta comes twice", func(_ *user, d *device) {
			for id, text := range d.streamed {
				d.streamed[id] = text + text
			}
		}},
		{answered, "a call is left open", func(u *user, _ *device) { u.stored = slices.DeleteFunc(u.stored, has(`"call.done"`)) }},
		{answered, "a call ends twice", func(u *user, _ *device) { u.repeat(`"call.done"`) }},
		{approved, "a tool does not wait", func(u *user, _ *device) { u.allowed = nil }},
		{approved, "other arguments run than were shown", func(u *user, _ *device) {
			for i := range u.posts {
				u.posts[i].arguments += " "
			}
		}},
		{once, "two nodes run a call", func(u *user, _ *device) { u.posts = append(u.posts, u.posts...) }},
		{once, "a tool starts before its write", func(u *user, _ *device) { u.stored = slices.DeleteFunc(u.stored, has(`"call.started"`)) }},
		{once, "a hook is lost", func(u *user, _ *device) { u.hooks = nil }},
		{delivered, "an impulse enters twice", func(u *user, _ *device) { u.repeat(`"role":"impulse"`) }},
		{delivered, "a timer never fires", func(u *user, _ *device) { u.stored = slices.DeleteFunc(u.stored, has("A timer is done")) }},
		{agreed, "a dismissal misses a device", func(u *user, d *device) {
			for id := range u.dismissed {
				d.cards[id] = &events.CardShown{Card: id}
			}
		}},
		{agreed, "a dismissed card comes back", func(u *user, d *device) {
			for id := range d.gone {
				r.see(u, d, &events.CardShown{Card: id})
				r.see(u, d, &events.CardDismissed{Card: id, Everyone: true})
			}
		}},
		{audited, "the feed passes a late commit", func(u *user, _ *device) { u.feed = u.feed[min(1, len(u.feed)):] }},
		{healed, "a job is forgotten", func(u *user, _ *device) { u.held = []gjson.Result{gjson.Parse(`{"kind":"job"}`)} }},
	} {
		caught := false
		for _, sound := range r.users {
			u, d := *sound, *sound.devices[0]
			u.stored, u.posts, u.devices = slices.Clone(u.stored), slices.Clone(u.posts), append([]*device{&d}, u.devices[1:]...)
			d.streamed, d.cards = maps.Clone(d.streamed), maps.Clone(d.cards)
			c.change(&u, &d)
			if caught = slices.ContainsFunc(check(&u, r.notices), func(v violation) bool { return v.rule == c.rule }); caught {
				break
			}
		}
		if !caught {
			t.Errorf("if %s, the checker does not see that this is broken: %s", c.bug, c.rule)
		}
	}
}

func has(text string) func(string) bool {
	return func(fact string) bool { return strings.Contains(fact, text) }
}

// repeat stores the facts that hold a text a second time.
func (u *user) repeat(text string) {
	for _, f := range u.stored {
		if has(text)(f) {
			u.stored = append(u.stored, f)
		}
	}
}
