package gateway_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/timers"
)

func conforms(t *testing.T, spec, text string) error {
	t.Helper()
	return Must(jsonschema.NewCompiler().Compile("../docs/spec/" + spec))(t).Validate(Must(jsonschema.UnmarshalJSON(strings.NewReader(text)))(t))
}

func TestWhatTheGatewaySendsConformsToTheSpecFiles(t *testing.T) {
	s := New(t, gateway.Config{}, obey, append(timers.Tools(), newProbe(tool.Descriptor{Name: "edit", Scope: tool.Propose}).Tool, constant("empty", tool.Result{}))...)
	a := s.Dial("ann", lamp)
	a.Turn("edit {}\nempty {}\nmissing {}\n" + `set_timer {"duration":"10ms"}`)
	Await[*events.TurnDone](a)
	a.Send(&events.HistoryGet{Before: 3})
	a.Send(&events.JobCancel{Job: "none"})
	equal(t, Await[*events.Error](a).Code, events.CodeNotFound)
	schema := Must(jsonschema.NewCompiler().Compile("../docs/spec/events.schema.json"))(t)
	for _, raw := range a.Raw {
		equal(t, schema.Validate(Must(jsonschema.UnmarshalJSON(strings.NewReader(raw)))(t)), nil)
	}
	equal(t, conforms(t, "events.schema.json", `{"type":"text.delta","message":"m"}`) != nil, true)
	equal(t, conforms(t, "commands.schema.json", `{"type":"hello","token":"t","device":{"audio":{"rate":16000}}}`), nil)

	for _, path := range []string{
		"/v1/tools", "/v1/usage", "/v1/audit", "/v1/sessions", "/v1/users/{user}", "/v1/users/{user}/grants", "/v1/users/{user}/jobs",
		"/v1/users/{user}/devices", "/v1/users/{user}/sessions", "/v1/users/{user}/sessions/{session}",
	} {
		answer := s.Admin(200, "GET", strings.NewReplacer("{user}", "ann", "{session}", "default").Replace(path), nil)
		at := "openapi.json#/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/get/responses/200/content/application~1json/schema"
		equal(t, conforms(t, at, answer), nil)
	}
}
