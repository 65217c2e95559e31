package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// What a stored [Task] and its attempts tell, with no engine.

// Lead returns the attempt that speaks for the job: the older of those under way,
// or else the last that counted. It is nil if there is none, or no task.
func (t *Task) Lead() *Attempt {
	if t == nil {
		return nil
	}
	if a := t.rival(nil); a != nil {
		return a
	}
	for _, a := range slices.Backward(t.Attempts) {
		if !a.Beaten {
			return a
		}
	}
	return nil
}

// live returns the attempts under way. There are two only while a spare races.
func (t *Task) live() (live []*Attempt) {
	for _, a := range t.Attempts {
		if a.Phase != job.PhaseEnded {
			live = append(live, a)
		}
	}
	return live
}

// rival returns the attempt under way other than a, or nil.
func (t *Task) rival(a *Attempt) *Attempt {
	for _, other := range t.Attempts {
		if other != a && other.Phase != job.PhaseEnded {
			return other
		}
	}
	return nil
}

// erase takes out of the history an attempt in which nothing ran.
func (t *Task) erase(a *Attempt) {
	t.Attempts = slices.DeleteFunc(t.Attempts, func(other *Attempt) bool { return other == a })
}

// Moved reports whether the attempt has left its site or is leaving it, by the
// daemon's order or the job's own wish.
func (a *Attempt) Moved() bool { return a.Move != nil || a.Outcome != nil && a.Outcome.Move != nil }

// Reason returns why the attempt ended, or "" if it has not.
func (a *Attempt) Reason() job.Reason {
	switch o := a.Outcome; {
	case a.Phase != job.PhaseEnded:
		return ""
	case o.Cancelled && a.Killed:
		return job.ReasonKill
	case o.Cancelled && a.Beaten:
		return job.ReasonSpeculation
	case o.Cancelled && a.Move != nil:
		return a.Move.Reason
	case o.Cancelled, o.Fault != nil && o.Fault.Blame == job.BlameLost:
		return job.ReasonLost
	case o.Fault != nil:
		return job.ReasonError
	case o.Move != nil:
		return o.Move.Reason
	}
	return job.ReasonExit
}

// Times splits an attempt's life into its wait at the site, its run, and the moving of
// its files. A phase that is under way counts up to now.
func (a *Attempt) Times(now time.Time) (queued, ran, transfer time.Duration) {
	end := cmp.Or(a.EndedAt, now)
	left := cmp.Or(a.ExitedAt, end)
	started := cmp.Or(a.StartedAt, left)
	// By the wall clock, as they are stored; it may have been set back in between.
	between := func(from, to time.Time) time.Duration { return max(0, to.Round(0).Sub(from.Round(0))) }
	queued, ran = between(cmp.Or(a.QueuedAt, started), started), between(started, left)
	return queued, ran, max(0, between(a.DispatchedAt, end)-queued-ran)
}

// Instance returns that of the engine which sent the attempt.
func (a *Attempt) Instance() string {
	instance, _, _ := strings.Cut(string(a.Token), ".")
	return instance
}
