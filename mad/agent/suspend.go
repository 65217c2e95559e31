package agent

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// relayTime is how long an MPI launcher has to pass SIGTSTP on. It gives no sign
	// that it has.
	relayTime = 500 * time.Millisecond
	// stepRetry is the pause between tries to continue a batch job's steps, and the
	// time for that try when the program is to end.
	stepRetry = 5 * time.Second
)

// olderRunner is why a batch job that an earlier release has sent cannot be suspended.
const olderRunner = "it was started by an older gw"

// A pause is what was done to suspend a program, and so has to be undone.
type pause struct {
	stopped procs.Frozen
	// relays were asked to stop processes on other nodes.
	relays []int
	// steps is set if the batch system was.
	steps bool
}

// comply makes the program's state what is wished. If that is to be tried again, it
// returns when.
func (x *execution) comply(ctx context.Context) (retry <-chan time.Time) {
	switch freeze := x.wish.get() == job.Freeze; {
	case freeze && x.pause == nil:
		x.suspend(ctx)
	case !freeze && x.pause == nil:
		x.suspended(wire.Suspension{}, nil) // it takes back a refusal
	case !freeze:
		if err := x.continueSteps(ctx); err != nil {
			return time.After(stepRetry)
		}
		x.resume()
	}
	return nil
}

// suspend stops all of the program, or else none of it.
func (x *execution) suspend(ctx context.Context) {
	x.clock.stop()
	x.pause = &pause{}
	err := x.stopAll(ctx)
	if err == nil && !chans.Closed(x.ended) && ctx.Err() == nil {
		x.suspended(wire.Suspension{On: true}, x.pause.stopped)
		return
	}
	x.rouse(ctx)
	if err != nil && ctx.Err() == nil {
		x.suspended(wire.Suspension{Refusal: err.Error()}, nil)
	}
}

func (x *execution) stopAll(ctx context.Context) error {
	if err := x.outOfReach(); err != nil {
		return err
	}
	p := x.pause
	// What watches the program would take it for a slow one.
	if x.gauge != nil {
		x.gauge.clear()
	}
	if x.monitor != nil {
		p.stopped, _ = procs.Freeze(ctx, x.monitor.group) // the program can be stopped all the same
	}
	if x.Task.Resources.Ranks > 0 {
		p.relays = catchers(x.group, unix.SIGTSTP)
	}
	if signalEach(p.relays, unix.SIGTSTP); len(p.relays) > 0 {
		x.await(ctx, time.Now().Add(relayTime))
	}
	own, err := procs.Freeze(ctx, x.group)
	if p.stopped = append(p.stopped, own...); err != nil {
		return err
	}
	if x.system == nil || !slices.ContainsFunc(own, func(m procs.Member) bool { return x.system.StartsSteps(m.Name) }) {
		return nil
	}
	p.steps = true // a command that fails may have done its work
	if err := x.system.SignalSteps(ctx, unix.SIGSTOP); err != nil {
		return fmt.Errorf("its job steps cannot be stopped: %w", err)
	}
	return nil
}

func (x *execution) continueSteps(ctx context.Context) error {
	if !x.pause.steps {
		return nil
	}
	err := x.system.SignalSteps(ctx, unix.SIGCONT)
	if err != nil {
		slog.Warn("continue a job's steps", "error", err)
	}
	return err
}

// resume lets the processes on this node go on.
func (x *execution) resume() {
	x.pause.stopped.Thaw()
	signalEach(x.pause.relays, unix.SIGCONT) // one may have stopped itself
	x.pause = nil
	x.clock.start()
	if x.gauge != nil {
		x.gauge.start()
	}
	x.suspended(wire.Suspension{}, nil)
}

// rouse ends a pause whatever is wished, since a stopped program can neither save its
// state nor end in good order.
func (x *execution) rouse(ctx context.Context) {
	if x.pause == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stepRetry)
	defer cancel()
	_ = x.continueSteps(ctx) // the batch system continues them when it ends the job
	x.resume()
}

func signalEach(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal) // it fails only if the process is gone
	}
}
