// Package need lets a test say what it needs besides Go. Without it the test
// skips with the reason, or fails under CI=true, where a skip would hide a gap.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// That ends the test unless ok.
func That(t testing.TB, ok bool, reason string) {
	t.Helper()
	switch {
	case ok:
	case os.Getenv("CI") == "true":
		t.Fatalf("%s (with CI=true no test may skip)", reason)
	default:
		t.Skip(reason)
	}
}

// Program returns the path of a program in PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	That(t, err == nil, "this test needs "+name+" in PATH")
	return path
}

// Env returns the value of an environment variable, which must not be empty.
func Env(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	That(t, value != "", "this test needs "+name+" to be set")
	return value
}
