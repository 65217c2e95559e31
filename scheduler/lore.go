package scheduler

import (
	"math"
	"slices"
	"sort"
	"time"
)

const (
	// A wait counts half as much after a day, and again after so many later ones.
	halfLife  = 24 * time.Hour
	halfCount = 32
	keptWaits = 4 * halfCount
	// mostDigested counts those that still wait too. As a constant, it lets a digest work on the stack.
	mostDigested = 2 * keptWaits
	// Within redigestAfter, waits are digested again only once they have grown by a part in redigestPart.
	redigestAfter, redigestPart = 5 * time.Minute, 8

	// The waits of a queue that has shown too little, with idle cores and without.
	promptWait, lineWait = 2 * time.Second, time.Minute
	// While jobs wait, their queue is digested again after a part in reviewPart of its usual
	// wait, and reviewGap at the least.
	reviewGap, reviewPart = 5 * time.Second, 16
)

// A lore is a queue's [History], with what is made of it and what is too fleeting to store.
type lore struct {
	History
	// weights has the worth of each of Waits as of the last, and byLength their indexes, the shortest first.
	weights  []float64
	byLength []int
	site     *site
	// serial orders a grid's lores.
	serial int
	// used is set once it has had a job, and unsaved while the grid has it among those to store.
	used, unsaved bool
	// attempts counts those that are under way in the queue, in any phase.
	attempts int

	// A queue that shows idle cores is another thing than the same queue full.
	all, idle, full digest
	undigested      int
	digestedAt      time.Time
	// staked is where the last [Runs] that looked for its stake here has that.
	staked int

	line
	// showsIdle is set if the queue last reported idle cores.
	showsIdle bool
	pedigree
}

func duration(seconds float64) time.Duration {
	const ages = 1e8 // leaves room for sums
	return time.Duration(min(seconds, ages) * float64(time.Second))
}

// when returns the digest for a queue that shows idle cores, or shows none.
func (l *lore) when(idle bool) *digest {
	if idle {
		return &l.idle
	}
	return &l.full
}

// note adds a wait, and reports whether the figures have changed. A busy queue is spared
// most of the work.
func (l *lore) note(now time.Time, w Wait) (changed bool) {
	l.keep(w)
	l.undigested++
	if l.undigested*redigestPart < len(l.Waits) && now.Sub(l.digestedAt).Abs() < redigestAfter && l.when(w.Idle).trusted(now) {
		return false
	}
	l.digest(now)
	return true
}

// keep adds a wait to the history, at the cost of the oldest if that is full.
func (l *lore) keep(w Wait) {
	if len(l.Waits) == keptWaits {
		l.Waits, l.weights, l.byLength = l.Waits[1:], l.weights[1:], slices.DeleteFunc(l.byLength, func(i int) bool { return i == 0 })
		for i := range l.byLength {
			l.byLength[i]--
		}
	}
	l.fade(w)
	at := sort.Search(len(l.byLength), func(i int) bool { return l.Waits[l.byLength[i]].length() > w.length() })
	l.Waits, l.weights, l.byLength = append(l.Waits, w), append(l.weights, 1), slices.Insert(l.byLength, at, len(l.Waits))
}

// fade lowers the worth of the waits for one that follows them. Those of one kind do not age
// the other's: a sweep soon meets a full queue only, and the next starts at an idle one.
func (l *lore) fade(next Wait) {
	const least = 0x1p-64
	if len(l.Waits) == 0 {
		return
	}
	byAge := math.Exp2(-math.Abs(float64(next.At-l.Waits[len(l.Waits)-1].At)) / halfLife.Seconds())
	byKind := math.Exp2(-1.0 / halfCount)
	for i := range l.Waits {
		weight := l.weights[i] * byAge
		if l.Waits[i].Idle == next.Idle {
			weight *= byKind
		}
		l.weights[i] = max(weight, least)
	}
}

// digest counts the jobs and pilots that still wait as taken back now. Without them, a
// sweep's first starts would be all that its queue seemed to have.
func (l *lore) digest(now time.Time) {
	waits := make([]weighed, 0, mostDigested)
	for _, i := range l.byLength {
		waits = append(waits, weighed{l.Waits[i], l.weights[i]})
	}
	add := func(w Wait) {
		if w.Fate = unended; len(waits) < mostDigested {
			at := sort.Search(len(waits), func(i int) bool { return waits[i].length() > w.length() })
			waits = slices.Insert(waits, at, weighed{w, 1})
		}
	}
	// Those that have been out of sight may have started long ago.
	watch, behindOwn := l.site.watch(), l.site.runsOwn()
	for _, w := range l.waiters[:min(len(l.waiters), keptWaits)] {
		if w.watch == watch {
			add(Wait{For: max(0, now.Sub(w.at)), Idle: w.idle, Excused: behindOwn && !l.passed(w.at)})
		}
	}
	for _, p := range l.site.fleet.live {
		if p.watch == watch && p.Queue == l.Queue {
			add(Wait{For: max(0, now.Sub(p.sentAt)), Idle: p.prompt, Excused: true}) // as it will be if it is cancelled
		}
	}
	var last time.Time
	if len(l.Waits) > 0 {
		last = time.Unix(l.Waits[len(l.Waits)-1].At, 0)
	}
	l.all = digestOf(waits, last)
	for _, idle := range [...]bool{true, false} {
		some := make([]weighed, 0, mostDigested)
		for i := range waits {
			if waits[i].Idle == idle {
				some = append(some, waits[i])
			}
		}
		switch len(some) {
		case len(waits):
			*l.when(idle) = l.all
		case 0:
			*l.when(idle) = digest{}
		default:
			*l.when(idle) = digestOf(some, last)
		}
	}
	if l.idle.trusted(last) && l.full.trusted(last) && l.idle.resembles(&l.full) {
		l.idle, l.full = l.all, l.all
	}
	l.undigested, l.digestedAt = 0, now
}

// Review takes account of the time for which jobs and pilots have gone on waiting.
func (g *Grid) Review(now time.Time) {
	if now.Sub(g.reviewedAt).Abs() < reviewGap {
		return
	}
	g.reviewedAt = now
	for _, s := range g.sites {
		for _, q := range s.queues {
			l := q.lore
			// From then on, history says how far its idle cores are to be believed.
			if q.load.doubted && g.pool.policy.Learning && l.forgiven(now) {
				q.load.doubted = false
			}
			waits := len(l.waiters) > 0 || q == s.fleet.target && s.fleet.sent > 0
			if waits && len(l.Waits) > 0 && now.Sub(l.digestedAt).Abs() >= max(reviewGap, l.all.expected/reviewPart) && s.link == linkUp {
				l.digest(now)
				g.publish(l)
			}
		}
	}
}

// A guess is the wait of one more job.
type guess struct {
	// Where there are idle cores, hoped is less than expected, the less is known. Going by it
	// keeps such queues tried.
	expected, hoped time.Duration
	// trusted is false if it rests on a fixed default.
	trusted bool
}

func (l *lore) wait(now time.Time, idle bool) guess {
	d, g := l.when(idle), guess{lineWait, lineWait, false}
	switch {
	case d.trusted(now) && idle:
		g = guess{d.expected, d.hoped, true}
	case d.trusted(now):
		g = guess{d.expected, d.expected, true}
	case idle:
		g = guess{promptWait, promptWait, false}
	case l.idle.trusted(now): // a queue that is slow with idle cores is no quicker without
		g = guess{max(lineWait, l.idle.expected), max(lineWait, l.idle.hoped), false}
	}
	stall := l.stalled(now)
	return guess{max(g.expected, stall), max(g.hoped, stall), g.trusted}
}
