package engine

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// Check returns the reason why [Engine.Submit] would refuse a valid request, whose parents
// must be in memory.
func (e *Engine) Check(now time.Time, owner Owner, r *job.Request) error {
	for _, d := range r.After {
		if parent, _ := e.parentOf(d); d.Condition == job.AfterEach && parent.size() != r.Count() {
			return fmt.Errorf("%s has %d tasks and this array has %d; a task-by-task dependency needs as many on both sides",
				d.Parent(), parent.size(), r.Count())
		}
	}
	need := scheduler.NeedOf(&r.Template)
	if _, err := e.user(owner.User()).lines.class(need); err != nil {
		return err
	}
	return e.checkNew(now, owner, r.Count(), need)
}

// Submit takes a valid request. Its parents must be in memory.
func (e *Engine) Submit(now time.Time, owner Owner, r job.Request) (*Submission, error) {
	if err := e.Check(now, owner, &r); err != nil {
		return nil, err
	}
	if !r.NotAfter.IsZero() && !r.NotAfter.After(now) {
		return nil, fmt.Errorf("the job's deadline, %s, has passed", r.NotAfter.Format(time.RFC3339))
	}
	s := e.number(now, owner, r)
	g := e.admit(s)
	g.progress.Early = r.NotBefore.After(now)
	e.open(g)
	for i := range g.size() {
		if r.Hold {
			e.set(g, i, held)
		} else {
			e.regate(g, i)
		}
	}
	return s, nil
}

// number gives a request its IDs.
func (e *Engine) number(now time.Time, owner Owner, r job.Request) *Submission {
	s := &Submission{First: e.counters.Job, Array: NoArray, Owner: owner, At: now, Request: r}
	e.counters.Job += job.ID(r.Count())
	if r.Array != nil {
		array := *r.Array
		array.Rows = nil
		s.Array, s.Request.Array = e.counters.Array, &array
		e.counters.Array++
	}
	return s
}

// admit puts a new submission in memory, with all of its jobs waiting.
func (e *Engine) admit(s *Submission) *group {
	g := newGroup(s)
	g.fresh = true
	g.counts[waiting] = int32(g.size())
	e.insert(g)
	e.touch(g)
	e.announce(Span{s.First, s.End()})
	return g
}

// open sets a group going that has jobs to run.
func (e *Engine) open(g *group) {
	g.roll().add(g.First)
	g.declare()
	e.link(g)
	e.setAlarm(g)
}
