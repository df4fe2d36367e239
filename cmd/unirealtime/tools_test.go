package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/standin"
)

const toolsFile = `
base_url: ${MODEL}
model: openai/m
tool_choice: notes.list
tools:
  - name: notes.list
    description: List notes.
    parameters: {type: object, properties: {tag: {type: string}}}
    rest: {url: "${API}/{user}"}
    remember: true
`

func TestToolsListsTheConfigWithNoGateway(t *testing.T) {
	t.Parallel()
	env := []string{"API=https://notes.example", "UNIREALTIME_CONFIG=" + configFile(t, toolsFile)}
	for args, want := range map[string]string{
		"tools":                        "notes.list write policy, then user List notes.",
		"tools --json":                 `"properties": { "tag": { "type": "string" } } }, "scope": "write"`,
		"tools --schema openai-strict": `"required": [ "tag" ]`,
	} {
		if got := output(t, bin.Command{Args: strings.Fields(args), Env: env}); !strings.Contains(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
	p := bin.Command{Args: []string{"tools", "--config", configFile(t, "tool: []")}}.Start(t)
	if p.Wait() == 0 || !strings.Contains(p.Stderr.String(), `line 1: unknown key "tool"`) {
		t.Error("a misspelt key passed")
	}
}

func TestAConfiguredToolIsChosenApprovedAndCalled(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }))
	defer api.Close()
	chat := standin.NewChat(t, standin.Turns(standin.Script{standin.Text("Hi.")}))
	c := bin.Command{Args: []string{"--config", configFile(t, toolsFile)}, Env: []string{"API=" + api.URL, "MODEL=" + chat.URL}}
	say(t, bin.Serve(t, c).Dial(client.Config{}), "Hello.")
	if choice := string(chat.Request(0).ToolChoice); !strings.Contains(choice, "notes_list") {
		t.Errorf("the tool choice is %s", choice)
	}

	_, forDemo, _ := strings.Cut(toolsFile, "openai/m\n")
	c.Args = []string{"--config", configFile(t, forDemo)}
	d := bin.Serve(t, c).Dial(client.Config{})
	say(t, d, `call notes.list {"tag": "a b"}`)
	asked := bin.Until[*events.ApprovalRequested](d)
	if err := d.Send(&events.ApprovalAnswer{Call: asked.Call, Decision: events.Allow, Remember: "always"}); err != nil {
		t.Fatal(err)
	}
	if got := events.PlainText(bin.Until[*events.CallDone](d).Content); got != "/me?tag=a%20b" {
		t.Errorf("the API was asked for %s", got)
	}
}
