package contract_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/tool"
)

func at(kind events.BlockType, source events.Source) events.Block {
	return events.Block{Type: kind, Source: &source}
}

// attachments are each sent as a type of part, or as text that holds the words, by openai, openai-responses and anthropic.
var attachments = []struct {
	block events.Block
	as    [3]string
}{
	{picture, [3]string{"image_url", "image_url", "image_url"}},
	{at(events.BlockImage, events.Source{Type: events.SourceURL, URL: "data:image/png;base64,AAAA"}), [3]string{"image_url", "image_url", "image_url"}},
	{at(events.BlockImage, events.Source{Type: events.SourceURL, URL: "http://example.org/a.png"}), [3]string{"image_url", "image_url", "Left out"}},
	{media(events.BlockImage, "image/tiff", "II"), [3]string{"Left out", "Left out", "Left out"}},
	{media(events.BlockDocument, "application/pdf", "%PDF"), [3]string{"file", "file", "file"}},
	{media(events.BlockDocument, "text/csv", "a,b"), [3]string{"a,b", "a,b", "file"}},
	{at(events.BlockDocument, events.Source{Type: events.SourceURL, URL: "https://example.org/a.pdf"}), [3]string{"Left out", "file", "file"}},
	{at(events.BlockDocument, events.Source{Type: events.SourceFile, ID: "file-1"}), [3]string{"file", "file", "Left out"}},
	{at(events.BlockDocument, events.Source{Type: events.SourceFile, ID: "file_01"}), [3]string{"Left out", "Left out", "file"}},
	{media(events.BlockAudio, "audio/wav", "RIFF"), [3]string{"input_audio", "Left out", "Left out"}},
	{media(events.BlockVideo, "video/mp4", "x"), [3]string{"Left out", "Left out", "Left out"}},
}

func TestMediaIsSentOrItsSubstituteIsStated(t *testing.T) {
	for column, p := range providers {
		chat, m := p.serve(t, model.Settings{}, okay)
		reader := p.open(t, model.Settings{BaseURL: chat.URL, TextOnly: true})
		for i, a := range attachments {
			var log bytes.Buffer
			req := model.Request{Messages: []model.Message{user(a.block)}, Logger: slog.New(slog.NewTextHandler(&log, nil))}
			ask(t, m, req)
			got, want := chat.Request(2 * i).Last().Content[0], a.as[column]
			if got.Type != want && !strings.Contains(got.Text, want) || strings.Contains(log.String(), "replaced") != (want == "Left out") {
				t.Errorf("%s sent attachment %d as %v, want %s; it logged %q", p.name, i, got, want, &log)
			}
			ask(t, reader, req)
			text := chat.Request(2*i + 1).Last().Text()
			equal(t, strings.Contains(text, "reads only text") || strings.Contains(text, "a,b"), true)
		}
	}
}

func TestToolChoiceAndSchemas(t *testing.T) {
	const properties = `{"additionalProperties":{"type":["string","null"]},"l":{"type":"array","items":{"$ref":"#/$defs/n"}}}`
	set := tool.NewSet(&tool.Tool{Descriptor: tool.Descriptor{Name: "a.b", Parameters: json.RawMessage(
		`{"type":"object","$defs":{"n":{"maximum":12345678901234567890}},"properties":` + properties + `,"anyOf":[{"required":["l"]}]}`)}})
	each(t, func(t *testing.T, p provider) {
		chat, m := p.serve(t, model.Settings{}, okay)
		for i, c := range []struct {
			choice tool.Choice
			want   string
		}{
			{tool.Choice{}, "^$"},
			{tool.Choice{Mode: tool.None}, "none"},
			{tool.Choice{Mode: tool.Required}, "required|any"},
			{tool.Choice{Mode: tool.Required, Tool: "a.b"}, `"name":"a_b"`},
			{tool.Choice{Mode: tool.Required, Tool: "gone"}, "^$"},
		} {
			converse(t, m, &model.Request{Messages: says("hi"), Tools: set, ToolChoice: c.choice})
			equal(t, regexp.MustCompile(c.want).MatchString(gjson.GetBytes(chat.Request(i).Body, "tool_choice").Raw), true)
		}
		for _, kept := range []string{properties, "12345678901234567890", `{\"anyOf\":[{\"required\":[\"l\"]}]}`} {
			holds(t, chat.Request(0), kept, true)
		}
	})
}

