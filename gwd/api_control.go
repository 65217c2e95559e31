package gwd

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

func (d *daemon) postControl(r *http.Request) (effect client.Effect, err error) {
	c, err := body[job.Control](r)
	if err != nil {
		return effect, err
	}
	if err := c.Validate(); err != nil {
		return effect, invalid(err)
	}
	c.Selection = distinct(c.Selection)
	trailOf(r.Context()).asks(c)
	class, err := checkAlteration(callerOf(r.Context()), c)
	if err != nil {
		return effect, err
	}
	defer runtime.KeepAlive(class)
	// These depend on how the sites stand, which a daemon that has just started
	// does not know yet.
	if c.Action == job.Migrate || c.Action == job.Retry && c.Force {
		if err := d.awaitFirstAnswers(r.Context()); err != nil {
			return effect, err
		}
	}
	effect, awaited, err := d.control(r.Context(), c)
	if err == nil && len(awaited) > 0 {
		d.confirm(r.Context(), c, awaited, &effect)
	}
	return effect, err
}

// checkAlteration compiles a control's expressions, as [readRequest] does.
func checkAlteration(by *caller, c job.Control) (*scheduler.Class, error) {
	class, err := scheduler.NewClass(engine.Altered(scheduler.Need{}, c))
	if err != nil {
		return nil, invalid(err)
	}
	return class, by.permitPriority(*cmp.Or(c.Priority, new(0)))
}

func (d *daemon) control(ctx context.Context, c job.Control) (effect client.Effect, awaited []job.ID, err error) {
	err = d.change(ctx, func(now time.Time) error {
		if c.Empty() {
			c.Jobs = d.engine.JobsAt(c.From, d.caller.owns)
		}
		records, revision, err := d.loadControlled(now, c)
		if err != nil {
			return err
		}
		if err := d.engine.CheckControl(c); err != nil {
			return invalid(err)
		}
		if c.Action == job.Retry {
			defer poke(d.review) // the owner may have no drivers
		}
		d.engine.Sign(c, d.caller.owner)
		done := d.engine.Control(now, c, records)
		d.revise(revision)
		effect.Changed, effect.Revised, awaited = done.Changed, len(revision.rows), done.Awaited
		effect.Warnings = slices.Concat(revision.warnings, done.Warnings)
		for _, refusal := range done.Refused {
			effect.Refusals = append(effect.Refusals, client.Refusal{Job: refusal.Job, Reason: refusal.Reason})
		}
		trailOf(ctx).controlled(d.engine, c.Selection, done.Changed)
		return nil
	})
	return effect, awaited, err
}

// confirmPatience is how long an action waits for sites to say that they have done it.
const confirmPatience = 3 * time.Second

var unconfirmed = map[job.Action]string{
	job.Hold:    "held unless they have started",
	job.Suspend: "suspended when it does",
	job.Resume:  "resumed when it does",
}

// confirm takes out of a control's effect the jobs whose sites do not carry it out.
func (d *daemon) confirm(ctx context.Context, c job.Control, awaited []job.ID, effect *client.Effect) {
	ctx, cancel := context.WithTimeout(ctx, confirmPatience)
	defer cancel()
	late := map[job.ID]string{}
	// The action is stored, so whatever ends the wait only leaves some jobs in doubt.
	_ = d.watch(ctx, func(now time.Time, _ []job.ID) (bool, error) {
		awaited = slices.DeleteFunc(awaited, func(id job.ID) bool {
			v, err := d.view(now, id)
			if err != nil {
				return false
			}
			decided, refusal := v.Confirmation(c.Action, id)
			if refusal != "" {
				late[id] = refusal
			}
			return decided
		})
		return len(awaited) == 0, nil
	})
	effect.Changed -= len(late) + len(awaited)
	for _, id := range c.Jobs {
		if refusal, ok := late[id]; ok {
			effect.Refusals = append(effect.Refusals, client.Refusal{Job: id, Reason: refusal})
		}
	}
	if len(awaited) > 0 {
		effect.Warnings = append(effect.Warnings, fmt.Sprintf(
			"a site has not answered about some jobs (%d, such as job %d); they are not counted, and will be %s", len(awaited), awaited[0], unconfirmed[c.Action]))
	}
}

// loadControlled fetches all that a control needs before it changes anything.
func (d *daemon) loadControlled(now time.Time, c job.Control) (records []*engine.Task, r revision, err error) {
	// A site that has left the configuration may still hold jobs to move.
	for _, name := range []string{c.To, c.From} {
		if _, err := d.site(name); err != nil && name != "" && (name == c.To || !d.engine.Holds(name)) {
			return nil, r, err
		}
	}
	if err := d.loadSelection(c.Selection); err != nil || c.Action != job.Retry {
		return nil, r, err
	}
	if err := d.loadFlowsOf(c.Selection); err != nil {
		return nil, r, err
	}
	if r, err = d.planRevision(now, c); err != nil {
		return nil, r, err
	}
	ids, parents := d.engine.Needs(c.Selection)
	for i := range parents {
		switch err := d.loadParents(parents[i : i+1]); {
		case isPurged(err) && !c.Force:
			return nil, r, invalid(fmt.Errorf("%s, a parent of the jobs to retry, was purged; gw retry --force runs them without it", parents[i].Parent()))
		case err != nil && !isPurged(err):
			return nil, r, err
		}
	}
	records, err = d.readTasks(ids)
	if err == nil && c.Force {
		d.engine.Orphan(c.Selection)
	}
	return records, r, err
}
