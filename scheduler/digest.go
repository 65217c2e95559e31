package scheduler

import (
	"math"
	"time"

	"github.com/gridwright/gridwright/internal/latency"
)

const (
	// enoughWaits is the worth from which waits are trusted: that of three, for some hours.
	enoughWaits = 2.5
	// lateShare of the jobs have started by the wait that counts as late.
	lateShare = 0.9
	// leastTimeout keeps a job in a queue that is merely a poll or two late.
	leastTimeout = 10 * time.Second
	// A timeout is longer than the model's by timeoutSlack over the starts that it rests on. A few
	// may be flukes; and if no job ever waited longer, it could only shrink.
	timeoutSlack = 3
	// hopeless is how long a job must wait in a queue that has started none, to show that it never will.
	hopeless = 10 * time.Minute
	// A queue is a lottery if it has passed over this share of our jobs.
	lotteryShare = 0.05
)

// A digest is what some of a queue's waits come to.
type digest struct {
	latency.Distribution
	expected, timeout time.Duration
	// doubt is the standard error of the logarithm of expected, and hoped that much less.
	doubt float64
	hoped time.Duration
	// never is the part of Never that jobs have shown, by being lost or left to wait in vain.
	never float64
	// lottery is set if the queue leaves some jobs lying while it starts later ones. A place in its
	// line is then worth nothing.
	lottery bool
	// size is that of most of the jobs.
	size Size
	// trustedUntil is when they will have faded too much.
	trustedUntil time.Time
}

func (d *digest) trusted(now time.Time) bool { return now.Before(d.trustedUntil) }

// speaksFor reports whether a job of a size may be moved by the digest. A wide job may need far
// longer than the narrow ones that pass it, and must keep its place.
func (d *digest) speaksFor(now time.Time, size Size) bool { return d.trusted(now) && d.size == size }

// resembles reports whether the difference between two digests may well be chance.
func (d *digest) resembles(other *digest) bool {
	return math.Abs(math.Log(d.expected.Seconds()/other.expected.Seconds())) < min(1.5*math.Hypot(d.doubt, other.doubt), math.Ln2)
}

type weighed struct {
	Wait
	weight float64
}

// length orders waits as their estimate does: one that was withdrawn comes just after one that
// started, and one that was dropped last.
func (w *Wait) length() time.Duration {
	switch w.Fate {
	case Dropped:
		return math.MaxInt64
	case Started:
		return w.For
	default:
		return w.For + 1
	}
}

// digestOf digests waits, the shortest first, whose weights are as of last.
func digestOf(waits []weighed, last time.Time) (d digest) {
	observations := make([]latency.Observation, len(waits), mostDigested)
	var worth, starts, passed, lead float64
	var longest time.Duration
	for i, w := range waits {
		observations[i] = latency.Observation{Wait: w.For.Seconds(), Censored: w.Fate != Started, Weight: w.weight}
		switch longest = max(longest, w.For); w.Fate {
		case unended:
			continue
		case Dropped:
			observations[i].Wait, observations[i].Censored = math.Inf(1), false
		case Started:
			starts += w.weight
		case Withdrawn:
		}
		if worth += w.weight; w.Passed {
			passed += w.weight
		}
		// Boyer and Moore's vote.
		if w.Size == d.size {
			lead += w.weight
		} else if lead -= w.weight; lead < 0 {
			d.size, lead = w.Size, -lead
		}
	}
	// Jobs that were killed at once have shown nothing.
	if worth > enoughWaits && (starts > 0 || longest >= leastTimeout) {
		d.trustedUntil = last.Add(duration(math.Log2(worth/enoughWaits) * halfLife.Seconds()))
	}
	if starts == 0 {
		// The next job may wait twice as long, so a queue that is only late soon shows that.
		d.expected = max(duration(2*longest.Seconds()), promptWait)
		d.hoped, d.timeout = d.expected, max(d.expected, leastTimeout)
		d.never = d.shownNever(waits, hopeless)
		return d
	}
	d.Distribution, d.lottery = latency.Estimate(observations), passed > lotteryShare*worth
	d.derive(waits, starts)
	return d
}

// derive sets the figures that decisions go by.
func (d *digest) derive(waits []weighed, starts float64) {
	best, _ := d.BestTimeout()
	best = max(best, d.AmongStarts(0.5))
	d.timeout = max(duration(best*(1+timeoutSlack/max(1, starts))), leastTimeout)
	// The model has a job start afresh at its timeout, at no cost. Ours moves only if there is
	// room elsewhere, so it is taken to sit out all but the longest waits.
	limit := max(d.timeout.Seconds(), d.AmongStarts(lateShare))
	expected := max(d.ExpectedWait(limit), time.Millisecond.Seconds())
	// That is the time waited over the number of starts, and has the error of such a ratio.
	squares := 1.0
	for _, w := range waits {
		off := min(w.For.Seconds(), limit) / expected
		if w.Fate == Started && w.For.Seconds() <= limit {
			off--
		}
		squares += w.weight * off * off
	}
	d.never = d.shownNever(waits, d.timeout)
	d.doubt = min(math.Sqrt(squares)/(starts+1), 1)
	d.expected, d.hoped = duration(expected), duration(expected*math.Exp(-d.doubt))
}

// shownNever returns the part of Never that is owed to jobs which were lost, or had waited for inVain
// with no excuse.
func (d *digest) shownNever(waits []weighed, inVain time.Duration) float64 {
	var beyond, vain float64
	for _, w := range waits {
		if w.Fate == Dropped || w.Fate != Started && w.For.Seconds() >= d.Longest() {
			if beyond += w.weight; w.Fate == Dropped || w.For >= inVain && !w.Excused {
				vain += w.weight
			}
		}
	}
	return d.Never() * fraction(vain, beyond)
}
