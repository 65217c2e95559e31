package agent

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// An order is a task together with what its site adds.
type order struct {
	Task *wire.Task `json:"task"`
	// Env is the environment below the task's own.
	Env []string `json:"env"`
	// Withheld names the variables that were meant for the batch commands alone,
	// which hand their environment on to the job.
	Withheld []string `json:"withheld,omitempty"`
	// Setup has the set-up lines of a remote site, which has no Env but its own.
	Setup string `json:"setup,omitempty"`
	// Granted names what the task was given, and nothing overrides it.
	Granted         []string      `json:"granted,omitempty"`
	MPILauncher     string        `json:"mpi_launcher"`
	MonitorInterval time.Duration `json:"monitor_interval,omitempty"`
	// Batch names the batch system whose job the runner is, if it is one of ours.
	Batch string `json:"batch,omitempty"`
	// Freezes is set if the runner, which is of the release that wrote the order, can
	// suspend the program.
	Freezes bool `json:"freezes,omitempty"`
	// Consoles is set if it answers calls.
	Consoles bool `json:"consoles,omitempty"`

	// terminal is set if the program is to have one.
	terminal bool

	// yard, if set, has a staged task's directories in place of the attempt's own.
	yard attemptDir

	// In the order for one stage, stage is its index, and spent what those before it have
	// taken of the wall time.
	stage int
	spent time.Duration
}

func newOrder(task *wire.Task, s wire.Settings) order {
	return order{Task: task, MPILauncher: s.MPILauncher, MonitorInterval: s.MonitorInterval, Freezes: true, Consoles: true}
}

// prepare does all that comes before the program, or returns why that is not to start.
func (o order) prepare(t *attempt, c *cache) (r wire.Result, ok bool) {
	if err := c.furnish(t.welcome, t.dir, cmp.Or(o.yard, t.dir), o.Task); err != nil {
		r.Fault = inputFault(err)
	} else if err := o.runPreWrapper(t.welcome, t.dir); err != nil {
		r.Fault = startFault(err)
	}
	if t.welcome.Err() != nil {
		return wire.Result{Cancelled: true}, false
	}
	return r, r.Fault == nil
}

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

// cwd returns the directory that the task runs in.
func (o order) cwd(dir attemptDir) string {
	return cmp.Or(o.Task.Workdir, cmp.Or(o.yard, dir).stage(o.stage))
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
