package telemetry_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	bin "github.com/unirealtime/unirealtime/internal/binarytest"
	. "github.com/unirealtime/unirealtime/internal/gatewaytest"
)

func TestMain(m *testing.M) { bin.Main(m) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// poll is Eventually for other processes, which take longer.
func poll(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(bin.Patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// startPeer runs a server until the test ends, and returns its URL, given a pattern for the address in its log.
func startPeer(t *testing.T, pattern, program string, args ...string) string {
	t.Helper()
	var log bin.Output
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, &log, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("%s wrote:\n%s", program, &log)
		}
	})
	address := regexp.MustCompile(pattern)
	poll(t, program+" listens", func() bool { return address.MatchString(log.String()) })
	return "http://" + address.FindStringSubmatch(log.String())[1]
}

func get(t *testing.T, url string) string {
	t.Helper()
	req := Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))(t)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return string(Must(io.ReadAll(resp.Body))(t))
}

func tempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
