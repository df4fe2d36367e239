package contract_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session/model"
)

func TestAReplyHasItsBlocksAndUsage(t *testing.T) {
	each(t, func(t *testing.T, p provider) {
		_, m := p.serve(t, model.Settings{}, script{
			standin.Think("Hm."), standin.Text("Tro", "msø <\"🙂\">"), standin.Call("a", "cal_list", `{"n":12345678901234567890}`), standin.Call("b", "cal_list", ""),
		})
		reply := converse(t, m, &model.Request{Messages: says("hi"), Tools: toolSet("cal.list")})
		equal(t, describe(reply), `reasoning Hm. | text Tromsø <"🙂"> | tool_call cal.list{"n":12345678901234567890} | tool_call cal.list{}`)
		equal(t, fmt.Sprint(reply.Usage.InputTokens, reply.Usage.OutputTokens), "10 8")
		if p.name != "openai" {
			equal(t, fmt.Sprint(reply.Usage.CachedTokens, reply.Usage.Extensions), "5 map[cache_write_tokens:1]")
		}
	})
}

func TestAReplyThatIsCutOrRefusedSaysSo(t *testing.T) {
	each(t, func(t *testing.T, p provider) {
		_, m := p.serve(t, model.Settings{},
			script{standin.Text("So"), standin.Call("a", "pay", `{"sum":1`), standin.Finish("length")},
			script{standin.Text("So"), standin.Finish("content_filter")},
			script{standin.Refuse("I cannot.")})
		for _, want := range []string{"text So" + string(events.CodeOutputLimit), "text So" + string(events.CodeContentFilter)} {
			reply := converse(t, m, &model.Request{Messages: says("hi")})
			equal(t, describe(reply)+string(reply.Cut), want)
		}
		equal(t, describe(converse(t, m, &model.Request{Messages: says("hi")})), "refusal I cannot.")
	})
}

func TestALongEventPassesUpToTheLimit(t *testing.T) {
	each(t, func(t *testing.T, p provider) {
		long := strings.Repeat("x", 2<<20)
		_, m := p.serve(t, model.Settings{}, script{standin.Text(long)}, script{standin.Text(long, long, "x"), standin.Hold()})
		text, done := ask(t, m, model.Request{Messages: says("hi")})
		equal(t, text == long && done.Err == nil, true)
		_, done = ask(t, m, model.Request{Messages: says("hi")})
		equal(t, errors.Is(done.Err, events.CodeOutputLimit), true)
	})
}

func TestRetriesComeOnlyBeforeText(t *testing.T) {
	each(t, func(t *testing.T, p provider) {
		t.Parallel()
		_, m := p.serve(t, model.Settings{}, script{standin.Status(529, "busy", "Retry-After-Ms", "1")}, script{standin.Think("Hm."), standin.Overloaded()}, okay)
		equal(t, describe(converse(t, m, &model.Request{Messages: says("hi")})), "text Okay.")

		for requests, wait := range map[int]string{3: "1", 1: "60000"} {
			chat, m := p.serve(t, model.Settings{APIKey: "the-secret-key"}, script{standin.Status(429, "no the-secret-key", "Retry-After-Ms", wait)})
			_, done := ask(t, m, model.Request{Messages: says("hi")})
			equal(t, errors.Is(done.Err, events.CodeModelRefused) && strings.Contains(done.Err.Error(), "no [key]"), true)
			equal(t, len(chat.Requests()), requests)
		}
		for _, failure := range []standin.Step{standin.Overloaded(), standin.End(), standin.Drop()} {
			chat, m := p.serve(t, model.Settings{}, script{standin.Text("The total is"), standin.Call("a", "pay", "{}"), failure})
			text, done := ask(t, m, model.Request{Messages: says("hi")})
			equal(t, fmt.Sprint(text, errors.Is(done.Err, events.CodeModelFailed), len(done.Reply.Content), len(chat.Requests())), "The total istrue 0 1")
		}
	})
}

func TestOnlyProgressHoldsOffATimeOut(t *testing.T) {
	each(t, func(t *testing.T, p provider) {
		t.Parallel()
		pings := slices.Repeat(script{standin.Event("ping", ""), standin.Sleep(10 * time.Millisecond)}, 2000)
		for words, c := range map[string]struct {
			text     string
			timeouts model.Timeouts
		}{
			"did not begin": {"", model.Timeouts{FirstToken: 300 * time.Millisecond}},
			"sent nothing":  {"a", model.Timeouts{Stall: 100 * time.Millisecond}},
		} {
			chat, m := p.serve(t, model.Settings{Timeouts: c.timeouts}, append(script{standin.Text(c.text)}, pings...))
			_, done := ask(t, m, model.Request{Messages: says("hi")})
			equal(t, errors.Is(done.Err, events.CodeModelTimeout) && strings.Contains(done.Err.Error(), words), true)
			gatewaytest.Receive(t, chat.Request(0).Cancelled())
		}
		steady := slices.Repeat(script{standin.Think("."), standin.Sleep(30 * time.Millisecond)}, 40)
		_, m := p.serve(t, model.Settings{Timeouts: model.Timeouts{Stall: time.Second}}, steady)
		converse(t, m, &model.Request{Messages: says("hi")})
	})
}

