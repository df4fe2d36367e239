//go:build unix

package shell

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

func defaultProgram() []string { return []string{"/bin/sh", "-c"} }

// keeper runs its arguments beside a watcher of descriptor 3, whose other end only the
// gateway holds. However the gateway dies, that closes, and the watcher kills the other
// process groups of its session (which /proc lists, on Linux) and then its own.
const keeper = `{
	trap '' HUP INT TERM
	read -r _ <&3
	for file in /proc/[0-9]*/stat; do
		read -r stat <"$file" || continue
		set -- ${stat##*) }
		[ "$4" = $$ ] && [ "$3" != $$ ] && kill -s KILL -- "-$3"
	done
	kill -s KILL 0
} >/dev/null 2>&1 &
exec 3<&-
"$@"
status=$?
{ kill -s KILL $!; wait $!; } 2>/dev/null
exit $status`

// startTree starts cmd in a session of its own, away from the gateway's terminal. Calling kill, once, ends all that it started.
func startTree(cmd *exec.Cmd) (kill func(), err error) {
	watched, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", keeper, "sh"}, cmd.Args...)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{watched}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		held.Close()
		return nil, err
	}
	leader := cmd.Process.Pid
	return func() {
		defer held.Close()
		_ = syscall.Kill(-leader, syscall.SIGSTOP) // so that nothing is started or orphaned during the count
		for _, group := range groups(leader) {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}, nil
}

// groups returns leader's process group and, on Linux, those of its session and of their descendants.
// Programs such as timeout and setsid move to a group of their own.
func groups(leader int) []int {
	type member struct{ pid, parent, group, session int }
	var family []member
	children := map[int][]member{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		data, _ := os.ReadFile(file) // it may have exited
		stat := string(data)
		pid, _, _ := strings.Cut(stat, " ")
		var m member
		var state string
		if _, err := fmt.Sscan(pid+stat[strings.LastIndexByte(stat, ')')+1:], &m.pid, &state, &m.parent, &m.group, &m.session); err != nil || m.group <= 1 {
			continue
		} else if m.session == leader {
			family = append(family, m)
		} else {
			children[m.parent] = append(children[m.parent], m)
		}
	}
	found := []int{leader}
	for i := 0; i < len(family); i++ {
		family, found = append(family, children[family[i].pid]...), append(found, family[i].group)
	}
	slices.Sort(found)
	return slices.Compact(found)
}
