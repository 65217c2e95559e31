package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// A cycle is a round of picks. Room only shrinks during one, so the full queues are
// set aside once, and no class looks at them.
type cycle struct {
	begun   bool
	settled bool
	open    []*queue // in the order of Grid.queues
	// sentTo holds the sites that have got jobs since open was last brought up to date.
	sentTo []*site
}

// NewCycle starts a round of picks, which the caller makes for its most urgent
// jobs first. Room that is freed during one may go unseen until the next.
func (g *Grid) NewCycle() {
	for _, q := range g.cycle.open {
		q.reserved = usage{}
	}
	g.cycle = cycle{open: g.cycle.open[:0], sentTo: g.cycle.sentTo[:0]}
}

// openQueues returns those in which this cycle may place a job, or keep room for one.
// None of them has a barrier.
func (g *Grid) openQueues(now time.Time) []*queue {
	if c := &g.cycle; !c.begun {
		c.begun, c.settled = true, g.Settled(now)
		for _, q := range g.queues() {
			if q.survey(now) {
				c.open = append(c.open, q)
			}
		}
	}
	for _, s := range g.cycle.sentTo {
		for _, q := range s.queues {
			if !q.survey(now) {
				q.reserved = usage{}
				g.cycle.open = slices.DeleteFunc(g.cycle.open, func(open *queue) bool { return open == q })
			}
		}
	}
	g.cycle.sentTo = g.cycle.sentTo[:0]
	return g.cycle.open
}

// Exhausted reports whether no more picks of this cycle can have any effect.
func (g *Grid) Exhausted(now time.Time) bool { return len(g.openQueues(now)) == 0 }

// survey sets q.widest, and reports whether the queue is open: it has room for the
// smallest job, or could make some by giving back those that it was sent ahead.
func (q *queue) survey(now time.Time) (open bool) {
	if q.barrier(now) != none {
		return false
	}
	if q.widest = math.MaxInt; q.site.Batch {
		return q.shortfall(now, job.Resources{Cores: 1}) != windowFull
	}
	q.widest = q.shape.cores + q.ahead(now) - q.load.cores
	return q.widest > 0 || q.load.cores > q.shape.cores
}
