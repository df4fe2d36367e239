package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/gatewaytest"
)

func templateFolder(t *testing.T, html string) string {
	folder := t.TempDir()
	if err := os.CopyFS(folder, fstest.MapFS{"vote.html": {Data: []byte(html)}, "vote.css": {Data: []byte("b{}")}}); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestAFoldersCardActsAndIsDismissedThroughTheWebhook(t *testing.T) {
	t.Parallel()
	const secret = "whsec_Y2FyZHMgYXJlIHNpZ25lZCB3aXRoIHRoaXM="
	verifier := gatewaytest.Must(standard.NewWebhook(secret))(t)
	type post struct {
		Type, ID, User, Action, Reason string
		Card, Data                     json.RawMessage
	}
	posts := make(chan post, 16)
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var p post
		if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &p) != nil || p.ID != r.Header.Get("webhook-id") {
			t.Errorf("%s: %v", body, err)
		}
		posts <- p
		switch p.Action {
		case "vote":
			_, _ = io.WriteString(w, `{"card": {"id": "poll", "template": "vote", "html_values": {"n": 1}}, "impulse": {"instruction": "Thank them"}}`)
		case "garble":
			_, _ = io.WriteString(w, "OK")
		case "fail":
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(backend.Close)
	file := configFile(t, "card_templates: "+templateFolder(t, "<b>{{ n }} votes</b>\r\n")+"\ncard_webhook: "+backend.URL+"\n")
	g := bin.Serve(t, bin.Command{Args: []string{"--config", file}, Env: []string{"UNIREALTIME_WEBHOOK_SECRET=" + secret}})
	d := g.Dial(client.Config{})
	send := func(command events.Command) post {
		if err := d.Send(command); err != nil {
			t.Fatal(err)
		}
		return gatewaytest.Receive(t, posts)
	}

	output(t, against(g, "card", "--id", "poll", "--template", "vote", "--value", "n=<0>"))
	if c := bin.Until[*events.CardShown](d); c.HTML != "<b>&lt;0&gt; votes</b>" || c.CSS != "b{}" || c.Fallback != "<0> votes" {
		t.Errorf("%+v", c)
	}
	p := send(&events.CardAction{Card: "poll", Action: "vote", Data: json.RawMessage(`{"for":"soup"}`)})
	if p.Type != "card.action" || p.User != "me" || string(p.Card)+string(p.Data) != `"poll"{"for":"soup"}` {
		t.Errorf("%+v", p)
	}
	bin.Until(d, func(c *events.CardShown) bool { return c.Card == "poll" && c.HTML == "<b>1 votes</b>" })
	bin.Until(d, func(m *events.MessageAdded) bool { return m.Text == "Thank them" })

	send(&events.CardAction{Card: "poll", Action: "garble"})
	g.Await(&g.Stderr, "answer was ignored")
	if p = send(&events.CardDismiss{Card: "poll"}); p.Type != "card.dismissed" || p.Reason != "user" || !strings.Contains(string(p.Card), "1 votes") {
		t.Errorf("%+v", p)
	}

	output(t, against(g, "card", "--id", "other", "--template", "vote"))
	send(&events.CardAction{Card: "other", Action: "fail"})
	g.Await(&g.Stderr, "is retried.*answered 502")
}

func TestBadCardSettingsStopStartUp(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"vote.html: line 2: ": {"--card-templates", templateFolder(t, "<p>\n{{ n|nonsense }}")},
		"no such file":        {"--card-templates", t.TempDir() + "/missing"},
		"--card-webhook: ":    {"--card-webhook", "not a URL"},
	} {
		p := bin.Command{Args: args, Env: freePorts}.Start(t)
		if code := p.Wait(); code == 0 || !strings.Contains(p.Stderr.String(), want) {
			t.Errorf("%q: exit code %d, %s; want %q", args, code, &p.Stderr, want)
		}
	}
}
