package openai_test

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/openai"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("OPENAI_API_KEY")
	_ = os.Unsetenv("OPENAI_BASE_URL")
	goleak.VerifyTestMain(m)
}

type script = standin.Script

func open(t testing.TB, cfg openai.Config) model.Model {
	t.Helper()
	cfg.Name = cmp.Or(cfg.Name, "test")
	m, err := openai.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func serve(t *testing.T, scripts ...script) (*standin.Chat, model.Model) {
	chat := standin.NewChat(t, standin.Turns(scripts...))
	return chat, open(t, openai.Config{BaseURL: chat.URL})
}

func user(blocks ...events.Block) model.Message {
	return model.Message{Role: model.User, Content: blocks}
}

func start(m model.Model, req model.Request) (model.Conn, <-chan model.Output) {
	req.Logger = cmp.Or(req.Logger, slog.Default())
	req.MergeWindow = cmp.Or(req.MergeWindow, 2*time.Millisecond)
	if req.Messages == nil {
		req.Messages = []model.Message{user(events.Text("hi"))}
	}
	outputs := make(chan model.Output, 64)
	conn := m.Connect(func(o model.Output) { outputs <- o })
	conn.Send(&req)
	return conn, outputs
}

// ask returns a request's text and end, which must agree.
func ask(t interface{ Errorf(string, ...any) }, m model.Model, req model.Request) (text string, _ model.Done) {
	_, outputs := start(m, req)
	for {
		switch o := (<-outputs).(type) {
		case model.Delta:
			text += o.Text
		case model.Done:
			if whole := events.PlainText(o.Reply.Content); o.Err == nil && whole != text {
				t.Errorf("the deltas say %.80q, but the reply %.80q", text, whole)
			}
			return text, o
		}
	}
}

func wantError(t *testing.T, err, code error, words string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want %v with %q", err, code, words)
	}
}

func TestABadConfigSaysWhatToDo(t *testing.T) {
	const local = "http://127.0.0.1:1/v1"
	for want, cfg := range map[string]openai.Config{
		"--model openai/":    {BaseURL: local},
		"set OPENAI_API_KEY": {Name: "m"},
		"--base-url http://": {Name: "m", BaseURL: "localhost:11434"},
		"user or password":   {Name: "m", BaseURL: "http://me:hunter2@127.0.0.1/v1"},
		"line break":         {Name: "m", BaseURL: local, APIKey: "hunter2\nmore"},
		`"messages"`:         {Name: "m", BaseURL: local, Extra: map[string]any{"messages": 1}},
	} {
		if _, err := openai.New(cfg); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSettingsAreReadAsPeopleTypeThem(t *testing.T) {
	chat, bare := serve(t, script{standin.Text("ok")})
	if ask(t, bare, model.Request{}); chat.Request(0).Header.Get("Authorization") != "" {
		t.Error("sent a key, though there is none")
	}
	t.Setenv("OPENAI_API_KEY", " sk-from-the-environment\r\n")
	for i, url := range []string{chat.URL + "/", " " + chat.URL + "/chat/completions\n", chat.URL + "?api-version=1"} {
		m := open(t, openai.Config{BaseURL: url, Extra: map[string]any{"temperature": 0.5, "stream_options": nil}})
		if _, done := ask(t, m, model.Request{}); done.Err != nil {
			t.Fatalf("%q: %v", url, done.Err)
		}
		r := chat.Request(i + 1)
		if r.Header.Get("Authorization") != "Bearer sk-from-the-environment" || gjson.GetBytes(r.Body, "[temperature,stream_options]").Raw != "[0.5]" {
			t.Errorf("sent %v %s", r.Header, r.Body)
		}
	}
}

func TestARefusalNamesItsCauseButNotTheKey(t *testing.T) {
	const key = "sk-very-secret-key"
	for _, c := range []struct {
		status int
		code   events.Code
		words  string
	}{
		{400, events.CodeModelRefused, "no [key] [31m here"},
		{401, events.CodeModelRefused, "check OPENAI_API_KEY"},
		{403, events.CodeModelRefused, "may use"},
		{404, events.CodeModelRefused, `no model "test"`},
		{429, events.CodeModelRefused, "try again later"},
		{503, events.CodeModelFailed, "HTTP 503"},
	} {
		chat := standin.NewChat(t, standin.Turns(script{standin.Status(c.status, "no\n"+key+"\x1b[31m here", "Retry-After", "100")}))
		_, done := ask(t, open(t, openai.Config{BaseURL: chat.URL + "?key=secret", APIKey: key}), model.Request{})
		wantError(t, done.Err, c.code, c.words)
		if strings.Contains(done.Err.Error(), "secret") || len(chat.Requests()) != 1 {
			t.Errorf("after %d requests: %v", len(chat.Requests()), done.Err)
		}
	}
}

func TestAServerThatIsNoModelIsNamed(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/app") {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, "<html>\n<p>Welcome</p>\n</html>")
	}))
	_, done := ask(t, open(t, openai.Config{BaseURL: page.URL + "/app"}), model.Request{})
	wantError(t, done.Err, events.CodeModelFailed, "check --base-url")
	_, done = ask(t, open(t, openai.Config{BaseURL: page.URL}), model.Request{})
	wantError(t, done.Err, events.CodeModelRefused, "ends in /v1")
	page.Close()
	_, done = ask(t, open(t, openai.Config{BaseURL: page.URL}), model.Request{})
	wantError(t, done.Err, events.CodeModelUnreachable, page.URL)
}

