package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/pilot"
)

// keptPrograms bounds a user's recollections.
const keptPrograms = 64

// lessons are a grid's books of what it has learned, beside each site's lores.
type lessons struct {
	// lores counts those that were made.
	lores      int
	reviewedAt time.Time
	// programs has the latest last.
	programs []Recollection
	// These have changed since [Grid.Lessons].
	unsaved         []*lore
	programsUnsaved bool
}

func (g *Grid) loreOf(p Place) *lore { return g.lore(g.site(p.Site), p.Queue) }

func (g *Grid) lore(s *site, queue string) *lore {
	l := s.lores[queue]
	if l == nil {
		g.lores++
		l = &lore{History: History{Site: s.Name, Queue: queue}, site: s, serial: g.lores, pedigree: pedigree{speed: 1}}
		s.lores[queue] = l
	}
	return l
}

// Watch returns a number that stays the same for as long as news from a site has come as it
// happened. A wait cannot be measured across a gap in that. It is never 0.
func (g *Grid) Watch(name string) int { return g.site(name).watch() }

func (s *site) watch() int { return s.outages + s.blinks + 1 }

// Blink notes a gap in the watch over all sites, though none was found to be down.
func (g *Grid) Blink() {
	for _, s := range g.byName {
		s.blinks++
	}
}

// Waited adds to a queue's history.
func (g *Grid) Waited(now time.Time, p Place, w Wait) {
	l := g.loreOf(p)
	w.At, w.For = now.Unix(), max(0, w.For).Round(time.Millisecond)
	if w.Fate == Withdrawn && !w.Passed && l.site.runsOwn() {
		w.Excused = true
	}
	if l.note(now, w) {
		g.publish(l)
	}
	g.keepLore(l)
}

// runsOwn reports whether the user's jobs or pilots hold cores of the site, for which their
// others may be waiting.
func (s *site) runsOwn() bool {
	return s.usage.running > 0 || slices.ContainsFunc(s.fleet.live, func(p *flyer) bool { return !p.startedAt.IsZero() })
}

// notePilot adds to its queue's history the wait of a pilot that has just ceased to be queued.
func (g *Grid) notePilot(now time.Time, s *site, p *flyer) {
	w := Wait{For: now.Sub(p.sentAt), Idle: p.prompt, Size: SizeOf(p.Asked)}
	switch {
	case p.State == pilot.Running, p.State == pilot.Silent, p.Node != "":
	case p.Cause == pilot.Stopped:
		w.Fate, w.Excused = Withdrawn, true
	case p.Cause == pilot.Killed, p.Cause == pilot.Failed:
		w.Fate = Dropped
	default:
		p.watch = 0 // it never entered the queue
	}
	if p.watch == s.watch() {
		g.Waited(now, Place{Site: s.Name, Queue: p.Queue}, w)
	}
	p.watch = 0
}

// learnHost takes from a site's description what its lores need.
func (g *Grid) learnHost(q *queue, scope host.Attributes) {
	q.lore.showsIdle = scope[host.QueueFreeNodeCount].Number > 0
	q.lore.advertise(scope[host.CPUMHz].Number)
	const absurdRate = 1e15
	if rate := q.site.host.Rate; rate > 0 && rate < absurdRate && rate != q.lore.Rate {
		// A site may name any number of queues, and only those that have had jobs are stored.
		if q.site.rate, q.lore.Rate = rate, rate; q.lore.used {
			g.keepLore(q.lore)
		}
	}
}

func (g *Grid) keepLore(l *lore) {
	if !l.unsaved {
		l.unsaved, g.unsaved = true, append(g.unsaved, l)
	}
}

func (g *Grid) recollection(p Program) int {
	return slices.IndexFunc(g.programs, func(r Recollection) bool { return r.Program == p })
}

func (g *Grid) recollect(r Recollection) {
	if i := g.recollection(r.Program); i >= 0 {
		g.programs = slices.Delete(g.programs, i, i+1)
	}
	g.programs, g.programsUnsaved = append(g.programs[max(0, len(g.programs)+1-keptPrograms):], r), true
}

// HasLessons reports whether [Grid.Lessons] would return any.
func (g *Grid) HasLessons() bool { return len(g.unsaved) > 0 || g.programsUnsaved }

// Lessons returns the histories that have changed since it was last called, and the
// recollections if they have. They are good until the grid is next changed.
func (g *Grid) Lessons() (histories []*History, programs []Recollection) {
	for _, l := range g.unsaved {
		l.unsaved, histories = false, append(histories, &l.History)
	}
	if g.programsUnsaved {
		programs = g.programs
	}
	g.unsaved, g.programsUnsaved = nil, false
	return histories, programs
}

// Recall takes back what [Grid.Lessons] gave, before any site is described. h may be nil.
func (g *Grid) Recall(h *History, programs []Recollection) {
	if g.programs = append(g.programs, programs...); h != nil {
		l := g.loreOf(Place{Site: h.Site, Queue: h.Queue})
		l.History, l.Waits, l.weights, l.byLength = *h, nil, nil, nil
		for _, w := range h.Waits {
			l.keep(w)
		}
		l.used, l.site.rate = true, cmp.Or(h.Rate, l.site.rate)
		l.digest(time.Time{})
		l.estimateSpeed()
	}
}
