package rest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/rest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ExampleNew() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "sunny") }))
	defer api.Close()
	type place struct {
		City string `json:"city"`
	}
	weather := rest.New(tool.Descriptor{Name: "weather", Scope: tool.Read, AutoApprove: true},
		func(ctx context.Context, _ *tool.Call, args place) (*http.Request, error) {
			city, err := rest.Segment(args.City)
			if err != nil {
				return nil, err
			}
			return http.NewRequestWithContext(ctx, http.MethodGet, api.URL+"/weather/"+city, nil)
		},
		func(args place, reply *rest.Reply) (tool.Result, error) {
			if reply.Status != http.StatusOK {
				return reply.Result(), nil
			}
			return tool.Text(args.City + " is " + string(reply.Body)), nil
		})
	result, _ := weather.Run(context.Background(), &tool.Call{Arguments: json.RawMessage(`{"city":"Oslo"}`)})
	fmt.Println(events.PlainText(result.Content))
	// Output: Oslo is sunny
}

var descriptor = tool.Descriptor{Name: "api", Parameters: json.RawMessage(`{"type":"object","properties":{"a":{},"b":{},"user":{}}}`)}

type pairs = map[string]string

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func run(t *testing.T, template rest.Template, arguments string) (tool.Result, error) {
	t.Helper()
	made, err := rest.FromTemplate(descriptor, template)
	if err != nil {
		t.Fatal(err)
	}
	caller := events.Caller{User: "ann b", Claims: json.RawMessage(`{"org":{"id":7},"https://x.example/team":"red"}`)}
	return made.Run(t.Context(), &tool.Call{ID: "c1", Arguments: json.RawMessage(arguments), Caller: caller})
}

func TestTemplatesBuildRequests(t *testing.T) {
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %s", r.Method, r.RequestURI, r.Header["X-A"], body)
	})
	header := pairs{"X-A": "{a}"}
	for _, c := range []struct {
		rest.Template
		arguments, want string
	}{
		{rest.Template{URL: "/{caller.user}/{a}.json"}, `{"a":"?#","b":[1,"&x="],"c":1}`, "GET /ann%20b/%3F%23.json?b=1&b=%26x%3D []"},
		{rest.Template{URL: "?q=x%20{a}&b={b}", Query: pairs{"t": "{claims.https://x.example/team}"}}, `{"a":"{b}"}`, "GET /?q=x%20%7Bb%7D&t=red []"},
		{rest.Template{Method: "post", Headers: header}, `{"b":9007199254740993}`, `POST / [] {"b":9007199254740993}`},
		{rest.Template{Method: "PUT", Headers: header, Body: []byte(`{"z":["{b}",1.10,""],"who":"{caller.user}","to":"{args.user}","s":"{{{a}}}","o":"{claims.org.id}"}`)},
			`{"a":"\"","b":{"k":true},"user":"bob"}`, `PUT / ["] {"z":[{"k":true},1.10,""],"who":"ann b","to":"bob","s":"{\"}","o":7}`},
		{rest.Template{URL: "/{a}"}, `{}`, "the request needs a, which has no value"},
		{rest.Template{URL: "/?team={claims.team}"}, `{}`, "the request needs claims.team, which has no value"},
		{rest.Template{Headers: header}, `{"a":"x\r\nX-B: 1"}`, "the value for the header X-A must be one line of at most 16384 bytes, with no space at its ends"},
	} {
		c.URL = api + c.URL
		if result, _ := run(t, c.Template, c.arguments); events.PlainText(result.Content) != c.want {
			t.Errorf("got  %s\nwant %s", events.PlainText(result.Content), c.want)
		}
	}
}

func TestAnArgumentStaysInItsSegment(t *testing.T) {
	seen := make(chan *http.Request, 1)
	api := serve(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r })
	for _, value := range []string{"", ".", "..", "a/b", `a\b`, "a%2Fb", "%2e%2E", "..;x", "a\n"} {
		if _, err := rest.Segment(value); err == nil {
			t.Errorf("%q passed", value)
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		value := rapid.StringMatching(`[ab./?#%2F&=+ @:;é{}]{0,6}`).Draw(r, "value")
		arguments, _ := json.Marshal(pairs{"a": value})
		if _, err := run(t, rest.Template{URL: api + "/x/{a}/y?q={a}"}, string(arguments)); err != nil {
			if !strings.Contains(err.Error(), "cannot be part of a path") {
				r.Fatal(err)
			}
			return
		}
		if u := (<-seen).URL; u.Path != "/x/"+value+"/y" || strings.Count(u.Path, "/") != 3 || len(u.Query()) != 1 || u.Query().Get("q") != value {
			r.Fatalf("asked for %s", u)
		}
	})
}

func TestMistakesFailAtStartUp(t *testing.T) {
	const api = "https://api.example"
	for want, template := range map[string]rest.Template{
		"url: the scheme, host and port":     {URL: api + "{a}/x"},
		"must be written out":                {URL: "{a}://api.example"},
		"url: expected a URL":                {URL: "api.example/x"},
		"url: unknown placeholder {c}":       {URL: api + "/{c}"},
		"unknown placeholder {caller.a}":     {URL: api + "/{caller.a}"},
		"write {args.user} or {caller.user}": {URL: api + "/{user}"},
		"can only be a value":                {URL: api + "?{a}=1"},
		`"user" could override`:              {URL: api + "?user={caller.user}"},
		"query.q: a brace has no partner":    {URL: api, Query: pairs{"q": "{a"}},
		"headers.host: the gateway sets":     {URL: api, Headers: pairs{"host": "{a}"}},
		"body: a GET has no body":            {URL: api, Body: []byte(`{}`)},
		"body.x.0: unknown placeholder":      {URL: api, Method: "POST", Body: []byte(`{"x":["{c}"]}`)},
		"method: use one of":                 {URL: api, Method: "FETCH"},
	} {
		if _, err := rest.FromTemplate(descriptor, template); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRedirectsStayInTheOrigin(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other origin was asked") })
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if to := (pairs{"/away": other, "/moved": "/image", "/loop": "/loop"})[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if r.Header.Get("X-Key") == "k" {
			fmt.Fprint(w, "\x89PNG\r\n\x1a\n")
		}
	})
	for request, followed := range map[string]bool{"GET /away": false, "GET /loop": false, "POST /moved": false, "GET /moved": true} {
		method, path, _ := strings.Cut(request, " ")
		result, _ := run(t, rest.Template{Method: method, URL: api + path, Headers: pairs{"X-Key": "k"}}, `{}`)
		if result.IsError == followed || followed && result.Content[0].Type != events.BlockImage {
			t.Errorf("%s: got %+v", request, result)
		}
	}
}

func TestAnIdempotencyKeyDoesNotCauseAResend(t *testing.T) {
	var requests atomic.Int32
	api := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Idempotency-Key") == "c1" && requests.Add(1) > 1 {
			panic(http.ErrAbortHandler)
		}
	})
	template := rest.Template{Method: "POST", URL: api, Headers: pairs{"Idempotency-Key": "{call}"}}
	_, _ = run(t, template, `{}`)
	if _, err := run(t, template, `{}`); !errors.Is(err, tool.ErrOutcomeUnknown) || requests.Load() != 2 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}
