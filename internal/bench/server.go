//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unirealtime/unirealtime/internal/standin"
)

var users = flag.Int("users", 10_000, "the size of the scenarios with many users. The targets are for the default")

// A bench is what scenarios share.
type bench struct {
	rounds    int
	profiles  string
	dir       string // binaries and stores
	core      string // of the server under test
	missed    int
	populated bool // see population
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
	// Go has raised the soft limit to the hard one, here and in each server.
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil || files.Cur < uint64(*users+1000) {
		return errors.Join(fmt.Errorf("%d descriptors are too few for %d users: raise `ulimit -Hn`, or lower -users", files.Cur, *users), err)
	}
	log.Print("building")
	for _, args := range [][]string{
		{"go", "build", "-C", "../..", "-o", b.dir, "./cmd/unirealtime"},
		{"go", "build", "-o", b.dir, "./bare", "./centrifuge", "./embedded", "./relay"},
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
	name    string
	peer    bool     // not the gateway's binary, but command
	command []string // the relay if empty. Like the binary, it takes --listen and --base-url
	flags   []string // beyond the defaults
	env     []string
	data    string // the gateway's store, if it is not to be a fresh one
}

// A server is a running contender.
type server struct {
	addr, ops string
	cmd       *exec.Cmd
	started   time.Time
	output    bytes.Buffer
}

// with runs fn against a contender that talks to upstream, and then ends it with SIGKILL.
func (b *bench) with(ctx context.Context, c contender, upstream string, fn func(*server) error) (err error) {
	addrs, err := freeAddresses(2)
	if err != nil {
		return err
	}
	s := &server{addr: addrs[0]}
	args := c.command
	if !c.peer {
		if c.data == "" {
			if c.data, err = os.MkdirTemp(b.dir, "data-"); err != nil {
				return err
			}
		}
		s.ops = addrs[1]
		args = append(b.program("unirealtime"), "--ops-listen", s.ops, "--data", c.data, "--model", "openai/bench")
	} else if args == nil {
		args = b.program("relay")
	}
	args = slices.Concat([]string{"--cpu-list", b.core}, args, []string{"--listen", s.addr, "--base-url", upstream}, c.flags)
	s.cmd = exec.CommandContext(ctx, "taskset", args...)
	s.cmd.Env = append([]string{"UNIREALTIME_SECRET=" + secret}, c.env...) // and none of the user's settings or keys
	s.cmd.Stderr = &s.output
	s.started = time.Now()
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
	for ctx.Err() == nil && time.Since(s.started) < 30*time.Second {
		var conn net.Conn
		if conn, err = net.Dial("tcp", s.addr); err == nil {
			_ = conn.Close()
			return fn(s)
		}
		time.Sleep(2 * time.Millisecond)
	}
	return errors.Join(err, ctx.Err())
}

// program is the command of one that prepare built.
func (b *bench) program(name string) []string { return []string{filepath.Join(b.dir, name)} }

// model is the stand-in for a provider, under /v1.
func model(answer func(*standin.Request) standin.Script) http.Handler {
	return standin.Handler(answer, func(err error) { log.Print("the upstream refused a request: ", err) })
}

// obey answers the message "call TOOL ARGUMENTS" with that call, and a tool's result with a word.
func obey(r *standin.Request) (_ standin.Script, ok bool) {
	if r.Last().Role == "tool" {
		return standin.Script{standin.Text("Done.")}, true
	}
	call, ok := strings.CutPrefix(r.Last().Text(), "call ")
	if !ok {
		return nil, false
	}
	name, arguments, _ := strings.Cut(call, " ")
	return standin.Script{standin.Call(fmt.Sprint("call", len(r.Messages)), name, arguments)}, true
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
