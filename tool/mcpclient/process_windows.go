package mcpclient

import (
	"os"
	"os/exec"
)

// Windows has no signals for groups, so only the program itself is ended.

func isolate(*exec.Cmd)       {}
func stopGroup(p *os.Process) { _ = p.Kill() }
func killGroup(p *os.Process) { _ = p.Kill() }
