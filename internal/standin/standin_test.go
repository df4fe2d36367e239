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
