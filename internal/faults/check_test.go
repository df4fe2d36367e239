//go:build linux

package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// The rules. Those with numbers are the guarantees of docs/architecture.md.
const (
	durable   = "1, what was acknowledged is stored"
	resumed   = "2, all devices end with one transcript"
	answered  = "3, each call gets one result"
	approved  = "4, nothing runs without its approval"
	once      = "5, no call runs twice, and hooks are sent"
	delivered = "6, an impulse enters once"
	agreed    = "7, devices agree on the cards"
	audited   = "the audit feed skips nothing"
	healed    = "all work ends"
)

type violation struct{ rule, what string }

// A checker holds one user's records against the rules.
type checker struct {
	*user
	byType map[string][]gjson.Result // the stored facts
	cards  map[string]bool           // the stored cards
	found  []violation
}

func check(u *user, notices map[string]bool) []violation {
	c := &checker{user: u, byType: map[string][]gjson.Result{}, cards: map[string]bool{}}
	for i, raw := range u.stored {
		f := gjson.Parse(raw)
		c.byType[f.Get("type").Str] = append(c.byType[f.Get("type").Str], f)
		c.hold(f.Get("seq").Int() == int64(i+1), durable, "fact %d is stored as %s", i+1, raw)
	}
	for _, record := range u.held {
		switch record.Get("kind").Str {
		case "card":
			c.cards[record.Get("id").Str] = true
		case "job", "impulse", "hook":
			c.hold(false, healed, "this still waits: %s", record.Raw)
		}
	}
	c.hold(len(c.byType["turn.started"]) == len(c.byType["turn.done"]), healed, "a turn has not ended")
	c.hold(slices.Equal(u.feed, u.stored), audited, "the feed has %d facts, which are not the %d stored", len(u.feed), len(u.stored))
	c.acknowledged()
	c.transcripts()
	c.results()
	c.runs()
	c.entered()
	c.liveCards(notices)
	return c.found
}

func (c *checker) hold(holds bool, rule, format string, args ...any) {
	if !holds {
		c.found = append(c.found, violation{rule, c.name + ": " + fmt.Sprintf(format, args...)})
	}
}

// where lists the stored facts of a type whose field has a value.
func (c *checker) where(kind, field, value string) (facts []gjson.Result) {
	for _, f := range c.byType[kind] {
		if f.Get(field).Str == value {
			facts = append(facts, f)
		}
	}
	return facts
}

func mentions(facts []gjson.Result, text string) (n int) {
	for _, f := range facts {
		if strings.Contains(f.Raw, text) {
			n++
		}
	}
	return n
}

func (c *checker) acknowledged() {
	for _, d := range c.devices {
		for _, f := range d.facts {
			seq := int(gjson.Get(f, "seq").Int())
			c.hold(seq <= len(c.stored) && c.stored[seq-1] == f, durable, "a device got a fact that is not stored: %s", f)
		}
	}
	for _, id := range c.said { // the client sends each until it is acknowledged
		n := len(c.where("message.added", "message", id))
		c.hold(n == 1, durable, "the message %s is stored %d times", id, n)
	}
	for _, id := range c.pushed {
		c.hold(c.cards[id] || c.unwanted[id], durable, "the card %s is lost", id)
	}
	results := append(c.where("message.added", "kind", "job"), c.byType["call.done"]...)
	for _, result := range c.reported {
		c.hold(mentions(results, result) == 1, durable, "a job's %s is stored %d times", result, mentions(results, result))
	}
}

func (c *checker) transcripts() {
	for _, d := range c.devices {
		c.hold(d.synced, healed, "a device is not attached")
		c.hold(slices.Equal(d.facts, c.stored), resumed, "a device has %d facts, which are not the %d stored", len(d.facts), len(c.stored))
		for _, f := range c.byType["message.added"] {
			text := d.streamed[f.Get("message").Str]
			c.hold(strings.HasPrefix(f.Get("text").Str, text), resumed, "a device showed %q of %s", text, f.Raw)
		}
	}
}

