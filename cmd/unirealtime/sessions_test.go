package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/standin"
	"github.com/unirealtime/unirealtime/session"
)

func TestASessionIsListedFollowedAndCancelled(t *testing.T) {
	t.Parallel()
	g := serveWith(t, standin.NewChat(t, standin.Turns(standin.Script{standin.Text("Once upon"), standin.Hold()})))
	if got := output(t, against(g, "sessions")); !strings.HasPrefix(got, "No session") {
		t.Errorf("an idle gateway lists %q", got)
	}
	const name = "hall/\u202eway"
	follower := against(g, "sessions", "follow", name).Start(t)
	follower.Await(&follower.Stderr, "waiting for it")
	d := g.Dial(client.Config{Session: name})
	say(t, d, "A\x1b[2J story\n    9  forged\u009b")
	bin.Until[*events.TextDelta](d)

	if got := output(t, against(g, "sessions")); !regexp.MustCompile(`^USER +SESSION +DEVICES .*\nme +hall/�way +1 +\S+ +replying .*\n$`).MatchString(got) {
		t.Errorf("listed %q", got)
	}
	var list []session.Live
	got := output(t, against(g, "sessions", "--json"))
	if err := json.Unmarshal([]byte(got), &list); err != nil || len(list) != 1 || list[0].Session != name || printable(got) != got {
		t.Errorf("listed %q: %v", got, err)
	}

	if p := against(g, "sessions", "cancel", "halway").Start(t); p.Wait() != 1 || !strings.Contains(p.Stderr.String(), `no session "halway"`) {
		t.Error("a mistyped name was not refused")
	}
	output(t, against(g, "sessions", "cancel", name))
	if done := bin.Until[*events.TurnDone](d); done.Status != events.StatusCancelled {
		t.Errorf("the turn ended as %s", done.Status)
	}
	follower.Await(&follower.Stdout, `turn.done +\S+ cancelled`)
	follower.Signal(os.Interrupt)
	if code := follower.Wait(); code != 0 || strings.Count(follower.Stdout.String(), "user: A�[2J story 9 forged�\n") != 1 {
		t.Errorf("exit code %d", code)
	}

	later := against(g, "sessions", "follow", name, "--json", "--after", "1").Start(t)
	later.Await(&later.Stdout, `^\{[^\n]*"seq":2,(?s:.*)"turn.done".*\n`)
	g.Kill()
	if code := later.Wait(); code != 1 || !strings.Contains(later.Stderr.String(), "add --after 4") {
		t.Errorf("with the gateway gone, exit code %d", code)
	}
}

func TestAMistypedDataFolderIsPointedOutOnce(t *testing.T) {
	t.Parallel()
	g := bin.Serve(t, bin.Command{})
	for _, command := range []string{"sessions", "chat", "token", "webhook-secret"} {
		c := bin.Command{Args: []string{command, "--data", t.TempDir()}, Env: []string{"UNIREALTIME_URL=" + g.URL}}
		for _, want := range []bool{true, false} {
			p := c.Start(t)
			if p.Wait(); strings.Contains(p.Stderr.String(), "generated a new secret") != want {
				t.Errorf("%s: want a note: %v", command, want)
			}
		}
	}
}

func TestAURLIsNotTakenForAListenAddress(t *testing.T) {
	for _, address := range []string{"https://127.0.0.1:8443", "http://localhost", "8080"} {
		if _, err := (&targetFlags{Listen: address}).httpClient(); err == nil || !strings.Contains(err.Error(), "is not HOST:PORT") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestCommandsReadTheGatewaysAddressesAndCertificateFromItsConfig(t *testing.T) {
	t.Parallel()
	cert, key := certify(t, "127.0.0.1")
	g := bin.Serve(t, bin.Command{Args: []string{"--tls-cert", cert, "--tls-key", key}})
	config := configFile(t, "listen: "+strings.TrimPrefix(g.URL, "https://")+"\nops_listen: "+strings.TrimPrefix(g.OpsURL, "http://")+
		"\ndata: "+g.Data+"\ntls_cert: "+cert)
	for _, command := range []string{"sessions", "health"} {
		output(t, bin.Command{Args: []string{command, "--config", config}})
	}
}
