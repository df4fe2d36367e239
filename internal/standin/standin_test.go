package standin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/internal/standin"
)

func TestItRefusesWhatTheRealAPIRefuses(t *testing.T) {
	const (
		user   = `{"role":"user","content":"hi"}`
		call   = `{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"w","arguments":"{}"}}]}`
		result = `{"role":"tool","tool_call_id":"a","content":"ok"}`
	)
	for _, c := range []struct {
		messages []string
		refusal  string
	}{
		{[]string{user, call, result, user}, ""},
		{[]string{user, call}, "no result"},
		{[]string{user, call, user, result}, "no result"},
		{[]string{user, result}, "no open call"},
		{[]string{user, call, result, result}, "no open call"},
		{[]string{user, call, result, call, result}, "used twice"},
		{[]string{user, strings.Replace(call, `"w"`, `"a.b"`, 1), result}, "bad type, id or name"},
		{[]string{`{"role":"user","content":" \n"}`}, "blank"},
		{[]string{user, `{"role":"assistant","content":null}`}, "no content"},
		{[]string{user, call, `{"role":"tool","tool_call_id":"a","content":[{"type":"image_url"}]}`}, "cannot hold"},
	} {
		body := `{"model":"m","stream":true,"messages":[` + strings.Join(c.messages, ",") + `]}`
		w := httptest.NewRecorder()
		standin.Handler(standin.Turns(nil), func(error) {}).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/chat/completions", strings.NewReader(body)))
		if (w.Code == http.StatusBadRequest) != (c.refusal != "") || !strings.Contains(w.Body.String(), c.refusal) {
			t.Errorf("%s got %d %s, want %q", body, w.Code, w.Body, c.refusal)
		}
	}
}

func TestItRefusesWhatTheOtherAPIsRefuse(t *testing.T) {
	const (
		hi       = `{"role":"user","content":[{"type":"text","text":"hi"}]}`
		use      = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"w","input":{}}]}`
		result   = `{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"ok"}]}`
		input    = `{"role":"user","content":"hi"}`
		call     = `{"type":"function_call","call_id":"a","name":"w","arguments":"{}"}`
		thinking = `{"type":"reasoning","id":"r","summary":[],"encrypted_content":"sealed-r"}`
	)
	message := func(role, blocks string) string { return `,{"role":"` + role + `","content":[` + blocks + `]}` }
	for _, c := range []struct{ path, list, refusal string }{
		{"messages", hi + "," + use + message("user", result), ""},
		{"messages", hi + "," + use + "," + hi, "no result"},
		{"messages", hi + "," + use + message("user", `{"type":"text","text":"x"},`+result), "no result"},
		{"messages", hi + message("assistant", `{"type":"text","text":"x"}`), "prefill"},
		{"messages", hi + message("user", `{"type":"text","text":" "}`), "blank"},
		{"messages", hi + message("assistant", `{"type":"thinking","thinking":"x","signature":"y"},{"type":"text","text":"x"}`) + "," + hi, "signature"},
		{"messages", hi + message("assistant", `{"type":"text","text":"x","citations":[{"document_index":0}]}`) + "," + hi, "no document"},
		{"messages", hi + message("assistant", `{"type":"image","source":{"type":"url","url":"https://example.org"}}`) + "," + hi, "cannot hold"},
		{"messages", use + message("user", result), "first message"},
		{"responses", input + "," + thinking + "," + call + `,{"type":"function_call_output","call_id":"a","output":"ok"}`, ""},
		{"responses", input + "," + call + "," + input, "no result"},
		{"responses", input + "," + thinking + "," + input, "must follow"},
		{"responses", input + "," + strings.Replace(thinking, "sealed-r", "seal", 1) + "," + call, "verified"},
		{"responses", `{"role":"user","content":[{"type":"input_audio"}]}`, "cannot hold"},
	} {
		field := map[string]string{"messages": "messages", "responses": "input"}[c.path]
		r := httptest.NewRequest(http.MethodPost, "/v1/"+c.path, strings.NewReader(`{"model":"m","stream":true,"max_tokens":9,"`+field+`":[`+c.list+`]}`))
		r.Header.Set("Anthropic-Version", "2026-10-21")
		w := httptest.NewRecorder()
		standin.Handler(standin.Turns(nil), func(error) {}).ServeHTTP(w, r)
		if (w.Code == http.StatusBadRequest) != (c.refusal != "") || !strings.Contains(w.Body.String(), c.refusal) {
			t.Errorf("%s got %d %s, want %q", c.list, w.Code, w.Body, c.refusal)
		}
	}
}
