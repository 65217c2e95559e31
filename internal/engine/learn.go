package engine

import (
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// The engine tells each user's grid what their attempts show of the queues.

// lessonGap is the least time between two writes of a busy user's history. A crash loses
// what was learned since, and no more than that.
const lessonGap = 30 * time.Second

// Recall takes a stored lesson, before [Engine.Resume].
func (e *Engine) Recall(l Lesson) { e.Grid(l.User).Recall(l.History, l.Programs) }

// Blink notes that the caller has not been looking, or that its clock has been set. What is
// under way then shows nothing of how long queues and transfers take.
func (e *Engine) Blink() {
	for _, u := range e.users {
		u.grid.Blink()
	}
}

// flushLessons adds what a user's grid has learned to the records, if it is time to.
func (u *user) flushLessons(now time.Time, out *Records) {
	if !u.grid.HasLessons() || u.meter.attempts > 0 && now.Sub(u.taughtAt).Abs() < lessonGap {
		return
	}
	histories, programs := u.grid.Lessons()
	for _, h := range histories {
		out.Lessons = append(out.Lessons, Lesson{User: u.id, History: h})
	}
	if u.taughtAt = now; programs != nil {
		out.Lessons = append(out.Lessons, Lesson{User: u.id, Programs: programs})
	}
}

// ownRuns returns the group's runs, which it has from its first turn in a cycle.
func (g *group) ownRuns() *scheduler.Runs {
	if g.runs == nil {
		g.runs = g.user.grid.NewRuns(g.template(), g.size(), g.progress.MeanRun)
	}
	return g.runs
}

// inBatchQueue reports whether the attempt stands in a batch system's line.
func (a *Attempt) inBatchQueue() bool { return a.Phase == job.PhaseQueued && a.Pilot == "" }

// notePhase is told of an attempt that is about to go on to a later phase.
func (u *user) notePhase(now time.Time, a *Attempt, to job.Phase) {
	if a.Phase == to || a.Pilot != "" || job.PhaseQueued.Before(a.Phase) {
		return
	}
	if a.inBatchQueue() {
		u.grid.Dequeue(now, a.Choice, a.QueuedAt, to != job.PhaseEnded)
	}
	var wait time.Duration
	if !a.QueuedAt.IsZero() {
		wait = now.Sub(a.QueuedAt)
	}
	switch {
	case to == job.PhaseQueued:
		u.grid.Enqueue(a.Choice, now, a.watch)
	case to == job.PhaseRunning:
		u.noteWait(now, a, wait, scheduler.Started)
	case to != job.PhaseEnded: // it has run unseen, and its end will tell for how long
	case !a.inBatchQueue():
		a.timed = false
	case a.Outcome.Cancelled:
		u.noteWait(now, a, wait, scheduler.Withdrawn)
	case a.Outcome.Fault != nil && (a.Outcome.Fault.Blame == job.BlameSite || a.Outcome.Fault.Blame == job.BlameLost):
		u.noteWait(now, a, wait, scheduler.Dropped)
	}
}

// noteWait counts an attempt's wait, once, and only if its site was in sight all along.
func (u *user) noteWait(now time.Time, a *Attempt, wait time.Duration, fate scheduler.Fate) {
	if a.timed && u.watched(a) {
		u.grid.Waited(now, a.Place, scheduler.Wait{
			For: wait, Fate: fate, Idle: a.Idle, Size: scheduler.SizeOf(a.Resources),
			Passed:  fate != scheduler.Started && u.grid.Passed(a.Place, a.QueuedAt),
			Excused: fate == scheduler.Withdrawn && a.Move != nil && a.Move.Reason != job.ReasonSuspension,
		})
	}
	a.timed = false
}

// watched reports whether news of an attempt has come as it happened.
func (u *user) watched(a *Attempt) bool { return a.watch == u.grid.Watch(a.Site) }

// noteEnd is told of an attempt that has ended, and has its final times.
func (g *group) noteEnd(now time.Time, t *Task, a *Attempt) {
	queued, _, transfer := a.Times(now)
	if a.timed && a.Outcome.Exit != nil {
		g.user.noteWait(now, a, queued, scheduler.Started)
	}
	// One that went on from a checkpoint did only a part of the work.
	whole := success(a.Outcome) && (len(t.Attempts) == 1 || !g.template().Checkpoints())
	if a.Ahead { // its wait for a slot would count as a transfer
		transfer = now.Sub(a.ExitedAt)
	}
	g.user.grid.End(now, g.ownRuns(), scheduler.Run{
		Place: a.Place, Index: g.index(t.ID), SentAt: a.DispatchedAt,
		Whole: whole, Ran: a.Outcome.Ran, Transfer: transfer, Unwatched: !g.user.watched(a),
	})
}

// Rest returns how long the submission's jobs are expected to take yet. ok is false if
// there is nothing to go by.
func (v *View) Rest() (_ time.Duration, ok bool) {
	c := &v.group.counts
	return v.group.runs.Rest(v.now, int(c[pending]+c[waiting]))
}

// Explain returns each queue's verdict on a class of the submission's jobs.
func (v *View) Explain(class *scheduler.Class) []scheduler.Verdict {
	g := v.group
	verdicts := g.user.grid.Explain(v.now, class, g.progress.MeanRun)
	g.user.grid.Foresee(v.now, class, g.runs, verdicts)
	return verdicts
}
