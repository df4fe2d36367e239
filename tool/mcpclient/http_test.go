package mcpclient_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/mcpclient"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func peek(r *http.Request) gjson.Result {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return gjson.ParseBytes(body)
}

// scripted is a server that lists tools, and leaves calls and readings to answer.
func scripted(t *testing.T, tools string, answer func(w http.ResponseWriter, r *http.Request, id string)) string {
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		message := peek(r)
		id := message.Get("id").Raw
		w.Header().Set("Content-Type", "application/json")
		switch message.Get("method").Str {
		case "initialize":
			w.Header().Set("Mcp-Session-Id", "secret-session")
			reply(w, id, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`)
		case "notifications/initialized":
			w.WriteHeader(http.StatusAccepted)
		case "tools/list":
			reply(w, id, tools)
		case "tools/call", "resources/read":
			answer(w, r, id)
		default:
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	})).URL + "/secret-path"
}

func reply(w io.Writer, id, result string) {
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

func TestACallIsRepeatedOnlyIfItSurelyDidNotRun(t *testing.T) {
	type answer = func(http.ResponseWriter, string)
	status := func(code int) answer { return func(w http.ResponseWriter, _ string) { w.WriteHeader(code) } }
	for name, c := range map[string]struct {
		first  answer
		times  int32
		status events.Status
		text   string
		sent   int32
	}{
		"forgotten session": {status(404), 1, events.StatusOK, "ran", 2},
		"forgotten as 400":  {status(400), 1, events.StatusOK, "ran", 2},
		"forgotten twice":   {status(404), 2, events.StatusError, "nothing was done", 2},
		"unauthorized":      {status(401), 1, events.StatusError, "401 Unauthorized", 1},
		"bad gateway":       {status(502), 1, events.StatusUnknown, "502", 1},
		"dropped":           {func(http.ResponseWriter, string) { panic(http.ErrAbortHandler) }, 1, events.StatusUnknown, "unknown", 1},
		"stream cut": {func(w http.ResponseWriter, _ string) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, ": working\n\n")
		}, 1, events.StatusUnknown, "unknown", 1},
		"too large": {func(w http.ResponseWriter, id string) {
			reply(w, id, `{"x":"`+strings.Repeat("x", 17<<20)+`"}`)
		}, 1, events.StatusUnknown, "16 MiB", 1},
		"refused": {func(w http.ResponseWriter, id string) {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no such room"}}`, id)
		}, 1, events.StatusError, "no such room", 1},
		"event of several lines": {func(w http.ResponseWriter, id string) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\r\ndata: \"result\":{\"content\":[{\"type\":\"smell\"}]}}\r\n\r\n", id)
		}, 1, events.StatusOK, `"smell" cannot be shown`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var sent atomic.Int32
			url := scripted(t, `{"tools":[{"name":"do"}]}`, func(w http.ResponseWriter, _ *http.Request, id string) {
				if sent.Add(1) <= c.times {
					c.first(w, id)
					return
				}
				reply(w, id, `{"content":[{"type":"text","text":"ran"}]}`)
			})
			f := connect(t, mcpclient.Server{URL: url, Headers: map[string]string{"Idempotency-Key": "secret-key"}})
			o := f.call("s.do", `{}`)
			if f.expect(o, c.status, c.text); sent.Load() != c.sent || strings.Contains(o.Text()+f.logged(), "secret") {
				t.Errorf("sent %d times, with the result %q and the log %s", sent.Load(), o.Text(), f.logged())
			}
			f.expect(f.call("s.do", `{}`), events.StatusOK, "ran")
		})
	}
}

func TestOddToolsAreLeftOutOrAliased(t *testing.T) {
	long := strings.Repeat("n", 100)
	config := mcpclient.Server{URL: scripted(t, `{"tools":[{"name":"cal.list"},{"name":"cal_list"},{"name":"`+long+`"},
		{"name":"tree","inputSchema":{"type":"object","properties":{"child":{"$ref":"#"}}}},
		{"name":"two words"},{"name":7},{"name":"wrong","inputSchema":{"type":"object","required":1}},
		{"name":"view","_meta":{"ui":{"visibility":["app"]}}}]}`, func(w http.ResponseWriter, r *http.Request, id string) {
		reply(w, id, `{"content":[{"type":"text","text":`+peek(r).Get("params.name").Raw+`}]}`)
	})}
	f := connectAll(t, map[string]mcpclient.Server{"a": config, "b": config})
	if len(f.names()) != 8 || strings.Count(f.logged(), "is left out") != 6 {
		t.Fatalf("got %q\n%s", f.names(), f.logged())
	}
	set := f.For(nil)
	for _, name := range f.names() {
		if got := f.call(set.Resolve(set.Alias(name)), `{}`).Text(); got != name[2:] {
			t.Errorf("%s reached %s", name, got)
		}
	}
}

func TestAListWithNoEndIsRefused(t *testing.T) {
	f := connect(t, mcpclient.Server{URL: scripted(t, `{"tools":[],"nextCursor":"more"}`, nil)})
	eventually(t, "the complaint", func() bool { return strings.Contains(f.logged(), "past 1000 pages") })
}

