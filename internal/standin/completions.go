package standin

import (
	"encoding/json"
	"fmt"
)

// completions writes a reply of the Chat Completions API.
type completions struct{ *stream }

func acceptCompletions(s *stream) (dialect, error) {
	if err := json.Unmarshal(s.req.Body, s.req); err != nil {
		return nil, err
	}
	return completions{s}, s.req.check()
}

func (c completions) text(piece string)  { c.choice(`{"content":`+quote(piece)+`}`, "null") }
func (c completions) think(text string)  { c.choice(`{"reasoning_content":`+quote(text)+`}`, "null") }
func (c completions) refuse(text string) { c.choice(`{"refusal":`+quote(text)+`}`, "null") }

func (c completions) overloaded() {
	Chunk(`{"error":{"message":"Overloaded","type":"server_error"}}`)(c.stream)
}

func (c completions) call(id, name string, arguments ...string) {
	c.choice(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]}`, c.calls, quote(id), quote(name)), "null")
	for _, piece := range arguments {
		c.choice(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, c.calls, quote(piece)), "null")
	}
}

func (c completions) finish(reason string) {
	c.choice("{}", quote(reason))
	if c.req.StreamOptions.IncludeUsage {
		c.chunk(fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":%d,"total_tokens":%d}`, c.deltas, 10+c.deltas))
	}
	Chunk("[DONE]")(c.stream)
}

func (c completions) choice(delta, reason string) {
	if !c.begun {
		c.chunk(`"choices":[{"index":0,"delta":{"role":"assistant","content":"","refusal":null},"logprobs":null,"finish_reason":null}],"usage":null`)
	}
	c.chunk(`"choices":[{"index":0,"delta":` + delta + `,"logprobs":null,"finish_reason":` + reason + `}],"usage":null`)
}

// chunk has all the fields of a real one, so that it costs as much to parse.
func (c completions) chunk(fields string) {
	Chunk(`{"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1767225600,"model":` +
		quote(c.req.Model) + `,"service_tier":"default","system_fingerprint":"fp_0123456789",` + fields + `}`)(c.stream)
}
