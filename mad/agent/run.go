package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// Why a program is stopped, other than errCancelled.
var (
	errTimeLimit = errors.New("time limit")
	errVacated   = errors.New("vacated")
	errStintOver = errors.New("the queue's time limit is near")
	errEvicted   = errors.New("the batch system ended the job")
)

// A liaison joins a run to whoever answers for it: the agent that it is a part
// of, or the attempt's directory.
type liaison struct {
	// vacate is closed when the program is to save its state and end, and evict
	// when the batch system is about to kill it.
	vacate, evict <-chan struct{}
	wish          *wish
	// deadline, unless it is zero, cuts short any grace.
	deadline time.Time
	// calls is nil where no client can reach the run.
	calls calls
	// system is set inside a batch job of the task's own.
	system batch.System

	started func(group int)
	saved   func(checkpoint int)
	starved func(bool)
	stays   func(why string)
	// suspended gets what has come of the wish, and the processes that it has stopped.
	suspended func(wire.Suspension, procs.Frozen)
	// held, if set, gets why the program waits for the disk, and then "".
	held func(note string)
}

// by returns when a grace that begins now is over.
func (l liaison) by(grace time.Duration) time.Time {
	if over := time.Now().Add(grace); l.deadline.IsZero() || over.Before(l.deadline) {
		return over
	}
	return l.deadline
}

// An execution is a task's program from its start to its result.
type execution struct {
	order
	liaison
	*family
	inv   invocation
	files *streams
	// client is set for an interactive task, and tie once its program has started.
	client *caller
	tie    *tie
	keeper *keeper
	hold   hold
	clock  wallClock
	// The program is watched by the user's monitor, by a gauge, or not at all.
	monitor *family
	gauge   *gauge
	// pause is set while it is suspended.
	pause *pause
	// giveUp ends the waits for a full disk.
	giveUp context.CancelFunc
	// The wall time counts from beganAt. The program started a little later.
	beganAt, startedAt time.Time
	// prompted is set if the program was sent its checkpoint signal.
	prompted bool
}

// run runs the order's program, or its stages. Ending ctx ends them at once.
func (o order) run(ctx context.Context, dir attemptDir, l liaison) wire.Result {
	if len(o.Task.Stages) > 0 {
		return o.runStages(ctx, dir, l)
	}
	if o.Task.Interactive {
		return o.runInteractive(ctx, dir, l)
	}
	return o.runProgram(ctx, dir, l)
}

// runProgram runs the order's program to its end, in a process group of its own.
func (o order) runProgram(ctx context.Context, dir attemptDir, l liaison) wire.Result {
	return (&execution{order: o, liaison: l}).perform(ctx, dir)
}

func (x *execution) perform(ctx context.Context, dir attemptDir) (r wire.Result) {
	task := x.Task
	timed, hungUp := context.WithCancelCause(ctx)
	defer hungUp(nil)
	if limit := task.Resources.Walltime; limit > 0 && !task.Saving.Stint {
		var cancel context.CancelFunc
		timed, cancel = x.clock.limit(timed, limit.Duration()-x.spent)
		defer cancel()
	}
	defer func() { x.tellClient(timed, r) }()
	x.hold.tell = x.held
	x.hold.patient, x.giveUp = context.WithCancel(ctx)
	defer x.giveUp()
	err := x.start(timed, dir, hungUp)
	if x.family == nil {
		return x.interrupted(context.Cause(timed), wire.Result{Fault: startFault(err)})
	}
	if err == nil {
		err = x.watch()
	}
	if err != nil { // only some of the processes have started
		x.kill()
		<-x.ended
		written, _ := x.files.finish(x.kill) // the fault is known already
		return wire.Result{Exit: x.exit, Usage: x.usage, Written: written, Fault: startFault(err)}
	}
	dismissGuests := x.admitGuests(ctx)
	cause := x.supervise(ctx, timed)
	x.rouse(ctx)
	x.end()
	dismissGuests()
	if x.tie != nil {
		x.tie.settle()
	}
	x.stopWatch(ctx)
	return x.conclude(ctx, cause)
}

// start sets x.family if any process has started.
func (x *execution) start(ctx context.Context, dir attemptDir, hungUp context.CancelCauseFunc) (err error) {
	x.beganAt = time.Now()
	if x.inv, err = x.resolve(ctx, x.cwd(dir)); err != nil {
		return err
	}
	x.keeper = newKeeper(ctx, x.Task, dir, x.inv.dir)
	if x.client != nil {
		return x.startTied(ctx, hungUp)
	}
	if x.files, err = openStreams(ctx, x.Task, x.inv.dir, dir, x.stage > 0 || len(x.Task.Restore) > 0, &x.hold); err != nil {
		return err
	}
	x.startedAt = time.Now()
	heads, err := x.inv.spawnAll(x.Task.Copies, x.files.child[:])
	x.files.handOver()
	if len(heads) == 0 {
		_, _ = x.files.finish(func() {}) // nothing ran that could have written
		return err
	}
	x.family = x.inv.familyOf(ctx, heads)
	x.started(x.group)
	return err
}