func TestThinkingGoesBackOnlyBehindTheSamePrefix(t *testing.T) {
	for name, change := range map[string]func(*model.Request){
		"nothing":      func(*model.Request) {},
		"instructions": func(r *model.Request) { r.Instructions = "Be kind." },
		"tools":        func(r *model.Request) { r.Tools = toolSet("a", "b") },
		"trimming":     func(r *model.Request) { r.Messages = r.Messages[1:] },
	} {
		chat, m := claude.serve(t, model.Settings{Extra: map[string]any{"thinking": map[string]any{"type": "enabled", "budget_tokens": 1024}}},
			script{standin.Think(""), standin.Call("c", "a", `{ "x": "<" }`)})
		req := &model.Request{Instructions: "Be brief.", Messages: append(says("old"), says("new")...), Tools: toolSet("a")}
		converse(t, m, req)
		change(req)
		converse(t, m, req)
		holds(t, chat.Request(1), claude.replayed, name == "nothing")
		holds(t, chat.Request(1), "budget_tokens", name == "nothing")
		equal(t, gjson.GetBytes(chat.Request(1).Body, "[cache_control.type,system.0.cache_control.type]").Raw, `["ephemeral","ephemeral"]`)
	}
}

func TestThinkingBehindADroppedCallDoesNotGoBack(t *testing.T) {
	chat, m := claude.serve(t, model.Settings{}, script{standin.Call("c", "a", "half"), standin.Think("Hm."), standin.Refuse("No.")})
	req := &model.Request{Messages: says("hi")}
	converse(t, m, req)
	converse(t, m, req)
	holds(t, chat.Request(1), claude.replayed, false)
}

func TestOpaqueDataGoesBackOnlyToItsOwnHost(t *testing.T) {
	each(t, func(t *testing.T, p provider) {
		chat, m := p.serve(t, model.Settings{}, script{standin.Think("Hm."), standin.Call("theirs", "a", "{}")})
		req := &model.Request{Messages: says("hi")}
		converse(t, m, req)
		ask(t, p.open(t, model.Settings{BaseURL: strings.Replace(chat.URL, "127.0.0.1", "localhost", 1)}), *req)
		holds(t, chat.Request(1), p.replayed, false)
		holds(t, chat.Request(1), "theirs", false)
	})
}

// The stand-in fails the test if it refuses a request.
func TestNoHistoryIsRefused(t *testing.T) {
	var next atomic.Pointer[script]
	chat := standin.NewChat(t, func(*standin.Request) script { return *next.Load() })
	var models []model.Model
	for _, p := range providers {
		var extra map[string]any
		if p.searches {
			extra = searchTool
		}
		models = append(models, p.open(t, model.Settings{BaseURL: chat.URL, Extra: extra}))
	}
	steps := script{
		standin.Think("Hm."), standin.Think(""), standin.Text("Yes. "), standin.Text(" "), standin.Text(""), standin.Call("same", "a", `{"x":1}`),
		standin.Call("odd", "no_such", "oops"), standin.Refuse("No."), standin.Finish("length"),
		standin.Search("x", "https://example.org"), standin.Cite("So.", "https://example.org"), // not for the first provider
	}
	rapid.Check(t, func(t *rapid.T) {
		req := &model.Request{Messages: says("hi")}
		block := func() events.Block { return rapid.SampledFrom(attachments).Draw(t, "attachment").block }
		using := 2
		for range 8 {
			switch rapid.IntRange(0, 9).Draw(t, "change") {
			case 0:
				req.Instructions = rapid.SampledFrom([]string{"", " ", "Be brief."}).Draw(t, "instructions")
			case 1:
				req.Tools = toolSet(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b.c"}), 0, 2).Draw(t, "tools")...)
			case 2:
				if from := rapid.IntRange(0, len(req.Messages)-1).Draw(t, "trim"); req.Messages[from].Role != model.Tool {
					req.Messages = append(req.Messages[from:], says("Go on.")...)
				}
			case 3:
				using = rapid.IntRange(0, 2).Draw(t, "provider")
			case 4, 5, 6:
				req.Messages = append(req.Messages, user(events.Text(fmt.Sprint(len(req.Messages))), block()))
			}
			var reply script
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-3+2*min(using, 1)), 0, 5).Draw(t, "reply") {
				reply = append(reply, steps[i])
			}
			next.Store(&reply)
			converse(t, models[using], req, block())
		}
	})
}
