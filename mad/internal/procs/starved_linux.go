package procs

import (
	"math"
	"time"
)

const (
	// window is how many intervals a tree is judged over.
	window = 5
	// leastDemand, in cores, is what a tree must ask for to be judged at all.
	// Below it the CPU is not what the job waits for.
	leastDemand = 0.1
	// doubt is how many standard errors are taken off the measured demand. A long
	// job is judged thousands of times, and chance must not move it.
	doubt = 3
)

// An interval is what was measured of a tree in one [Options.Interval].
type interval struct {
	length time.Duration
	// got is the CPU time that the tree used.
	got time.Duration
	// runnable is how many threads were running or ready to, at each sample.
	runnable []int
}

// starved judges the last window of intervals.
func starved(intervals []interval, o Options) bool {
	if len(intervals) < window {
		return false
	}
	var length, got time.Duration
	var n, sum, squares float64
	for _, in := range intervals[len(intervals)-window:] {
		length += in.length
		got += in.got
		for _, threads := range in.runnable {
			cores := float64(min(threads, max(o.Cores, 1)))
			n, sum, squares = n+1, sum+cores, squares+cores*cores
		}
	}
	mean := sum / n
	demand := mean - doubt*math.Sqrt(max(squares/n-mean*mean, 0)/n)
	return demand >= leastDemand && 100*got.Seconds() < float64(o.MinShare)*demand*length.Seconds()
}
