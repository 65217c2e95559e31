package procs

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/gridwright/gridwright/mad/internal/chans"
)

// samples is how often the tree is looked at in one interval.
const samples = 20

// Watch measures a tree until ctx ends. It calls changed, on the caller's goroutine,
// when the tree has got less than o.MinShare percent of the CPU that it asked for
// over five intervals, and again when that stops being so.
//
// What a tree asks for is sampled from the state of its threads. The scheduler's
// own count of time spent waiting would miss the children that have exited.
func Watch(ctx context.Context, group int, o Options, changed func(starved bool)) {
	if o.Interval <= 0 || o.MinShare <= 0 {
		<-ctx.Done()
		return
	}
	var recent []interval
	var was bool
	for {
		in, ok := measure(ctx, group, o.Interval)
		if !ok {
			return
		}
		recent = append(recent[max(len(recent)-window+1, 0):], in)
		if is := starved(recent, o); is != was {
			was = is
			changed(is)
		}
	}
}

// measure watches a tree for about d, and reports false if ctx ends first.
func measure(ctx context.Context, group int, d time.Duration) (interval, bool) {
	// Only orphans need the search of all processes, so once an interval will do.
	roots := members(group)
	var in interval
	var seen time.Duration
	start, first := time.Now(), descend(roots)
	last := first
	for range samples {
		// Uneven pauses cannot fall in step with a job's own rhythm.
		if !chans.Sleep(ctx.Done(), time.Duration((0.5+rand.Float64())*float64(d)/samples)) {
			return in, false
		}
		tree := descend(roots)
		in.runnable = append(in.runnable, runnable(tree))
		seen += usedSince(last, tree)
		last = tree
	}
	in.length = time.Since(start)
	// Each count can only fall short: the first misses children that came and went
	// between samples, the second those that no member of the tree waited for.
	in.got = max(seen, used(last)-used(first))
	return in, true
}

func runnable(tree []process) (n int) {
	for _, p := range tree {
		for _, t := range p.threads {
			if t.state == 'R' {
				n++
			}
		}
	}
	return n
}

// used is the CPU time of a tree's processes and of those that they waited for.
func used(tree []process) (sum time.Duration) {
	for _, p := range tree {
		sum += p.own + p.reaped
	}
	return sum
}

// usedSince is the CPU time that the processes of tree have used since before.
func usedSince(before, tree []process) (sum time.Duration) {
	had := make(map[int]time.Duration, len(before))
	for _, p := range before {
		had[p.pid] = p.own
	}
	for _, p := range tree {
		sum += max(p.own-had[p.pid], 0)
	}
	return sum
}
