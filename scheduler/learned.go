package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

// Learned is a queue's history with the figures that follow from it.
type Learned struct {
	History
	// Trusted is set if there are enough recent waits for the scheduler to go by. Without any,
	// Expected, Median, Late, Timeout and Never are 0.
	Trusted bool
	// Expected is over idle and full times alike. Half of the jobs that start do so within
	// Median, and nine in ten within Late. Timeout is the best one.
	Expected, Median, Late, Timeout time.Duration
	// Never is the share of jobs that was lost, or outwaited the timeout and all that started
	// with no excuse.
	Never float64
	// Relative is the speed. Unless Measured is set, that is mostly as CPU_MHZ has it.
	Relative float64
	Measured bool
	// Weights has the worth of each of Waits, as of the last.
	Weights []float64
}

// Learned returns what is known of one of a site's queues. ok is false if it has no such queue.
func (g *Grid) Learned(now time.Time, name, queue string) (_ Learned, ok bool) {
	l := g.site(name).lores[queue]
	if l == nil {
		return Learned{}, false
	}
	known := l.figures()
	known.Waits, known.Weights = slices.Clone(l.Waits), slices.Clone(l.weights)
	known.Trusted, known.Measured = l.idle.trusted(now) || l.full.trusted(now), l.measured(now)
	return known, true
}

// figures returns those that time alone does not change.
func (l *lore) figures() Learned {
	known, d := Learned{History: l.History, Relative: l.speed}, &l.all
	if len(l.Waits) > 0 {
		known.Expected, known.Timeout, known.Never = d.expected, d.timeout, d.never
		if known.Median, known.Late = duration(d.AmongStarts(0.5)), duration(d.AmongStarts(lateShare)); d.Never() == 1 {
			known.Median, known.Late = d.expected, d.expected // a 0 would rank it first
		}
	}
	return known
}

// attributes yields the figures that are known, for expressions to read.
func (l *lore) attributes(yield func(string, host.Value) bool) {
	known, more := l.figures(), true
	give := func(name string, n float64) { more = more && yield(name, host.Number(math.Round(n*100)/100)) }
	give(host.LearnedSpeed, known.Relative)
	give(host.LearnedSamples, float64(len(known.Waits)))
	if len(known.Waits) > 0 {
		give(host.LearnedWait, known.Expected.Seconds())
		give(host.LearnedWaitMedian, known.Median.Seconds())
		give(host.LearnedWaitP90, known.Late.Seconds())
		give(host.LearnedTimeout, known.Timeout.Seconds())
		give(host.LearnedNever, known.Never)
	}
	if known.Rate > 0 {
		give(host.LearnedRate, math.Round(known.Rate))
	}
}

// addLearned puts the figures into a scope, but for those that the site's description sets itself.
func (q *queue) addLearned(scope host.Attributes) {
	h := &q.site.host
	own := h.Queue(q.name)
	for name, value := range q.lore.attributes {
		_, given := h.Attributes[name]
		if own != nil && !given {
			_, given = own.Attributes[name]
		}
		if !given {
			scope[name] = value
		}
	}
}

// scope returns what the class's expressions read of a queue. The figures change with nearly
// every start, so they are worked out only for a class that names one.
func (c *Class) scope(q *queue) host.Attributes {
	if c.learns && q.addedAt != q.learnedAt {
		q.addLearned(q.scope)
		q.addedAt = q.learnedAt
	}
	return q.scope
}

// publish notes that a lore's figures have changed.
func (g *Grid) publish(l *lore) {
	for q := range l.site.places {
		if q.lore == l {
			q.touched = g.tick()
			q.learnedAt = q.touched
		}
	}
}
