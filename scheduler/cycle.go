package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// A cycle is one user's part in a round of picks. Room only shrinks during one, so the
// full queues are set aside once, and no class looks at them.
type cycle struct {
	// round is one more than the pool's, once the cycle has begun.
	round   int
	settled bool
	open    []*queue // in the order of Grid.queues
	// piloted is set if one of them was a crew.
	piloted bool
	// seen is how much of the pool's sentTo open takes account of.
	seen int
}

// openQueues returns those in which this cycle may place a job, or keep room for one.
// None of them has a barrier.
func (g *Grid) openQueues(now time.Time) []*queue {
	c, sentTo := &g.cycle, g.pool.sentTo
	if c.round != g.pool.round+1 {
		*c = cycle{round: g.pool.round + 1, settled: g.Settled(now), open: c.open[:0], seen: len(sentTo)}
		for _, q := range g.queues() {
			if q.survey(now) {
				c.open, c.piloted = append(c.open, q), c.piloted || q.crew != nil
			}
		}
	}
	for ; c.seen < len(sentTo); c.seen++ {
		for q := range g.site(sentTo[c.seen]).places {
			if !q.survey(now) {
				q.release()
				c.open = slices.DeleteFunc(c.open, func(open *queue) bool { return open == q })
			}
		}
	}
	return c.open
}

// Exhausted reports whether no more picks of this cycle can have any effect.
func (g *Grid) Exhausted(now time.Time) bool { return len(g.openQueues(now)) == 0 }

// survey sets q.widest, and reports whether the queue is open: it has room for the
// smallest job, or could make some by giving back those that it was sent ahead. An open
// one has its scope updated.
func (q *queue) survey(now time.Time) (open bool) {
	switch {
	case q.crew != nil:
		open = q.surveyCrew(now)
	case q.site.Batch:
		q.widest, open = math.MaxInt, q.shortfall(now, job.Resources{Cores: 1}) != windowFull
	default:
		q.widest = q.shape.cores + q.ahead(now) - q.load.all.cores
		open = q.widest > 0 || q.load.all.cores > q.shape.cores
	}
	if !open || q.barrier(now) != none {
		return false
	}
	q.update()
	return true
}

// keep holds room free, until the next cycle, for a job that does not fit yet. Only the
// first such job holds it from other users too: waiting uses up no share, so one user
// could otherwise keep a whole machine idle.
func (g *Grid) keep(now time.Time, q *queue, r job.Resources, span time.Duration) Place {
	at := q.place()
	if q.crew != nil {
		if p := q.crew.hopeIn(now, r, span); p != nil {
			p.reserved.add(waiting, r, +1)
			at.Pilot = p.ID
		}
		return at
	}
	if q.reserved.add(waiting, r, +1); q.reserved.waiting == 1 {
		q.claim = r
		q.load.all.claims.add(waiting, r, +1)
		g.pool.keeping = append(g.pool.keeping, q)
	}
	return at
}

func (q *queue) release() {
	if q.reserved.waiting > 0 {
		q.load.all.claims.add(waiting, q.claim, -1)
		q.reserved, q.claim = usage{}, job.Resources{}
	}
}

// spare returns the room that is kept from this user's next job.
func (q *queue) spare() usage {
	own, all := q.reserved, q.load.all.claims
	return usage{cores: own.cores + all.cores - q.claim.Cores, gpus: own.gpus + all.gpus - q.claim.GPUs, memory: own.memory + all.memory - q.claim.Memory}
}