func TestAURICannotClimbOutOfItsPattern(t *testing.T) {
	f := connect(t, mcpclient.Server{Resources: []string{"note://open/*"}, URL: scripted(t, `{"tools":[]}`, func(w http.ResponseWriter, _ *http.Request, id string) {
		reply(w, id, `{"contents":[{"uri":"x","text":"anything"}]}`)
	})})
	for path, refused := range map[string]bool{"a..b": false, "../x": true, "%2E%2e/x": true, `a\..\..\x`: true, ".\t./x": true, "..": true} {
		if _, err := f.Resolve(t.Context(), &tool.Call{}, "note://open/"+path); errors.Is(err, fs.ErrNotExist) != refused {
			t.Errorf("%q: got %v", path, err)
		}
	}
}

func TestAServerIsFoundLateAndFollowedThroughARestart(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		first, second := newServer(), newServer()
		add(second, "added", says("new"))
		var serving atomic.Pointer[http.Handler]
		serving.Store(new(http.NotFoundHandler()))
		web := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*serving.Load()).ServeHTTP(w, r) }), first, second)
		f := connect(t, mcpclient.Server{URL: web.URL})
		if !strings.Contains(f.logged(), "404 Not Found") {
			t.Errorf("the log is %s", f.logged())
		}
		serving.Store(new(handler(first, stateless)))
		f.expect(f.call("s.hello", `{}`), events.StatusOK, "hi")
		before := f.tool("s.hello")
		serving.Store(new(handler(second, stateless)))
		web.CloseClientConnections()
		f.expect(f.call("s.added", `{}`), events.StatusOK, "new")
		if f.tool("s.hello") != before {
			t.Error("an unchanged tool was made anew")
		}
		web.Config.Close()
		eventually(t, "a refusal", func() bool { return strings.Contains(f.call("s.hello", `{}`).Text(), "refused), and nothing was done") })
	}
}

func TestNoSessionCarriesTwoUsers(t *testing.T) {
	s := newServer()
	add(s, "who", func(_ context.Context, req *mcp.CallToolRequest) string { return req.Extra.Header.Get("X-User") })
	var owners sync.Map
	inner := handler(s, false)
	f := connect(t, mcpclient.Server{
		Headers: map[string]string{"X-User": "{user} of {claims.org.id}", "X-Key": "{{k}}"}, ListHeaders: map[string]string{"x-user": "lister"},
		URL: listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			id, user := r.Header.Get("Mcp-Session-Id"), r.Header.Get("X-User")
			if owner, _ := owners.LoadOrStore(id, user); id != "" && owner != user || user == "" || r.Header.Get("X-Key") != "{k}" {
				t.Errorf("the session of %q carried %v", owner, r.Header)
			}
			inner.ServeHTTP(w, r)
		}), s).URL,
	})
	who := f.tool("s.who")
	as := func(name, claims string) *tooltest.Outcome {
		return (&tooltest.User{Caller: events.Caller{User: name, Claims: []byte(claims)}}).Run(t.Context(), who, `{}`)
	}
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() {
			name := fmt.Sprint("user", i%4)
			if got := as(name, `{"org":{"id":9007199254740993}}`).Text(); got != name+" of 9007199254740993" {
				t.Errorf("%s was taken for %s", name, got)
			}
		})
	}
	calls.Wait()
	sessions := slices.DeleteFunc(slices.Collect(s.Sessions()), func(s *mcp.ServerSession) bool { _, used := owners.Load(s.ID()); return !used })
	if len(sessions) != 5 {
		t.Errorf("four users and the listing have %d sessions", len(sessions))
	}
	f.expect(as("ann", `{}`), events.StatusError, "needs claims.org.id")
	f.expect(as("ann\r\nX: y", `{"org.id":1}`), events.StatusError, "one line")
}

func TestMoreCallersThanSessionsAreAllServed(t *testing.T) {
	f := connect(t, mcpclient.Server{Headers: map[string]string{"X-Call": "{call}"}, URL: scripted(t, `{"tools":[{"name":"do"}]}`,
		func(w http.ResponseWriter, r *http.Request, id string) {
			reply(w, id, `{"content":[{"type":"text","text":"`+r.Header.Get("X-Call")+`"}]}`)
		})})
	var user tooltest.User
	for range 270 {
		o := user.Run(t.Context(), f.tool("s.do"), `{}`)
		f.expect(o, events.StatusOK, o.ID)
	}
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	elsewhere := listen(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another origin got %v", r.Header) }))
	mux := http.NewServeMux()
	mux.Handle("/mcp", handler(newServer(), true))
	mux.Handle("/near", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect))
	mux.Handle("/far", http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	url, headers := listen(t, mux).URL, map[string]string{"X-Key": "k"}
	f := connectAll(t, map[string]mcpclient.Server{"near": {URL: url + "/near", Headers: headers}, "far": {URL: url + "/far", Headers: headers}})
	if f.expect(f.call("near.hello", `{}`), events.StatusOK, "hi"); !strings.Contains(f.logged(), "307") {
		t.Errorf("the log is %s", f.logged())
	}
}
