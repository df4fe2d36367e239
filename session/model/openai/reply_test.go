package openai_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/openai"
)

func describe(r model.Reply) string {
	var words []string
	for _, b := range r.Content {
		if b.Type == events.BlockToolCall {
			words = append(words, b.Tool+string(b.Arguments))
		} else {
			words = append(words, string(b.Type)+":"+b.Text)
		}
	}
	return strings.TrimSpace(strings.Join(words, " ") + " " + string(r.Cut))
}

func TestCallsAreToldApartHoweverTheyAreMarked(t *testing.T) {
	const (
		oslo, lima = `"arguments":"{\"city\":\"Oslo\"}"`, `"arguments":"{\"city\":\"Lima\"}"`
		head, tail = `"arguments":"{\"city\":"`, `"arguments":"\"Oslo\"}"`
		w          = `"name":"w",`
		one, both  = `w{"city":"Oslo"}`, `w{"city":"Oslo"} w{"city":"Lima"}`
	)
	for name, c := range map[string]struct {
		entries []string // marks, and the function's fields, in turn
		want    string
	}{
		"no index":           {[]string{`"id":"a",`, w + oslo, `"id":"b",`, w + lima}, both},
		"both index 0":       {[]string{`"index":0,"id":"a",`, w + oslo, `"index":0,"id":"b",`, w + lima}, both},
		"no id":              {[]string{`"index":0,`, w + oslo, `"index":1,`, w + lima}, both},
		"neither":            {[]string{``, w + oslo, ``, w + lima}, both},
		"neither, in pieces": {[]string{``, w + oslo, ``, `"name":"w"`, ``, lima}, both},
		"one id for both":    {[]string{`"index":0,"id":"a",`, w + oslo, `"index":1,"id":"a",`, w + lima}, both},
		"first index 1":      {[]string{`"index":1,"id":"a",`, w + oslo, `"index":2,"id":"b",`, w + lima}, both},
		"bare fragment":      {[]string{`"id":"a",`, w + head, ``, tail, `"id":"b",`, w + lima}, both},
		"interleaved":        {[]string{`"index":0,"id":"a",`, w + head, `"index":1,"id":"b",`, w + lima, `"index":0,`, tail}, both},
		"interleaved by id":  {[]string{`"id":"a",`, w + head, `"id":"b",`, w + lima, `"id":"a",`, tail}, both},
		"same call twice":    {[]string{`"index":0,"id":"a",`, w + oslo, `"index":0,"id":"b",`, w + oslo}, one + " " + one},
		"name repeated":      {[]string{`"index":0,"id":"a",`, w + head, `"index":0,"id":"a",`, w + tail, `"index":0,"id":"a",`, w + `"arguments":""`}, one},
		"id for each piece":  {[]string{`"index":0,"id":"a",`, w + head, `"index":0,"id":"b",`, tail}, one},
		"index each piece":   {[]string{`"index":0,"id":"a",`, w + head, `"index":1,`, tail}, one},
		"restated":           {[]string{`"index":0,"id":"a",`, w + head, `"index":0,`, tail, `"index":0,"id":"a",`, w + oslo}, one},
		"placeholder":        {[]string{`"index":0,"id":"a",`, w + `"arguments":"{}"`, `"index":0,`, oslo}, one},
		"nulls":              {[]string{`"index":0,"id":"a",`, w + `"arguments":null`, `"index":null,"id":null,`, `"name":null,` + oslo}, one},
		"an object":          {[]string{`"id":"a",`, w + `"arguments":{"city":"Oslo"}`}, one},
		"braces in a string": {[]string{`"id":"a",`, w + `"arguments":"{\"a\":\"\\\"}"`, ``, `"arguments":"{\"}"`}, `w{"a":"\"}{"}`},
		"no arguments":       {[]string{`"id":"a",`, `"name":"w"`, `"id":"b",`, `"name":"w"`}, "w{} w{}"},
		"not JSON":           {[]string{`"id":"a",`, w + `"arguments":"Oslo"`}, "wOslo"},
	} {
		t.Run(name, func(t *testing.T) {
			var s script
			for i := 0; i < len(c.entries); i += 2 {
				s = append(s, standin.Delta(`{"tool_calls":[{`+c.entries[i]+`"function":{`+c.entries[i+1]+`}}]}`))
			}
			_, m := serve(t, s)
			if _, done := ask(t, m, model.Request{}); describe(done.Reply) != c.want {
				t.Fatalf("got %s (%v), want %s", describe(done.Reply), done.Err, c.want)
			}
		})
	}
}

