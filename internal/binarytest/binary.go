// Package binarytest runs the real unirealtime binary in tests. It is built
// once for a test program, whose TestMain must call [Main].
package binarytest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// Patience bounds every wait. It is not a claim about speed.
const Patience = time.Minute

var folder string // of the binary

// Main runs the tests, checks that they leak no goroutine, removes the binary, and exits.
func Main(m *testing.M, options ...goleak.Option) {
	var err error
	if folder, err = os.MkdirTemp("", "unirealtime-test-"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, append(options, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(folder)
		os.Exit(code)
	}))...)
}

var build = sync.OnceValues(func() (string, error) {
	if folder == "" {
		panic("call binarytest.Main from TestMain")
	}
	path := filepath.Join(folder, "unirealtime")
	out, err := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-o", path,
		"github.com/unirealtime/unirealtime/cmd/unirealtime").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// A Command says how to run the binary. It has a home folder of its own, and
// inherits none of the developer's settings or keys.
type Command struct {
	Args  []string
	Env   []string // as NAME=value
	Stdin string
}

// A Process is a run of the binary. It is killed when the test ends.
type Process struct {
	Stdout, Stderr Output

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts the command.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	p := &Process{t: t, cmd: exec.CommandContext(t.Context(), path, c.Args...), exited: make(chan struct{})}
	p.cmd.Env = slices.Concat([]string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}, c.Env)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(c.Stdin), &p.Stdout, &p.Stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("unirealtime %q wrote:\n%s%s", c.Args, &p.Stdout, &p.Stderr)
		}
	})
	return p
}

// Wait waits for the process to end, and returns its exit code, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatal("the process did not end")
	}
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Await waits until one of the process's outputs matches pattern, and returns the submatches.
func (p *Process) Await(output *Output, pattern string) []string {
	p.t.Helper()
	re, deadline := regexp.MustCompile(pattern), time.After(Patience)
	for exited := false; ; {
		grown := output.grown()
		if match := re.FindStringSubmatch(output.String()); match != nil {
			return match
		}
		if exited {
			p.t.Fatalf("the process ended without writing %q", pattern)
		}
		select {
		case <-grown:
		case <-p.exited:
			exited = true
		case <-deadline:
			p.t.Fatalf("the process did not write %q", pattern)
		}
	}
}

// An Output is what a process has written so far.
type Output struct {
	mu     sync.Mutex
	text   strings.Builder
	signal chan struct{}
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.signal != nil {
		close(o.signal)
		o.signal = nil
	}
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// grown is closed by the next write.
func (o *Output) grown() <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.signal == nil {
		o.signal = make(chan struct{})
	}
	return o.signal
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }
