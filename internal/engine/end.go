package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// maxFailures bounds the attempts that sites may fail in a row before the job is
// taken to be the cause.
const maxFailures = 10

func sitesFault(o *job.Outcome) bool { return o.Fault != nil && o.Fault.Blame != job.BlameJob }

// conclusive reports whether o is the job's own result, good or bad.
func conclusive(o *job.Outcome) bool {
	return !o.Cancelled && !sitesFault(o) && (o.Move == nil || o.Fault != nil)
}

// success reports whether the program exited with 0, and left all that it should.
func success(o *job.Outcome) bool {
	return conclusive(o) && o.Fault == nil && o.Exit != nil && o.Exit.Code == 0
}

// end closes an attempt, and decides what becomes of its job.
func (e *Engine) end(now time.Time, g *group, t *Task, a *Attempt, o *job.Outcome) {
	o = subject{g, t, a}.final(o)
	// Some of a winner's outputs may have their names, so no attempt may follow it.
	won, move, i := a.Phase == job.PhasePublish, a.Move, g.index(t.ID)
	rerun := !won && subject{g, t, a}.reruns(now, o)
	// A job that waited ahead when its site fell silent has used up no try.
	_, silent := g.user.grid.OutOfReach(a.Site)
	tried := !silent || !a.waitsAhead()
	if success(o) {
		e.beatRival(now, g, t, a)
	}
	e.close(now, g, t, a, o)
	survives := sitesFault(o) && !won && !a.Killed && e.blame(now, g, t, a, tried)
	if !o.Cancelled && !sitesFault(o) && o.Exit != nil && a.Reason() != job.ReasonPilot {
		g.user.grid.Succeed(now, a.Site, a.DispatchedAt)
		g.user.grid.Ran(now, a.Place, a.Resources, o.Ran)
		g.rest.pause = 0
	}
	if a.cameBack() {
		if t.erase(a); a.bounced() && !a.Ahead {
			g.user.grid.Bounced(now, a.Place)
		}
	}
	if g.part != nil && g.Part.Scripted {
		// A failure that RETRY takes back must not block and free all descendants in turn.
		e.hushed = true
		defer e.spread()
	}

	switch {
	case t.rival(a) != nil:
		a.Beaten = true
		e.refresh(g, t)
	case a.Killed && !conclusive(o):
		e.set(g, i, killed)
	case won, conclusive(o) && !rerun, sitesFault(o) && !survives:
		e.finish(g, t, o)
	case !g.renewNeed(t, a, rerun):
		e.finish(g, t, a.Outcome)
	case move != nil && move.Reason == job.ReasonStop, a.Suspend:
		e.set(g, i, stopped)
	case move != nil && move.Hold:
		e.set(g, i, held)
	case o.Cancelled && move != nil && move.To != nil && e.takes(now, g.user, move.To.Site):
		e.send(now, g, t, *move.To, "")
	default:
		e.set(g, i, g.gate(i))
	}
	if g.part != nil && g.status(i).finished() {
		e.proceed(now, g, t)
	}
}

// close takes an attempt out of the books, and has its site forget it.
func (e *Engine) close(now time.Time, g *group, t *Task, a *Attempt, o *job.Outcome) {
	move := a.Move
	g.callOff(a)
	if o.Cancelled {
		a.Move = move // it is why the attempt ended
	}
	if a.Move != nil && a.Move.Reason == job.ReasonSuspension {
		g.user.paces[a.Place] = g.user.paces[a.Place].Abandoned(now.Sub(a.QueuedAt))
		g.user.grid.Doubt(a.Place, a.QueuedAt)
	}
	a.Outcome, a.Note, a.Wish, a.Starved, a.Stranded, a.Suspended = o, "", nil, false, false, false
	t.Fresh = t.Fresh && o.Exit == nil
	e.advance(now, g.user, a, job.PhaseEnded)
	g.noteEnd(now, t, a)
	e.ended = append(e.ended, Ending{g.Submission, t, a})
	e.save(t)
	e.touch(g)
	forget := job.Order{Verb: job.Forget, User: g.Owner.User(), Site: a.Site, Token: a.Token, Submission: g.First}
	if t.rival(a) != nil {
		g.spares--
	} else {
		delete(e.active, t.ID)
		forget.Last = success(o) && (len(t.Attempts) > 1 || g.template().Checkpoints())
	}
	e.orders = append(e.orders, forget)
}

