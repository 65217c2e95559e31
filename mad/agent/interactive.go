package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/console"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/shell"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// clientPatience is how long an interactive task holds its slot for a client that does not come.
const clientPatience = time.Minute

var errNoClient = &job.Fault{Blame: job.BlameJob, Cause: "no client", Detail: "none attached within a minute of its start"}

// awaitClient returns the caller for whom an interactive task's program is to start.
func (l liaison) awaitClient(ctx context.Context) (caller, error) {
	for late := time.After(clientPatience); ; {
		select {
		case c := <-l.calls:
			if len(c.Command) == 0 {
				return c, nil
			}
			go c.refuse(errors.New("its program has not started, as no client has attached"))
		case <-late:
			return caller{}, errNoClient
		case <-l.vacate:
			return caller{}, errVacated
		case <-ctx.Done():
			return caller{}, context.Cause(ctx)
		}
	}
}

// runInteractive runs the order's program for a client. The program starts only once that is
// there, so that no output has to be kept, and the first prompt fits the window.
func (o order) runInteractive(ctx context.Context, dir attemptDir, l liaison) wire.Result {
	x := &execution{order: o, liaison: l}
	c, err := l.awaitClient(ctx)
	if errors.Is(err, errNoClient) {
		return wire.Result{Fault: errNoClient}
	} else if err != nil {
		return x.interrupted(err, wire.Result{})
	}
	x.order, x.client = o.forCaller(c), &c
	return x.perform(ctx, dir)
}

// forCaller returns the order for a process that has a caller.
func (o order) forCaller(c caller) order {
	if o.terminal = c.Terminal != nil; o.terminal && c.Terminal.Type != "" {
		o.Granted = shell.Overlay(o.Granted, []string{"TERM=" + c.Terminal.Type})
	}
	return o
}

// startTied is the end of [execution.start] for a program that has a client.
func (x *execution) startTied(ctx context.Context, hungUp context.CancelCauseFunc) (err error) {
	x.files, x.startedAt = &streams{hold: &x.hold}, time.Now()
	if x.tie, err = x.inv.tieTo(ctx, *x.client, hungUp); err == nil {
		x.family = x.tie.family
		x.started(x.group)
	}
	return err
}

// tellClient tells the program's client of its result, if it has one.
func (x *execution) tellClient(ctx context.Context, r wire.Result) {
	if x.client == nil {
		return
	}
	var end console.End
	switch {
	case r.Fault != nil:
		end.Error = r.Fault.Error()
	case r.Cancelled || r.Exit == nil:
		end.Error = "the job was ended"
	default:
		end.Code = r.Exit.Code
	}
	if x.tie == nil {
		x.client.refuse(errors.New(end.Error))
		return
	}
	x.tie.finish(ctx, end)
}

// admitGuests runs the commands of callers beside the program, until dismiss is called.
// That returns once they have ended.
func (x *execution) admitGuests(ctx context.Context) (dismiss func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	var guests sync.WaitGroup
	guests.Go(func() {
		for {
			select {
			case c := <-x.calls:
				guests.Go(func() { x.host(ctx, c) })
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel(errJobEnded)
		guests.Wait()
	}
}

// host runs a caller's command until that ends, the caller hangs up, or ctx ends.
func (x *execution) host(ctx context.Context, c caller) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	inv, err := x.beside(ctx, c)
	var t *tie
	if err == nil {
		t, err = inv.tieTo(ctx, c, cancel)
	}
	if err != nil {
		c.refuse(err)
		return
	}
	var end console.End
	select {
	case <-t.family.ended:
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), errJobEnded) { // it may be what has just ended the job
		t.family.await(context.WithoutCancel(ctx), time.Now().Add(flushGrace))
	}
	if !chans.Closed(t.family.ended) {
		end.Error = context.Cause(ctx).Error()
	}
	t.family.end()
	t.settle()
	t.family.kill()
	end.Code = cmp.Or(t.family.exit, &job.Exit{}).Code
	t.finish(ctx, end)
}

// beside returns the invocation of a caller's command in the program's surroundings.
func (x *execution) beside(ctx context.Context, c caller) (inv invocation, err error) {
	if len(c.Command) == 0 {
		return inv, errors.New("another client has attached to it")
	}
	o, task := x.forCaller(c), *x.Task
	task.Wrapper, task.Resources.Ranks, o.Task = "", 0, &task
	inv = invocation{dir: x.inv.dir, umask: x.inv.umask, argv: slices.Clone(c.Command), env: shell.Overlay(x.inv.env, o.Granted)}
	if task.Container != "" { // one of its own, since a runtime cannot end what it has started inside another
		return o.contain(ctx, inv, inv.argv)
	}
	inv.path, err = shell.LookPath(inv.argv[0], inv.dir, inv.env)
	return inv, err
}