func TestBentStreamsAreRead(t *testing.T) {
	const hi = `{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`
	raw := func(body string) script { return script{standin.Raw(body), standin.End()} }
	for name, c := range map[string]struct {
		script script
		want   string
	}{
		"BOM and CRLF":      {raw("\ufeffdata:" + hi + "\r\n\r\ndata:[DONE]\r\n\r\n"), "text:hi"},
		"no last line":      {raw("event: chunk\nid: 1\ndata: " + hi), "text:hi"},
		"no blank lines":    {raw("data: " + hi + "\ndata: [DONE]\n"), "text:hi"},
		"several lines":     {raw("data: " + strings.Replace(hi, ",", ",\ndata: ", 1) + "\n\n"), "text:hi"},
		"not streamed":      {raw("{\n\"choices\": [{\"message\": {\"content\": \"hi\"},\n\n\"finish_reason\": \"stop\"}]}"), "text:hi"},
		"no finish reason":  {script{standin.Text("hi"), standin.Chunk("[DONE]")}, "text:hi"},
		"broken at the end": {script{standin.Chunk(hi), standin.Drop()}, "text:hi"},
		"nulls": {script{
			standin.Chunk(`{"choices":null,"error":null}`), standin.Chunk(`{"choices":[{"delta":null,"finish_reason":""}]}`),
			standin.Delta(`{"content":null,"tool_calls":null,"function_call":null,"refusal":null}`), standin.Text("hi"),
		}, "text:hi"},
		"reasoning":      {script{standin.Delta(`{"reasoning":"hm"}`), standin.Text("hi")}, "reasoning:hm text:hi"},
		"both fields":    {script{standin.Delta(`{"reasoning_content":"hm","reasoning":"hm"}`)}, "reasoning:hm"},
		"parts":          {script{standin.Delta(`{"content":[{"thinking":[{"text":"hm"}]},{"type":"text","text":"hi"}]}`)}, "reasoning:hm text:hi"},
		"refusal":        {script{standin.Text("I "), standin.Delta(`{"refusal":"cannot"}`)}, "text:I  refusal:cannot"},
		"legacy call":    {script{standin.Delta(`{"function_call":{"name":"w","arguments":"{}"}}`)}, "w{}"},
		"filtered":       {script{standin.Text("hi"), standin.Finish("content_filter")}, "text:hi content_filter"},
		"cut in a call":  {script{standin.Call("a", "w", "{}"), standin.Call("b", "w", `{"ci`), standin.Finish("length")}, "w{} output_limit"},
		"half character": {script{standin.Delta(`{"content":"a\ud83d"}`)}, "text:a\ufffd"},
		"a backslash":    {script{standin.Text(`\ud83d`, "!")}, `text:\ud83d!`},
	} {
		t.Run(name, func(t *testing.T) {
			_, m := serve(t, c.script)
			if _, done := ask(t, m, model.Request{}); describe(done.Reply) != c.want {
				t.Fatalf("got %q (%v), want %q", describe(done.Reply), done.Err, c.want)
			}
		})
	}
}

func TestUsageIsTakenFromAnywhere(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":9,"completion_tokens":4,"prompt_tokens_details":{"cached_tokens":3},"completion_tokens_details":{"reasoning_tokens":2}}`
	want := events.Usage{InputTokens: 9, OutputTokens: 4, CachedTokens: 3, Extensions: map[string]int64{"reasoning_tokens": 2}}
	for _, fields := range []string{usage, `"choices":[{"delta":{},` + usage + `}]`, `"x_groq":{` + usage + `}`} {
		_, m := serve(t, script{
			standin.Chunk(`{"usage":{"prompt_tokens":9,"completion_tokens":1}}`), standin.Chunk("{" + fields + "}"),
			standin.Chunk(`{"usage":{"prompt_tokens":0}}`), standin.Text("hi"), standin.Chunk("[DONE]"),
		})
		if _, done := ask(t, m, model.Request{}); !reflect.DeepEqual(done.Reply.Usage, want) {
			t.Errorf("%s gave %+v", fields, done.Reply.Usage)
		}
	}
}

func TestALongLinePassesAndOneOverTheCapFails(t *testing.T) {
	long := strings.Repeat("x", model.MaxReplyBytes)
	_, m := serve(t, script{standin.Text(long)}, script{standin.Text(long + "x")}, script{standin.Raw("data: " + strings.Repeat(long, 4))})
	if text, done := ask(t, m, model.Request{}); text != long {
		t.Fatalf("got %d bytes, %v", len(text), done.Err)
	}
	for _, words := range []string{"4 MiB", "16 MiB"} {
		_, done := ask(t, m, model.Request{})
		wantError(t, done.Err, events.CodeOutputLimit, words)
	}
}

func TestTextSurvivesAnySplit(t *testing.T) {
	scripts := make(chan script, 1)
	chat := standin.NewChat(t, func(*standin.Request) script { return <-scripts })
	m := open(t, openai.Config{BaseURL: chat.URL})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringOfN(rapid.RuneFrom([]rune("au\\\"\n é€😀𝄞")), 1, 20, -1).Draw(t, "text")
		var units []string // the smallest pieces that a server can put in a JSON string
		for _, r := range want {
			if r == '\\' || r == '"' || r == '\n' || rapid.Bool().Draw(t, "escaped") {
				for _, u := range utf16.Encode([]rune{r}) {
					units = append(units, fmt.Sprintf(`\u%04x`, u))
				}
				continue
			}
			for _, b := range []byte(string(r)) {
				units = append(units, string([]byte{b}))
			}
		}
		var body string
		for len(units) > 0 {
			n := rapid.IntRange(1, len(units)).Draw(t, "units")
			piece := strings.Join(units[:n], "")
			body += `data: {"choices":[{"delta":{"content":"` + piece + `","tool_calls":[{"index":0,"function":{"name":"w","arguments":"` + piece + `"}}]}}]}` + "\r\n\r\n"
			units = units[n:]
		}
		var s script
		for len(body) > 0 {
			n := rapid.IntRange(1, len(body)).Draw(t, "bytes")
			s, body = append(s, standin.Raw(body[:n])), body[n:]
		}
		scripts <- s
		text, done := ask(t, m, model.Request{})
		if text != want {
			t.Fatalf("got %q (%v)", text, done.Err)
		}
		if trimmed := strings.TrimSpace(want); trimmed != "" && string(done.Reply.Content[1].Arguments) != trimmed {
			t.Fatalf("got arguments %q", done.Reply.Content[1].Arguments)
		}
	})
}
