package latency

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
)

// Losing returns the distribution if a further share of all submissions never starts.
func (d Distribution) Losing(share float64) Distribution {
	steps := slices.Clone(d.steps)
	for i := range steps {
		steps[i].started *= 1 - share
		steps[i].area *= 1 - share
	}
	return Distribution{steps}
}

// Retried is the whole wait of a job that is taken back and submitted again whenever it
// has waited for a timeout. Unlike one submission's, it always ends.
type Retried struct {
	// within are the steps up to the timeout.
	within  Distribution
	timeout float64
	// plateaus lead from 0 to the timeout.
	plateaus []plateau
}

// A plateau is a time for which about the same share of submissions still waits.
type plateau struct{ length, waiting float64 }

// Retried returns the wait under a timeout. ok is false if no submission starts so soon.
// If all of them do, it is the wait of one submission.
func (d Distribution) Retried(timeout float64) (r Retried, ok bool) {
	within := Distribution{d.steps[:d.upTo(timeout)]}
	return Retried{within, timeout, within.plateaus(timeout)}, within.Never() < 1
}

// plateaus joins the steps whose shares differ by less than a thousandth, at their mean. That is
// off by a millionth at most, and spares going through a large sample once for each try.
func (d Distribution) plateaus(end float64) (plateaus []plateau) {
	const alike = 0.999
	var last step
	first := math.Inf(1) // the share with which the last plateau began
	for _, s := range append(slices.Clip(d.steps), step{wait: end}) {
		length, waiting := s.wait-last.wait, 1-last.started
		if last = s; length == 0 {
			continue
		}
		if waiting < alike*first {
			plateaus, first = append(plateaus, plateau{}), waiting
		}
		p := &plateaus[len(plateaus)-1]
		p.length += length
		p.waiting += (waiting - p.waiting) * (length / p.length)
	}
	return plateaus
}

// Mean returns the mean wait.
func (r Retried) Mean() float64 { return r.within.ExpectedWait(r.timeout) }

// meanLongest returns the mean of the longest of n waits: the integral over time of the
// chance that any of them still lasts.
func (r Retried) meanLongest(n int) float64 {
	// With fewer than so many expected to be left, hardly ever are two, and their waits add up.
	const few = 1e-5
	mean, left := 0.0, 1.0
	for ; left*float64(n) > few; left *= r.within.Never() {
		for _, p := range r.plateaus {
			anyLeft := -math.Expm1(float64(n) * math.Log1p(-left*p.waiting))
			mean += p.length * anyLeft
		}
	}
	return mean + left*float64(n)*r.Mean()
}

// draw returns one wait at random.
func (r Retried) draw(random *rand.Rand) float64 {
	steps, lost := r.within.steps, 0.0
	if never := r.within.Never(); never > 0 {
		lost = math.Floor(random.ExpFloat64() / -math.Log(never)) // geometric
	}
	share := random.Float64() * r.within.last().started
	i := sort.Search(len(steps)-1, func(i int) bool { return steps[i].started > share })
	return lost*r.timeout + steps[i].wait
}
