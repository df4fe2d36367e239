package web_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/need"
)

// program is a user's own, and is checked against the package's types before it runs.
const program = `
import { Client, Content, GatewayError, mediaBlock, stringifyJSON } from "unirealtime";
/** @type {import("unirealtime/elements").ChatElement["client"]} */
const client = new Client({ url: "URL", token: "TOKEN", session: "a/b", tools: [
	{ name: "add", auto_approve: true, run: ({ a, b }) => a + b },
	{ name: "next", auto_approve: true, run: ({ id, rate }) => id + 2n + " " + rate },
	{ name: "echo", auto_approve: true, run: (args) => args },
	{ name: "fail", auto_approve: true, run: () => Promise.reject(new Error("no bulb")) },
	{ name: "photo", auto_approve: true, run: async () => new Content(await mediaBlock(new Blob([new Uint8Array(20_000)], { type: "image/png" }))) },
	{ name: "wait", auto_approve: true, rollback_safe: true, run: (_, { signal }) => new Promise((done) => {
		signal.onabort = () => done(console.log("aborted"));
		client?.cancelTurn();
	}) },
] });
// @ts-expect-error A message is text.
void (() => client.send(1));

for (const call of ['wait {}', 'add {"a":1,"b":2}', 'next {"id":9007199254740993,"rate":0.12345678901234567891}', 'echo {"n":[12345678901234567891,1.00000000000000000001]}', "fail {}", "photo {}"]) {
	client.send("call " + call);
	await new Promise((done) => client.onEvent((event) => event.type === "turn.done" && done(0)));
}
const { getSnapshot } = client;
for (const entry of getSnapshot().transcript) {
	if (entry.kind !== "call") continue;
	const [{ source, json, text }] = entry.content;
	console.log(entry.tool, entry.status, source ? source.type + " " + (await client.media(source)).size : entry.tool === "wait" ? "-" : text ?? stringifyJSON(json));
}
console.log(getSnapshot() === getSnapshot(), await client.request("GET", "me/sessions/none").catch((e) => e instanceof GatewayError && e.code));
client.close();`

func TestThePackageInstallsWithTypesAndRunsInNode(t *testing.T) {
	t.Parallel()
	npm, node := need.Program(t, "npm"), need.Program(t, "node")
	tsc, _ := filepath.Abs("node_modules/.bin/tsc")
	_, err := os.Stat(tsc)
	need.That(t, err == nil, "this test needs `npm install` in web/")
	gateway, project := binarytest.Serve(t, binarytest.Command{}), t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), binarytest.Patience)
	defer cancel()
	run := func(folder, name string, args ...string) string {
		t.Helper()
		var problems strings.Builder
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir, cmd.Stderr = folder, &problems
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s%s", cmd, err, out, &problems)
		}
		return strings.TrimSpace(string(out))
	}
	for name, text := range map[string]string{
		"package.json": `{"type": "module"}`,
		"main.js":      strings.NewReplacer("URL", gateway.URL, "TOKEN", gateway.Token).Replace(program),
	} {
		if err := os.WriteFile(filepath.Join(project, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	archive := run(".", npm, "pack", "--silent", "--pack-destination", project)
	run(project, npm, "install", "--offline", "--no-audit", "--no-fund", "./"+archive)
	run(project, tsc, "--noEmit", "--strict", "--allowJs", "--checkJs", "--module", "nodenext", "main.js")
	const want = "aborted\nwait cancelled -\nadd ok 3\nnext ok \"9007199254740995 0.12345678901234567891\"\necho ok {\"n\":[12345678901234567891,1.00000000000000000001]}\nfail error no bulb\nphoto ok stored 20000\ntrue not_found"
	if got := run(project, node, "--experimental-websocket", "main.js"); got != want {
		t.Errorf("the program wrote:\n%s\nwant:\n%s", got, want)
	}
}
