package contract_test

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/need"
	"github.com/unirealtime/unirealtime/session/model"
)

func startAimock(t *testing.T) (baseURL string) {
	program, err := exec.LookPath("../../../../internal/standin/peers/node_modules/.bin/llmock")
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
	url := startAimock(t)
	each(t, func(t *testing.T, p provider) {
		m := p.open(t, model.Settings{BaseURL: url})
		req := &model.Request{Messages: says("How is the weather?"), Tools: toolSet("weather.now")}
		equal(t, describe(converse(t, m, req, events.Text("sleet"))), `tool_call weather.now{"city":"Tromsø"}`)
		reply := converse(t, m, req)
		equal(t, describe(reply), "text Expect sleet in Tromsø, so take a coat.")
	})
}
