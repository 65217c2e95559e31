package gwd

import (
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/engine"
	"github.com/gridwright/gridwright/internal/job"
)

const (
	// outlookEvery bounds how often an estimate is renewed.
	outlookEvery = time.Second
	// maxEstimated bounds the submissions that one estimate looks at.
	maxEstimated = 100
	// outlookLife is how long an estimate that nobody asks for has a say in the next.
	outlookLife = 5 * time.Minute
)

// outlooks holds the one estimate of each submission that every list and wait is told.
type outlooks struct {
	byFirst map[job.ID]outlook
	swept   time.Time
}

// An outlook is when a submission's jobs are expected to have ended.
type outlook struct {
	// end is zero while there is nothing to go by.
	end, renewed time.Time
}

// finish returns when the jobs of a submission should have ended, or zero if that cannot be
// told. It asks rest only now and then.
func (all *outlooks) finish(now time.Time, first job.ID, t engine.Tally, rest func() (time.Duration, bool)) time.Time {
	all.sweep(now)
	o := all.byFirst[first]
	switch since := now.Sub(o.renewed).Abs(); {
	// What is held or stopped goes on when a user or another job lets it.
	case t.Held > t.Blocked, t.Stopped > 0, unsettled(t) == t.Pending:
		o = outlook{}
	case !o.end.After(now), since >= outlookEvery:
		o.renew(now, rest)
	}
	if o.end.IsZero() {
		delete(all.byFirst, first)
	} else {
		all.byFirst[first] = o
	}
	return o.end
}

// sweep forgets the outlooks that nobody has asked for of late.
func (all *outlooks) sweep(now time.Time) {
	if now.Sub(all.swept).Abs() < outlookLife/5 {
		return
	}
	kept := map[job.ID]outlook{}
	for first, o := range all.byFirst {
		if now.Sub(o.renewed).Abs() < outlookLife {
			kept[first] = o
		}
	}
	all.byFirst, all.swept = kept, now
}

// renew moves the end towards the latest estimate, and the more slowly the further off it is.
// A job or two that end early so do not toss it about.
func (o *outlook) renew(now time.Time, rest func() (time.Duration, bool)) {
	const inertia = 0.1 // the part of the time left in which it goes half of the way
	left, ok := rest()
	switch since := now.Sub(o.renewed); {
	case !ok:
		o.end = time.Time{}
	case !o.end.After(now) || since <= 0:
		o.end = now.Add(left)
	default:
		far := min(o.end.Sub(now), 2*left) // one that was far too late is soon given up
		step := float64(since) / (float64(since) + inertia*float64(far))
		o.end = o.end.Add(time.Duration(step * float64(now.Add(left).Sub(o.end))))
	}
	o.renewed = now
}

// remaining returns the seconds that the last of some submissions should take yet. It is 0
// unless each unsettled one has something to go by.
func (d *daemon) remaining(now time.Time, firsts []job.ID) (seconds float64) {
	for _, first := range firsts {
		if !d.engine.HasJob(first) { // it has ended, and left memory
			continue
		}
		v := d.engine.View(now, first)
		if unsettled(v.Tally()) == 0 {
			continue
		}
		end := d.outlooks.finish(now, first, v.Tally(), v.Rest)
		if end.IsZero() {
			return 0
		}
		seconds = max(seconds, 1, end.Sub(now).Round(time.Second).Seconds())
	}
	return seconds
}

func unsettled(t engine.Tally) int { return t.Total - t.Settled() }

// estimateFlow sets the time that remains of a run, and of those of its steps that f has.
func (d *daemon) estimateFlow(now time.Time, v engine.FlowView, f *client.Flow) {
	if v.Steps > maxReportedSteps {
		return
	}
	known := true
	for i := range v.Steps {
		step, left := v.Step(i), 0.0
		if firsts, ok := step.Firsts(maxEstimated); ok && !step.Growing() {
			left = d.remaining(now, firsts)
		}
		if i < len(f.Steps) {
			f.Steps[i].RemainingSeconds = left
		}
		known = known && !step.Growing() && (left > 0 || unsettled(step.Tally) == 0)
		f.RemainingSeconds = max(f.RemainingSeconds, left)
	}
	if !known {
		f.RemainingSeconds = 0
	}
}
