package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// A diagnosis is why a pending job waits.
type diagnosis struct {
	why     string
	trouble job.Trouble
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
		return Complaint(t.Lead().Outcome)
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
	case a.Killed:
		return ""
	}
	return job.NotedTrouble(a.Phase, a.Note)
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
