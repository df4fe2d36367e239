package standin

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// messagesCheck goes through a request of the Messages API.
type messagesCheck struct {
	*Request
	bound     binding
	documents int64
	searching map[string]bool // server tool uses that have no result yet
	canSearch bool
	opening   string // the type of the first block of the assistant's turn
}

func acceptMessages(s *stream) (dialect, error) {
	c := &messagesCheck{Request: s.req, bound: binding{sha256.New()}, searching: map[string]bool{}}
	body := gjson.ParseBytes(c.Body)
	c.Model, c.Stream = body.Get("model").Str, body.Get("stream").Bool()
	c.bound.add("system", object{"text": body.Get("system.#.text").Value(), "tools": body.Get("tools").Value()})
	for _, text := range body.Get("system.#.text").Array() {
		c.addPart("system", Part{"text", text.Str})
	}
	for _, t := range body.Get("tools").Array() {
		if schema, ok := t.Get("input_schema").Value().(object); ok {
			c.addTool(t.Get("name").Str, t.Get("description").Str, schema)
		} else if c.canSearch = true; !t.Get("type").Exists() {
			return nil, errors.New("a tool has no input_schema")
		}
	}
	list := body.Get("messages").Array()
	for i, m := range list {
		if err := c.message(m.Get("role").Str, m.Get("content").Array()); err != nil {
			return nil, fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	last, choice := body.Get(fmt.Sprintf("messages.%d", len(list)-1)), body.Get("tool_choice.type").Str
	lastBlock := last.Get("content|@reverse|0.type").Str
	budgeted := body.Get("thinking.type").Str == "enabled"
	switch {
	case !gjson.ValidBytes(c.Body) || c.Header.Get("Anthropic-Version") == "" || body.Get("max_tokens").Int() <= 0:
		return nil, errors.New("a request needs JSON, anthropic-version and max_tokens")
	case body.Get("[temperature,top_p,top_k]").Raw != "[]":
		return nil, errors.New("temperature, top_p and top_k are gone")
	case body.Get("messages.0.role").Str != "user":
		return nil, errors.New("the first message must be the user's")
	case last.Get("role").Str == "assistant" && lastBlock != "server_tool_use" && lastBlock != "web_search_tool_result":
		return nil, errors.New("this model takes no prefill")
	case len(c.searching) > 0 && lastBlock != "server_tool_use" && lastBlock != "tool_result":
		return nil, errors.New("a server tool's use has no result")
	case body.Get("tool_choice").Exists() && (!body.Get("tools.0").Exists() || !slices.Contains([]string{"auto", "any", "tool", "none"}, choice)):
		return nil, errors.New("tool_choice needs tools and a known type")
	case budgeted && (choice == "any" || choice == "tool"):
		return nil, errors.New("thinking cannot go with a forced call")
	case budgeted && c.opening != "" && c.opening != "thinking":
		return nil, errors.New("with thinking on, the turn must begin with it")
	}
	return &messages{stream: s, bound: c.bound}, errors.Join(c.check(), c.checkChoice(body.Get("tool_choice.name")))
}

func (r *Request) checkChoice(name gjson.Result) error {
	if name.Exists() && !slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.Function.Name == name.Str }) {
		return errors.New("tool_choice names no tool")
	}
	return nil
}

func (c *messagesCheck) message(role string, blocks []gjson.Result) error {
	if len(blocks) == 0 || blocks[len(blocks)-1].Get("type").Str == "thinking" {
		return errors.New("no content, or it ends in thinking")
	}
	if first := blocks[0].Get("type").Str; role == "user" && first != "tool_result" {
		c.opening = ""
	} else if role == "assistant" && c.opening == "" {
		c.opening = first
	}
	for _, b := range blocks {
		if err := c.block(role, b); err != nil {
			return err
		}
		whole, _ := b.Value().(object)
		c.bound.add(role, whole)
	}
	return nil
}

func (c *messagesCheck) block(role string, b gjson.Result) error {
	switch kind := b.Get("type").Str; role + " " + kind {
	case "assistant thinking":
		if b.Get("signature").Str != c.bound.sign(b.Get("thinking").Str) {
			return errors.New("a thinking block's signature does not match it and all that is before it")
		}
	case "assistant redacted_thinking":
	case "assistant tool_use":
		if !b.Get("input").IsObject() || !toolName.MatchString(b.Get("id").Str) {
			return errors.New("a tool_use has a bad id, or input that is no object")
		}
		c.addCall(b.Get("id").Str, b.Get("name").Str, b.Get("input").Raw)
	case "assistant server_tool_use":
		if c.searching[b.Get("id").Str] = true; !c.canSearch {
			return errors.New("a server tool is used that is not on offer")
		}
	case "assistant web_search_tool_result":
		if !c.searching[b.Get("tool_use_id").Str] || b.Get("content.0.encrypted_content").Str != "sealed-page" {
			return errors.New("a search result has no use before it, or was changed")
		}
		delete(c.searching, b.Get("tool_use_id").Str)
	case "user tool_result":
		result := Message{Role: "tool", ToolCallID: b.Get("tool_use_id").Str}
		for _, inner := range b.Get("content").Array() {
			p, err := c.part(inner)
			if err != nil {
				return err
			}
			result.Content = append(result.Content, Part{"text", p.Text + strings.TrimPrefix(p.Type, "text")})
		}
		c.Messages = append(c.Messages, result)
	default:
		p, err := c.part(b)
		c.addPart(role, p)
		return err
	}
	return nil
}

func (c *messagesCheck) part(b gjson.Result) (Part, error) {
	kind, source := b.Get("type").Str, b.Get("source")
	switch form := kind + " " + source.Get("type").Str + " " + source.Get("media_type").Str; {
	case kind == "text" && strings.TrimSpace(b.Get("text").Str) == "":
		return Part{}, errors.New("blank text")
	case kind == "text":
		for _, index := range b.Get("citations.#.document_index").Array() {
			if index.Int() >= c.documents {
				return Part{}, errors.New("a citation is of no document")
			}
		}
		return Part{"text", b.Get("text").Str}, nil
	case source.Get("type").Str == "url" && !strings.HasPrefix(source.Get("url").Str, "https://"),
		source.Get("type").Str == "file" && !strings.HasPrefix(source.Get("file_id").Str, "file_"),
		kind == "image" && len(source.Get("data").Str) > 5<<20:
		return Part{}, errors.New("a source cannot be read")
	case slices.Contains([]string{"image url ", "image file ", "image base64 image/png", "image base64 image/jpeg", "image base64 image/gif", "image base64 image/webp"}, form):
		return Part{Type: "image_url"}, nil
	case slices.Contains([]string{"document url ", "document file ", "document base64 application/pdf", "document text text/plain"}, form):
		c.documents++
		return Part{Type: "file"}, nil
	default:
		return Part{}, fmt.Errorf("a message cannot hold %q", form)
	}
}
