package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/standin"
)

func TestHealthFollowsAGatewayToItsEnd(t *testing.T) {
	t.Parallel()
	g := serveWith(t, standin.NewChat(t, standin.Turns(standin.Script{standin.Text("Once upon"), standin.Hold()})), "--stop-timeout", "1m")
	check := func(url string, code int, want string, args ...string) {
		t.Helper()
		p := bin.Command{Args: append(args, "--ops-listen", strings.TrimPrefix(url, "http://"))}.Start(t)
		if got := p.Wait(); got != code || !strings.Contains(p.Stdout.String()+p.Stderr.String(), want) {
			t.Errorf("exit code %d; want %d and %q", got, code, want)
		}
	}
	check(g.OpsURL, 0, "ok", "health")
	check(g.URL, 1, "not as a gateway's --ops-listen", "health")

	d := g.Dial(client.Config{})
	say(t, d, "A story.")
	bin.Until[*events.TextDelta](d)
	g.Signal(syscall.SIGTERM)
	g.Await(&g.Stderr, "stopping")
	check(g.OpsURL, 1, "not ready: stopping", "health")
	check(g.OpsURL, 0, "ok", "health", "--live")
	g.Kill()
	check(g.OpsURL, 1, "Start a gateway", "health", "--live")
}
