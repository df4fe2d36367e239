package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// A Script is the answer to one request. It can be played many times, also at once.
type Script []Step

// A Step is one thing that the stand-in does.
type Step func(*stream)

// Text sends a text delta for each piece.
func Text(pieces ...string) Step {
	return func(s *stream) {
		for _, piece := range pieces {
			Delta(`{"content":` + quote(piece) + `}`)(s)
		}
	}
}

// Call sends a tool call: its id and name, and then its arguments in two pieces.
func Call(id, name, arguments string) Step {
	return func(s *stream) {
		Delta(fmt.Sprintf(`{"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]}`,
			s.calls, quote(id), quote(name)))(s)
		runes := []rune(arguments)
		for _, piece := range [][]rune{runes[:len(runes)/2], runes[len(runes)/2:]} {
			Delta(fmt.Sprintf(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, s.calls, quote(string(piece))))(s)
		}
		s.calls++
	}
}

// Delta sends a chunk whose delta is the given JSON.
func Delta(delta string) Step {
	return func(s *stream) {
		s.deltas++
		s.choice(delta, "null")
	}
}

// Chunk sends one event with the given data.
func Chunk(data string) Step { return Raw("data: " + data + "\n\n") }

// Raw sends bytes as they are, such as the comment ": keep-alive\n\n".
func Raw(bytes string) Step {
	return func(s *stream) {
		if !s.begun {
			s.begun = true
			s.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		}
		_, _ = io.WriteString(s.w, bytes) // a hang-up shows in ctx
		s.w.(http.Flusher).Flush()
	}
}

// Wait pauses until release is closed or sent to, or the client hangs up.
func Wait(release <-chan struct{}) Step {
	return func(s *stream) {
		select {
		case <-release:
		case <-s.ctx.Done():
		}
	}
}

// Hold keeps the stream open and silent until the client hangs up.
func Hold() Step { return Wait(nil) }

// Sleep pauses for a time, or until the client hangs up.
func Sleep(d time.Duration) Step {
	return func(s *stream) {
		select {
		case <-time.After(d):
		case <-s.ctx.Done():
		}
	}
}

// Do calls f when its turn comes, and plays the step that it returns, if any.
func Do(f func() Step) Step {
	return func(s *stream) {
		if step := f(); step != nil {
			step(s)
		}
	}
}

// Finish ends the reply properly, with a reason such as "length".
func Finish(reason string) Step {
	return func(s *stream) {
		s.choice("{}", quote(reason))
		if s.req.StreamOptions.IncludeUsage {
			s.chunk(fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":%d,"total_tokens":%d}`,
				s.deltas, 10+s.deltas))
		}
		Chunk("[DONE]")(s)
		s.ended = true
	}
}

// Status answers with an HTTP error, so it comes before any output. Headers are
// names and values in turn. Clients retry 429 and 5xx: "Retry-After-Ms", "1"
// makes that quick, and "X-Should-Retry", "false" stops it.
func Status(code int, message string, headers ...string) Step {
	return func(s *stream) {
		s.w.Header().Set("Content-Type", "application/json")
		for i := 0; i < len(headers); i += 2 {
			s.w.Header().Set(headers[i], headers[i+1])
		}
		s.w.WriteHeader(code)
		_, _ = fmt.Fprintf(s.w, `{"error":{"message":%s,"type":"invalid_request_error","param":null,"code":null}}`, quote(message))
		s.ended = true
	}
}

// End ends the response where it is, with no finish reason or [DONE].
func End() Step { return func(s *stream) { s.ended = true } }

// Drop breaks the connection.
func Drop() Step { return func(*stream) { panic(http.ErrAbortHandler) } }

type stream struct {
	ctx           context.Context
	w             http.ResponseWriter
	req           *Request
	begun, ended  bool
	calls, deltas int
}

func (s *stream) play(script Script) {
	for _, step := range script {
		if step(s); s.ended {
			return
		}
		if s.ctx.Err() != nil {
			close(s.req.cancelled)
			return
		}
	}
	if s.calls > 0 {
		Finish("tool_calls")(s)
	} else {
		Finish("stop")(s)
	}
}

func (s *stream) choice(delta, reason string) {
	if !s.begun {
		s.chunk(`"choices":[{"index":0,"delta":{"role":"assistant","content":"","refusal":null},"logprobs":null,"finish_reason":null}],"usage":null`)
	}
	s.chunk(`"choices":[{"index":0,"delta":` + delta + `,"logprobs":null,"finish_reason":` + reason + `}],"usage":null`)
}

// chunk has all the fields of a real one, so that it costs as much to parse.
func (s *stream) chunk(fields string) {
	Chunk(`{"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1767225600,"model":` +
		quote(s.req.Model) + `,"service_tier":"default","system_fingerprint":"fp_0123456789",` + fields + `}`)(s)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
