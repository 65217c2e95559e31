package engine

import (
	"fmt"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// Adopt puts a stored submission in memory. It returns the unfinished jobs in
// it that have records; the caller passes those to [Engine.Resume].
func (e *Engine) Adopt(stored Stored) (recordedJobs []job.ID, err error) {
	g := newGroup(stored.Submission)
	g.progress = stored.Progress
	for _, chunk := range stored.Marks {
		if err := g.marks.load(chunk); err != nil {
			return nil, fmt.Errorf("the submission of job %d: %w", g.First, err)
		}
	}
	for i, m := range g.marks.all {
		g.counts[m.status()]++
		if m.has(recorded) && !m.status().finished() {
			recordedJobs = append(recordedJobs, g.id(i))
		}
	}
	e.insert(g)
	e.evictable = append(e.evictable, g)
	return recordedJobs, nil
}

// Resume carries on where an earlier engine stopped, once every unfinished
// submission and its parents are adopted. Nobody knows which orders arrived, so
// each user's drivers are then to get those of [Engine.Reissue].
func (e *Engine) Resume(tasks []*Task, drained Drained, accounts []Account) error {
	for _, a := range accounts {
		e.user(a.Owner.User()).meter.Account = a
	}
	e.drained = drained
	for _, site := range drained.Sites {
		e.pool.Drain(site, true)
	}
	for _, t := range tasks {
		e.tasks[t.ID] = t
	}
	checked := map[scheduler.Need]bool{}
	for _, g := range e.unfinishedGroups() {
		if need := g.need(nil); !checked[need] {
			if _, err := g.user.lines.class(need); err != nil {
				return fmt.Errorf("the submission of job %d: %w", g.First, err)
			}
			checked[need] = true
		}
		e.open(g)
		for i, m := range g.marks.all {
			if m.status() == pending {
				e.enqueue(g, i)
			}
		}
	}
	for _, t := range tasks {
		for _, a := range t.live() {
			e.resume(t, a)
		}
	}
	return nil
}

func (e *Engine) resume(t *Task, a *Attempt) {
	g := e.group(t.ID)
	a.booked = remaining(g.need(t).Resources, t).Walltime
	g.enter(a)
	g.user.bailiff.resumed = true
	if a != t.Lead() {
		g.spares++
	}
	e.active[t.ID], e.survey.wanted, e.survey.whole = t, true, true
	if a.waitsAhead() {
		e.bets.add(subject{g, t, a})
	}
	if a.Move != nil && a.Move.To != nil {
		g.user.grid.Advance(a.Move.To.Place, a.Resources, "", job.PhaseStageIn)
	}
}

// Reissue returns the orders that bring new drivers up to date with a user's attempts. Call
// it only when the records of the last step are stored and nothing has changed since.
func (e *Engine) Reissue(id job.UID) (orders []job.Order) {
	for _, t := range e.activeTasks() {
		if g := e.group(t.ID); g.user.id == id {
			for _, a := range t.live() {
				e.reorder(g, t, a)
			}
		}
	}
	orders, e.orders = e.orders, nil
	return orders
}

// reorder gives the orders that bring new drivers up to date with an attempt.
func (e *Engine) reorder(g *group, t *Task, a *Attempt) {
	work := e.work(g, t, a)
	work.Reached, work.Won = a.Phase, a.Outcome
	e.order(job.Run, g, a, work)
	switch {
	case a.Killed:
		e.order(a.killVerb(), g, a, nil)
	case a.Move != nil:
		e.order(a.Move.Verb, g, a, nil)
	case a.Suspend, a.Suspended:
		e.orderSuspension(g, a)
	}
}
