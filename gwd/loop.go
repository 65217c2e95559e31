package gwd

import (
	"context"
	"fmt"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad"
)

// spaceRetry is how often a daemon with a full disk looks again.
const spaceRetry = time.Second

// rest is the least time between two steps for the sites' news, while they have work in
// stock. Clients never wait for it.
const rest = 10 * time.Millisecond

// loop is the one goroutine that touches the engine and the store. It sleeps
// until something happens or the engine's time comes.
func (d *daemon) loop(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var full error
	for news := d.inbox.news; ; {
		select {
		case <-d.inbox.wake:
		case <-news:
		case <-timer.C:
		case <-ctx.Done():
			return nil
		}
		calls := d.inbox.takeCalls(false)
		was := full
		if full = d.store.Room(0); full != nil {
			if was == nil {
				d.log.Error("work is paused", "error", full)
			}
			d.pause(calls, full)
			timer.Reset(spaceRetry)
			continue
		}
		out, err := d.turn(time.Now(), calls)
		if err != nil {
			return err
		}
		if news = d.inbox.news; out.Stocked {
			news = nil
			timer.Reset(rest)
		} else if timer.Stop(); !out.Wake.IsZero() {
			timer.Reset(time.Until(out.Wake))
		}
	}
}

// turn takes all that has come, and makes one step of it.
func (d *daemon) turn(now time.Time, calls []*call) (engine.Output, error) {
	d.hearSources(now, d.inbox.takeViews())
	for _, e := range d.inbox.takeEvents() {
		d.hear(now, e)
	}
	for _, c := range calls {
		if c.change != nil {
			c.err = c.change(now)
		}
	}
	out, err := d.advance(now)
	if err != nil {
		for _, c := range calls {
			c.result <- errStopping
		}
		return out, err
	}
	d.changed = out.Changed
	d.answer(now, calls, out.Touched)
	d.changed = nil
	return out, nil
}

// pause is a turn in which nothing can be stored. Questions are answered, changes
// are refused, and the sites' news stays in the inbox.
func (d *daemon) pause(calls []*call, why error) {
	for _, c := range calls {
		if c.change != nil {
			c.err = &client.Error{Code: client.Unavailable, Message: why.Error()}
		}
	}
	d.answer(time.Now(), calls, nil)
}

func (d *daemon) hear(now time.Time, e mad.Event) {
	switch {
	case e.Report != nil:
		d.engine.Report(now, *e.Report)
		d.log.report(e.Site, e.Report)
	case e.Host != nil:
		d.hearDriver(e.Host)
	case e.Outage != nil:
		d.engine.Lose(now, e.Site, *e.Outage)
	}
}

// advance steps the engine, stores the step, and only then acts on it: a site
// must never hold a job that a restart would not know of.
func (d *daemon) advance(now time.Time) (engine.Output, error) {
	out := d.engine.Step(now)
	if err := d.store.Commit(out.Records, d.newRows); err != nil {
		return out, fmt.Errorf("write to the store: %w", err)
	}
	clear(d.newRows)
	clear(d.newKeys)
	for _, o := range out.Orders {
		if err := d.addRow(o.Work); err != nil {
			return out, err
		}
		d.drivers.Do(o)
	}
	return out, nil
}

// addRow completes the work of a task that has a row. w may be nil.
func (d *daemon) addRow(w *job.Work) (err error) {
	if w != nil && len(w.Variables.Row) < len(w.Variables.Columns) {
		w.Variables.Row, err = d.store.Row(w.Variables.JobID)
	}
	return err
}

// answer replies to the turn's changes, and runs the watchers old and new.
func (d *daemon) answer(now time.Time, calls []*call, touched []job.ID) {
	if touched == nil {
		touched = []job.ID{} // nil is for a watcher's first run
	}
	for c := range d.watchers {
		d.runWatcher(now, c, touched)
	}
	for _, c := range calls {
		if c.change != nil {
			c.result <- c.err
		} else {
			d.runWatcher(now, c, nil)
		}
	}
	d.engine.Evict()
}

func (d *daemon) runWatcher(now time.Time, c *call, touched []job.ID) {
	done, err := true, c.ctx.Err()
	if err == nil {
		done, err = c.watch(now, touched)
	}
	if !done && err == nil {
		d.watchers[c] = struct{}{}
		return
	}
	delete(d.watchers, c)
	c.result <- err
}

// dismissCallers answers everybody who still waits for the loop, which has ended.
func (d *daemon) dismissCallers() {
	for _, c := range d.inbox.takeCalls(true) {
		c.result <- errStopping
	}
	for c := range d.watchers {
		c.result <- errStopping
	}
}