func TestARequestIsRetriedBeforeOutput(t *testing.T) {
	_, m := serve(t, script{standin.Status(503, "busy", "Retry-After-Ms", "1")}, script{standin.Text("ok")})
	if text, done := ask(t, m, model.Request{}); text != "ok" || done.Err != nil {
		t.Fatalf("got %q, %v", text, done.Err)
	}
}

func TestAFailureWithinAStreamKeepsItsTextAndRunsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		step  standin.Step
		words string
	}{
		"error object":  {standin.Chunk(`{"error":{"message":"overloaded"}}`), "overloaded"},
		"error string":  {standin.Chunk(`{"error":"overloaded"}`), "overloaded"},
		"bare error":    {standin.Chunk(`{"object":"error","message":"overloaded"}`), "overloaded"},
		"error field":   {standin.Raw("error: {\"message\":\"overloaded\"}\n\n"), "overloaded"},
		"finish reason": {standin.Finish("error"), "failed during"},
		"not JSON":      {standin.Chunk(`{"choices":[`), "not JSON"},
		"too deep":      {standin.Chunk(strings.Repeat("[", 1<<20)), "not JSON"},
		"early end":     {standin.End(), "ended before"},
		"broken":        {standin.Drop(), "ended before"},
	} {
		t.Run(name, func(t *testing.T) {
			chat, m := serve(t, script{standin.Text("The total", " is"), standin.Call("a", "pay", "{}"), c.step})
			text, done := ask(t, m, model.Request{})
			wantError(t, done.Err, events.CodeModelFailed, c.words)
			if text != "The total is" || done.Reply.Content != nil || len(chat.Requests()) != 1 {
				t.Errorf("got %q and %v in %d requests", text, done.Reply, len(chat.Requests()))
			}
		})
	}
}

func TestKeepAlivesDoNotHideAStall(t *testing.T) {
	alive := script{standin.Raw(": ping\n\n"), standin.Delta(`{"content":"","tool_calls":[{"index":0}]}`), standin.Sleep(10 * time.Millisecond)}
	for _, rest := range []script{{standin.Hold()}, slices.Repeat(alive, 2000)} {
		chat := standin.NewChat(t, standin.Turns(append(script{standin.Text("a")}, rest...)))
		_, done := ask(t, open(t, openai.Config{BaseURL: chat.URL, Timeouts: model.Timeouts{Stall: 100 * time.Millisecond}}), model.Request{})
		wantError(t, done.Err, events.CodeModelTimeout, "sent nothing")
		<-chat.Request(0).Cancelled()
	}
}

func TestCancelClosesTheUpstreamRequest(t *testing.T) {
	chat, m := serve(t, script{standin.Text("a"), standin.Hold()})
	conn, outputs := start(m, model.Request{ID: "r", MergeWindow: time.Hour})
	<-outputs
	conn.Send(model.Cancel{ID: "r"})
	<-chat.Request(0).Cancelled()
}

func TestAReplyEndsThoughTheServerHoldsOn(t *testing.T) {
	chat, m := serve(t, script{standin.Text("a", "b"), standin.Chunk("[DONE]"), standin.Hold()})
	if text, done := ask(t, m, model.Request{MergeWindow: time.Hour}); text != "ab" || done.Err != nil {
		t.Fatalf("got %q, %v", text, done.Err)
	}
	<-chat.Request(0).Cancelled()
}

func TestConnectionsAreUsedAgain(t *testing.T) {
	chat, m := serve(t, script{standin.Text("a"), standin.Chunk("[DONE]"), standin.Sleep(5 * time.Millisecond), standin.End()})
	seen := map[string]bool{}
	for i := range 100 {
		ask(t, m, model.Request{})
		remote := chat.Request(i).Remote
		if seen[remote] {
			return
		}
		seen[remote] = true
	}
	t.Fatal("each request had a connection of its own")
}
