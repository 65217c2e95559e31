package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// maxFailures bounds the attempts that sites may fail before the job is taken to
// be the cause.
const maxFailures = 10

var statusOfPhase = map[job.Phase]status{
	job.PhaseStageIn:  stagingIn,
	job.PhaseQueued:   queued,
	job.PhaseRunning:  running,
	job.PhaseStageOut: stagingOut,
	job.PhasePublish:  stagingOut,
}

// Report takes a driver's news of an attempt. News that is old, or is about an
// attempt that is no longer current, changes nothing.
func (e *Engine) Report(now time.Time, r job.Report) {
	t := e.tasks[r.Job]
	a := t.current()
	if a == nil || a.Token != r.Token || r.Phase.Before(a.Phase) {
		return
	}
	if r.Phase == a.Phase && r.Note == a.Note && (r.Handle == "" || r.Handle == a.Handle) {
		return
	}
	g := e.group(t.ID)
	e.save(t)
	if a.Note = r.Note; r.Handle != "" {
		a.Handle = r.Handle
	}
	switch {
	case r.Phase == job.PhaseEnded:
		e.end(now, g, t, r.Outcome)
		return
	case r.Phase == job.PhasePublish && a.Phase != job.PhasePublish:
		a.Outcome = r.Outcome
		e.order(job.Publish, g, a, nil)
	}
	e.advance(now, a, r.Phase)
	e.set(g, g.index(t.ID), statusOfPhase[a.Phase])
}

// advance moves an attempt to a later phase, and notes the time.
func (e *Engine) advance(now time.Time, a *Attempt, to job.Phase) {
	if to == job.PhaseEnded && a.Outcome.Exit != nil && a.Phase.Before(job.PhaseStageOut) {
		e.advance(now, a, job.PhaseStageOut) // it ran, however briefly
	}
	e.grid.Advance(a.Place, a.Resources, a.Phase, to)
	first := func(t *time.Time) {
		if t.IsZero() {
			*t = now
		}
	}
	switch a.Phase = to; to {
	case job.PhaseQueued:
		first(&a.QueuedAt)
	case job.PhaseRunning:
		first(&a.StartedAt)
	case job.PhaseStageOut, job.PhasePublish:
		first(&a.ExitedAt)
	case job.PhaseEnded:
		first(&a.EndedAt)
		a.inferStart()
	case job.PhaseStageIn:
	}
}

// inferStart fills in the start of a program whose start went unreported: a
// short one, or one that ran while the daemon was down. The site's clock is
// trusted for the span only.
func (a *Attempt) inferStart() {
	if !a.StartedAt.IsZero() || a.Outcome.Exit == nil {
		return
	}
	a.StartedAt = slices.MaxFunc([]time.Time{a.DispatchedAt, a.QueuedAt, a.ExitedAt.Add(-a.Outcome.Ran)}, time.Time.Compare)
}

// end closes a job's current attempt, and decides what becomes of the job.
func (e *Engine) end(now time.Time, g *group, t *Task, o *job.Outcome) {
	a, i := t.current(), g.index(t.ID)
	// Some of a winner's outputs may have their names, so no attempt may follow it.
	won := a.Phase == job.PhasePublish
	a.Outcome, a.Note = o, ""
	e.save(t)
	e.advance(now, a, job.PhaseEnded)
	e.order(job.Forget, g, a, nil)

	sitesFault := o.Fault != nil && o.Fault.Blame != job.BlameJob
	switch {
	case o.Cancelled, a.Killed && sitesFault:
		e.set(g, i, killed)
		return
	case sitesFault && !won:
		if e.blame(now, g, t) {
			e.set(g, i, g.gate(i))
			return
		}
	case !sitesFault && o.Exit != nil:
		e.grid.Succeed(now, a.Site, a.DispatchedAt)
	}
	switch {
	case o.Fault != nil || o.Exit == nil:
		e.set(g, i, failed)
	case o.Exit.Code != 0:
		e.set(g, i, exited)
	default:
		e.set(g, i, succeeded)
		return
	}
	g.countFailure(cause(o), t.ID, +1)
}

// blame holds the failure of a job's last attempt against its site, and reports
// whether the job gets another.
func (e *Engine) blame(now time.Time, g *group, t *Task) bool {
	a, template := t.Last(), g.template()
	e.grid.Fail(now, scheduler.Failure{
		Place:     a.Place,
		Fault:     *a.Outcome.Fault,
		Resources: a.Resources,
		SentAt:    a.DispatchedAt,
		Tries:     template.Tries(),
	})
	if a.Outcome.Fault.Blame == job.BlameBusy {
		t.Attempts = t.Attempts[:len(t.Attempts)-1]
		return true
	}
	t.Failures++
	return t.Failures < template.Tries() || template.Reschedules() && t.Failures < maxFailures
}

// needsSite reports whether the attempt can end only on its site's word. One that
// has won has all its outputs here, and is left to finish naming them.
func (a *Attempt) needsSite() bool { return a.Phase != job.PhasePublish }

// cause gives the few words by which an outcome that is no success is grouped.
func cause(o *job.Outcome) string {
	switch {
	case o.Fault != nil:
		return o.Fault.Cause
	case o.Exit == nil:
		return "no exit status"
	case o.Exit.Signal != "":
		return "signal " + o.Exit.Signal
	}
	return fmt.Sprintf("exit code %d", o.Exit.Code)
}

// Lose notes that a site is out of reach. Its jobs are left alone: they may well
// be running. Only those that their user has killed need wait no longer, since
// the site is rid of them when it next answers.
func (e *Engine) Lose(now time.Time, site string, outage host.Outage) {
	e.grid.Lose(site, outage)
	for _, id := range slices.Sorted(maps.Keys(e.tasks)) {
		t := e.tasks[id]
		if a := t.current(); a != nil && a.Site == site && a.Killed && a.needsSite() {
			e.end(now, e.group(id), t, &job.Outcome{Cancelled: true})
		}
	}
}
