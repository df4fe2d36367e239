package backend_test

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/gateway/client"
	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	"github.com/unirealtime/unirealtime/internal/need"
)

func TestMain(m *testing.M) { bin.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start follows the README, and returns a device and the backend's URL.
func start(t *testing.T) (*bin.Device, string) {
	python := need.Program(t, "python3")
	need.That(t, exec.CommandContext(t.Context(), python, "-c", "import standardwebhooks").Run() == nil,
		"this test needs `pip install -r examples/backend/requirements.txt`")
	data := t.TempDir()
	secret := bin.Command{Args: []string{"webhook-secret", "--data", data}}.Start(t)
	secret.Wait()

	backend := exec.CommandContext(t.Context(), python, "backend.py")
	backend.Env = append(os.Environ(), "PORT=0", "UNIREALTIME_WEBHOOK_SECRET="+strings.TrimSpace(secret.Stdout.String()))
	backend.Stderr = t.Output()
	out, err := backend.StdoutPipe()
	check(t, err)
	check(t, backend.Start())
	t.Cleanup(func() { _ = backend.Wait() })
	url, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	url = strings.TrimSpace(url)
	g := bin.Serve(t, bin.Command{Args: []string{"--config", "config.yaml", "--data", data}, Env: []string{"BACKEND_URL=" + url}})
	return g.Dial(client.Config{}), url
}

func TestTheBackendRefundsApprovesAndReports(t *testing.T) {
	d, url := start(t)
	say := func(text string) {
		_, err := d.Say(text)
		check(t, err)
	}
	ends := func(status events.Status, want string) {
		t.Helper()
		done := bin.Until[*events.CallDone](d)
		if content, _ := events.JSON(done.Content); done.Status != status || !strings.Contains(string(content), want) {
			t.Fatalf("got %s %s, want %s with %s", done.Status, content, status, want)
		}
		bin.Until[*events.TurnDone](d)
	}
	say(`call orders.refund {"order": 1}`)
	ends(events.StatusOK, `"refunded_euros":5`)
	say(`call orders.refund {"order": 1}`)
	ends(events.StatusError, "already been refunded")
	say(`call orders.refund {"order": 9007199254740993}`)
	ends(events.StatusDenied, "no order 9007199254740993")

	say(`call orders.refund {"order": 2}`)
	asked := bin.Until[*events.ApprovalRequested](d)
	if asked.Summary != "Refund €80?" {
		t.Errorf("asked %q", asked.Summary)
	}
	check(t, d.Send(&events.ApprovalAnswer{Call: asked.Call, Decision: events.Allow}))
	ends(events.StatusOK, `"refunded_euros":80`)

	say(`call orders.report {}`)
	bin.Until(d, func(j *events.JobUpdated) bool { return strings.Contains(string(j.Progress), `"total"`) })
	bin.Until(d, func(m *events.MessageAdded) bool { return strings.Contains(m.Text, `"spent_euros":85`) })

	unsigned, err := http.Post(url+"/refund", "application/json", strings.NewReader("{}"))
	check(t, err)
	defer unsigned.Body.Close()
	if unsigned.StatusCode != http.StatusUnauthorized {
		t.Errorf("an unsigned request got %s", unsigned.Status)
	}
}
