package core

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/tool"
)

// defaultHistory is the tokens of conversation that a request holds if no budget is set.
const defaultHistory = 32_000

// Cold gives the stored facts that must be passed to [State.Warmed] before a request, if there are any.
func (s *State) Cold(name string) (store.Range, bool) {
	c := s.session(name)
	r := store.Range{After: max(c.Tail-1, 0), Before: c.cold}
	return r, r.After+1 < r.Before
}

// Warmed puts the facts that [State.Cold] asked for in front of a session's history.
func (s *State) Warmed(name string, facts []store.Fact) error {
	var older session
	if err := older.replay(facts); err != nil {
		return err
	}
	c := s.session(name)
	c.history, c.cold = append(older.history, c.history...), 0
	for _, f := range c.reworded {
		c.reword(f)
	}
	c.reworded = nil
	return nil
}

// Request builds the model request that is wanted in a session, and names its agent.
func (s *State) Request(name string, now time.Time) (*model.Request, *Agent, error) {
	c := s.session(name).current()
	t, agent := c.turn, s.Agent(c.turn.caller.Agent)
	req, tokens, err := s.conversation(c, t.caller, now)
	if err != nil {
		return nil, agent, err
	}
	if req.ID = t.reply.id; t.rounds == 0 || agent.ToolChoice.Mode == tool.None {
		req.ToolChoice = agent.ToolChoice
	}
	t.reply.tools, t.reply.inputTokens = req.Tools, tokens
	return req, agent, nil
}

// Conversation is what a model would be told so far, in a device's session. Calls that are open have no result in it.
func (s *State) Conversation(d *Device, now time.Time) (*model.Request, error) {
	req, _, err := s.conversation(s.session(d.Session), d.Caller, now)
	return req, err
}

// conversation trims what the model sees to the budget, and never what is stored.
func (s *State) conversation(c *session, caller events.Caller, now time.Time) (req *model.Request, tokens int, err error) {
	agent := s.Agent(caller.Agent)
	req = &model.Request{Tools: s.toolsFor(caller)}
	if req.Instructions, err = agent.Instructions(caller, now); err != nil {
		return nil, 0, err
	}
	fixed := s.Estimate([]events.Block{events.Text(req.Instructions)}) + s.toolTokens(req.Tools)
	room := defaultHistory
	if agent.TokenBudget > 0 {
		room = agent.TokenBudget - fixed
	}
	used := s.trim(c, room)
	req.Messages = c.messages()
	if agent.TokenBudget > 0 && used > room {
		if req.Messages, used = s.squeeze(req.Messages, room); used > room {
			return nil, 0, events.Errorf(events.CodeOverLimit,
				"this turn does not fit the token budget of %d, of which the instructions and tools take %d: raise token_budget", agent.TokenBudget, fixed)
		}
	}
	return req, fixed + used, nil
}

func (s *State) toolTokens(set *tool.Set) int {
	return set.Memo(s.Policy, func() any {
		var blocks []events.Block
		for _, t := range set.Tools() {
			blocks = append(blocks, events.Block{Type: events.BlockJSON, Tool: t.Name, Text: t.Description, JSON: t.Parameters})
		}
		return s.Estimate(blocks)
	}).(int)
}

// trim drops the oldest exchanges once history is over room, and returns the tokens that are left.
// It drops a quarter at a time, so that most requests extend the last one and hit the provider's cache.
func (s *State) trim(c *session, room int) (used int) {
	for _, x := range c.history {
		if x.tokens == 0 {
			x.tokens = s.tokens(x.messages)
			if x.context != nil {
				x.tokens += s.Estimate([]events.Block{contextBlock(x.context), contextBlock(nil)})
			}
		}
		used += x.tokens
	}
	if used <= room || len(c.history) == 0 {
		return used
	}
	drop := 0
	for ; drop < len(c.history)-1 && used > room*3/4; drop++ {
		used -= c.history[drop].tokens
	}
	c.history = slices.Delete(c.history, 0, drop)
	c.Tail = c.history[0].first
	return used
}

func (s *State) tokens(messages []model.Message) (n int) {
	const framing = 4
	for _, m := range messages {
		n += framing + s.Estimate(m.Content)
	}
	return n
}

// squeeze cuts the longest texts of a turn that is over the budget by itself, until it fits or they are all short.
func (s *State) squeeze(messages []model.Message, room int) ([]model.Message, int) {
	squeezed, used := messages, s.tokens(messages)
	for longest := max(room, 0) * 4; used > room && longest >= 64; longest = longest * 3 / 4 {
		squeezed = rewrite(messages, func(b events.Block) events.Block {
			if text := b.Text + string(b.JSON); len(text) > longest && (b.Type == events.BlockText || b.Type == events.BlockJSON) {
				return events.Text(events.Cut(text, longest) + "\n[Cut to fit the token budget.]")
			}
			return b
		})
		used = s.tokens(squeezed)
	}
	return squeezed, used
}

// messages lays out the history, stating the device's context wherever it changes.
func (c *session) messages() []model.Message {
	messages := make([]model.Message, 0, 2*len(c.history))
	var context json.RawMessage
	for _, x := range c.history {
		first := len(messages)
		messages = append(messages, x.messages...)
		if len(x.messages) > 0 && !bytes.Equal(x.context, context) {
			context = x.context
			messages[first].Content = append([]events.Block{contextBlock(context)}, messages[first].Content...)
		}
	}
	return messages
}
