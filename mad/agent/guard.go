package agent

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// guard sees to it that the container which head has started is ended and deleted: when
// remove is called, or when the agent dies. No runtime does so at its parent's death.
func (box *container) guard(head int) (remove func()) {
	command := killGroup(head)
	if d := box.detached; d != nil {
		command = []string{d.path, "rm", "--force", "--volumes", d.name}
	}
	remove, err := postpone(command, box.env)
	if err != nil {
		slog.Warn("guard a container", "error", err)
		return func() {}
	}
	return remove
}

func killGroup(group int) []string { return []string{"kill", "-s", "KILL", "--", strconv.Itoa(-group)} }

// postpone starts a process that runs command once its line to the agent is shut, as
// finish does. It is nobody's child, so that it is not among the descendants with which
// a batch system kills the agent.
func postpone(command, env []string) (finish func(), err error) {
	const script = `trap '' HUP INT PIPE TERM; { read -r line <&3; "$@"; } &`
	watched, line, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	output, itsOutput, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, line.Close())
	}
	defer itsOutput.Close()
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, command...)...) //nolint:noctx // it outlives the agent
	cmd.Env, cmd.Dir, cmd.SysProcAttr = env, "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Stdout, cmd.ExtraFiles = itsOutput, []*os.File{watched}
	if err := cmd.Run(); err != nil {
		return nil, errors.Join(err, line.Close(), output.Close())
	}
	return sync.OnceFunc(func() {
		defer output.Close()
		_ = line.Close()
		_ = output.SetReadDeadline(time.Now().Add(runtimeTimeout))
		_, _ = io.Copy(io.Discard, output) // past the deadline it goes on alone
	}), nil
}

// A groupGuard kills a program's process group if the runner is killed. A batch system
// that goes by descent misses those whose parents have ended.
type groupGuard struct{ finish func() }

func (g *groupGuard) watch(group int) {
	g.release()
	var err error
	if g.finish, err = postpone(killGroup(group), os.Environ()); err != nil {
		slog.Warn("guard a program's processes", "error", err)
	}
}

func (g *groupGuard) release() {
	if g.finish != nil {
		g.finish()
	}
}
