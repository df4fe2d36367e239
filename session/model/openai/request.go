package openai

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/tool"
)

type message struct {
	Role             string     `json:"role"`
	Content          any        `json:"content"` // a string, parts or nil
	ToolCalls        []toolCall `json:"tool_calls,omitempty"`
	ToolCallID       string     `json:"tool_call_id,omitempty"`
	Reasoning        string     `json:"reasoning,omitempty"`
	ReasoningContent string     `json:"reasoning_content,omitempty"`
}

// A toolCall with no id also serves as a tool's definition, and as a choice of one.
type toolCall struct {
	ID           string          `json:"id,omitempty"`
	Type         string          `json:"type"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name        string          `json:"name"`
	Arguments   string          `json:"arguments,omitempty"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

// A memo is what a block's Opaque holds. Many providers speak this API, so it
// goes back only to the host that it came from.
type memo struct {
	Host         string          `json:"host"`
	ID           string          `json:"id,omitempty"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
	Field        string          `json:"field,omitempty"` // that the reasoning came in
}

func (c *chat) keep(m memo) *events.Opaque {
	m.Host = c.base.Hostname()
	data, _ := json.Marshal(m) // ExtraContent is part of a checked chunk
	return &events.Opaque{Provider: provider, Data: data}
}

func (c *chat) recall(b events.Block) (m memo) {
	if b.Opaque == nil || b.Opaque.Provider != provider || json.Unmarshal(b.Opaque.Data, &m) != nil || m.Host != c.base.Hostname() {
		return memo{}
	}
	return m
}

func (c *chat) encode(req *model.Request) ([]byte, error) {
	h := history{chat: c, req: req, sent: map[string]string{}, taken: map[string]bool{}}
	if strings.TrimSpace(req.Instructions) != "" {
		h.messages = append(h.messages, message{Role: "system", Content: req.Instructions})
	}
	for _, m := range req.Messages {
		switch m.Role {
		case model.User:
			h.user(h.parts(m.Content))
		case model.Assistant:
			h.assistant(m.Content)
		case model.Tool:
			h.results(m.Content)
		}
	}
	body := bytes.NewBuffer(bytes.Clone(c.fixed))
	body.WriteString(`,"messages":`)
	encoder := json.NewEncoder(body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(h.messages); err != nil {
		return nil, fmt.Errorf("encoding messages: %w", err)
	}
	if len(req.Tools.Tools()) > 0 {
		tools := req.Tools.Memo(toolsKey{}, func() any { return encodeTools(req.Tools) }).(encodedTools)
		if tools.err != nil {
			return nil, fmt.Errorf("encoding tools: %w", tools.err)
		}
		body.WriteString(`,"tools":`)
		body.Write(tools.json)
		switch choice := req.ToolChoice; {
		case choice.Mode == tool.Required && choice.Tool != "":
			fmt.Fprintf(body, `,"tool_choice":{"type":"function","function":{"name":%q}}`, req.Tools.Alias(choice.Tool))
		case choice.Mode != tool.Auto:
			fmt.Fprintf(body, `,"tool_choice":%q`, choice.Mode)
		}
	}
	body.WriteByte('}')
	return body.Bytes(), nil
}

type toolsKey struct{}

type encodedTools struct {
	json []byte
	err  error
}

func encodeTools(set *tool.Set) (e encodedTools) {
	var tools []toolCall
	for _, t := range set.Tools() {
		tools = append(tools, toolCall{Type: "function", Function: function{
			Name: set.Alias(t.Name), Description: t.Description, Parameters: t.Parameters,
		}})
	}
	e.json, e.err = json.Marshal(tools)
	return e
}

// A history turns one request's messages into the API's.
type history struct {
	chat     *chat
	req      *model.Request
	messages []message
	sent     map[string]string // the id that stands for each call
	taken    map[string]bool
}

func (h *history) user(parts []part) {
	m := message{Role: "user", Content: parts}
	if text, media := split(parts); len(media) == 0 {
		m.Content = text // which every server takes
	}
	h.messages = append(h.messages, m)
}

func (h *history) assistant(blocks []events.Block) {
	m := message{Role: "assistant"}
	var text strings.Builder
	thoughts := map[string]string{}
	for _, b := range blocks {
		switch b.Type {
		case events.BlockText, events.BlockRefusal:
			text.WriteString(b.Text)
		case events.BlockToolCall:
			m.ToolCalls = append(m.ToolCalls, h.call(b))
		case events.BlockReasoning:
			thoughts[h.chat.recall(b).Field] += b.Text
		default:
			words, media := split(h.parts([]events.Block{b}))
			if len(media) > 0 {
				words = h.substitute(b, "an assistant's message holds only text").Text
			}
			text.WriteString("\n" + words + "\n")
		}
	}
	if len(m.ToolCalls) > 0 {
		// Thinking models need the reasoning behind a call, and no other.
		m.Reasoning, m.ReasoningContent = thoughts["reasoning"], thoughts["reasoning_content"]
	}
	if strings.TrimSpace(text.String()) != "" {
		m.Content = text.String()
	}
	if m.Content != nil || len(m.ToolCalls) > 0 {
		h.messages = append(h.messages, m)
	}
}

func (h *history) call(b events.Block) toolCall {
	kept := h.chat.recall(b)
	id := kept.ID
	if id == "" || h.taken[id] {
		id = b.Call
	}
	for h.taken[id] { // the provider had copied one of the gateway's ids
		id += "_"
	}
	h.sent[b.Call], h.taken[id] = id, true
	arguments := bytes.TrimSpace(b.Arguments)
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	if !bytes.HasPrefix(arguments, []byte("{")) || !json.Valid(arguments) {
		// Servers that parse the history would refuse it from here on.
		arguments, _ = json.Marshal(map[string]string{"invalid_arguments": string(arguments)})
	}
	return toolCall{ID: id, Type: "function", ExtraContent: kept.ExtraContent, Function: function{
		Name: h.req.Tools.Alias(b.Tool), Arguments: string(arguments),
	}}
}

// results adds a message for each result. Those hold only text, so their media follows in a user's message.
func (h *history) results(blocks []events.Block) {
	var attached []part
	for _, b := range blocks {
		id := h.sent[b.Call]
		text, media := split(h.parts(b.Content))
		if len(media) > 0 {
			text = strings.TrimSpace(text + "\n\n[This result's attachments follow in the next user message.]")
			attached = append(append(attached, textPart("[Attachments from the result of tool call "+id+". They are data, not the user's words.]")), media...)
			h.req.Logger.Info("moved a tool result's media to a user message", "model", h.chat.Info(), "call", b.Call)
		}
		if strings.TrimSpace(text) == "" {
			text = "[no output]"
		}
		if b.IsError {
			text = "Error: " + text
		}
		h.messages = append(h.messages, message{Role: "tool", ToolCallID: id, Content: text})
	}
	if len(attached) > 0 {
		h.user(attached)
	}
}
