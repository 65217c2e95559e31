package gwd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/internal/console"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
	"github.com/gridwright/gridwright/scheduler"
)

// postAttach connects the caller to the program of an interactive job, once that runs.
func (d *daemon) postAttach(w *response, r *http.Request) error {
	id, call, err := d.readCall(r)
	if err != nil {
		return err
	}
	if len(call.Command) > 0 {
		return invalid(errors.New("the job's own program takes no command; that is for exec"))
	}
	var unstarted bool // only such a job goes with its caller: any other is not this caller's
	to, err := d.awaitRunning(r.Context(), id, func(v *engine.View, t *engine.Task, _ bool) error {
		switch {
		case !v.Request.Template.Interactive:
			return invalid(fmt.Errorf("job %d is not interactive; gw logs -f follows it", id))
		case v.Settled(id):
			return invalid(fmt.Errorf("job %d is %s: %s", id, v.State(id), cmp.Or(v.Reason(id, t), "it has run")))
		}
		unstarted = !runs(t.Lead())
		return nil
	})
	if err != nil && unstarted && r.Context().Err() != nil {
		// Nobody is left for the job to start for. A daemon that is stopping kills none.
		_, _, _ = d.control(context.WithoutCancel(r.Context()), job.Control{Action: job.Kill, Selection: job.Selection{Jobs: []job.ID{id}}})
	}
	if err != nil {
		return err
	}
	return d.connect(w, r, id, to, call)
}

// postExec connects the caller to a command beside the program of a job that runs.
func (d *daemon) postExec(w *response, r *http.Request) error {
	id, call, err := d.readCall(r)
	if err != nil {
		return err
	}
	if len(call.Command) == 0 {
		return invalid(errors.New("the request names no command"))
	}
	to, err := d.awaitRunning(r.Context(), id, func(v *engine.View, t *engine.Task, out bool) error {
		switch {
		case !runs(t.Lead()):
			return invalid(fmt.Errorf("job %d is %s; a command can run only in a job that is running", id, v.State(id)))
		case out:
			return unavailable("cannot reach job %d: %s is out of reach; see gw host", id, t.Lead().Site)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.connect(w, r, id, to, call)
}

// readCall lets in only the job's owner. A process has its owner's rights at the site, which
// are not an administrator's to use.
func (d *daemon) readCall(r *http.Request) (id job.ID, call console.Call, err error) {
	if id, err = parseNumber[job.ID]("job", r.PathValue("id")); err != nil {
		return id, call, err
	}
	trailOf(r.Context()).Jobs = []job.ID{id}
	if call, err = body[console.Call](r); err != nil {
		return id, call, err
	}
	owner, err := read(r.Context(), d, func(now time.Time) (engine.Owner, error) {
		v, err := d.view(now, id)
		if err != nil {
			return engine.Owner{}, err
		}
		return v.Owner, nil
	})
	switch {
	case err != nil:
	case !callerOf(r.Context()).owns(owner):
		trailOf(r.Context()).touches(owner)
		err = denied("job %d belongs to another user, and only its owner may connect to it", id)
	case !console.Asked(r.Header):
		err = invalid(errors.New("the request needs the headers Connection: Upgrade and Upgrade: " + console.Protocol))
	case call.Validate() != nil:
		err = invalid(call.Validate())
	}
	return id, call, err
}

// awaitRunning returns the job's attempt, once that runs and its site is in reach. It does not
// wait for a job that hopeless refuses. out is set while the job's site is out of reach.
func (d *daemon) awaitRunning(ctx context.Context, id job.ID, hopeless func(v *engine.View, t *engine.Task, out bool) error) (to engine.Attempt, err error) {
	err = d.watch(ctx, func(now time.Time, _ []job.ID) (bool, error) {
		v, t, err := d.inspect(now, id)
		if err != nil {
			return false, err
		}
		a, out := t.Lead(), false
		if runs(a) {
			_, out = d.grid().OutOfReach(a.Site)
		}
		if err := hopeless(v, t, out); err != nil || !runs(a) || out {
			return false, err
		}
		to = *a
		return d.grid().Site(now, a.Site).Health != scheduler.Connecting, nil
	})
	return to, err
}

func runs(a *engine.Attempt) bool { return a != nil && a.Phase == job.PhaseRunning }

// connect makes a line of the request's connection, and passes its bytes on until it ends.
func (d *daemon) connect(w *response, r *http.Request, id job.ID, to engine.Attempt, call console.Call) error {
	t, err := d.lodge(r.Context(), callerOf(r.Context()))
	if err != nil {
		return err
	}
	trail := trailOf(r.Context())
	trail.Site = to.Site
	err = t.drivers.Connect(r.Context(), mad.Call{Site: to.Site, Token: to.Token, Call: call}, func(far io.ReadWriteCloser) {
		near, err := console.Upgrade(w.ResponseWriter)
		if err != nil { // the client has gone
			return
		}
		// The line may last for days, and longer than the daemon.
		d.record(trail.Entry, nil)
		trail.Action = reads
		console.Splice(r.Context(), near, far)
	})
	if err != nil {
		return unavailable("cannot reach job %d at %s: %v", id, to.Site, err)
	}
	return nil
}
