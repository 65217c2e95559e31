package engine

import (
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// Restore begins a new life of a store that was put back from a backup, after
// [Engine.Resume]. The attempts of the old life are out of reach, so they are lost,
// at no cost to job or site.
//
// Any job that could run may have done so since the backup, or be running now.
// With hold, those wait for their user; Restore returns them, an array as a whole.
func (e *Engine) Restore(now time.Time, hold bool) (holds job.Selection) {
	for _, g := range e.unfinishedGroups() {
		before := g.counts[held]
		for i := range g.size() {
			switch s := g.status(i); {
			case s.active():
				e.abandon(now, g, i, hold)
			case hold && (s == pending || s == waiting):
				e.set(g, i, held)
			}
		}
		if !hold || g.counts[held] == before {
			continue
		}
		g.progress.Restored, g.progressDirty = true, true
		g.addTo(&holds)
	}
	return holds
}

func (e *Engine) abandon(now time.Time, g *group, i int, hold bool) {
	t := e.record(g, i)
	a := t.Lead()
	move := a.Move
	e.beatRival(now, g, t, a)
	e.close(now, g, t, a, &job.Outcome{Fault: job.Lost("the store was restored from a backup")})
	switch {
	case a.Killed:
		e.set(g, i, killed)
	case move != nil && move.Reason == job.ReasonStop, a.Suspend:
		e.set(g, i, stopped)
	case hold, move != nil && move.Hold:
		e.set(g, i, held)
	default:
		e.set(g, i, g.gate(i))
	}
}

func (g *group) whyHeld() string {
	if g.progress.Restored {
		return "held since the store was restored, as it may have run after the backup; gw release lets it go on"
	}
	return "held by " + g.actor(job.Hold)
}
