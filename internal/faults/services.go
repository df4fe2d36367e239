//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// A Service is a server process with a temporary folder of its own. One goroutine at a time may use it.
type Service struct {
	// Addr is where it listens: a port of the loopback, which differs at each start, or a Unix socket.
	Addr string

	dir    string
	args   []string
	as     *syscall.Credential
	ready  *regexp.Regexp // matches its log once it serves, with the address as the submatch
	cmd    *exec.Cmd
	exited chan struct{}
}

// PostgresFolder finds PostgreSQL's server programs, or returns "".
func PostgresFolder() string {
	if path, err := exec.LookPath("initdb"); err == nil {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			return filepath.Dir(path)
		}
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return ""
	}
	return filepath.Dir(found[len(found)-1])
}

// NewPostgres makes a database cluster that trusts the user postgres, on a Unix socket. It is not started.
func NewPostgres(ctx context.Context) (s *Service, err error) {
	bin := PostgresFolder()
	if bin == "" {
		return nil, errors.New("PostgreSQL's initdb was not found: install the server, or add its programs to PATH")
	}
	s = &Service{ready: regexp.MustCompile(`(?s)listening on Unix socket "(.+?)".*ready to accept connections`)}
	if os.Getuid() == 0 { // PostgreSQL refuses to run as root
		account, err := user.Lookup("postgres")
		if err != nil {
			return nil, err
		}
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		s.as = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	if s.dir, err = os.MkdirTemp("", "unirealtime-pg-"); err != nil {
		return nil, err
	}
	if s.as != nil {
		err = os.Chown(s.dir, int(s.as.Uid), int(s.as.Gid))
	}
	s.args = []string{filepath.Join(bin, "postgres"), "-D", "data", "-k", s.dir, "-c", "listen_addresses="}
	initdb := s.command(ctx, filepath.Join(bin, "initdb"), "-D", "data", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")
	return s, s.prepare(initdb, err)
}

// NewNATS builds nats-server at the version that the Go module in the folder module requires. It is not started.
func NewNATS(ctx context.Context, module string, flags ...string) (s *Service, err error) {
	s = &Service{ready: regexp.MustCompile(`(?s)client connections on (\S+).*Server is ready`)}
	if s.dir, err = os.MkdirTemp("", "unirealtime-nats-"); err != nil {
		return nil, err
	}
	s.args = append([]string{filepath.Join(s.dir, "nats-server"), "--addr", "127.0.0.1", "--port", "-1"}, flags...)
	build := exec.CommandContext(ctx, "go", "build", "-C", module, "-race=false", "-o", s.args[0], "github.com/nats-io/nats-server/v2")
	return s, s.prepare(build, nil)
}

func (s *Service) prepare(cmd *exec.Cmd, err error) error {
	var out []byte
	if err == nil {
		out, err = cmd.CombinedOutput()
	}
	if err != nil {
		s.Close()
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

func (s *Service) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.dir, []string{"LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.as, Pdeathsig: syscall.SIGQUIT}
	return cmd
}

// Start returns once the service takes connections. The context bounds only that.
func (s *Service) Start(ctx context.Context) error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := s.command(context.WithoutCancel(ctx), s.args...), make(chan struct{})
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.cmd, s.exited = cmd, exited
	go func() { _ = cmd.Wait(); close(exited) }()
	for {
		written, _ := os.ReadFile(log.Name())
		if match := s.ready.FindSubmatch(written); match != nil {
			s.Addr = string(match[1])
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-exited:
			written, _ = os.ReadFile(log.Name())
			return fmt.Errorf("%s ended at its start:\n%s", s.args[0], written)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Stop returns once the process has gone. To both services SIGINT is an orderly stop, and SIGQUIT a crash.
func (s *Service) Stop(signal os.Signal) {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(signal) // it may have ended
		<-s.exited
	}
}

// Close stops the service, and removes its folder.
func (s *Service) Close() {
	s.Stop(syscall.SIGQUIT)
	_ = os.RemoveAll(s.dir)
}
