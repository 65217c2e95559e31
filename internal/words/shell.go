package words

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxOutputBytes bounds what one command substitution prints. Linux lets a
// program have no more than this in arguments, by default.
const maxOutputBytes = 2 << 20

// The exit codes by which sh says that it could not start a command.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

// A shell is the state that expansion works on: a directory and variables.
type shell struct {
	dir  string
	vars map[string]string
}

func newShell(s Scope, data []string) *shell {
	sh := &shell{dir: s.Dir, vars: make(map[string]string, len(s.Env)+len(data)+1)}
	for _, pair := range slices.Concat(s.Env, data) {
		name, value, _ := strings.Cut(pair, "=")
		sh.vars[name] = value
	}
	// Like sh, take neither of these on trust from the environment.
	sh.vars["PWD"] = s.Dir
	delete(sh.vars, "IFS")
	return sh
}

func (sh *shell) config(ctx context.Context) *expand.Config {
	return &expand.Config{
		Env:      sh,
		ReadDir2: readDir,
		CmdSubst: func(w io.Writer, c *syntax.CmdSubst) error { return sh.substitute(ctx, w, c) },
	}
}

// Get implements [expand.Environ].
func (sh *shell) Get(name string) expand.Variable {
	value, ok := sh.vars[name]
	if !ok && name == "RANDOM" {
		value, ok = strconv.Itoa(rand.IntN(1<<15)), true
	}
	if !ok {
		return expand.Variable{}
	}
	return expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: value}
}

// Each implements [expand.Environ].
func (sh *shell) Each(yield func(string, expand.Variable) bool) {
	for name := range sh.vars {
		if !yield(name, sh.Get(name)) {
			return
		}
	}
}

// Set implements [expand.WriteEnviron], which ${VAR:=word} needs.
func (sh *shell) Set(name string, v expand.Variable) error {
	sh.vars[name] = v.String()
	return nil
}

// readDir has a glob pass over a directory that it may not read, as in sh.
func readDir(dir string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrPermission) {
		return nil, nil
	}
	return entries, err
}

// substitute runs c and copies its output to w. As in sh, the exit code counts
// for nothing, except that a command that cannot start is an error: the job
// would otherwise run without an argument, and nothing would say why.
func (sh *shell) substitute(ctx context.Context, w io.Writer, c *syntax.CmdSubst) error {
	var script strings.Builder
	if err := syntax.NewPrinter().Print(&script, &syntax.File{Stmts: c.Stmts}); err != nil {
		return fmt.Errorf("command substitution: %w", err)
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := &boundedBuffer{full: func() {
		stop(fmt.Errorf("more than %d MiB of output; pass a file instead", maxOutputBytes>>20))
	}}
	stderr := &boundedBuffer{full: func() {}}
	cmd := sh.command(running, script.String())
	cmd.Stdout, cmd.Stderr = stdout, stderr

	err := cmd.Run()
	switch code := cmd.ProcessState.ExitCode(); {
	case running.Err() != nil:
		return fmt.Errorf("command substitution: %w", context.Cause(running))
	case code == exitNotExecutable || code == exitNotFound:
		return fmt.Errorf("command substitution: %w: %.200s", err, bytes.TrimSpace(stderr.kept))
	case code < 0: // sh never started, or a signal ended it
		return fmt.Errorf("command substitution: %w", err)
	}
	_, err = w.Write(stdout.kept)
	return err
}

// command prepares script to run in a process group that ends with ctx.
func (sh *shell) command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "--", script)
	cmd.Dir = sh.dir
	for name, value := range sh.vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A process left in the background must not keep the job from starting.
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// A boundedBuffer keeps the first maxOutputBytes, and calls full on any more.
type boundedBuffer struct {
	kept []byte
	full func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	n := min(len(p), maxOutputBytes-len(b.kept))
	b.kept = append(b.kept, p[:n]...)
	if n < len(p) {
		b.full()
	}
	return len(p), nil
}