func (c *checker) results() {
	c.hold(len(c.byType["call.done"]) <= len(c.byType["call.requested"]), answered, "there are more results than calls")
	for _, f := range c.byType["call.requested"] {
		call := f.Get("call").Str
		ends := c.where("call.done", "call", call)
		if c.hold(len(ends) == 1, answered, "%d results for %s", len(ends), f.Raw); len(ends) != 1 || f.Get("tool").Str == "set_timer" {
			continue
		}
		switch ends[0].Get("status").Str {
		case "background":
			n := mentions(c.where("message.added", "kind", "job"), call)
			c.hold(n == 1, answered, "%d reports of the job %s", n, f.Raw)
		case "ok":
			ran := slices.ContainsFunc(c.posts, func(p post) bool { return p.call == call })
			c.hold(ran && mentions(ends, "result-"+f.Get("arguments.tag").Str) == 1, answered, "the backend did not give %s", ends[0].Raw)
		}
	}
}

func (c *checker) runs() {
	ran := map[string]string{} // by arguments, so that a second run shows under a new id too
	for _, p := range c.posts {
		if p.tool == "pay" {
			c.hold(c.allowed[p.call], approved, "%v ran, and nobody allowed it", p)
			c.hold(c.shown[p.call] == p.arguments, approved, "%v ran, and %s was shown", p, c.shown[p.call])
		}
		first, again := ran[p.arguments]
		c.hold(!again || p.tool == "look" && first == p.call, once, "%v had run already, as %s", p, first)
		ran[p.arguments] = p.call
		c.hold(len(c.where("call.started", "call", p.call)) > 0, once, "%v ran, and its start is not stored", p)
		for _, end := range c.where("call.done", "call", p.call) {
			c.hold(slices.Contains([]string{"ok", "background", "unknown"}, end.Get("status").Str), once, "%v ran, and ended as %s", p, end.Raw)
		}
	}
	for card := range c.dismissed {
		ids := map[string]bool{}
		for _, h := range c.hooks {
			if h.card == card {
				ids[h.id] = true
			}
		}
		c.hold(len(ids) == 1, once, "the dismissal of %s was posted under %d ids", card, len(ids))
	}
}

func (c *checker) entered() {
	fates := maps.Clone(c.impulses)
	for _, f := range c.where("call.requested", "tool", "set_timer") {
		for _, end := range c.where("call.done", "call", f.Get("call").Str) {
			// A call that is interrupted goes on as a job, which becomes the timer unless it is reported as cut off.
			status, cutOff := end.Get("status").Str, mentions(c.where("message.added", "kind", "job"), f.Get("call").Str) > 0
			if tag := f.Get("arguments.name").Str; status == "ok" || status == "background" && !cutOff {
				fates[tag] = fate{1, 1}
			} else {
				fates[tag] = fate{0, 0}
			}
		}
	}
	impulses := c.where("message.added", "role", "impulse")
	for tag, f := range fates {
		n := mentions(impulses, tag)
		c.hold(f.least <= n && n <= f.most, delivered, "the impulse or timer %s entered %d times, and should have %d to %d", tag, n, f.least, f.most)
	}
}

func (c *checker) liveCards(notices map[string]bool) {
	pushed := func(ids []string) []string {
		return slices.DeleteFunc(ids, func(id string) bool { return !strings.HasPrefix(id, cardPrefix) })
	}
	first := pushed(slices.Sorted(maps.Keys(c.devices[0].cards)))
	for _, d := range c.devices {
		live := pushed(slices.Sorted(maps.Keys(d.cards)))
		c.hold(slices.Equal(live, first), agreed, "one device shows %v, and another %v", first, live)
		c.hold(len(d.revived) == 0, agreed, "%v came back", d.revived)
		own := slices.DeleteFunc(live, func(id string) bool { return d.cards[id].Everyone })
		stored := pushed(slices.Sorted(maps.Keys(c.cards)))
		c.hold(slices.Equal(own, stored), agreed, "a device shows %v, and %v are stored", own, stored)
		for id := range d.gone {
			c.hold(!slices.Contains(first, id), agreed, "%s left one device, and shows on another", id)
		}
	}
	for id := range c.dismissed {
		c.hold(!c.cards[id], agreed, "%s was dismissed, and is stored", id)
	}
	for id, live := range notices {
		c.hold(slices.Contains(first, id) == live || live && c.unwanted[id], agreed, "%s should show: %t", id, live)
	}
}
