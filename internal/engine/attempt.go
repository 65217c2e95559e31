package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

var statusOfPhase = map[job.Phase]status{
	job.PhaseStageIn:  stagingIn,
	job.PhaseQueued:   queued,
	job.PhaseRunning:  running,
	job.PhaseStageOut: stagingOut,
	job.PhasePublish:  stagingOut,
}

// Report takes news of an attempt from a user's drivers. News that is old, or is about
// another's attempt or one that is no longer under way, changes nothing.
func (e *Engine) Report(now time.Time, from job.UID, r job.Report) {
	t := e.active[r.Job]
	if t == nil {
		return
	}
	i := slices.IndexFunc(t.Attempts, func(a *Attempt) bool { return a.Token == r.Token })
	g := e.group(t.ID)
	if i < 0 || g.user.id != from {
		return
	}
	a := t.Attempts[i]
	saved, suspended := r.Checkpoints > a.Checkpoints, a.Suspended
	if !a.hear(now, r) {
		return
	}
	e.survey.wanted = true
	if saved {
		t.Failures = 0 // a long job may outlive many sites
	}
	asks := r.Phase == job.PhasePublish && a.Phase != job.PhasePublish
	if r.Phase == job.PhaseEnded || asks && (subject{g, t, a}).superseded(now, r.Outcome) {
		e.end(now, g, t, a, r.Outcome)
		return
	}
	if asks {
		a.Outcome = r.Outcome
		e.beatRival(now, g, t, a)
		g.callOff(a)
		e.order(job.Publish, g, a, nil)
	}
	e.advance(now, g.user, a, r.Phase)
	e.survey.call(subject{g, t, a})
	if a.Suspended != suspended {
		e.announce(Span{t.ID, t.ID + 1})
	}
	if a.unheeded() {
		e.orderSuspension(g, a)
	}
	if job.PhaseQueued.Before(a.Phase) {
		t.Shun, t.Fresh = "", false
		if a.Move != nil && (a.Move.Verb == job.Revoke || a.Stays != "") {
			g.callOff(a) // it has started after all, or cannot leave
		}
	}
	e.refresh(g, t)
}

// superseded reports whether another attempt is to give the job's result, if this one
// ends with o. It then publishes nothing, so that only one does.
func (s subject) superseded(now time.Time, o *job.Outcome) bool {
	return s.t.rival(s.a) != nil && !success(o) || s.reruns(now, o)
}

// hear takes all from a report but its phase, and reports whether it is news.
func (a *Attempt) hear(now time.Time, r job.Report) bool {
	if a.Phase == job.PhaseEnded || r.Phase.Before(a.Phase) {
		return false
	}
	handle, saved := cmp.Or(r.Handle, a.Handle), r.Checkpoints > a.Checkpoints
	news := saved || a.Stranded || r.Phase != a.Phase || r.Note != a.Note || handle != a.Handle ||
		r.Starved != a.Starved || r.Stays != "" && a.Stays == "" ||
		r.Suspended != a.Suspended || r.Restless != "" && a.Restless == ""
	a.Stays, a.Restless = cmp.Or(a.Stays, r.Stays), cmp.Or(a.Restless, r.Restless)
	a.Suspend, a.Suspended, a.Paused = a.Suspend && a.Restless == "", r.Suspended, a.Paused || r.Suspended
	a.Note, a.Handle, a.Starved, a.Stranded = r.Note, handle, r.Starved, false
	if saved {
		a.Checkpoints, a.CheckpointAt = r.Checkpoints, now
	}
	return news
}

// refresh gives a job the status of its leading attempt, which is under way.
func (e *Engine) refresh(g *group, t *Task) {
	a := t.Lead()
	s := statusOfPhase[a.Phase]
	switch {
	case a.Stranded:
		s = stranded
	case a.Move != nil && a.Move.Reason != "":
		s = migrating
	case a.waitsAhead():
		s = queued
	}
	e.save(t)
	e.touch(g) // even with the same status, for those who follow its attempts
	e.set(g, g.index(t.ID), s)
}

// advance moves an attempt to a later phase, and notes the time.
func (e *Engine) advance(now time.Time, u *user, a *Attempt, to job.Phase) {
	if to == job.PhaseEnded && a.Outcome.Exit != nil && a.Phase.Before(job.PhaseStageOut) {
		e.advance(now, u, a, job.PhaseStageOut) // it ran, however briefly
	}
	u.grid.Advance(a.Place, a.Resources, a.Phase, to)
	u.notePhase(now, a, to)
	if a.Phase == job.PhaseQueued && job.PhaseQueued.Before(to) && to != job.PhaseEnded {
		u.paces[a.Place] = u.paces[a.Place].Started(now.Sub(a.QueuedAt))
	}
	first := func(t *time.Time) {
		if t.IsZero() {
			*t = now
		}
	}
	u.meter.count(a, -1)
	switch a.Phase = to; to {
	case job.PhaseQueued:
		first(&a.QueuedAt)
	case job.PhaseRunning:
		first(&a.StartedAt)
	case job.PhaseStageOut, job.PhasePublish:
		first(&a.ExitedAt)
	case job.PhaseEnded:
		first(&a.EndedAt)
		a.correctRun()
		u.meter.charge(now, a, e.ranking.policy.ShareHalfLife)
		return
	case job.PhaseStageIn:
	}
	u.meter.count(a, +1)
}

// correctRun makes an ended attempt's times agree with how long its program ran. News of a
// start or an exit comes late or not at all if the program is short, is in a batch system, or
// runs while the daemon is down. The site's clock is trusted for the span only.
func (a *Attempt) correctRun() {
	switch ran, seen := a.Outcome.Ran, a.ExitedAt.Sub(a.StartedAt); {
	case a.Outcome.Exit == nil:
	case a.StartedAt.IsZero(), ran > seen:
		a.StartedAt = slices.MaxFunc([]time.Time{a.DispatchedAt, a.QueuedAt, a.ExitedAt.Add(-ran)}, time.Time.Compare)
	case ran > 0 && !a.Paused:
		a.ExitedAt = a.StartedAt.Add(ran)
	}
}
