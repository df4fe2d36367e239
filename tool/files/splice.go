package files

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/unirealtime/unirealtime/events"
)

// A container is a JSON object or array as it was written. Changing one item leaves every other byte alone.
type container struct {
	open, close string // close has the space before the bracket
	items       []item
}

type item struct {
	lead  string // the space before it
	key   string // decoded; empty in an array
	label string // the key and colon, as written
	value string
	trail string // the space before the comma that follows
}

const jsonSpace = " \t\r\n"

// split takes valid JSON apart, and returns nil unless it opens with bracket.
func split(text, bracket string) *container {
	if !strings.HasPrefix(text, bracket) {
		return nil
	}
	c, at := &container{open: bracket}, 1
	decoder := json.NewDecoder(strings.NewReader(text))
	_, _ = decoder.Token()
	for decoder.More() {
		var it item
		if bracket == "{" {
			token, _ := decoder.Token()
			it.key, _ = token.(string)
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return nil
		}
		end := int(decoder.InputOffset())
		gap := text[at : end-len(value)]
		if len(c.items) > 0 {
			c.items[len(c.items)-1].trail, gap, _ = strings.Cut(gap, ",")
		}
		it.label, it.value = strings.TrimLeft(gap, jsonSpace), text[end-len(value):end]
		it.lead = gap[:len(gap)-len(it.label)]
		c.items, at = append(c.items, it), end
	}
	c.close = text[at:]
	return c
}

func (c *container) String() string {
	parts := make([]string, len(c.items))
	for i, it := range c.items {
		parts[i] = it.lead + it.label + it.value + it.trail
	}
	return c.open + strings.Join(parts, ",") + c.close
}

func (c *container) find(key string) int {
	return slices.IndexFunc(c.items, func(it item) bool { return it.key == key })
}

// get returns a member's JSON, or nothing.
func (c *container) get(key string) string {
	if i := c.find(key); i >= 0 {
		return c.items[i].value
	}
	return ""
}

// set changes a member, or adds it to an object that has others, in the order of keys that Jupyter writes.
func (c *container) set(key, value string) {
	if i := c.find(key); i >= 0 {
		c.items[i].value = value
		return
	}
	at := slices.IndexFunc(c.items, func(it item) bool { return it.key > key })
	if at < 0 {
		at = len(c.items)
	}
	c.items = slices.Insert(c.items, at, item{lead: c.items[0].lead, key: key, label: quote(key) + ": ", value: value})
}

func (c *container) remove(keys ...string) {
	c.items = slices.DeleteFunc(c.items, func(it item) bool { return slices.Contains(keys, it.key) })
}

func quote(text string) string {
	data, _ := events.JSON(text)
	return string(data)
}

// unquote reads a JSON string, or joins a list of them. Anything else is empty.
func unquote(value string) (text string) {
	var lines []string
	if json.Unmarshal([]byte(value), &text) != nil && json.Unmarshal([]byte(value), &lines) == nil {
		return strings.Join(lines, "")
	}
	return text
}
