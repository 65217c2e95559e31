package engine

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// An Effect says what a control did.
type Effect struct {
	Changed int
	// Refused holds the jobs, of those named one by one, that it did not apply to.
	Refused []Refusal
	// Warnings tell of retried jobs that no host matches.
	Warnings []string
}

// A Refusal is why an action did not apply to a job.
type Refusal struct {
	Job    job.ID
	Reason string
}

// A pick is one job of a selection.
type pick struct {
	group *group
	index int
	// named is set if the job was named by its own ID.
	named bool
}

// picks yields the jobs of a selection, which must be in memory.
func (e *Engine) picks(s job.Selection) iter.Seq[pick] {
	return func(yield func(pick) bool) {
		for _, id := range s.Jobs {
			if g := e.group(id); !yield(pick{g, g.index(id), true}) {
				return
			}
		}
		for _, id := range s.Arrays {
			g := e.array(id)
			for i := range g.size() {
				if !yield(pick{g, i, false}) {
					return
				}
			}
		}
	}
}

// Needs returns what must be fetched from the store before a retry of the
// selected jobs: the records of some of them, and the parents of their
// submissions, which are to be adopted.
func (e *Engine) Needs(s job.Selection) (records []job.ID, parents []job.Dependency) {
	seen := map[*group]bool{}
	for p := range e.picks(s) {
		m := p.group.marks.at(p.index)
		if !m.status().retriable() {
			continue
		}
		if id := p.group.id(p.index); m.has(recorded) && e.tasks[id] == nil {
			records = append(records, id)
		}
		if !seen[p.group] {
			seen[p.group] = true
			parents = append(parents, p.group.Request.After...)
		}
	}
	return records, parents
}

// Control applies a valid action to jobs that are in memory. For a retry,
// records holds those that [Engine.Needs] named.
func (e *Engine) Control(now time.Time, c job.Control, records []*Task) Effect {
	for _, t := range records {
		e.tasks[t.ID] = t
	}
	var effect Effect
	renewed := map[*group]bool{}
	for p := range e.picks(c.Selection) {
		g, i := p.group, p.index
		if !allows(c, g.status(i)) {
			if p.named {
				effect.Refused = append(effect.Refused, Refusal{g.id(i), refusal(c.Action, g.status(i))})
			}
			continue
		}
		effect.Changed++
		switch c.Action {
		case job.Kill:
			e.kill(now, g, i, c.Force)
		case job.Hold:
			e.set(g, i, held)
		case job.Release:
			e.flag(g, i, forced, c.Force || g.marks.at(i).has(forced))
			e.set(g, i, g.gate(i))
		case job.Dismiss:
			e.flag(g, i, dismissed, true)
		case job.Retry:
			first := !renewed[g]
			if renewed[g] = true; first {
				e.renew(g)
			}
			e.retry(g, i, c)
			if class := e.laneOf(g, i).line.class; first && e.grid.Settled(now) && !e.grid.Matches(class) {
				effect.Warnings = append(effect.Warnings, fmt.Sprintf("job %d: %s", g.id(i), e.grid.Waits(now, class)))
			}
		}
	}
	return effect
}

func allows(c job.Control, s status) bool {
	switch c.Action {
	case job.Kill:
		return !s.finished()
	case job.Hold:
		return s.gated()
	case job.Release:
		return s == held || c.Force && (s == waiting || s == blocked)
	case job.Retry:
		return s.retriable()
	case job.Dismiss:
		return s.finished()
	}
	return false
}

func refusal(action job.Action, s status) string {
	switch {
	case action == job.Release && (s == waiting || s == blocked):
		return "only its dependencies hold it; --force starts it all the same"
	case action == job.Release:
		return fmt.Sprintf("it is %s, not held", s.state())
	case action == job.Hold && s == held:
		return "it is held already"
	case action == job.Hold:
		return fmt.Sprintf("it is %s; only a job that is not yet at a site can be held", s.state())
	case action == job.Retry && s == succeeded:
		return "it has succeeded"
	case s.finished():
		return fmt.Sprintf("it has already ended as %s", s.state())
	}
	return fmt.Sprintf("it is %s, and has not ended", s.state())
}

func (e *Engine) kill(now time.Time, g *group, i int, force bool) {
	if !g.status(i).active() {
		g.progress.KilledAt, g.progressDirty = now, true
		e.set(g, i, killed)
		if t := e.tasks[g.id(i)]; t != nil {
			e.save(t) // so that it leaves memory
		}
		return
	}
	t := e.record(g, i)
	a := t.current()
	a.Killed = true
	if force || a.needsSite() && !e.grid.Reachable(a.Site) {
		e.end(now, g, t, &job.Outcome{Cancelled: true})
		return
	}
	e.order(job.Cancel, g, a, nil)
}

// renew readies a group for a retry of some of its jobs.
func (e *Engine) renew(g *group) {
	if !g.progress.EndedAt.IsZero() {
		g.progress.EndedAt = time.Time{}
		e.link(g)
	}
	g.progress.Generation++
	g.progressDirty = true
}

func (e *Engine) retry(g *group, i int, c job.Control) {
	if g.marks.at(i).has(recorded) || c.Memory > 0 || c.Walltime > 0 {
		t := e.record(g, i)
		if g.status(i) != killed {
			g.countFailure(cause(t.Last().Outcome), t.ID, -1)
		}
		t.Failures = 0
		t.Memory, t.Walltime = cmp.Or(c.Memory, t.Memory), cmp.Or(c.Walltime, t.Walltime)
	}
	e.flag(g, i, dismissed, false)
	e.set(g, i, g.gate(i))
}
