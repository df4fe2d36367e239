package webhook_test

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

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.uber.org/goleak"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/webhook"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret  = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
	private = "/hooks/0123456789abcdefXYZ?key=hush"
)

var sender, _ = webhook.NewSender(secret)

func ExampleSender_Post() {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "got ", r.Header.Get("webhook-id"))
	}))
	defer backend.Close()
	sender, _ := webhook.NewSender("whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3")
	status, body, err := sender.Post(context.Background(), backend.URL, "event-1", map[string]string{"type": "ping"})
	fmt.Println(status, string(body), err)
	// Output: 200 got event-1 <nil>
}

type host struct{ tool.Host }

func (host) Callback() (string, string) { return "/job", "token" }

func newCall() *tool.Call {
	return &tool.Call{
		ID: "c1", Tool: "pay", Arguments: json.RawMessage(`{"n":9007199254740993}`), Host: host{},
		Caller: events.Caller{Workspace: "w", User: "ann", Session: "s", Device: "d", Timezone: "Europe/Oslo", Claims: json.RawMessage(`{"sub":"ann"}`)},
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + private
}

func answering(t *testing.T, status int, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/again")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func run(t *testing.T, url string) (tool.Result, error) {
	return sender.Tool(tool.Descriptor{Name: "pay"}, url).Run(t.Context(), newCall())
}

func TestTheStandardLibraryVerifiesRequests(t *testing.T) {
	verifier, _ := standard.NewWebhook(secret)
	got := make(chan string, 2)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- fmt.Sprint(verifier.Verify(body, r.Header), " ", r.Header.Get("webhook-id"), " ", string(body))
		fmt.Fprint(w, `{"decision":"allow"}`)
	})
	_, _ = run(t, url)
	_, _ = sender.Approver(url)(t.Context(), newCall())
	const shared = `"call":"c1","tool":"pay","arguments":{"n":9007199254740993},"workspace":"w","user":"ann","session":"s",` +
		`"device":"d","timezone":"Europe/Oslo","claims":{"sub":"ann"},"context":{}`
	for _, want := range []string{
		`<nil> c1 {"type":"tool.call",` + shared + `,"job_url":"/job","job_token":"token"}`,
		`<nil> c1-approval {"type":"tool.approval",` + shared + `}`,
	} {
		if got := <-got; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestSecrets(t *testing.T) {
	for given, want := range map[string]string{
		secret + "\r\n": secret, secret[6:]: secret, "a plain-text secret": "whsec_YSBwbGFpbi10ZXh0IHNlY3JldA==",
		"": "", "short": "", "whsec_this is not in base64 at all": "",
	} {
		if s, err := webhook.NewSender(given); (err != nil) != (want == "") || err == nil && s.Secret() != want {
			t.Errorf("%q: got %v, %v; want %q", given, s, err, want)
		}
	}
}

func TestRepliesBecomeResults(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, "\ufeff{\"n\": 9007199254740993.10}\r\n", `"json":{"n":9007199254740993.10}`},
		{200, "Done.", `"text":"Done."`},
		{204, "", "204 No Content, with no content"},
		{200, "\x00\x01", "cannot be shown"},
		{200, strings.Repeat("x", 9<<20), "over 8 MiB, and was cut"},
		{202, "", `"Await":true`},
		{307, "", "redirect was not followed"},
		{409, "It has shipped.", "409 Conflict: It has shipped."},
		{404, "Cannot POST " + private, `Cannot POST /hooks/[hidden][hidden]"`},
		{500, "<html>trace</html>", `500 Internal Server Error."`},
	} {
		result, err := run(t, answering(t, c.status, c.body))
		if got, _ := events.JSON(result); err != nil || result.IsError != (c.status >= 300) || !strings.Contains(string(got), c.want) {
			t.Errorf("%d %.20q: got %.200s, %v; want %s", c.status, c.body, got, err, c.want)
		}
	}
}

func TestABrokenConnectionIsUnknownAndNotResent(t *testing.T) {
	var requests atomic.Int32
	url := serve(t, func(http.ResponseWriter, *http.Request) {
		if requests.Add(1) > 1 { // on the reused connection
			panic(http.ErrAbortHandler)
		}
	})
	_, _ = run(t, url)
	if _, err := run(t, url); !errors.Is(err, tool.ErrOutcomeUnknown) || requests.Load() != 2 || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestARefusedConnectionIsAPlainError(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	const want = "the server could not be reached (connection refused), and nothing was sent"
	if _, err := run(t, server.URL+private); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestApprovalsFailClosed(t *testing.T) {
	for body, want := range map[string]string{
		`{"decision":"allow"}`:                "{allow  []}",
		`{"decision":"deny","summary":"No."}`: "{deny No. []}",
		`{"decision":"ask","summary":"Pay?","options":[{"id":"a","label":"Always"}]}`: "{ Pay? [{a Always}]}",
		`{"decision":"ask","options":[{"label":"Always"}]}`:                           "",
		`{"decision":"yes"}`: "", `{"decision":true}`: "", `{}`: "", `null`: "", `allow`: "", ``: "",
	} {
		verdict, err := sender.Approver(answering(t, 200, body))(t.Context(), newCall())
		if (err != nil) != (want == "") || err == nil && fmt.Sprint(verdict) != want {
			t.Errorf("%s: got %v, %v; want %q", body, verdict, err, want)
		}
	}
	for _, status := range []int{202, 302, 500} {
		if _, err := sender.Approver(answering(t, status, `{"decision":"allow"}`))(t.Context(), newCall()); err == nil {
			t.Errorf("a %d allowed the call", status)
		}
	}
}
