package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// A Tally counts jobs. Blocked is a part of Held, and Failed includes the jobs
// that are done with an exit code other than 0.
type Tally struct {
	Total     int `json:"total,omitempty"`
	Pending   int `json:"pending,omitempty"`
	Held      int `json:"held,omitempty"`
	Blocked   int `json:"blocked,omitempty"`
	Staging   int `json:"staging,omitempty"`
	Queued    int `json:"queued,omitempty"`
	Running   int `json:"running,omitempty"`
	Migrating int `json:"migrating,omitempty"`
	Stopped   int `json:"stopped,omitempty"`
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Killed    int `json:"killed,omitempty"`
}

// Settled counts the jobs that a wait need wait for no longer.
func (t Tally) Settled() int { return t.Succeeded + t.Failed + t.Killed + t.Blocked }

// Plus returns t with sign times u added.
func (t Tally) Plus(sign int, u Tally) Tally {
	return Tally{
		t.Total + sign*u.Total, t.Pending + sign*u.Pending, t.Held + sign*u.Held, t.Blocked + sign*u.Blocked,
		t.Staging + sign*u.Staging, t.Queued + sign*u.Queued, t.Running + sign*u.Running,
		t.Migrating + sign*u.Migrating, t.Stopped + sign*u.Stopped,
		t.Succeeded + sign*u.Succeeded, t.Failed + sign*u.Failed, t.Killed + sign*u.Killed,
	}
}

func (c *counts) tally() Tally {
	return Tally{
		Total:     c.sum(0, statuses-1),
		Pending:   int(c[pending]),
		Held:      int(c[waiting] + c[blocked] + c[halted] + c[held] + c[stranded]),
		Blocked:   int(c[blocked] + c[halted]),
		Staging:   int(c[stagingIn] + c[stagingOut]),
		Queued:    int(c[queued]),
		Running:   int(c[running]),
		Migrating: int(c[migrating]),
		Stopped:   int(c[stopped]),
		Succeeded: int(c[succeeded]),
		Failed:    c.failures(),
		Killed:    int(c[killed]),
	}
}

// A View reads one submission. It is good until the engine is next called.
type View struct {
	*Submission
	engine *Engine
	group  *group
	now    time.Time
	// waits caches why each class waits, which is the same for all of its jobs.
	waits map[*scheduler.Class]diagnosis
}

// A diagnosis is why a pending job waits.
type diagnosis struct {
	why     string
	trouble job.Trouble
}

// View returns the submission that holds a job, which must be in memory.
func (e *Engine) View(now time.Time, id job.ID) *View {
	g := e.group(id)
	return &View{Submission: g.Submission, engine: e, group: g, now: now}
}

// Progress returns what is known of the submission as a whole.
func (v *View) Progress() Progress { return v.group.progress }

// End returns the ID after the submission's last.
func (v *View) End() job.ID { return v.group.id(v.group.size()) }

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

// Reason says why the job, whose record is t, waits or did not succeed.
func (v *View) Reason(id job.ID, t *Task) string {
	g, i := v.group, v.group.index(id)
	switch s := g.status(i); s {
	case pending:
		return v.whyPending(i).why
	case waiting, blocked:
		return v.whyGated(i)
	case held:
		return g.whyHeld()
	case halted:
		return fmt.Sprintf("the array has reached its MAX_FAILURES of %d; gw release a%d or gw retry a%[2]d lets it go on", g.template().MaxFailures, g.Array)
	case stopped:
		if a := t.Lead(); a != nil && a.Overdrawn {
			return "stopped when its user's budget was used up; gw resume lets it go on once there is more"
		}
		return "stopped by " + g.actor(job.Stop) + "; gw resume lets it go on"
	case stranded:
		return fmt.Sprintf("%s has long been out of reach, and the job may still be running in place there; gw retry --force runs it again all the same", t.Lead().Site)
	case stagingIn, queued, running, stagingOut, migrating:
		return v.whyStuck(t.Lead())
	case killed:
		return g.whyKilled(t.Lead())
	case exited, failed:
		if o := t.Lead().Outcome; o.Fault != nil {
			return o.Fault.Error()
		}
		return cause(t.Lead().Outcome)
	case succeeded:
		if t == nil {
			return "up to date"
		}
	default:
	}
	return ""
}

// Trouble returns that of the job whose record is t, or "" if it is in none.
func (v *View) Trouble(id job.ID, t *Task) job.Trouble {
	switch i := v.group.index(id); v.group.status(i) {
	case pending:
		return v.whyPending(i).trouble
	case blocked, halted:
		return job.TroubleBlocked
	case stranded:
		return job.TroubleOutage
	case stagingIn, queued, running, stagingOut, migrating:
		return v.troubleAtSite(t.Lead())
	default:
		return ""
	}
}

