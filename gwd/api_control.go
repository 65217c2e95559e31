package gwd

import (
	"fmt"
	"net/http"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

func (d *daemon) postControl(r *http.Request) (effect client.Effect, err error) {
	c, err := body[job.Control](r)
	if err != nil {
		return effect, err
	}
	if err := c.Validate(); err != nil {
		return effect, invalid(err)
	}
	// These depend on how the sites stand, which a daemon that has just started
	// does not know yet.
	if c.Action == job.Migrate || c.Action == job.Retry && c.Force {
		if err := d.awaitFirstAnswers(r.Context()); err != nil {
			return effect, err
		}
	}
	err = d.change(r.Context(), func(now time.Time) error {
		records, err := d.loadControlled(c)
		if err != nil {
			return err
		}
		done := d.engine.Control(now, c, records)
		effect.Changed = done.Changed
		effect.Warnings = done.Warnings
		for _, refusal := range done.Refused {
			effect.Refusals = append(effect.Refusals, client.Refusal(refusal))
		}
		d.log.Info("control", "action", c.Action, "changed", done.Changed)
		return nil
	})
	return effect, err
}

// loadControlled fetches all that a control needs before it changes anything.
func (d *daemon) loadControlled(c job.Control) ([]*engine.Task, error) {
	// A site that has left the configuration may still hold jobs to move.
	for _, name := range []string{c.To, c.From} {
		if _, err := d.site(name); err != nil && name != "" && (name == c.To || !d.engine.Holds(name)) {
			return nil, err
		}
	}
	if err := d.loadSelection(c.Selection); err != nil || c.Action != job.Retry {
		return nil, err
	}
	ids, parents := d.engine.Needs(c.Selection)
	for i := range parents {
		switch err := d.loadParents(parents[i : i+1]); {
		case isPurged(err) && !c.Force:
			return nil, invalid(fmt.Errorf("%s, a parent of the jobs to retry, was purged; gw retry --force runs them without it", parents[i].Parent()))
		case err != nil && !isPurged(err):
			return nil, err
		}
	}
	records, err := d.readTasks(ids)
	if err == nil && c.Force {
		d.engine.Orphan(c.Selection)
	}
	return records, err
}
