package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/disk"
	"github.com/gridwright/gridwright/mad/internal/procs"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// runBatchJob is the agent inside a batch job. It talks to the one on the login
// node through the attempt's directory alone. The batch system's SIGTERM ends
// granted.
func runBatchJob(granted context.Context, dir attemptDir) error {
	o, err := load[order](dir.order())
	if err != nil {
		return fmt.Errorf("read the job: %w; the site's workdir must be shared with its compute nodes", err)
	}
	// A job that was taken back, or that the batch system has started a second
	// time, must not run.
	h, won := hold{patient: granted}, false
	if err := h.do(func() (err error) { won, err = dir.take(); return err }); !won {
		return err
	}
	go dir.keepPulse()
	o.Env = shell.Overlay(shell.Without(os.Environ(), o.Withheld...), o.Env)

	l := liaison{started: func(int) {}, saved: func(int) {}, starved: dir.markStarved, stays: dir.markStays, suspended: dir.markSuspended}
	l.system, _ = batch.New(o.Batch, batch.Settings{Env: os.Environ()}) // it has worked on the login node
	warned, stop := absorbWarnings(granted, l.system, o.Task.Resumable() || o.Task.Saving.Signal == unix.SignalName(suspendWarning))
	defer stop()
	l.calls = make(calls)
	go l.calls.watch(granted, dir)
	var g groupGuard
	if batch.Abrupt(o.Batch) {
		l.started = g.watch
	}
	result := o.runGranted(warned, dir, l, dir.told)
	g.release()
	result.Fault = cmp.Or(o.overrun(warned, l.system, result), result.Fault)
	return h.do(func() error { return save[wire.Result](dir.exit(), result) })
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

func (d attemptDir) told() job.Verb {
	verb, _ := load[job.Verb](d.control()) // absent until there is an order
	return verb
}

// runGranted runs the program inside a batch job, and does as it is told meanwhile.
func (o order) runGranted(granted context.Context, dir attemptDir, l liaison, told func() job.Verb) wire.Result {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(granted))
	defer cancel(nil)
	if o.Task.Resumable() {
		l.evict = granted.Done()
	} else {
		defer context.AfterFunc(granted, func() { cancel(errEvicted) })()
	}
	vacate := make(chan struct{})
	l.vacate, l.wish = vacate, newWish()
	go heed(ctx, told, l.evict, vacate, l.wish, cancel)
	return o.run(ctx, dir, l)
}

// heed carries out what it is told, until ctx ends. It looks at once
// when evict is closed, as that may be a cancel's doing.
func heed(ctx context.Context, told func() job.Verb, evict <-chan struct{}, vacate chan struct{}, w *wish, cancel context.CancelCauseFunc) {
	for changedAt := time.Now(); ; {
		select {
		case <-nextLook(changedAt):
		case <-evict:
			evict = nil
		case <-ctx.Done():
			return
		}
		switch verb := told(); {
		case verb == job.Cancel:
			cancel(errCancelled)
		case verb == job.Vacate && !chans.Closed(vacate):
			close(vacate)
			changedAt = time.Now()
		case (verb == job.Freeze || verb == job.Thaw) && w.set(verb):
			changedAt = time.Now()
		}
	}
}

func (d attemptDir) markStarved(starved bool) {
	var err error
	if starved {
		err = os.WriteFile(d.starved(), nil, 0o600)
	} else {
		err = os.RemoveAll(d.starved())
	}
	if err != nil {
		slog.Warn("note a job's share of the CPU", "error", err)
	}
}

func (d attemptDir) markSuspended(s wire.Suspension, _ procs.Frozen) {
	var err error
	if s != (wire.Suspension{}) {
		err = save(d.paused(), s)
	} else {
		err = os.RemoveAll(d.paused())
	}
	if err != nil {
		slog.Warn("note whether a job is suspended", "error", err)
	}
}

func (d attemptDir) markStays(why string) {
	if err := save(d.stays(), why); err != nil {
		slog.Warn("note that a job stays", "error", err)
	}
}

// An attempt is claimed only once, on whatever node: with a file by the runner, in
// order to start it, or with a directory by the login node's agent, to bar it.

// take claims the attempt for the runner.
func (d attemptDir) take() (won bool, err error) {
	file, err := os.OpenFile(d.claim(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}

// keepPulse touches the claim for as long as the runner lives.
func (d attemptDir) keepPulse() {
	for now := range time.Tick(pulseEvery) {
		_ = os.Chtimes(d.claim(), now, now) // the next may succeed
	}
}

// pulse returns the time of the latest touch by its node's clock, or zero.
func (d attemptDir) pulse() time.Time {
	_ = disk.Revisit(d.claim()) // Stat meets the same error
	info, err := os.Stat(d.claim())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// holder reports who has the claim, if anybody. With bar it tries for it first.
func (d attemptDir) holder(bar bool) (runner, barred bool) {
	if bar {
		// An attempt's directory that is gone bars the job as surely as a claim does.
		if err := os.Mkdir(d.claim(), 0o700); err == nil || errors.Is(err, fs.ErrNotExist) {
			return false, true
		}
	}
	info, err := os.Stat(d.claim())
	return err == nil && !info.IsDir(), err == nil && info.IsDir()
}
