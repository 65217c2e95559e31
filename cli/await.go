package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// maxListed bounds the jobs that a message goes through one by one.
const maxListed = 10

// noTimeout lets a wait last for as long as it takes.
const noTimeout client.Seconds = -1

// interruptible returns a context that Ctrl-C ends. Outside of one, Ctrl-C ends
// the program.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// attached runs watch, which follows the selected jobs, until Ctrl-C.
func attached(ctx context.Context, sel client.Selection, watch func(context.Context) error) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	err := watch(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w, and the work goes on; to wait again: gw wait %s; to end it: gw kill %[2]s", errInterrupted, formatIDs(sel))
	}
	return err
}

// await waits for jobs, and shows its progress if asked. A timeout of 0 only
// looks.
func (a *app) await(ctx context.Context, w client.Wait, timeout client.Seconds, show bool) (last client.Progress, err error) {
	p := newProgress(a.stderr)
	if show {
		defer p.erase()
	}
	if err := a.out.Flush(); err != nil {
		return last, err
	}
	ctx, expire := context.WithCancelCause(ctx)
	defer expire(nil)
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout.Duration(), errTimeout)
		defer cancel()
	}
	var pending atomic.Bool
	if show {
		go a.remindOfLogins(ctx, p, &pending)
		defer a.tellOfTroubles(ctx, p, client.Filter{Selection: w.Selection})()
	}
	last, err = a.daemon.Wait(ctx, w, func(report client.Progress) {
		pending.Store(report.Tally.Pending > 0)
		if timeout == 0 && !report.Over {
			expire(errTimeout)
		}
		if show {
			p.show(report)
		}
	})
	if err != nil && errors.Is(context.Cause(ctx), errTimeout) {
		err = fmt.Errorf("%w at %s", errTimeout, progressLine(last.Tally, ""))
	}
	return last, err
}

// awaitUntil asks done at once, and whenever the selected jobs change, until it
// says yes or they have all settled.
func (a *app) awaitUntil(ctx context.Context, sel client.Selection, done func(context.Context, client.Tally) (bool, error)) error {
	if err := a.out.Flush(); err != nil {
		return err
	}
	return attached(ctx, sel, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var over bool
		var failure error
		_, err := a.daemon.Wait(ctx, client.Wait{Selection: sel}, func(p client.Progress) {
			if ctx.Err() != nil {
				return // a report that was already on its way
			}
			if over, failure = done(ctx, p.Tally); over || failure != nil {
				cancel()
			}
		})
		if over {
			return failure
		}
		return cmp.Or(failure, err)
	})
}

// awaitSuccess waits for all of the selected jobs, and tells how they ended.
func (a *app) awaitSuccess(ctx context.Context, sel client.Selection) error {
	return attached(ctx, sel, func(ctx context.Context) error {
		last, err := a.await(ctx, client.Wait{Selection: sel}, noTimeout, true)
		if err != nil {
			return err
		}
		return a.verdict(ctx, sel, last.Tally)
	})
}

// verdict tells how settled jobs ended, and fails unless all succeeded.
func (a *app) verdict(ctx context.Context, sel client.Selection, t client.Tally) error {
	if t.Succeeded == t.Total {
		a.notef("%s succeeded.", tell.Plural(t.Total, "job"))
		return nil
	}
	lines, err := a.jobTroubles(ctx, sel.Jobs)
	if err != nil {
		return err
	}
	for _, id := range sel.Arrays {
		more, err := a.arrayTroubles(ctx, id)
		if err != nil {
			return err
		}
		lines = append(lines, more...)
	}
	if t.Total == 1 && len(lines) == 1 {
		a.notef("gw: %s", printable(lines[0]))
	} else {
		a.notef("gw: of %s, %s", tell.Plural(t.Total, "job"), tell.Counts(t))
		for _, line := range lines {
			a.notef("  %s", printable(line))
		}
	}
	if t.Failed > 0 {
		a.notef("To look closer: gw why %s, gw logs --failed %[1]s. To run the failed jobs again: gw retry %[1]s", formatIDs(sel))
		if a.haveRows(ctx, sel) {
			a.notef("If you mend their rows, name the file: gw retry --each FILE %s", formatIDs(sel))
		}
	}
	return statusError(exitFailure)
}

// jobTroubles has a line for each of the jobs that did not succeed.
func (a *app) jobTroubles(ctx context.Context, ids []client.JobID) (lines []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	for j, err := range a.daemon.Jobs(ctx, client.Filter{Selection: client.Selection{Jobs: ids}}) {
		switch {
		case err != nil:
			return nil, err
		case j.Succeeded():
		case len(lines) == maxListed:
			return append(lines, "and more; gw ps --failed lists them"), nil
		default:
			lines = append(lines, tell.Standing(j))
		}
	}
	return lines, nil
}

// arrayTroubles has a line for each cause of failure, and one for the first task
// that is blocked.
func (a *app) arrayTroubles(ctx context.Context, id client.ArrayID) (lines []string, err error) {
	sel := client.Selection{Arrays: []client.ArrayID{id}}
	for s, err := range a.daemon.Submissions(ctx, sel, -1) {
		if err != nil {
			return nil, err
		}
		for _, f := range s.Failures {
			lines = append(lines, tell.Failure(f))
		}
		if s.Tally.Blocked == 0 {
			continue
		}
		j, found, err := a.firstJob(ctx, client.Filter{Selection: sel, States: []client.State{client.Held}}, nil)
		if err != nil {
			return nil, err
		}
		if found {
			lines = append(lines, fmt.Sprintf("%d blocked: %s (such as job %d)", s.Tally.Blocked, j.Reason, j.ID))
		}
	}
	return lines, nil
}

// firstJob returns the first job that passes the filter and, if there is one,
// the test.
func (a *app) firstJob(ctx context.Context, f client.Filter, test func(client.Job) bool) (j client.Job, found bool, err error) {
	for j, err := range a.daemon.Jobs(ctx, f) {
		if err != nil || test == nil || test(j) {
			return j, err == nil, err
		}
	}
	return j, false, nil
}
