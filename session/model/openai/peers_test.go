package openai_test

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/need"
	"github.com/unirealtime/unirealtime/session/model"
	"github.com/unirealtime/unirealtime/session/model/openai"
)

func startAimock(t *testing.T) (baseURL string) {
	program, err := exec.LookPath("../../../internal/standin/peers/node_modules/.bin/llmock")
	need.That(t, err == nil, "this test needs aimock: run npm install --no-package-lock in internal/standin/peers")
	cmd := exec.CommandContext(t.Context(), need.Program(t, "node"), program,
		"--host", "127.0.0.1", "--port", "0", "--strict", "--chunk-size", "5", "--fixtures", "testdata/aimock.json")
	cmd.Stderr = t.Output()
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "listening on "); ok {
			return url + "/v1"
		}
	}
	t.Fatal("aimock ended before it listened")
	return ""
}

func TestAToolRoundTripWithAimock(t *testing.T) {
	m := open(t, openai.Config{BaseURL: startAimock(t)})
	req := model.Request{Messages: []model.Message{user(events.Text("How is the weather?"))}, Tools: toolSet("weather.now")}
	_, done := ask(t, m, req)
	if got := describe(done.Reply); got != `weather.now{"city":"Tromsø"}` {
		t.Fatalf("got %s (%v)", got, done.Err)
	}
	answer(&req, done.Reply, events.Text("sleet"))
	text, done := ask(t, m, req)
	if text != "Expect sleet in Tromsø, so take a coat." || done.Reply.Usage.OutputTokens == 0 {
		t.Fatalf("got %q, %+v (%v)", text, done.Reply.Usage, done.Err)
	}
}
