package agent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/mad/internal/chans"
)

const (
	// lastChance is the least time for which a last checkpoint is tried.
	lastChance = time.Second
	// The batch system signals all of a job's processes, and kills them some 30
	// seconds later. Those that its SIGTERM ends are gone within evictionWait.
	evictionWait  = time.Second
	evictionLag   = 200 * time.Millisecond
	evictionGrace = 10 * time.Second
	// The pauses between tries at a whole checkpoint.
	firstRetake       = 10 * time.Millisecond
	longestLastRetake = 200 * time.Millisecond
	longestRetake     = 5 * time.Second
)

// supervise takes checkpoints, and suspends and resumes the program, until that has
// ended or is to be killed. It returns why the program was asked to stop. timed is ctx
// with the task's wall time.
func (x *execution) supervise(ctx, timed context.Context) (cause error) {
	saving, pause := x.Task.Saving, firstRetake
	var due, stintOver, retry <-chan time.Time
	if saving.Every > 0 {
		due = time.After(saving.Every)
	}
	work, stintGrace := planStint(x.Task.Resources.Walltime.Duration(), saving.Grace)
	if saving.Stint {
		stintOver = time.After(time.Until(x.beganAt.Add(work)))
	}
	for {
		checkpoint := due
		if x.pause != nil {
			checkpoint = nil
		}
		select {
		case <-x.wish.changed:
			retry = x.comply(ctx)
		case <-retry:
			retry = x.comply(ctx)
		case <-x.ended:
			if x.evicted() {
				return errEvicted
			}
			return context.Cause(ctx)
		case <-timed.Done():
			x.rouse(ctx)
			if running, _ := x.seize(ctx, time.Now()); !running && ctx.Err() == nil {
				return nil
			}
			return context.Cause(timed)
		case <-x.vacate:
			cause, unsaved := x.leave(ctx, errVacated, saving.Grace)
			// With no checkpoint at all, leaving would throw the attempt's work away.
			if unsaved == nil || x.killed || x.keeper.number > 0 || chans.Closed(x.ended) || ctx.Err() != nil {
				return cause
			}
			x.vacate, x.prompted = nil, false
			x.stays(unsaved.Error())
			retry = x.comply(ctx)
		case <-stintOver:
			cause, _ := x.leave(ctx, errStintOver, stintGrace)
			return cause
		case <-x.evict:
			x.rouse(ctx)
			x.await(ctx, time.Now().Add(evictionWait))
			_, _ = x.leave(ctx, errEvicted, min(saving.Grace, evictionGrace)) // however it ends, it was cut short
			return errEvicted
		case <-checkpoint:
			if err := x.saveChanges(ctx); errors.Is(err, errNotWhole) {
				due, pause = time.After(pause), min(2*pause, longestRetake, saving.Every)
			} else {
				logUnsaved(err)
				due, pause = time.After(saving.Every), firstRetake
			}
		}
	}
}

// evicted reports whether a program that has just ended was told to by the batch
// system, whose signal may reach the runner last. One that saves its state and
// exits with 0 has then not finished.
func (x *execution) evicted() bool {
	if x.evict == nil {
		return false
	}
	select {
	case <-x.evict:
		return true
	case <-time.After(evictionLag):
		return false
	}
}

// planStint divides a queue's time limit into the time for work, the grace, and a
// margin for taking the checkpoint. The last two shrink to leave half for work.
func planStint(limit, wanted time.Duration) (work, grace time.Duration) {
	margin := min(max(limit/50, 10*time.Second), 5*time.Minute)
	lead := wanted + margin
	if lead <= limit/2 {
		return limit - lead, wanted
	}
	return limit / 2, time.Duration(float64(limit/2) * float64(wanted) / float64(lead))
}

// leave gets a last checkpoint from the program, or says why it could not. It returns
// cause, or nil if the program has ended before it could know of it.
func (x *execution) leave(ctx context.Context, cause error, grace time.Duration) (_, unsaved error) {
	deadline := x.by(grace)
	x.rouse(ctx)
	if x.Task.Saving.Signal != "" && x.prompt(ctx) {
		x.await(ctx, deadline)
	}
	running, unsaved := x.seize(ctx, deadline)
	if !running && !x.prompted {
		return context.Cause(ctx), nil
	}
	return cause, unsaved
}

// prompt sends the checkpoint signal, unless the program has ended.
//
// It goes to those of the program's processes that have a handler for it. The whole
// group would lose the sleep of a script that traps it, and the leader alone may be
// a script that would die while its child can save.
func (x *execution) prompt(ctx context.Context) bool {
	signal := unix.SignalNum(x.Task.Saving.Signal)
	targets := x.catchers(signal)
	if len(targets) > 1 {
		// A child has its parent's handlers from its fork until its exec, and would die after that.
		const untilExec = 200 * time.Millisecond
		time.Sleep(untilExec)
		still := x.catchers(signal)
		targets = slices.DeleteFunc(targets, func(pid int) bool { return !slices.Contains(still, pid) })
	}
	if len(targets) == 0 {
		// It may yet wait for the signal, but is more likely to die of it.
		if x.keeper.carriesFiles() {
			logUnsaved(insist(ctx, time.Now(), func() error { return x.saveLive(ctx, func() {}) }))
		}
		for _, p := range x.heads {
			targets = append(targets, p.Pid)
		}
	}
	if chans.Closed(x.ended) {
		return false
	}
	signalEach(targets, signal)
	x.prompted = true
	return true
}

// seize takes a checkpoint of the live program, which does not run on from it. It
// reports whether the program had not ended first, and why it took none.
func (x *execution) seize(ctx context.Context, deadline time.Time) (running bool, unsaved error) {
	if x.Task.Resumable() {
		unsaved = insist(ctx, deadline, func() error { return x.saveLive(ctx, x.terminate) })
		logUnsaved(unsaved)
	}
	return x.killed || !chans.Closed(x.ended), unsaved
}

var errEnded = errors.New("the program has ended")

// saveLive takes a checkpoint of the running program, and calls then before the
// program goes on.
func (x *execution) saveLive(ctx context.Context, then func()) error {
	if chans.Closed(x.ended) {
		return errEnded
	}
	return x.save(ctx, func() error {
		if chans.Closed(x.ended) { // perhaps by a signal, in the middle of a write
			return errEnded
		}
		then()
		return nil
	})
}

// saveChanges takes a checkpoint unless the restart files are as in the last.
func (x *execution) saveChanges(ctx context.Context) error {
	if !x.keeper.changed() {
		return nil
	}
	return x.saveLive(ctx, func() {})
}

// saveRemains takes a checkpoint of what a program has left. Its children may
// still be writing.
func (x *execution) saveRemains(ctx context.Context) {
	x.files.settle()
	logUnsaved(x.hold.do(func() error {
		return insist(ctx, time.Now(), func() error { return x.save(ctx, func() error { return nil }) })
	}))
}

// insist repeats try while its checkpoint is not whole, until the deadline.
func insist(ctx context.Context, deadline time.Time, try func() error) error {
	late := time.After(max(time.Until(deadline), lastChance))
	for pause := firstRetake; ctx.Err() == nil; pause = min(2*pause, longestLastRetake) {
		err := try()
		if !errors.Is(err, errNotWhole) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		case <-late:
			return err
		}
	}
	return ctx.Err()
}

func logUnsaved(err error) {
	if err != nil && !errors.Is(err, errEnded) && !errors.Is(err, context.Canceled) {
		slog.Warn("take a checkpoint", "error", err)
	}
}
