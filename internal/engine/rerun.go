package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// A job that asks to move so many times in a row, each so soon after its start, is
// going round in a circle.
const (
	maxHops  = 25
	quickHop = time.Minute
)

// reruns reports whether the template asks for another attempt after the job's own
// failure o.
func (s subject) reruns(now time.Time, o *job.Outcome) bool {
	template := s.g.template()
	if s.a.Killed || !conclusive(o) || s.t.Reruns+1 >= template.OwnTries() {
		return false
	}
	if need, grown := grow(s.g.need(s.t), template.RetryGrowth, o); grown {
		// A site that has yet to answer may be the one that is large enough.
		u := s.g.user
		return !u.grid.Settled(now) || u.grid.Matches(u.lines.mustClass(need))
	}
	limited := o.Fault != nil && (o.Fault.Cause == job.CauseTimeLimit || o.Fault.Cause == job.CauseOutOfMemory)
	return !limited && o.Exit != nil && slices.Contains(template.RetryOnExit, o.Exit.Code)
}

// grow multiplies what the job ran out of, if it had stated how much it needs.
func grow(need scheduler.Need, factor float64, o *job.Outcome) (_ scheduler.Need, grown bool) {
	switch r := &need.Resources; {
	case factor == 0 || o.Fault == nil:
	case o.Fault.Cause == job.CauseOutOfMemory && r.Memory > 0:
		r.Memory, grown = min(job.Megabytes(math.Ceil(float64(r.Memory)*factor)), job.MaxMemory), true
	case o.Fault.Cause == job.CauseTimeLimit && r.Walltime > 0:
		r.Walltime, grown = min(job.Seconds(math.Ceil(float64(r.Walltime)*factor)), job.MaxDuration), true
	}
	return need, grown
}

// renewNeed changes what a job needs by how its attempt ended. If the job has asked
// for something that makes no sense, that becomes the attempt's fault.
func (g *group) renewNeed(t *Task, a *Attempt, rerun bool) (ok bool) {
	o := a.Outcome
	if rerun {
		t.Reruns, t.Spent = t.Reruns+1, 0
		if need, grown := grow(g.need(t), g.template().RetryGrowth, o); grown {
			t.Memory, t.Walltime = need.Resources.Memory, need.Resources.Walltime
		}
	}
	if t.Hops++; o.Move == nil || o.Move.Reason == job.ReasonTimeLimit || o.Ran >= quickHop {
		t.Hops = 0
	} else if t.Hops >= maxHops {
		return a.refuse(&job.Fault{Blame: job.BlameJob, Cause: "too many moves", Detail: fmt.Sprintf("it asked to move %d times in a row, each within a minute of its start", maxHops)})
	}
	switch a.Reason() {
	case job.ReasonUser, job.ReasonSuspension, job.ReasonDiscovery, job.ReasonPerformance:
		t.Shun = a.Site
	case job.ReasonTimeLimit:
		t.Spent += job.Seconds(o.Ran / time.Second)
	case job.ReasonPilot:
		t.noteReturn(a)
	case job.ReasonSelf:
		old := g.need(t)
		need := old
		need.Requirements, need.Rank = cmp.Or(o.Move.Requirements, need.Requirements), cmp.Or(o.Move.Rank, need.Rank)
		if err := g.checkWish(o.Move, need); err != nil {
			return a.refuse(job.NewFault(job.BlameJob, "bad gw_reqs or gw_rank", err))
		}
		t.Requirements, t.Rank, t.Shun = need.Requirements, need.Rank, ""
		if need == old {
			t.Shun = a.Site // nothing else would make it move
		}
	default:
	}
	return true
}

// maxWish bounds a job's own expressions in a shared daemon, which compiles them in its loop.
const maxWish = 1 << 10

// checkWish says why a job cannot have the need that it has asked for, if it cannot.
func (g *group) checkWish(m *job.Move, need scheduler.Need) error {
	switch ls := &g.user.lines; {
	case !g.Owner.Shared, ls.byNeed[need] != nil:
	case len(m.Requirements)+len(m.Rank) > maxWish:
		return fmt.Errorf("together they are longer than a shared daemon's limit of %d bytes", maxWish)
	case ls.weight+weight(need) > maxWeight:
		return fmt.Errorf("%s's unfinished jobs differ in too many ways already", g.Owner.Name)
	}
	_, err := g.user.lines.class(need)
	return err
}

// refuse makes a fault of an ended attempt's request to go on.
func (a *Attempt) refuse(f *job.Fault) (ok bool) {
	refused := *a.Outcome
	refused.Fault, a.Outcome = f, &refused
	return false
}