func TestTheKeyComesFromTheEnvironmentOnlyWhereItMay(t *testing.T) {
	each(t, func(t *testing.T, p provider) {
		for _, name := range []string{"_API_KEY", "_ADMIN_KEY", "_AUTH_TOKEN"} {
			t.Setenv(p.env+name, name)
		}
		chat, bare := p.serve(t, model.Settings{Headers: map[string]string{"X-Beta": "on"}}, okay)
		converse(t, bare, &model.Request{Messages: says("hi")})
		equal(t, strings.Contains(fmt.Sprint(chat.Request(0).Header), "_"), false)
		equal(t, chat.Request(0).Header.Get("X-Beta"), "on")
		converse(t, gatewaytest.Must(p.new(model.Settings{Name: "test", BaseURL: chat.URL}))(t), &model.Request{Messages: says("hi")})
		equal(t, chat.Request(1).Header.Get("Authorization"), "Bearer _API_KEY")
	})
}

func TestServerToolsAndCitations(t *testing.T) {
	const page = "https://example.org/tides"
	each(t, func(t *testing.T, p provider) {
		if !p.searches {
			return
		}
		chat, m := p.serve(t, model.Settings{Extra: searchTool}, script{standin.Search("tides", page), standin.Cite("At six.", page)}, okay)
		req := &model.Request{Messages: says("hi"), Tools: toolSet("a")}
		content := converse(t, m, req).Content
		equal(t, fmt.Sprint(len(chat.Request(0).Tools), len(content)), "1 3")
		holds(t, chat.Request(0), `{"type":"web_search"}`, true)
		equal(t, fmt.Sprintln(content[0].Type, content[1].Type, content[1].Tool, content[2].Citations[0].URL), "server_tool_use server_tool_result web_search "+page+"\n")
		equal(t, strings.Contains(string(content[1].Content[0].JSON), "sealed"), false)

		req.Messages = append(req.Messages, says("And then?")...)
		ask(t, m, *req)
		holds(t, chat.Request(1), "sealed-index", p.name == claude.name)
		ask(t, p.open(t, model.Settings{BaseURL: chat.URL}), *req)
		holds(t, chat.Request(2), "[Used web_search with", true)
	})
}

func TestAPausedTurnGoesOnButNotForEver(t *testing.T) {
	pause := script{standin.Think("Hm."), standin.Text("Looking. "), standin.Search("tides", "https://example.org"), standin.Finish("pause_turn")}
	chat, m := claude.serve(t, model.Settings{Extra: searchTool}, pause, script{standin.Think("So."), standin.Text("At six.")}, okay, pause)
	req := &model.Request{Messages: says("hi")}
	reply := converse(t, m, req)
	equal(t, fmt.Sprint(events.PlainText(reply.Content), reply.Usage.InputTokens, reply.Cut), "Looking. At six.20")
	req.Messages = append(req.Messages, says("Thanks")...)
	converse(t, m, req)
	equal(t, strings.Count(string(chat.Request(2).Body), claude.replayed), 2)
	equal(t, converse(t, m, req).Cut, events.CodeOutputLimit)
}

func TestACitationNamesItsDocumentAndOutlivesIt(t *testing.T) {
	chat, m := claude.serve(t, model.Settings{}, script{
		standin.Event("content_block_start", `"index":7,"content_block":{"type":"text","text":"At six."}`),
		standin.Event("content_block_delta", `"index":7,"delta":{"type":"citations_delta","citation":`+
			`{"type":"char_location","cited_text":"six","document_index":0,"start_char_index":2,"end_char_index":5}}`),
	}, okay)
	req := &model.Request{Messages: []model.Message{user(media(events.BlockDocument, "application/zip", "\xff"), media(events.BlockDocument, "text/plain", "a six"))}}
	equal(t, converse(t, m, req).Content[0].Citations[0], events.Citation{Type: "document", Document: 1, Quote: "six", Start: 2, End: 5})
	ask(t, m, *req)
	holds(t, chat.Request(1), "char_location", true)
	req.Messages = req.Messages[1:]
	converse(t, m, req)
}
