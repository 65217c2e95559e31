package gwd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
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
	var watch vigil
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
			d.engine.Blink() // the sites' news grows old in the inbox
			d.pause(calls, full)
			timer.Reset(spaceRetry)
			continue
		}
		now := time.Now()
		if watch.broken(readClocks(now, d.startedAt)) {
			d.engine.Blink()
		}
		out, err := d.turn(now, calls)
		if err != nil {
			return err
		}
		watch.expect(now, out.Wake)
		if news = d.inbox.news; out.Stocked {
			news = nil
			timer.Reset(rest)
		} else if timer.Stop(); !out.Wake.IsZero() {
			timer.Reset(time.Until(out.Wake))
		}
	}
}

// turn takes what has come, and makes one step of it.
func (d *daemon) turn(now time.Time, calls []*call) (engine.Output, error) {
	d.hearSources(now, d.inbox.takeViews())
	for _, e := range d.inbox.takeEvents() {
		d.hear(now, e)
	}
	for _, c := range calls {
		if c.change != nil {
			c.err = d.serve(c, true, func() error { return c.change(now) })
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
			c.err = unavailable("%v", why)
		}
	}
	d.answer(time.Now(), calls, nil)
}

// serve runs f with the rights of a call's caller, and at their cost. If it can wait, it
// may be put off with [notYet].
func (d *daemon) serve(c *call, canWait bool, f func() error) error {
	d.caller = callerOf(c.ctx)
	defer func() { d.caller = nil }()
	if d.caller == nil || !d.shared {
		return f()
	}
	g, began := d.caller.guest, time.Now()
	if rest := g.owes(began); canWait && rest > 0 {
		return notYet(rest)
	}
	defer func() { g.charge(began, time.Now()) }()
	return f()
}

func (d *daemon) hear(now time.Time, e tidings) {
	switch t := e.from; {
	case d.tenants[t.id] != t: // its successor hears it all again
	case e.ended != nil:
		d.mourn(now, t, e.ended)
	case e.Report != nil:
		d.engine.Report(now, t.id, *e.Report)
		d.log.report(e.Site, e.Report)
	case e.Host != nil:
		d.hearDriver(t, e.Host)
	case e.Outage != nil:
		d.engine.Lose(now, t.id, e.Site, *e.Outage)
	case e.Pilots != nil:
		if trouble := d.engine.HearPilots(now, t.id, e.Site, *e.Pilots); trouble != "" {
			d.log.Warn("pilots are in trouble", "user", t.account.Name, "site", e.Site, "cause", trouble)
		}
	}
}

// advance steps the engine, stores the step, and only then acts on it: a site
// must never hold a job that a restart would not know of.
func (d *daemon) advance(now time.Time) (engine.Output, error) {
	began := time.Now()
	out := d.engine.Step(now)
	notices, err := d.notices(now, out.Records)
	if err != nil {
		return out, err
	}
	stepped := time.Now()
	if err := d.store.Commit(out.Records, d.newRows, notices...); err != nil {
		return out, fmt.Errorf("write to the store: %w", err)
	}
	if d.count(out.Records, began, stepped); len(notices) > 0 {
		d.hook.Wake()
	}
	clear(d.newRows)
	clear(d.newKeys)
	return out, d.carryOut(out.Orders)
}

// carryOut drops the orders for a user who has no drivers. The next get all that they need,
// and rid the sites of the attempts that have ended meanwhile.
func (d *daemon) carryOut(orders []job.Order) error {
	for _, o := range orders {
		if o.Verb == job.Forget && !d.engine.Grid(o.User).Reachable(o.Site) {
			d.strays[stray{o.User, o.Site}] = true
		}
		t := d.tenants[o.User]
		if t == nil {
			d.owe(o.User)
			continue
		}
		if err := d.addRow(o.Work); err != nil {
			return err
		}
		t.drivers.Do(o)
	}
	return nil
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
	var soonest time.Duration
	for c := range d.watchers {
		if rest := d.runWatcher(now, c, touched); rest > 0 {
			soonest = min(rest, cmp.Or(soonest, rest))
		}
	}
	if soonest > 0 {
		time.AfterFunc(soonest, d.inbox.poke)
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

// runWatcher returns how long a watcher that has begun is put off, if it is.
func (d *daemon) runWatcher(now time.Time, c *call, touched []job.ID) time.Duration {
	done, err, begun := true, c.ctx.Err(), touched != nil
	if err == nil {
		err = d.serve(c, !begun || !c.eachStep, func() (err error) {
			done, err = c.watch(now, c.catchUp(touched))
			return err
		})
	}
	switch rest, putOff := errors.AsType[notYet](err); {
	case putOff && begun:
		c.miss(touched)
		return time.Duration(rest)
	case !done && err == nil:
		d.watchers[c] = struct{}{}
	default:
		delete(d.watchers, c)
		c.result <- err
	}
	return 0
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
