package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/unirealtime/unirealtime/events/when"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/standin"
)

func TestLoadReachesAGatewayOverTLS(t *testing.T) {
	t.Parallel()
	cert, key := certify(t, "127.0.0.1")
	g := bin.Serve(t, bin.Command{Args: []string{"--tls-cert", cert, "--tls-key", key}})
	args := []string{"load", "--duration", "3s", "--listen", strings.TrimPrefix(g.URL, "https://"), "--data", g.Data, "--tls-cert", cert}
	if got := output(t, bin.Command{Args: args}); !regexp.MustCompile(`(?s)impulses delivered +\d.*turns completed +\d.*first text +median`).MatchString(got) {
		t.Errorf("it printed:\n%s", got)
	}
	if p := (bin.Command{Args: args[:len(args)-2]}).Start(t); p.Wait() != 1 || !strings.Contains(p.Stderr.String(), "--tls-cert") {
		t.Error("without TLS it does not say what to do")
	}
}

func TestLoadSpendsNothingOnARealModelAndExplainsAWrongSecret(t *testing.T) {
	t.Parallel()
	chat := standin.NewChat(t, standin.Turns(standin.Script{standin.Text("Okay.")}))
	g := serveWith(t, chat)
	if p := against(g, "load").Start(t); p.Wait() != 1 || !strings.Contains(p.Stderr.String(), "--any-model") || len(chat.Requests()) > 0 {
		t.Errorf("the model got %d requests", len(chat.Requests()))
	}
	p := bin.Command{Args: []string{"load", "--url", g.Link}}.Start(t)
	if p.Wait() != 1 || !strings.Contains(p.Stderr.String(), "generated a new secret") || !strings.Contains(p.Stderr.String(), giveSecret) {
		t.Error("with another secret it does not say what to do")
	}
}

// Only the flags are checked here. Nothing is dialled.
func TestLoadIsBoundedAndStaysOnThisMachine(t *testing.T) {
	t.Setenv("UNIREALTIME_SECRET", "")
	for want, spoil := range map[string]func(*loadCommand){
		"--users":            func(c *loadCommand) { c.Users = maxLoadUsers + 1 },
		"--duration":         func(c *loadCommand) { c.Duration = when.Duration(2 * time.Hour) },
		"--token":            func(c *loadCommand) { c.Token = "one user's" },
		"--url must":         func(c *loadCommand) { c.URL = "kitchen" },
		"--mine":             func(c *loadCommand) { c.URL = "http://gateway.invalid" },
		"UNIREALTIME_SECRET": func(c *loadCommand) { c.URL, c.Mine = "http://gateway.invalid", true },
	} {
		c := &loadCommand{Users: 1, Duration: when.Duration(time.Second)}
		c.Listen, c.Data = defaultListen, t.TempDir()
		spoil(c)
		if _, err := c.config(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about %s, got %v", want, err)
		}
	}
}
