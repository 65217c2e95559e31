package engine

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/migration"
)

// A move keeps its destination's room from the moment that it is decided. The job
// so gives up nothing that it has for something that another may take meanwhile.

// moveUrgent gives room first to the attempts that must leave where they are. It
// runs at every step, since at a busy site a free slot lasts no longer.
func (e *Engine) moveUrgent(now time.Time) {
	m := market{engine: e, now: now}
	defer m.forget()
	for _, s := range e.survey.urgent {
		switch a := s.a; {
		case !s.movable():
		case a.Wish != nil:
			m.move(s, job.Vacate, func(facts migration.Attempt, offers []migration.Offer) (migration.Decision, bool) {
				return migration.User(facts, a.Wish.Site, offers)
			})
		case e.IsDrained(a.Site):
			m.move(s, gentlest(a), migration.Drain)
		case a.Phase == job.PhaseQueued:
			m.move(s, job.Revoke, migration.Suspension)
		}
	}
}

// moveIntoSlack offers the room that no waiting job has taken to attempts that
// would be better off there.
func (e *Engine) moveIntoSlack(now time.Time, watched []subject) {
	m := market{engine: e, now: now}
	defer m.forget()
	for _, s := range watched {
		a := s.a
		if s.movable() && a.Phase == job.PhaseQueued {
			m.move(s, job.Revoke, migration.Suspension)
		}
		if s.movable() && a.Starved {
			m.move(s, job.Vacate, migration.Performance)
		}
		if due := s.nextSearch(); s.movable() && !due.IsZero() && !now.Before(due) {
			a.searchedAt = now
			e.survey.again(s.nextSearch())
			m.move(s, job.Vacate, migration.Discovery)
		}
	}
	m.shareOut()
	m.speculate(watched)
}

// movable reports whether the attempt has yet to end, is not leaving or suspended, races
// no other, and has no client.
func (s subject) movable() bool {
	return s.a.Phase.Before(job.PhaseStageOut) && s.a.Move == nil && !s.a.Killed && !s.a.Suspend && s.a.Stays == "" && s.t.rival(s.a) == nil && !s.engaged()
}

// gentlest returns the verb that ends no program which the decision did not know of.
func gentlest(a *Attempt) job.Verb {
	if a.Phase == job.PhaseRunning {
		return job.Vacate
	}
	return job.Revoke
}

// leave orders an attempt off its site.
func (e *Engine) leave(s subject, move *Move) {
	s.a.Move, s.a.Wish = move, nil
	e.order(move.Verb, s.g, s.a, nil)
	e.refresh(s.g, s.t)
}

// callOff drops an attempt's move, if it has one, and the room kept for it.
func (g *group) callOff(a *Attempt) {
	g.freeRoom(a)
	a.Move = nil
}

// freeRoom gives back the room kept for an attempt's move. The attempt still leaves.
func (g *group) freeRoom(a *Attempt) {
	if m := a.Move; m != nil && m.To != nil {
		g.user.grid.Advance(m.To.Place, a.Resources, job.PhaseStageIn, job.PhaseEnded)
		a.Move = &Move{Reason: m.Reason, Why: m.Why, Verb: m.Verb, Hold: m.Hold}
	}
}

// wish notes the user's request to move a job, which goes on meanwhile.
func (e *Engine) wish(now time.Time, g *group, t *Task, site string) {
	a := t.Lead()
	e.beatRival(now, g, t, a)
	a.Wish = &Wish{Site: site}
	e.survey.hurry(now)
}

func (e *Engine) stop(now time.Time, g *group, i int, why string) {
	if !g.status(i).active() {
		e.set(g, i, stopped)
		return
	}
	t := e.record(g, i)
	a := t.Lead()
	e.beatRival(now, g, t, a)
	g.callOff(a)
	e.leave(subject{g, t, a}, &Move{Reason: job.ReasonStop, Why: why, Verb: job.Vacate})
}

// Drain closes a site to jobs, or opens it again.
func (e *Engine) Drain(now time.Time, site string, drained bool) {
	e.drained.Sites = slices.DeleteFunc(slices.Clone(e.drained.Sites), func(s string) bool { return s == site })
	if drained {
		e.drained.Sites = append(e.drained.Sites, site)
	}
	e.drainedDirty = true
	e.pool.Drain(site, drained)
	e.survey.hurry(now)
}

// IsDrained reports whether a site is closed to jobs.
func (e *Engine) IsDrained(site string) bool { return slices.Contains(e.drained.Sites, site) }

// drains reports whether an attempt is at a drained site, and loses nothing by leaving.
func (e *Engine) drains(g *group, a *Attempt) bool {
	return e.IsDrained(a.Site) && (a.Phase != job.PhaseRunning || g.template().Checkpoints())
}

func (a *Attempt) whyStays() string {
	return "it was left running, as it gave no checkpoint (" + a.Stays + "); gw kill and gw retry would start it again"
}
