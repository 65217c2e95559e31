package engine

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// An Effect says what a control did.
type Effect struct {
	Changed int
	// Refused holds the jobs, of those named one by one, that it did not apply to.
	Refused []Refusal
	// Warnings tell of retried or altered jobs that no host matches.
	Warnings []string
	// Awaited holds the changed jobs whose sites have yet to give them back for a hold,
	// or to suspend or resume them. [View.Confirmation] tells what comes of it.
	Awaited []job.ID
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
		if !m.status().retriable() || p.group.template().Interactive {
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
		if !p.named && !e.allows(c, g, i) {
			continue // without the cost of saying why
		}
		if why := e.refuse(now, c, g, i); why != "" {
			if p.named {
				effect.Refused = append(effect.Refused, Refusal{g.id(i), why})
			}
			continue
		}
		effect.Changed++
		if (c.Action == job.Hold || c.Action == job.Suspend || c.Action == job.Resume) && g.status(i).active() {
			effect.Awaited = append(effect.Awaited, g.id(i))
		}
		first := c.Action == job.Retry && g.status(i).finished() && !renewed[g]
		if first {
			renewed[g] = true
			e.renew(now, g)
		}
		e.apply(now, c, p)
		if first || c.Action == job.Alter && p.named && len(effect.Warnings) == 0 {
			effect.Warnings = append(effect.Warnings, e.warnUnmatched(now, g, i)...)
		}
	}
	for _, id := range c.Arrays {
		switch g := e.array(id); {
		case c.Action == job.Release, c.Action == job.Retry:
			e.excuse(g)
		case c.Action == job.Alter && g.counts.sum(waiting, stopped) > 0:
			e.alterGroup(g, c)
			effect.Warnings = append(effect.Warnings, e.warnUnmatched(now, g, slices.IndexFunc(g.marks.all, func(m mark) bool { return m.status() <= stopped }))...)
		}
	}
	return effect
}

func (e *Engine) apply(now time.Time, c job.Control, p pick) {
	g, i := p.group, p.index
	if (c.Action == job.Hold || c.Action == job.Release) && g.status(i).active() {
		e.recall(g, e.tasks[g.id(i)], c.Action == job.Hold)
		return
	}
	switch c.Action {
	case job.Kill:
		e.kill(now, g, i, job.Cancel, c.Force)
	case job.Hold:
		if g.progress.Restored {
			g.progress.Restored, g.progressDirty = false, true
		}
		e.set(g, i, held)
	case job.Release:
		e.flag(g, i, forced, c.Force || g.marks.at(i).has(forced))
		e.letGo(p)
	case job.Suspend, job.Resume:
		if g.status(i) == stopped {
			e.letGo(p)
		} else {
			e.suspend(now, g, e.record(g, i), c.Action == job.Suspend)
		}
	case job.Retry:
		e.retry(now, p, c)
	case job.Migrate:
		e.wish(now, g, e.record(g, i), c.To)
	case job.Stop:
		e.stop(now, g, i, "its user stopped it")
	case job.Alter:
		if g.Array == NoArray {
			e.alterGroup(g, c)
		} else if p.named {
			e.alterTask(g, i, c)
		}
	case job.Dismiss:
		e.flag(g, i, dismissed, true)
	}
}

// letGo has a job wait for nothing but its dependencies. One that is named on its own
// passes its array's MAX_FAILURES too, which is how a user tries a cure.
func (e *Engine) letGo(p pick) {
	if p.named && p.group.gate(p.index) == halted {
		e.flag(p.group, p.index, forced, true)
	}
	e.set(p.group, p.index, p.group.gate(p.index))
}

// excuse lets an array go on as if it had had no failures.
func (e *Engine) excuse(g *group) {
	if g.template().MaxFailures == 0 || g.finished() {
		return
	}
	g.progress.Halted, g.progress.Excused, g.progressDirty = false, g.counts.failures(), true
	e.touch(g)
	e.regateAll(g)
}

// kill ends a job: with Cancel for its user, or with Expire for its deadline.
func (e *Engine) kill(now time.Time, g *group, i int, verb job.Verb, force bool) {
	if !g.status(i).active() {
		if verb == job.Cancel {
			g.progress.KilledAt, g.progressDirty = now, true
		}
		e.set(g, i, killed)
		if t := e.tasks[g.id(i)]; t != nil {
			e.save(t) // so that it leaves memory
		}
		return
	}
	t := e.record(g, i)
	a := t.Lead()
	e.beatRival(now, g, t, a)
	g.callOff(a)
	a.Killed, a.Expired, a.Wish = true, verb == job.Expire && !a.Killed, nil
	patient := a.Expired && !a.Stranded // the program may have ended in time
	if force || !patient && a.needsSite() && !g.user.grid.Reachable(a.Site) {
		e.end(now, g, t, a, &job.Outcome{Cancelled: true})
		return
	}
	e.order(a.killVerb(), g, a, nil)
	e.refresh(g, t)
}

// renew readies a group for a retry of some of its jobs.
func (e *Engine) renew(now time.Time, g *group) {
	if !g.progress.EndedAt.IsZero() {
		g.progress.EndedAt = time.Time{}
		if deadline := g.Request.NotAfter; !deadline.IsZero() && !deadline.After(now) {
			g.progress.Early, g.progress.Expired = false, true // the user means the jobs to run
		}
		e.open(g)
	}
	if p := g.part; p != nil && p.run.progress.Cancelled {
		p.run.progress.Cancelled, p.run.revived = false, true
	}
	g.progress.Generation++
	g.progressDirty = true
}

func (e *Engine) retry(now time.Time, p pick, c job.Control) {
	g, i := p.group, p.index
	if g.marks.at(i).has(recorded) || c.Memory > 0 || c.Walltime > 0 {
		t := e.record(g, i)
		switch s := g.status(i); {
		case s.active():
			a := t.Lead()
			e.beatRival(now, g, t, a)
			e.close(now, g, t, a, &job.Outcome{Fault: job.Lost("its user gave up on the site")})
		case s == exited, s == failed:
			g.countFailure(g.countedAs(t.Lead().Outcome), t.ID, -1)
			g.progress.Excused = min(g.progress.Excused, g.counts.failures()-1)
		}
		t.Failures, t.Reruns, t.Hops, t.Spent, t.Fresh = 0, 0, 0, 0, t.Fresh || c.Fresh
		t.Returns, t.Outlasts = 0, 0
		t.Memory, t.Walltime = cmp.Or(c.Memory, t.Memory), cmp.Or(c.Walltime, t.Walltime)
	}
	e.flag(g, i, dismissed, false)
	e.letGo(p)
}

func (e *Engine) warnUnmatched(now time.Time, g *group, i int) []string {
	class := e.laneOf(g, i).line.class
	if !g.user.grid.Settled(now) || g.user.grid.Matches(class) {
		return nil
	}
	return []string{fmt.Sprintf("job %d: %s", g.id(i), g.user.grid.Waits(now, class, 0))}
}
