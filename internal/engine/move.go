package engine

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/migration"
	"github.com/gridwright/gridwright/scheduler"
)

// A move keeps its destination's room from the moment that it is decided. The job
// so gives up nothing that it has for something that another may take meanwhile.

// A rule is one of package migration's decisions.
type rule func(migration.Attempt, []migration.Offer) (migration.Decision, bool)

// moveUrgent gives room first to the attempts that must leave where they are. It
// runs at every step, since at a busy site a free slot lasts no longer.
func (e *Engine) moveUrgent(now time.Time) {
	m := market{engine: e, now: now}
	for _, s := range e.survey.urgent {
		switch a := s.a; {
		case !s.movable():
		case a.Wish != nil:
			m.move(s, job.Vacate, func(facts migration.Attempt, offers []migration.Offer) (migration.Decision, bool) {
				return migration.User(facts, a.Wish.Site, offers)
			})
		case e.isDrained(a.Site):
			m.move(s, gentlest(a), migration.Drain)
		case a.Phase == job.PhaseQueued:
			m.move(s, job.Revoke, migration.Suspension)
		}
	}
}

// moveIntoSlack offers the room that no waiting job has taken to attempts that
// would be better off there.
func (e *Engine) moveIntoSlack(now time.Time, watched []subject) {
	m := market{engine: e, now: now}
	for _, s := range watched {
		a := s.a
		if s.movable() && a.Phase == job.PhaseQueued {
			m.move(s, job.Revoke, migration.Suspension)
		}
		if s.movable() && a.Starved {
			m.move(s, job.Vacate, migration.Performance)
		}
		every := s.g.template().DiscoverEvery().Duration()
		if s.movable() && every > 0 && now.Sub(a.StartedAt) >= every && now.Sub(a.searchedAt) >= every {
			a.searchedAt = now
			m.move(s, job.Vacate, migration.Discovery)
		}
	}
	m.speculate(watched)
}

// movable reports whether the attempt is still where a survey found it, and alone.
func (s subject) movable() bool {
	return s.a.Phase.Before(job.PhaseStageOut) && s.a.Move == nil && !s.a.Killed && s.t.rival(s.a) == nil
}

// gentlest returns the verb that ends no program which the decision did not know of.
func gentlest(a *Attempt) job.Verb {
	if a.Phase == job.PhaseRunning {
		return job.Vacate
	}
	return job.Revoke
}

// A market matches attempts with room, during one step.
type market struct {
	engine *Engine
	now    time.Time
	// offers are kept for each class until some room is taken.
	offers map[*scheduler.Class][]scheduler.Offer
}

// decide applies a rule to an attempt, and returns the queue that it chose.
func (m *market) decide(s subject, decide rule) (d migration.Decision, to scheduler.Choice, ok bool) {
	e := m.engine
	class := e.laneOf(s.g, s.g.index(s.t.ID)).line.class
	offers, known := m.offers[class]
	if !known {
		if offers = e.grid.Offers(m.now, class); m.offers == nil {
			m.offers = map[*scheduler.Class][]scheduler.Offer{}
		}
		m.offers[class] = offers
	}
	if _, out := e.grid.OutOfReach(s.a.Site); out || len(offers) == 0 {
		return d, to, false
	}
	priced := make([]migration.Offer, len(offers))
	for i, o := range offers {
		if priced[i] = (migration.Offer{Site: o.Site, Queue: o.Queue, Rank: o.Rank}); o.Batch {
			priced[i].Wait = e.survey.paces[o.Place].Wait(o.Idle)
		}
	}
	facts := e.facts(m.now, s)
	// The job's own load may have lowered its host's rank, and others' leaving raised it.
	if rank, ok := e.grid.Rank(class, s.a.Place); ok {
		facts.Rank = max(facts.Rank, rank)
	}
	if d, ok = decide(facts, priced); !ok {
		return d, to, false
	}
	clear(m.offers)
	return d, offers[slices.Index(priced, d.To)].Choice, true
}

func (m *market) move(s subject, verb job.Verb, decide rule) {
	d, to, ok := m.decide(s, decide)
	if !ok {
		return
	}
	m.engine.grid.Advance(to.Place, s.a.Resources, "", job.PhaseStageIn)
	m.engine.leave(s, &Move{Reason: d.Reason, Why: d.Why, Verb: verb, To: &to})
}