func (v *View) troubleAtSite(a *Attempt) job.Trouble {
	switch {
	case v.group.user.grid.Health(v.now, a.Site).Out():
		return job.TroubleOutage
	case a.Killed || a.Note == "" || strings.HasPrefix(a.Note, job.NoteInLine):
		return ""
	case a.Phase == job.PhaseQueued || a.Phase == job.PhaseRunning:
		return job.TroubleStalled
	}
	return job.TroubleTransfer
}

func (v *View) whyPending(i int) diagnosis {
	if g := v.group; g.capped() {
		if g.rest.on() {
			return diagnosis{g.rest.explain(v.now), job.TroubleTransfer}
		}
		if g.awaitsResults() {
			return diagnosis{why: "waiting for the outputs of the array's other tasks to arrive"}
		}
		return diagnosis{why: fmt.Sprintf("the array's cap of %d running tasks is reached", g.Request.Array.MaxRunning)}
	}
	l := v.engine.laneOf(v.group, i)
	if p := l.pulls[i]; p != nil && !p.since.IsZero() {
		site, _ := p.data.Most()
		return diagnosis{why: "waiting for room, and a short while for it at " + site + ", which has its inputs"}
	}
	if r := v.group.runs; r != nil && v.now.Before(r.Spared().Until) && l == v.group.lanes[0] {
		return diagnosis{why: r.Spared().String()}
	}
	class := l.line.class
	if why := v.group.user.whyLimited(v.now, remaining(class.Need().Resources, v.engine.tasks[v.group.id(i)])); why != "" {
		return diagnosis{why: why}
	}
	if v.waits == nil {
		v.waits = map[*scheduler.Class]diagnosis{}
	}
	if _, ok := v.waits[class]; !ok {
		why, trouble := v.group.user.grid.Diagnose(v.now, class, v.group.progress.MeanRun)
		v.waits[class] = diagnosis{why, trouble}
	}
	return v.waits[class]
}

// whyGated names the dependency, or else the start time, that decides the status of the job at index i.
func (v *View) whyGated(i int) string {
	worst := v.group.verdictOf(i)
	for _, link := range v.group.parents {
		index, found := link.culprit(i, worst)
		if !found || worst == met {
			continue
		}
		switch parent := link.nameParent(index); {
		case worst == open:
			return "waiting for " + parent
		case index == wholeArray:
			return fmt.Sprintf("dependency not met: a task of %s did not succeed; retry the array to go on", parent)
		case !link.parent.status(index).finished():
			return fmt.Sprintf("dependency not met: %s is itself held by one that is not met", parent)
		default:
			fate := map[status]string{exited: "did not exit with 0", failed: "failed", killed: "was killed"}[link.parent.status(index)]
			return fmt.Sprintf("dependency not met: %s %s; retry it to go on", parent, fate)
		}
	}
	return "waiting until " + v.Request.NotBefore.In(v.now.Location()).Format(time.RFC3339)
}

// nameParent names the edge's parent job at an index, or its whole array.
func (e *edge) nameParent(index int) string {
	g := e.parent
	switch {
	case index == wholeArray && g.Part != nil:
		return fmt.Sprintf("array %d (%s)", g.Array, g.template().Name)
	case index == wholeArray:
		return fmt.Sprintf("array %d", g.Array)
	case g.part != nil:
		return fmt.Sprintf("job %d (%s)", g.id(index), strings.TrimSpace(g.template().Name+" "+g.part.segment.Item(index)))
	case e.index == mapped:
		return fmt.Sprintf("job %d (task %d of array %d)", g.id(index), index, g.Array)
	}
	return fmt.Sprintf("job %d", g.id(index))
}

func (v *View) whyStuck(a *Attempt) string {
	if site := v.group.user.grid.Site(v.now, a.Site); site.Health.Out() {
		return site.Complaint(v.now)
	}
	switch {
	case a.Killed:
		return "being killed"
	case a.Phase == job.PhaseRunning && (a.Suspend || a.Suspended):
		return a.whySuspended()
	case a.Note != "" && (a.Move != nil || a.Wish == nil):
		return a.Note
	case a.Move != nil && a.Move.To != nil:
		return fmt.Sprintf("moving to %s: %s", a.Move.To.Site, a.Move.Why)
	case a.Move != nil && a.Move.Reason == job.ReasonStop:
		return "being stopped"
	case a.Move != nil && a.Move.Hold:
		return "being held"
	case a.Move != nil && a.Move.Reason == "":
		return "being taken back: " + a.Move.Why
	case a.Move != nil:
		return "moving: " + a.Move.Why
	case a.Stays != "":
		return a.whyStays()
	case a.Wish != nil:
		return "it moves when " + cmp.Or(a.Wish.Site, "another site") + " has room"
	case v.engine.drains(v.group, a):
		return "its site is drained, and it moves when another has room"
	case a.waitsAhead():
		return "it was sent ahead, for a slot that is about to be free"
	case a.Starved:
		return "it gets too little CPU, and moves when another site has room"
	}
	return ""
}
