//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A bench is what scenarios share.
type bench struct {
	rounds   int
	profiles string
	dir      string // binaries and stores
	core     string // of the server under test
	missed   int
}

// prepare builds the servers, and then moves this process off their core.
func (b *bench) prepare(ctx context.Context) error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	var cores []string
	for i := 0; len(cores) < allowed.Count(); i++ {
		if allowed.IsSet(i) {
			cores = append(cores, strconv.Itoa(i))
		}
	}
	if len(cores) < 2 {
		return errors.New("the benchmark needs two cores: one for the server, and one for the load")
	}
	b.core = cores[len(cores)-1]
	log.Print("building")
	for _, args := range [][]string{
		{"go", "build", "-C", "../..", "-o", b.dir, "./cmd/unirealtime"},
		{"go", "build", "-o", b.dir, "./relay"},
		{"taskset", "--all-tasks", "--cpu-list", "--pid", cores[0], strconv.Itoa(os.Getpid())},
	} {
		if out, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v, which is meant to run in internal/bench: %w\n%s", args, err, out)
		}
	}
	runtime.GOMAXPROCS(1)
	return nil
}

// A contender is a program to measure.
type contender struct {
	name  string
	peer  bool     // the relay, not the gateway
	flags []string // beyond the defaults
}

// A server is a running contender, with a fresh store.
type server struct {
	addr, ops string
	cmd       *exec.Cmd
	output    bytes.Buffer
}

// with runs fn against a contender that talks to upstream.
func (b *bench) with(ctx context.Context, c contender, upstream string, fn func(*server) error) (err error) {
	addrs, err := freeAddresses(2)
	if err != nil {
		return err
	}
	s := &server{addr: addrs[0]}
	args := []string{filepath.Join(b.dir, "relay")}
	if !c.peer {
		data, err := os.MkdirTemp(b.dir, "data-")
		if err != nil {
			return err
		}
		s.ops = addrs[1]
		args = []string{filepath.Join(b.dir, "unirealtime"), "--ops-listen", s.ops, "--data", data, "--model", "openai/bench"}
	}
	args = append(append(args, "--listen", s.addr, "--base-url", upstream), c.flags...)
	s.cmd = exec.CommandContext(ctx, "taskset", append([]string{"--cpu-list", b.core}, args...)...)
	s.cmd.Env = []string{"UNIREALTIME_SECRET=" + secret} // and none of the user's settings or keys
	s.cmd.Stderr = &s.output
	if err := s.cmd.Start(); err != nil {
		return err
	}
	defer func() {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		if err != nil {
			err = fmt.Errorf("%s: %w\n%.4000s", c.name, err, &s.output)
		}
	}()
	for range 500 {
		var conn net.Conn
		if conn, err = net.Dial("tcp", s.addr); err == nil {
			_ = conn.Close()
			return fn(s)
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

func freeAddresses(n int) (addrs []string, _ error) {
	for range n {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = l.Close() }() // held until all are chosen, so that they differ
		addrs = append(addrs, l.Addr().String())
	}
	return addrs, nil
}

// cpu is the user and system time that all of the server's threads have used.
func (s *server) cpu() (time.Duration, error) {
	var t unix.Timespec
	err := unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|2), &t) // as clock_getcpuclockid(3) makes it
	return time.Duration(t.Nano()), err
}

// profile saves a CPU profile of the gateway, if those were asked for.
func (b *bench) profile(s *server, name string, length time.Duration) error {
	if b.profiles == "" || s.ops == "" {
		return nil
	}
	res, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", s.ops, length/time.Second))
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	data, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("fetching a profile: %s", res.Status), err)
	}
	return errors.Join(os.MkdirAll(b.profiles, 0o750), os.WriteFile(filepath.Join(b.profiles, name+".pprof"), data, 0o600))
}
