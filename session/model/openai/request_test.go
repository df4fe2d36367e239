package openai_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/tool"
)

func toolSet(names ...string) *tool.Set {
	var tools []*tool.Tool
	for _, name := range names {
		tools = append(tools, &tool.Tool{Descriptor: tool.Descriptor{
			Name: name, Description: "A tool.", Parameters: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}}}`),
		}})
	}
	return tool.NewSet(tools...)
}

// answer adds a reply to a request's history as a session would, with a result for each call.
func answer(req *model.Request, reply model.Reply, result ...events.Block) {
	results := model.Message{Role: model.Tool}
	for i := range reply.Content {
		if b := &reply.Content[i]; b.Type == events.BlockToolCall {
			b.Call = fmt.Sprintf("own%d_%d", len(req.Messages), i)
			results.Content = append(results.Content, events.Block{Type: events.BlockToolResult, Call: b.Call, Tool: b.Tool, Content: result})
		}
	}
	req.Messages = append(req.Messages, model.Message{Role: model.Assistant, Content: reply.Content}, results)
}

func wantSent(t *testing.T, r *standin.Request, path, want string) {
	t.Helper()
	if got := gjson.GetBytes(r.Body, path).String(); got != want {
		t.Errorf("%s is %s, want %s", path, got, want)
	}
}

func TestToolNamesTravelAsAliases(t *testing.T) {
	set := toolSet("cal.list", "cal_list", strings.Repeat("n", 100))
	chat, m := serve(t, script{standin.Call("a", set.Alias("cal.list"), "{}"), standin.Call("b", "no such tool!", "oops")})
	req := model.Request{
		Instructions: "Be brief.", Messages: []model.Message{user(events.Text("hi"))},
		Tools: set, ToolChoice: tool.Choice{Mode: tool.Required, Tool: "cal.list"},
	}
	_, done := ask(t, m, req)
	if got := describe(done.Reply); got != "cal.list{} no such tool!oops" {
		t.Fatalf("got %s (%v)", got, done.Err)
	}
	wantSent(t, chat.Request(0), "tool_choice.function.name", set.Alias("cal.list"))
	wantSent(t, chat.Request(0), "tools.#.function.parameters.type", `["object","object","object"]`)

	answer(&req, done.Reply)
	req.ToolChoice = tool.Choice{Mode: tool.None}
	ask(t, m, req)
	wantSent(t, chat.Request(1), "tool_choice", "none")
	wantSent(t, chat.Request(1), "messages.#.content", `["Be brief.","hi",null,"[no output]","[no output]"]`)
	wantSent(t, chat.Request(1), "messages.2.tool_calls.1.function.arguments", `{"invalid_arguments":"oops"}`)
}

func TestProviderDataGoesBackOnlyToItsProvider(t *testing.T) {
	const extra = `{"google":{"thought_signature":"sig1"}}`
	chat, m := serve(t, script{
		standin.Delta(`{"reasoning_content":"hm"}`),
		standin.Delta(`{"tool_calls":[{"index":0,"id":"call_0","function":{"name":"w"},"extra_content":` + extra + `},{"index":1,"function":{"name":"w"}}]}`),
	})
	req := model.Request{Messages: []model.Message{user(events.Text("hi"))}}
	for range 3 {
		_, done := ask(t, m, req)
		answer(&req, done.Reply, events.Text("ok"))
	}
	wantSent(t, chat.Request(2), "messages.#.tool_call_id", `["call_0","own1_2","own3_1","own3_2"]`)
	wantSent(t, chat.Request(2), "messages.4.tool_calls.0.extra_content", extra)
	wantSent(t, chat.Request(2), "messages.4.reasoning_content", "hm")

	req.Messages = req.Messages[:3]
	reasoning, call := req.Messages[1].Content[0].Opaque, req.Messages[1].Content[1].Opaque
	reasoning.Provider = "another"
	call.Data = []byte(strings.Replace(string(call.Data), "127.0.0.1", "another.example", 1))
	ask(t, m, req)
	wantSent(t, chat.Request(3), "messages.1.[reasoning_content,tool_calls.0.extra_content,tool_calls.0.id]", `["own1_1"]`)
}

func TestEachBlockIsSentOrReplacedWithNotice(t *testing.T) {
	inline := func(kind events.BlockType, mediaType, data string) events.Block {
		return events.Block{Type: kind, Source: &events.Source{Type: events.SourceBase64, MediaType: mediaType, Data: []byte(data)}}
	}
	heard := inline(events.BlockAudio, "audio/ogg", "abc")
	heard.Text = "private words"
	for name, c := range map[string]struct {
		block  events.Block
		want   string
		notice bool
	}{
		"image":      {inline(events.BlockImage, "Image/PNG", "abc"), `"url":"data:image/png;base64,YWJj"`, false},
		"image URL":  {events.Block{Type: events.BlockImage, Source: &events.Source{Type: events.SourceURL, URL: "https://a.example/i"}}, `"url":"https://a.example/i"`, false},
		"audio":      {inline(events.BlockAudio, "audio/mpeg", "abc"), `{"data":"YWJj","format":"mp3"}`, false},
		"PDF":        {inline(events.BlockDocument, "application/pdf", "abc"), `"file_data":"data:application/pdf;base64,YWJj"`, false},
		"file id":    {events.Block{Type: events.BlockDocument, Source: &events.Source{Type: events.SourceFile, ID: "f1"}}, `"file_id":"f1"`, false},
		"CSV":        {inline(events.BlockDocument, "text/csv; charset=utf-8", "\ufeffa,b"), `[document]\na,b`, false},
		"JSON":       {events.Block{Type: events.BlockJSON, JSON: json.RawMessage(`{"a":1}`)}, `{\"a\":1}`, false},
		"transcript": {heard, `[audio transcript]\nprivate words`, true},
		"video":      {inline(events.BlockVideo, "video/mp4", "abc"), "Left out: video video/mp4", true},
		"binary":     {inline(events.BlockDocument, "application/zip", "\xff"), "Left out: document", true},
	} {
		t.Run(name, func(t *testing.T) {
			chat, m := serve(t, script{standin.Text("ok")})
			var log strings.Builder
			req := model.Request{Messages: []model.Message{user(c.block)}, Logger: slog.New(slog.NewTextHandler(&log, nil))}
			call := events.Block{Type: events.BlockToolCall, Tool: "w"}
			answer(&req, model.Reply{Content: []events.Block{call, call}}, c.block)
			ask(t, m, req)
			if body := string(chat.Request(0).Body); strings.Count(body, c.want) != 3 {
				t.Errorf("want %s for the user and both results, in %s", c.want, body)
			}
			if strings.Contains(log.String(), "replaced a block") != c.notice || strings.Contains(log.String(), "private") {
				t.Errorf("logged %q", &log)
			}
		})
	}
}
