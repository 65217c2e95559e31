package scheduler

import (
	"cmp"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// A Choice is the queue picked for a job.
type Choice struct {
	Place
	Rank float64 `json:"rank,omitempty"`
	// Arch is the host's ARCH, which the job's file names may use.
	Arch string `json:"arch,omitempty"`
	// Limit is the queue's time limit, or 0.
	Limit job.Seconds `json:"limit,omitempty"`
	// Among counts the queues that matched and had room.
	Among int `json:"among,omitempty"`
}

// NewCycle starts a round of picks, which the caller makes for its most urgent
// jobs first.
func (g *Grid) NewCycle() {
	for _, q := range g.queues {
		q.reserved = usage{}
	}
}

// Pick returns the best-ranked queue that matches the class and has room for
// one job of it. The caller enters the job in the books with [Grid.Advance].
//
// If there is none, it keeps the job's share of one queue free until the next
// cycle, so that a stream of small jobs cannot starve a large one.
func (g *Grid) Pick(now time.Time, c *Class) (Choice, bool) {
	if c.need.Rank != "" && !g.Settled(now) {
		return Choice{}, false
	}
	var best, hope candidate
	among, shun := 0, g.shunned(now, c)
	for i, q := range g.queues {
		f := c.fit(i, q)
		if !f.match || q.site == shun {
			continue
		}
		this := candidate{q, f.rank, c.need.Resources.Cores}
		switch q.obstacle(now, c.need.Resources) {
		case none:
			among++
			best = better(best, this)
		case noCores, noMemory, noGPUs, kept:
			hope = better(hope, this)
		default:
		}
	}
	if best.queue != nil {
		return best.queue.choice(best.rank, among), true
	}
	if hope.queue != nil {
		hope.queue.reserved.add(waiting, c.need.Resources, +1)
	}
	return Choice{}, false
}

func (q *queue) choice(rank float64, among int) Choice {
	return Choice{Place: q.place(), Rank: rank, Arch: q.scope[host.Arch].Text, Limit: q.shape.walltime, Among: among}
}

// shunned returns the site that the class keeps away from now, or nil.
func (g *Grid) shunned(now time.Time, c *Class) *site {
	if c.need.Shun == "" {
		return nil
	}
	for i, q := range g.queues {
		if q.site.Name != c.need.Shun && c.fit(i, q).match && q.inOrder(now, c.need.Resources) {
			return g.byName[c.need.Shun]
		}
	}
	return nil
}

type candidate struct {
	queue *queue
	rank  float64
	cores int
}

// better prefers the higher rank, then the sooner start, then the shorter line.
// What remains is settled by the order of the configuration, so that a replay
// picks the same queue.
func better(a, b candidate) candidate {
	if a.queue == nil || cmp.Or(
		cmp.Compare(b.rank, a.rank),
		cmp.Compare(a.delay(), b.delay()),
		cmp.Compare(a.line(), b.line()),
	) > 0 {
		return b
	}
	return a
}

// delay orders queues by how soon a job would start there.
func (c candidate) delay() int {
	switch {
	case !c.queue.site.Batch:
		return 0
	case c.queue.hasIdle(c.cores):
		return 1
	}
	return 2
}

// line is the number of our jobs that wait in a batch queue.
func (c candidate) line() int {
	if !c.queue.site.Batch {
		return 0
	}
	return c.queue.load.waiting
}
