package gwd

import (
	"errors"
	"math"
	"slices"

	"github.com/gridwright/gridwright/gwd/internal/store"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

// stored returns a job's record on disk.
func (w *world) stored(id job.ID) *engine.Task {
	task, err := w.daemon.store.Task(id)
	if errors.Is(err, store.ErrNotFound) {
		return &engine.Task{}
	}
	w.check(err)
	return task
}

func attemptOf(task *engine.Task, token job.Token) *engine.Attempt {
	if i := slices.IndexFunc(task.Attempts, func(a *engine.Attempt) bool { return a.Token == token }); i >= 0 {
		return task.Attempts[i]
	}
	return nil
}

// checkOrder requires that the decision behind an order is on disk, and is a right one.
func (w *world) checkOrder(o job.Order) {
	t := w.try(o.Token)
	if t == nil && o.Verb == job.Run {
		t = &try{token: o.Token, site: o.Site, order: w.orders[o.Work.Template.Name], id: o.Work.Variables.JobID}
		t.ahead, t.pilot, t.forgottenAt = o.Work.Ahead, o.Work.Pilot, math.MaxInt
	}
	w.require(t != nil && t.site == o.Site, "%s was never sent to %s", o.Token, o.Site)
	task := w.stored(t.id)
	a := attemptOf(task, o.Token)
	over := a == nil || a.Phase == job.PhaseEnded
	switch o.Verb {
	case job.Forget:
		w.require(over, "%s is forgotten, and under way on disk", o.Token)
		w.noteEnd(t, a)
	case job.Run:
		w.require(a != nil, "%s is sent, and is not on disk", o.Token)
		w.require(w.try(o.Token) == nil || o.Work.Reached != "", "the token %s is used twice", o.Token)
		if w.try(o.Token) == nil {
			w.checkWork(t, o)
			w.checkPast(t, task, o.Work.Spare)
			if w.admit(t, over); t.pilot != "" {
				w.checkGrant(t)
			}
		}
	case job.Publish:
		w.require(a != nil && a.Outcome != nil, "%s is to publish, and has not won on disk", o.Token)
	case job.Cancel:
		w.require(over || a.Killed, "%s is cancelled, and not killed on disk", o.Token)
	default:
	}
}

func (w *world) admit(t *try, over bool) {
	if over { // the step that made it ended it too, at its user's word
		t.excuse, t.waived = "it was withdrawn at once", true
	}
	j := w.job(t.id)
	w.tries[t.token], w.all, j.tries = t, append(w.all, t), append(j.tries, t)
}

func (w *world) noteEnd(t *try, a *engine.Attempt) {
	t.forgottenAt = w.asks
	if t.erased = a == nil; t.erased {
		w.require(t.starts == 0 || t.wiped, "%s has run, and its job's history does not have it", t.token)
		w.meet("turned away", t.token)
	} else {
		w.meet("ended by "+string(a.Reason()), t.token)
	}
}

// checkWork requires that a new attempt is the one that its user asked for, and may start.
func (w *world) checkWork(t *try, o job.Order) {
	j, index := w.job(t.id), o.Work.Variables.TaskID
	for _, a := range []job.Action{job.Kill, job.Hold, job.Stop} {
		w.require(!j.under(a), "%s is sent after its user's %s", t.token, a)
	}
	w.require(!t.order.Hold || j.asked[job.Release]+j.asked[job.Retry] > 0, "%s is sent, and was submitted held", t.token)
	w.require(!w.site(t.site).drained, "%s is sent to %s, which is drained", t.token, t.site)
	if array := t.order.Array; array != nil && array.Rows != nil {
		w.met["row"]++
		w.require(slices.Equal(o.Work.Variables.Row, array.Rows[index]), "%s has the row %q", t.token, o.Work.Variables.Row)
	}
	if o.Work.Ahead {
		w.met["ahead"]++
	}
	for _, d := range t.order.After {
		w.met["after "+string(d.Condition)]++
	}
	w.require(j.forced || w.allowed(t.order, index, w.result), "%s is sent before its parents allow", t.token)
}

// result returns the best exit that a job has brought home, outputs and all, or nil.
func (w *world) result(id job.ID) (exit *job.Exit) {
	for _, t := range w.job(id).tries {
		o := t.outcome
		home := t.published || len(t.order.Template.OutputFiles) == 0
		if home && o != nil && !o.Cancelled && o.Fault == nil && o.Move == nil && (exit == nil || o.Exit.Code == 0) {
			exit = o.Exit
		}
	}
	return exit
}

// allowed reports whether, by their results, the parents let the job at index start.
func (w *world) allowed(o *simOrder, index int, result func(job.ID) *job.Exit) bool {
	for i, d := range o.After {
		if o.orphaned && w.purged(o.parents[i]) {
			continue
		}
		ids := o.parents[i].ids()
		if d.Job != nil {
			ids = []job.ID{*d.Job}
		} else if d.Condition == job.AfterEach {
			ids = ids[index : index+1]
		}
		for _, id := range ids {
			if exit := result(id); exit == nil || exit.Code != 0 && d.Condition != job.AfterDone {
				return false
			}
		}
	}
	return true
}

// checkPast requires that each earlier attempt of a job was declared over, with good
// cause, unless the new one is a spare that races it.
func (w *world) checkPast(t *try, task *engine.Task, spare bool) {
	for _, past := range w.job(t.id).tries {
		if a := attemptOf(task, past.token); a != nil && a.Phase != job.PhaseEnded {
			w.require(spare && t.order.Template.Speculate, "%s is sent while %s is under way", t.token, past.token)
			w.meet("spare", t.token)
			past.excuse, t.excuse = "it raced", "it raced"
		}
		w.require(past.excuse != "" || past.retried, "%s is sent, and nothing was wrong with %s", t.token, past.token)
	}
}

// beginTurn excuses the staged attempts at sites that have been away for too long.
func (w *world) beginTurn() {
	for _, site := range w.sites {
		s := w.site(site.Name)
		if !s.down {
			continue
		}
		s.absent += max(0, w.now().Sub(w.lastTurn))
		for _, t := range w.all {
			if t.site == site.Name && w.tooLong(s) && !t.order.Template.InPlace() {
				t.excuse = "its site was out of reach"
			}
		}
	}
	w.lastTurn = w.now()
}

// endTurn requires that the drivers know of every kill and stop that was granted.
func (w *world) endTurn() {
	for _, l := range w.drivers.links {
		for _, a := range l.attempts {
			id := a.work.Variables.JobID
			w.require(!w.job(id).under(job.Kill) || a.halt == job.Cancel, "%s goes on after its user's kill", a.token)
			w.require(!w.job(id).under(job.Stop) || a.halt != "" || a.reported.Outcome != nil || a.mayPublish, "%s goes on after its user's stop", a.token)
			if l.down && w.daemon.engine.View(w.now(), id).State(id) == job.Held {
				w.met["stranded"]++
			}
		}
	}
}

// checkRecovery requires that a new daemon has every job that was acknowledged.
func (w *world) checkRecovery() {
	for _, o := range w.promised {
		if w.purged(o) {
			continue
		}
		stored, err := w.daemon.store.Submission(o.receipt.FirstID)
		w.require(err == nil && stored.Submission.Request.Key == o.Key, "%s was acknowledged as job %d, and is lost", o.Key, o.receipt.FirstID)
	}
	for _, t := range w.all {
		resumed := slices.ContainsFunc(w.drivers.links, func(l *simLink) bool { return l.attempt(t.token) != nil })
		t.orphaned = t.fetched && !resumed
	}
	for _, s := range w.sites {
		w.site(s.Name).down, w.site(s.Name).absent = false, 0
	}
	w.barren = 0
}
