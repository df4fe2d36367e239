//go:build linux || darwin

package store_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/unirealtime/unirealtime/internal/store"
	"github.com/unirealtime/unirealtime/internal/store/storetest"
)

func inChild() bool { return os.Getenv("STORE_TEST_CHILD") != "" }

// child returns a command that runs one test in a process of its own.
func child(t *testing.T, test string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+test+"$")
	cmd.Env = append(cmd.Environ(), append(env, "STORE_TEST_CHILD=1")...)
	return cmd
}

func TestFilesArePrivateInAFolderOfAnyName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?c=d#e%41 é")
	s := open(t, store.Config{Dir: dir})
	must(t, s.Commit(grow(user(1), 0, 20)))
	holds(t, s, user(1), 1)
	modes := map[string]fs.FileMode{}
	must(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		modes[info.Name()] = info.Mode().Perm()
		return err
	}))
	equal(t, modes, map[string]fs.FileMode{
		filepath.Base(dir): 0o700, "store.lock": 0o600, "store.db": 0o600, "store.db-wal": 0o600, "store.db-shm": 0o600,
	})
}

func TestAcknowledgedStepsSurviveAKill(t *testing.T) {
	if inChild() {
		s := open(t, store.Config{Dir: os.Getenv("STORE_DIR"), URL: os.Getenv("STORE_URL")})
		for version := range int64(1e6) {
			must(t, s.Commit(grow(user(1), version, 200)))
			fmt.Println("stored")
		}
		return
	}
	storetest.Each(t, func(t *testing.T, cfg store.Config) {
		cmd := child(t, "TestAcknowledgedStepsSurviveAKill", "STORE_DIR="+cfg.Dir, "STORE_URL="+cfg.URL)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		var acked int64
		for lines := bufio.NewScanner(out); lines.Scan(); {
			equal(t, lines.Text(), "stored")
			if acked++; acked == 50 {
				must(t, cmd.Process.Kill())
			}
		}
		failsWith(t, cmd.Wait(), "killed")

		s := open(t, cfg)
		u, err := s.Load(t.Context(), user(1))
		must(t, err)
		if u.Version != acked+1 { // the last may have been stored and not yet reported
			equal(t, u.Version, acked)
		}
		holds(t, s, user(1), u.Version)
	})
}

// The limit on file size stands in for a full disk. It binds a whole process.
func TestFullDiskLosesNothingAndHeals(t *testing.T) {
	if !inChild() {
		if out, err := child(t, t.Name()).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	cfg := store.Config{Dir: t.TempDir()}
	s := open(t, cfg)
	var roomy syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 512 << 10, Max: roomy.Max}))

	var acked int64
	var err error
	for ; acked < 1000; acked++ {
		if err = s.Commit(grow(user(1), acked, 2000)); err != nil {
			break
		}
	}
	failsWith(t, err, "the disk is full")
	failsWith(t, s.Check(t.Context()), "the disk is full")
	holds(t, s, user(1), acked)

	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
	must(t, s.Check(t.Context()))
	must(t, s.Commit(grow(user(1), acked, 2000)))
	must(t, s.Close())
	holds(t, open(t, cfg), user(1), acked+1)
}
