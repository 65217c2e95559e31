package agent

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
	"github.com/gridwright/gridwright/mad/internal/shell"
)

// An invocation is an order worked out to what exec takes.
type invocation struct {
	dir, path string
	argv, env []string
	umask     fs.FileMode
	// saveOn is the task's checkpoint signal, or 0.
	saveOn syscall.Signal
	box    *container
	// session, if set, has the process lead one.
	session *syscall.SysProcAttr
}

// resolve works out the invocation of the task's program, or of its wrapper.
func (o order) resolve(ctx context.Context, dir string) (invocation, error) {
	inv, err := o.surround(ctx, dir)
	if err != nil {
		return inv, err
	}
	arguments, err := o.split(ctx, inv, o.Task.Arguments)
	if err != nil {
		return inv, fmt.Errorf("ARGUMENTS: %w", err)
	}
	if o.Task.Command[0] == job.ProbeProgram {
		return inv.asProbe(o.Task.Command[1:])
	}
	if o.Task.Container != "" {
		return o.contain(ctx, inv, slices.Concat(o.Task.Command, arguments))
	}
	inv.argv = slices.Concat(o.launcher(), o.Task.Command, arguments)
	if o.Task.Wrapper != "" {
		return inv.of(o.Task.Wrapper, inv.argv...), nil
	}
	inv.path, err = shell.LookPath(inv.argv[0], dir, inv.env)
	return inv, err
}

// of returns the invocation of another program in the same surroundings.
func (inv invocation) of(program string, arguments ...string) invocation {
	inv.path, inv.argv, inv.box = shell.Under(inv.dir, program), append([]string{program}, arguments...), nil
	return inv
}

// surround works out all of an invocation but its program.
func (o order) surround(ctx context.Context, dir string) (inv invocation, err error) {
	task := o.Task
	inv = invocation{dir: dir, umask: task.Umask, saveOn: unix.SignalNum(task.Saving.Signal), env: shell.Overlay(o.Env, task.Facts, o.Granted, []string{"PWD=" + dir})}
	for _, v := range task.Environment {
		value := job.Substitute(v.Value, task.Variables.Lookup)
		if v.Expand {
			if value, err = words.Expand(ctx, v.Value, o.scope(inv)); err != nil {
				return inv, fmt.Errorf("ENVIRONMENT: %s: %w", v.Name, err)
			}
		}
		inv.env = shell.Overlay(inv.env, []string{v.Name + "=" + value}, o.Granted)
	}
	if task.DotInPath {
		inv.env = shell.Overlay(inv.env, []string{"PATH=.:" + shell.Getenv(inv.env, "PATH")})
	}
	return inv, o.writeJobEnv(inv)
}

func (o order) scope(inv invocation) words.Scope {
	return words.Scope{Dir: inv.dir, Env: inv.env, Data: o.Task.Variables.Lookup}
}

func (o order) split(ctx context.Context, inv invocation, text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	return words.Split(ctx, text, o.scope(inv))
}

// launcher returns the words that go before an MPI job's program.
func (o order) launcher() []string {
	ranks := o.Task.Resources.Ranks
	if ranks == 0 {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(o.MPILauncher, "${NP}", strconv.Itoa(ranks)))
}
