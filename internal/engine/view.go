package engine

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// A View reads one submission. It is good until the engine is next called.
type View struct {
	*Submission
	engine *Engine
	group  *group
	now    time.Time
	// waits caches why each class waits, which is the same for all of its jobs.
	waits map[*scheduler.Class]diagnosis
}

// View returns the submission that holds a job, which must be in memory.
func (e *Engine) View(now time.Time, id job.ID) *View {
	g := e.group(id)
	return &View{Submission: g.Submission, engine: e, group: g, now: now}
}

// Progress returns what is known of the submission as a whole.
func (v *View) Progress() Progress { return v.group.progress }

// Tally counts all jobs of the submission.
func (v *View) Tally() Tally { return v.group.counts.tally() }

// TallyOf counts some jobs of the submission.
func (v *View) TallyOf(ids []job.ID) Tally {
	var c counts
	for _, id := range ids {
		c[v.mark(id).status()]++
	}
	return c.tally()
}

func (v *View) mark(id job.ID) mark { return v.group.marks.at(v.group.index(id)) }

// State returns a job's state.
func (v *View) State(id job.ID) job.State { return v.mark(id).status().state() }

// Holder returns what holds a job, or "" if it is not held.
func (v *View) Holder(id job.ID) job.Holder {
	switch s := v.mark(id).status(); {
	case s == held:
		return job.HeldByUser
	case s == halted:
		return job.HeldByFailures
	case s == stranded:
		return job.HeldBySite
	case s == waiting && v.group.verdictOf(v.group.index(id)) == met:
		return job.HeldByTime
	case s == waiting, s == blocked:
		return job.HeldByDependency
	}
	return ""
}

// Unseen reports whether any job of the submission has yet to be dismissed.
func (v *View) Unseen() bool {
	return slices.ContainsFunc(v.group.marks.all, func(m mark) bool { return !m.has(dismissed) })
}

// Settled reports whether a job has finished, or is blocked by a dependency.
func (v *View) Settled(id job.ID) bool { return v.mark(id).status().settled() }

// Failed reports whether a job failed, or is done with an exit code other than 0.
func (v *View) Failed(id job.ID) bool {
	s := v.mark(id).status()
	return s == failed || s == exited
}

// Dismissed reports whether a finished job has been dismissed.
func (v *View) Dismissed(id job.ID) bool { return v.mark(id).has(dismissed) }

// FirstSettled returns the submission's first settled job that is not dismissed.
func (v *View) FirstSettled() (job.ID, bool) {
	i := slices.IndexFunc(v.group.marks.all, func(m mark) bool { return m.status().settled() && !m.has(dismissed) })
	return v.group.id(i), i >= 0
}

// Task returns a job's record, which is nil if it has none. If stored is true,
// the record has left memory and is to be read from the store.
func (v *View) Task(id job.ID) (t *Task, stored bool) {
	t = v.engine.tasks[id]
	return t, t == nil && v.mark(id).has(recorded)
}

// Need returns that of the job whose record is t.
func (v *View) Need(t *Task) scheduler.Need { return v.group.need(t) }

// Class returns the class of the job whose record is t.
func (v *View) Class(t *Task) (*scheduler.Class, error) {
	return v.group.user.lines.class(v.group.need(t))
}