// beatRival ends the attempt that races a, if there is one. Its site kills it.
func (e *Engine) beatRival(now time.Time, g *group, t *Task, a *Attempt) {
	if rival := t.rival(a); rival != nil {
		rival.Beaten = true
		e.close(now, g, t, rival, &job.Outcome{Cancelled: true})
	}
}

// takes reports whether a site that had room for a moving job can still be sent it.
func (e *Engine) takes(now time.Time, u *user, site string) bool {
	health := u.grid.Site(now, site).Health
	return health == scheduler.Up || health == scheduler.Connecting && !e.IsDrained(site)
}

// finish gives a job its result.
func (e *Engine) finish(g *group, t *Task, o *job.Outcome) {
	i := g.index(t.ID)
	switch {
	case o.Fault != nil || o.Exit == nil:
		e.set(g, i, failed)
	case o.Exit.Code != 0:
		e.set(g, i, exited)
	default:
		if g.countRun(o.Ran); g.part != nil {
			g.part.deposit(i, t.Lead()) // before its readers become ready
		}
		e.set(g, i, succeeded)
		return
	}
	g.countFailure(cause(o), t.ID, +1)
	if limit := g.template().MaxFailures; limit > 0 && !g.progress.Halted && g.counts.failures()-g.progress.Excused >= limit {
		g.progress.Halted = true
		e.regateAll(g)
	}
}

// blame holds an attempt's failure against its site, and reports whether the job
// gets another.
func (e *Engine) blame(now time.Time, g *group, t *Task, a *Attempt, tried bool) bool {
	if fault := a.Outcome.Fault; fault.Blame == job.BlameServer {
		e.putOff(now, g, fault)
		t.erase(a)
		return true
	}
	template := g.template()
	f := scheduler.Failure{
		Place:     a.Place,
		Fault:     *a.Outcome.Fault,
		Resources: g.need(t).Resources,
		SentAt:    a.DispatchedAt,
		Grave:     !template.Reschedules() || slices.ContainsFunc(t.Attempts, a.repeats),
		Tries:     template.Tries(),
	}
	if a.Pilot == "" && a.StartedAt.IsZero() && a.ExitedAt.IsZero() {
		f.QueuedAt = a.QueuedAt
	}
	g.user.grid.Fail(now, f)
	if a.Outcome.Fault.Blame == job.BlameBusy {
		t.erase(a)
		return true
	}
	if !tried {
		return true
	}
	t.Failures++
	return t.Failures < template.Tries() || template.Reschedules() && t.Failures < maxFailures
}

// repeats reports whether the attempt's site has failed another.
func (a *Attempt) repeats(other *Attempt) bool {
	return other != a && other.Site == a.Site && other.Outcome != nil && sitesFault(other.Outcome)
}

// cause gives the few words by which an outcome that is no success is grouped.
func cause(o *job.Outcome) string {
	switch {
	case o.Fault != nil && !crashed(o):
		return o.Fault.Cause
	case o.Exit == nil:
		return "no exit status"
	case o.Exit.Signal != "":
		return "signal " + o.Exit.Signal
	}
	return fmt.Sprintf("exit code %d", o.Exit.Code)
}

// crashed reports whether o's fault is only what follows from its exit: a program that
// fails seldom leaves its outputs.
func crashed(o *job.Outcome) bool {
	return o.Fault != nil && o.Fault.Cause == job.CauseMissingOutput && o.Exit != nil && o.Exit.Code != 0
}

// Complaint says in full what is wrong with an outcome that is no success, its cause first.
func Complaint(o *job.Outcome) string {
	switch {
	case crashed(o):
		return cause(o) + "; " + o.Fault.Error()
	case o.Fault != nil:
		return o.Fault.Error()
	}
	return cause(o)
}
