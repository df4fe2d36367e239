// Package aimock runs the mock of that name, which others wrote, for a test.
package aimock

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/unirealtime/unirealtime/internal/need"
)

// Start serves a file of fixtures on loopback until the test ends, and returns the address, which has no path.
func Start(t *testing.T, fixtures string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	program, err := exec.LookPath(filepath.Join(filepath.Dir(source), "../peers/node_modules/.bin/llmock"))
	need.That(t, err == nil, "this test needs aimock: run npm install --no-package-lock in internal/standin/peers")
	cmd := exec.CommandContext(t.Context(), need.Program(t, "node"), program,
		"--host", "127.0.0.1", "--port", "0", "--strict", "--chunk-size", "5", "--fixtures", fixtures)
	cmd.Stderr = t.Output()
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "listening on "); ok {
			return url
		}
	}
	t.Fatal("aimock ended before it listened")
	return ""
}