// conclude gathers what a program has left. cause is nil if it ended unasked.
func (x *execution) conclude(ctx context.Context, cause error) wire.Result {
	full := x.checkOutputs(cause)
	said := x.lastWord()
	r := wire.Result{Exit: said.exit, Ran: max(0, x.endedAt.Sub(x.startedAt)-x.clock.stood), Usage: x.usage}
	if cause == nil {
		r.Move, r.Fault = said.move, cmp.Or(said.fault, x.runtimeFault(ctx))
	}
	if ctx.Err() == nil && full == nil && x.needsCheckpoint(cause, r) && x.leftWhole(said) {
		x.saveRemains(ctx)
	}
	var err error
	if r.Written, err = x.files.finish(x.kill); err == nil {
		err = x.hold.do(func() error { return x.adoptStreams(&r) })
	}
	if r.Checkpoint = x.keeper.number; full != nil || err != nil {
		r.Move, r.Fault = nil, job.NewFault(job.BlameSite, "cannot save the output", cmp.Or(full, err))
	}
	for i, out := range x.Task.Outputs {
		if !out.Under(x.inv.dir).Exists() {
			r.Missing = append(r.Missing, i)
		}
	}
	if cause != nil && ctx.Err() != nil {
		cause = context.Cause(ctx)
	}
	return x.interrupted(cause, r)
}

// needsCheckpoint reports whether another attempt is to go on from this one's end. A
// job with no restart files begins again, streams and all, unless it moves itself. Any
// other failure may have struck in the middle of a write.
func (x *execution) needsCheckpoint(cause error, r wire.Result) bool {
	if r.Move != nil && r.Move.Reason == job.ReasonSelf {
		return true
	}
	return x.Task.Resumable() && (cause != nil || r.Move != nil || r.Exit != nil && slices.Contains(x.Task.Saving.Codes, r.Exit.Code))
}

// leftWhole reports whether a checkpoint may be taken after the program's end. One
// that was killed may have left half a file.
func (x *execution) leftWhole(said word) bool {
	const lastSignal = 64
	switch exit := said.exit; {
	case !x.keeper.carriesFiles():
		return true
	case said.move != nil && said.move.Reason == job.ReasonPerformance && x.keeper.number == 0 && len(x.Task.Restore) == 0:
		return true // a monitor's kill is GridWay's way to move, and no whole set is at stake
	case x.killed || said.killed || exit == nil || exit.Signal != "":
		return false
	case x.prompted && !chans.Closed(x.evict) && exit.Code == 128+int(unix.SignalNum(x.Task.Saving.Signal)):
		return true // what a shell's wait gives when its trap has run
	default: // a shell passes on its child's death by a signal in this way
		return exit.Code <= 128 || exit.Code > 128+lastSignal
	}
}

// interrupted adds to r why the program was stopped, if it was.
func (x *execution) interrupted(cause error, r wire.Result) wire.Result {
	limit := x.Task.Resources.Walltime
	switch {
	case cause == nil:
	case errors.Is(cause, errCancelled):
		r.Cancelled, r.Fault = true, nil
	case errors.Is(cause, errVacated):
		r.Cancelled, r.Vacated, r.Fault = true, true, nil
	case errors.Is(cause, errStintOver) && (x.keeper.advanced || x.clock.stood > 0): // a suspension is not its fault
		r.Move, r.Fault = &job.Move{Reason: job.ReasonTimeLimit}, nil
	case errors.Is(cause, errStintOver):
		r.Fault = &job.Fault{Blame: job.BlameJob, Cause: job.CauseTimeLimit, Detail: "it saved no change to its RESTART_FILES within the queue's limit of " + limit.String()}
	case errors.Is(cause, errHungUp):
		r.Fault = job.NewFault(job.BlameJob, "hung up", cause)
	case errors.Is(cause, errTimeLimit):
		r.Fault = &job.Fault{Blame: job.BlameJob, Cause: job.CauseTimeLimit, Detail: "it ran past its WALLTIME of " + limit.String()}
	default:
		r.Fault = job.Lost(errEvicted.Error())
	}
	return r
}
