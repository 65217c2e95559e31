package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// The test binary runs three times, each the parent of the next: as go test
// started it, as the first process of the new namespaces, and to run the tests.
// The second cannot run them itself, because it must wait for any child, and
// would take exit statuses that the tests are waiting for.
const (
	stageVariable = "TESTBED_STAGE"
	stageInit     = "init"
	stageTests    = "tests"
)

// isolate has tests called inside new namespaces, and returns its result. After
// an error no test has run.
func isolate(tests func() int) (status int, err error) {
	// A thread's children die with it, and capabilities are set thread by thread.
	runtime.LockOSThread()
	stage := os.Getenv(stageVariable)
	if err := os.Unsetenv(stageVariable); err != nil {
		return 0, err
	}
	switch {
	case stage == stageInit && os.Getpid() == 1:
		return beInit(), nil
	case stage == stageTests && os.Getppid() == 1:
		joinMounter()
		return tests(), nil
	}
	return enterNamespaces()
}

// again returns a command that repeats this process's own.
func again(stage string) *exec.Cmd {
	self, _ := os.Executable() // without it, Start fails
	cmd := exec.CommandContext(context.Background(), self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"="+stage)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}

func enterNamespaces() (status int, err error) {
	complaints, complain, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer complaints.Close()
	cmd := again(stageInit)
	cmd.ExtraFiles = []*os.File{complain}
	cmd.SysProcAttr = namespaces()
	err = cmd.Start()
	_ = complain.Close()
	if err != nil {
		return 0, fmt.Errorf("make namespaces: %w", err)
	}
	complaint, _ := io.ReadAll(complaints)
	_ = cmd.Wait() // the status tells all
	if len(complaint) > 0 {
		return 0, errors.New(string(complaint))
	}
	return exitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}

func namespaces() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWUTS,
		Pdeathsig:  unix.SIGKILL,
	}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	}
	return attr
}

// beInit furnishes the namespaces, starts the tests and reaps orphans until the
// tests end. When it returns, the kernel kills whatever they left running.
func beInit() int {
	const complaintFD = 3
	unix.CloseOnExec(complaintFD)
	tests := again(stageTests)
	line, err := serveMounts()
	if err == nil {
		tests.ExtraFiles, err = []*os.File{line}, furnish()
	}
	if err == nil {
		err = tests.Start()
	}
	if err != nil {
		fmt.Fprint(os.NewFile(complaintFD, "complaint"), err)
		return 1
	}
	for {
		var status syscall.WaitStatus
		if pid, _ := syscall.Wait4(-1, &status, 0, nil); pid == tests.Process.Pid {
			return exitStatus(status)
		}
	}
}

func furnish() error {
	// First, so that the next mount does not reach the rest of the machine.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	if err := unix.Sethostname([]byte("localhost")); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("set up the loopback interface: %w", err)
	}
	return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
}

// raiseLoopback brings lo up with a second address, 127.0.0.2. Slurm cannot
// resolve any name on a machine that has only 127.0.0.1.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	alias, err := unix.NewIfreq("lo:1")
	if err != nil {
		return err
	}
	return errors.Join(
		unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo),
		alias.SetInet4Addr([]byte{127, 0, 0, 2}),
		unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias),
	)
}

func exitStatus(s syscall.WaitStatus) int {
	if s.Signaled() {
		return 128 + int(s.Signal())
	}
	return s.ExitStatus()
}
