package agent

import (
	"cmp"
	"time"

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

// cwd returns the directory that the task runs in.
func (o order) cwd(dir attemptDir) string {
	return cmp.Or(o.Task.Workdir, cmp.Or(o.yard, dir).stage(o.stage))
}