// speculate starts a second attempt of the slowest tasks of arrays that have no
// more to send.
func (m *market) speculate(watched []subject) {
	racing := map[*group]int{}
	slow := slices.DeleteFunc(watched, func(s subject) bool { return !s.g.template().Speculate || s.g.counts[pending] > 0 })
	if len(slow) == 0 {
		return
	}
	for _, t := range m.engine.active {
		racing[m.engine.group(t.ID)] += len(t.live())
	}
	slices.SortStableFunc(slow, func(a, b subject) int { return a.a.StartedAt.Compare(b.a.StartedAt) })
	for _, s := range slow {
		array := s.g.Request.Array
		// One spare is all: if that is slow as well, it is the task that is.
		tried := slices.ContainsFunc(s.t.Attempts, func(a *Attempt) bool { return a.Spare != "" && !a.DispatchedAt.Before(s.a.DispatchedAt) })
		if array == nil || tried || !s.movable() || array.MaxRunning > 0 && racing[s.g] >= array.MaxRunning {
			continue
		}
		if d, to, ok := m.decide(s, migration.Straggler); ok {
			racing[s.g]++
			m.engine.send(m.now, s.g, s.t, to, d.Why)
		}
	}
}

// facts returns what the rules may know of an attempt.
func (e *Engine) facts(now time.Time, s subject) migration.Attempt {
	a := s.a
	f := migration.Attempt{
		Template: s.g.template(),
		Site:     a.Site,
		Queue:    a.Queue,
		Rank:     a.Rank,
		Pace:     e.survey.paces[a.Place],
		Running:  a.Phase == job.PhaseRunning,
		Starved:  a.Starved,
	}
	arrived := a.QueuedAt
	if f.Running {
		if f.Ran = now.Sub(a.StartedAt); arrived.IsZero() {
			arrived = a.StartedAt
		}
		f.Transfer = arrived.Sub(a.DispatchedAt)
	} else if a.Phase == job.PhaseQueued {
		f.Waited = now.Sub(arrived)
	}
	if s.g.runs > 0 {
		f.Typical = s.g.ran / time.Duration(s.g.runs)
	}
	for _, past := range s.t.Attempts {
		if past.Phase == job.PhaseEnded && (past.Move != nil || past.Outcome.Move != nil) {
			f.Left = append(f.Left, migration.Departure{Site: past.Site, Queue: past.Queue, Reason: past.Reason(), Ago: now.Sub(past.EndedAt)})
		}
	}
	return f
}

// leave orders an attempt off its site.
func (e *Engine) leave(s subject, move *Move) {
	s.a.Move, s.a.Wish = move, nil
	e.order(move.Verb, s.g, s.a, nil)
	e.refresh(s.g, s.t)
}

// callOff drops an attempt's move, if it has one, and the room kept for it.
func (e *Engine) callOff(a *Attempt) {
	if a.Move != nil && a.Move.To != nil {
		e.grid.Advance(a.Move.To.Place, a.Resources, job.PhaseStageIn, job.PhaseEnded)
	}
	a.Move = nil
}

// wish notes the user's request to move a job, which goes on meanwhile.
func (e *Engine) wish(now time.Time, g *group, t *Task, site string) {
	a := t.Lead()
	e.beatRival(now, g, t, a)
	a.Wish = &Wish{Site: site}
	e.survey.hurry(now)
}

func (e *Engine) stop(now time.Time, g *group, i int) {
	if !g.status(i).active() {
		e.set(g, i, stopped)
		return
	}
	t := e.record(g, i)
	a := t.Lead()
	e.beatRival(now, g, t, a)
	e.callOff(a)
	e.leave(subject{g, t, a}, &Move{Reason: job.ReasonStop, Why: "its user stopped it", Verb: job.Vacate})
}

// Drain closes a site to jobs, or opens it again.
func (e *Engine) Drain(now time.Time, site string, drained bool) {
	e.drained.Sites = slices.DeleteFunc(slices.Clone(e.drained.Sites), func(s string) bool { return s == site })
	if drained {
		e.drained.Sites = append(e.drained.Sites, site)
	}
	e.drainedDirty = true
	e.grid.Drain(site, drained)
	e.survey.hurry(now)
}

func (e *Engine) isDrained(site string) bool { return slices.Contains(e.drained.Sites, site) }

// Holds reports whether a site has an attempt under way.
func (e *Engine) Holds(site string) bool {
	return slices.ContainsFunc(e.activeTasks(), func(t *Task) bool { return t.Lead().Site == site })
}
