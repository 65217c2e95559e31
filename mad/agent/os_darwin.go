package agent

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// bootID returns a text that differs after each boot, or "" if there is none.
func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// inGroup puts a child in a process group, which is a new one if group is 0.
func inGroup(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group}
}
