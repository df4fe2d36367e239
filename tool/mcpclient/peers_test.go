package mcpclient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/internal/need"
	"github.com/unirealtime/unirealtime/tool"
	"github.com/unirealtime/unirealtime/tool/mcpclient"
	"github.com/unirealtime/unirealtime/tool/tooltest"
)

func peer(t *testing.T, name string) (node, program string) {
	program, err := exec.LookPath("../../internal/standin/peers/node_modules/.bin/" + name)
	need.That(t, err == nil, "this test needs "+name+": run npm install --no-package-lock in internal/standin/peers")
	node = need.Program(t, "node")
	need.That(t, exec.Command(node, "-e", "process.exit(+(parseInt(process.versions.node) < 22))").Run() == nil, "this test needs Node 22 or later")
	return node, program
}

func TestServerEverything(t *testing.T) {
	node, program := peer(t, "mcp-server-everything")
	f := connect(t, mcpclient.Server{
		Command: node, Args: []string{program, "stdio"}, Resources: []string{"demo://resource/dynamic/text/*"},
		Tools: []string{"echo", "get-sum", "get-tiny-image", "get-structured-content", "get-resource-reference", "trigger-long-running-operation"},
	})
	f.expect(f.call("s.echo", `{"message":"héllo"}`), events.StatusOK, "héllo")
	f.expect(f.call("s.get-sum", `{"a":2,"b":40}`), events.StatusOK, "42")
	f.expect(f.call("s.get-resource-reference", `{}`), events.StatusOK, "Resource 1: ")
	if o := f.call("s.get-tiny-image", `{}`); !slices.ContainsFunc(o.Content, func(b events.Block) bool { return b.Type == events.BlockImage }) {
		t.Errorf("no image in %s", o.Text())
	}
	if o := f.call("s.get-structured-content", `{"location":"Chicago"}`); len(o.Content) != 1 || !gjson.GetBytes(o.Content[0].JSON, "temperature").Exists() {
		t.Errorf("got %s", o.Text())
	}
	o := f.call("s.trigger-long-running-operation", `{"duration":0.6,"steps":3}`)
	if f.expect(o, events.StatusOK, "completed"); len(o.Progress) == 0 || gjson.GetBytes(o.Progress[0], "total").Int() != 3 {
		t.Errorf("the progress is %s", o.Progress)
	}
	if blocks, err := f.Resolve(t.Context(), &tool.Call{}, "demo://resource/dynamic/text/7"); err != nil || !strings.Contains(events.PlainText(blocks), "Resource 7") {
		t.Errorf("got %v, %v", blocks, err)
	}
	if len(f.names()) != 6 {
		t.Errorf("the tools are %q", f.names())
	}
}

func TestConformanceAsClient(t *testing.T) {
	node, program := peer(t, "conformance")
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`)
	for version, scenarios := range map[string]string{
		"2025-11-25": "initialize tools_call sse-retry json-schema-2020-12-preservation",
		"2026-07-28": `tools_call request-metadata http-standard-headers http-custom-headers http-invalid-tool-headers
			json-schema-ref-no-deref json-schema-2020-12-preservation`,
	} {
		for scenario := range strings.FieldsSeq(scenarios) {
			t.Run(version+" "+scenario, func(t *testing.T) {
				t.Parallel()
				cmd := exec.CommandContext(t.Context(), node, "--import", "./testdata/loopback.mjs", program,
					"client", "--command", os.Args[0]+" conform", "--scenario", scenario, "--spec-version", version)
				cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
				output, err := cmd.CombinedOutput()
				if err != nil || !passed.Match(output) {
					t.Fatalf("%v\n%s", err, output)
				}
				t.Logf("%s", passed.Find(output))
			})
		}
	}
}

// conform is the client that the suite runs. It uses the server's tools as a model would.
func conform(url string) {
	ctx, registry := context.Background(), &tool.Registry{}
	clients, err := mcpclient.Connect(ctx, registry, map[string]mcpclient.Server{"s": {URL: url, Resources: []string{"*"}}}, nil)
	if err != nil {
		panic(err)
	}
	defer clients.Close()
	call := func(name string, arguments any) {
		if t, err := registry.Get(name); err == nil {
			fmt.Println(name, tooltest.Run(ctx, t, arguments).Text())
		}
	}
	switch os.Getenv("MCP_CONFORMANCE_SCENARIO") {
	case "tools_call":
		call("s.add_numbers", `{"a":2,"b":3}`)
	case "http-custom-headers":
		for _, c := range gjson.Get(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "toolCalls").Array() {
			call("s."+c.Get("name").Str, c.Get("arguments").Raw)
		}
	case "json-schema-2020-12-preservation":
		if t, err := registry.Get("s.json_schema_2020_12_tool"); err == nil {
			call("s.json_schema_echo", map[string]json.RawMessage{"schema": t.Parameters})
		}
	case "http-standard-headers":
		_, _ = clients.Resolve(ctx, &tool.Call{}, "file:///path/to/file%20name.txt")
		fallthrough
	default:
		for _, d := range registry.List() {
			call(d.Name, `{"region":"us-west1"}`)
		}
	}
}
