package config_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/config"
	"github.com/unirealtime/unirealtime/tool"
)

func readTools(t *testing.T, text string) (*tool.Registry, tool.Choice, error) {
	path := filepath.Join(t.TempDir(), "tools.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := config.Open(path)
	if err != nil {
		return nil, tool.Choice{}, err
	}
	registry := &tool.Registry{}
	choice, err := file.RegisterTools(registry, func() (string, error) { return "a secret for these tests", nil })
	return registry, choice, errors.Join(err, file.Done())
}

func TestEveryTraitAndDigitIsKept(t *testing.T) {
	registry, choice, err := readTools(t, `
tool_choice: a.b
tools:
  - name: a.b
    title: T
    description: D
    parameters:
      type: object
      properties:
        z: &number {type: number, maximum: 123456789012345678901234567890, default: 0.10}
        on: {default: 1_000, <<: *number}
        a: {enum: [no, "7", 2027-01-02, True, ~]}
    scope: Read
    required-scope: shop
    backend_approves: yes
    rollback_safe: true
    concurrency_safe: true
    repeatable: true
    background: true
    timeout: 5s
    job_timeout: 2 hours
    webhook: https://shop.example/hook
`)
	const want = `[{"name":"a.b","title":"T","description":"D","parameters":{"type":"object","properties":{` +
		`"z":{"type":"number","maximum":123456789012345678901234567890,"default":0.10},` +
		`"on":{"default":1000,"type":"number","maximum":123456789012345678901234567890},"a":{"enum":["no","7","2027-01-02",true,null]}}},` +
		`"scope":"read","required_scope":"shop","auto_approve":false,"backend_approves":true,"concurrency_safe":true,` +
		`"rollback_safe":true,"repeatable":true,"background":true,"timeout":"5 seconds","job_timeout":"2 hours"}]`
	if got, _ := events.JSON(registry.List()); err != nil || string(got) != want || choice != (tool.Choice{Mode: tool.Required, Tool: "a.b"}) {
		t.Errorf("got %s, %v, %v", got, choice, err)
	}
}

func TestToolMistakesNameTheirLine(t *testing.T) {
	const start, hook = "tools:\n- name: a\n", "  webhook: https://shop.example\n"
	const api = start + "  rest:\n    url: https://shop.example\n"
	for text, want := range map[string]string{
		"tools:\n\t- name: a":                                   "line 2: YAML cannot begin anything with a tab",
		start + "  title: Shop: refund":                         `line 3: a ": " is out of place`,
		"tools: {a: b}":                                         "line 1: expected a list",
		"\ntool_choice: b":                                      "line 2: tool_choice is",
		"\napproval_webhook: ''":                                "line 2: expected a URL",
		start:                                                   "line 2: a tool needs either",
		start + "  webhook: shop.example":                       "line 3: expected a URL",
		start + hook + "- name: a\n" + hook:                     `line 4: tool "a": a tool of that name`,
		start + hook + "  auto_aprove: true":                    `line 4: unknown key "auto_aprove"`,
		start + hook + "  auto_approve: maybe":                  "line 4: expected true or false",
		start + hook + "  required_scope:":                      "line 4: required_scope has no value",
		start + hook + "  timeout: 30":                          `line 4: "30" is not a duration`,
		start + hook + "  scope: all":                           `line 4: tool "a": its scope`,
		start + hook + "  parameters: {type: string}":           `line 4: tool "a": its arguments must be an object`,
		start + hook + "  parameters:\n    const: 010":          "line 5: write this number as in JSON",
		start + hook + "  parameters: &p {not: *p}":             "line 4: ",
		api + "    headers:\n      X-User: {user}":              `line 6: YAML reads {user} as a key`,
		api + "    query:\n      a: b\n      c: '{who}'":        "line 7: query.c: unknown placeholder {who}",
		start + hook + "  auto_approve: true\n  remember: true": "line 5: remember has no effect",
		start + hook + "  auto_approve: true\n  approval_webhook: https://shop.example": "line 5: the tool has both",
	} {
		if _, _, err := readTools(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestWhoApproves(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"decision":"ask","summary":%q}`, r.URL.Path)
	}))
	defer backend.Close()
	t.Setenv("BACKEND", backend.URL)
	registry, _, err := readTools(t, `
approval_webhook: ${BACKEND}/default
tools:
  - &base {name: default, rest: {url: "${BACKEND}"}}
  - {<<: *base, name: own, approval_webhook: "${BACKEND}/own", remember: true}
  - {<<: *base, name: none, approval_webhook: none}
  - {<<: *base, name: auto, auto_approve: true}
`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"default": "{ /default []}", "own": "{ /own [{always Always allow own}]}", "none": "{  []}", "auto": "{allow  []}"} {
		made, _ := registry.Get(name)
		if verdict, err := made.Judge(t.Context(), &tool.Call{ID: "c1"}); err != nil || fmt.Sprint(verdict) != want {
			t.Errorf("%s: got %v, %v; want %s", name, verdict, err, want)
		}
	}
}
