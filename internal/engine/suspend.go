package engine

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// A suspended attempt keeps its place at its site, and no rule moves it. The engine
// holds the user's wish apart from what the site reports, and repeats its order for as
// long as the two differ.

// suspend notes whether an attempt's processes are to be stopped.
func (e *Engine) suspend(now time.Time, g *group, t *Task, wish bool) {
	a := t.Lead()
	e.beatRival(now, g, t, a)
	a.Suspend = wish
	e.orderSuspension(g, a)
	e.survey.hurry(now)
	e.refresh(g, t)
}

func (e *Engine) orderSuspension(g *group, a *Attempt) {
	verb := job.Thaw
	if a.Suspend {
		verb = job.Freeze
	}
	e.order(verb, g, a, nil)
}

// unheeded reports whether the site has yet to suspend or resume the attempt.
func (a *Attempt) unheeded() bool {
	return a.Phase == job.PhaseRunning && !a.Killed && a.Suspend != a.Suspended
}

func (a *Attempt) whySuspended() string {
	switch {
	case !a.Suspended:
		return "being suspended"
	case !a.Suspend:
		return "being resumed"
	}
	return "suspended by its user; gw resume lets it go on"
}

// Confirmation says what has come of an action on a job that [Effect.Awaited] named.
// refusal is set if its site could not carry it out.
func (v *View) Confirmation(action job.Action, id job.ID) (decided bool, refusal string) {
	s := v.mark(id).status()
	var a Attempt
	if s.active() {
		a = *v.engine.tasks[id].Lead()
	}
	switch {
	case action == job.Hold && a.beingHeld(), action != job.Hold && a.unheeded():
		return false, ""
	case action == job.Hold && s != held && !s.gated(): // else it came back, and may have been released since
		return true, wrongStatus(job.Hold, s)
	case action == job.Suspend && a.Restless != "":
		return true, a.whyRestless()
	case action == job.Suspend && (s.finished() || job.PhaseRunning.Before(a.Phase)):
		return true, "its program has ended"
	}
	return true, ""
}

func (a *Attempt) whyRestless() string {
	return fmt.Sprintf("%s cannot suspend it: %s", a.Site, a.Restless)
}
