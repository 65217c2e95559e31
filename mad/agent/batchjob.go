package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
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
