//go:build llama

package contract_test

import (
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/need"
	"github.com/unirealtime/unirealtime/session/model"
)

// This needs a model's weights. Run it with -tags llama, and UNIREALTIME_TEST_LLAMA set to a llama-server's address, ending in /v1.
func TestAConversationWithLlamaServer(t *testing.T) {
	url := need.Env(t, "UNIREALTIME_TEST_LLAMA")
	each(t, func(t *testing.T, p provider) {
		m := p.open(t, model.Settings{BaseURL: url, TextOnly: true, Extra: map[string]any{"max_tokens": 16, "max_output_tokens": 16}})
		req := &model.Request{Instructions: "Be brief.", Messages: says("What is the capital of France?")}
		for range 2 {
			reply := converse(t, m, req)
			t.Logf("%s %+v", describe(reply), reply.Usage)
			equal(t, events.PlainText(reply.Content) != "" && reply.Usage.InputTokens > 0 && reply.Usage.OutputTokens > 0, true)
			req.Messages = append(req.Messages, user(events.Text("And of Italy?"), picture))
		}
	})
}
