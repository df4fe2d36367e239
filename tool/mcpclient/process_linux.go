package mcpclient

import (
	"os/exec"
	"syscall"
)

// isolate gives the program a process group, and has it die even if the gateway is killed.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
