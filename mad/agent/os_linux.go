package agent

import (
	"os"
	"syscall"
)

// bootID returns a text that differs after each boot, or "" if there is none.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}

// inGroup puts a child in a process group, which is a new one if group is 0.
// The child also dies with the agent, which covers the instant between the fork
// and the journal's note of it.
func inGroup(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group, Pdeathsig: syscall.SIGKILL}
}
