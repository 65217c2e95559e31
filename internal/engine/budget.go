package engine

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/scheduler"
)

// A job that states its wall time is sent only if all of that fits what is left of its
// user's budget. One that does not is sent while anything is left, and stopped when
// nothing is.

// A Budget bounds what a user's jobs may use in a period, over all sites.
type Budget struct {
	// These are seconds. Where one is nil, there is no bound.
	Cores, GPUs *float64
	Period      job.Period
}

func (b Budget) binds() bool { return b.Cores != nil || b.GPUs != nil }

// A unit is what a budget counts the hours of.
type unit string

const coreUnit, gpuUnit unit = "core", "GPU"

// lack returns the unit and the size of a budget that has nothing left for r after taken,
// or too little for so many seconds of it. The unit is empty if there is none.
func (b Budget) lack(taken Amount, r job.Resources, seconds job.Seconds) (_ unit, size float64) {
	cost := amountOf(r, float64(seconds))
	switch {
	case b.Cores != nil && (taken.Cores >= *b.Cores || taken.Cores+cost.Cores > *b.Cores):
		return coreUnit, *b.Cores
	case b.GPUs != nil && r.GPUs > 0 && (taken.GPUs >= *b.GPUs || taken.GPUs+cost.GPUs > *b.GPUs):
		return gpuUnit, *b.GPUs
	}
	return "", 0
}

func (u *user) nameBudget(of unit, seconds float64) string {
	return fmt.Sprintf("%s's budget of %s %s-hours", u.meter.Owner.Name, strconv.FormatFloat(seconds/time.Hour.Seconds(), 'g', 7, 64), of)
}

// whyBroke says which budget that r draws on is used up, or returns "".
func (u *user) whyBroke(now time.Time, r job.Resources) string {
	b := u.terms.Budget
	if !b.binds() {
		return ""
	}
	spent, until := u.meter.spent(now, b.Period)
	switch unit, size := b.lack(spent.plus(1, u.meter.live(now)), r, 0); {
	case unit == "":
		return ""
	case until.IsZero() || size == 0:
		return u.nameBudget(unit, size) + " is used up; an administrator can raise it"
	default:
		return u.nameBudget(unit, size) + " is used up; it starts afresh on " + until.In(now.Location()).Format(time.DateOnly)
	}
}

// whyBeyondMeans says which budget is used up, or could never pay for r, or returns "".
func (u *user) whyBeyondMeans(now time.Time, r job.Resources) string {
	if why := u.whyBroke(now, r); why != "" {
		return why
	}
	if unit, size := u.terms.Budget.lack(Amount{}, r, r.Walltime); unit != "" {
		return "its WALLTIME takes more than all of " + u.nameBudget(unit, size) + "; ask for less, or an administrator can raise it"
	}
	return ""
}

// checkBudget returns a [LimitError] unless the user's budgets allow for new jobs with those needs.
func (u *user) checkBudget(now time.Time, needs []scheduler.Need) error {
	for _, need := range needs {
		if why := u.whyBeyondMeans(now, need.Resources); why != "" {
			return LimitError(why)
		}
	}
	return nil
}

// remaining returns what is left to run of a job that takes r, and whose record, if it has one, is t.
func remaining(r job.Resources, t *Task) job.Resources {
	if t != nil {
		r.Walltime, _ = stage(r.Walltime, t.Spent, 0)
	}
	return r
}

// whyUnaffordable says why the user's budgets keep a job that takes r from any site, or returns "".
func (u *user) whyUnaffordable(now time.Time, r job.Resources) string {
	b, m := u.terms.Budget, &u.meter
	if !b.binds() {
		return ""
	}
	if why := u.whyBeyondMeans(now, r); why != "" {
		return why
	}
	taken, _ := m.spent(now, b.Period)
	if m.attempts > 0 {
		taken = taken.plus(1, m.booked).plus(1, m.open.read(now))
	}
	if unit, size := b.lack(taken, r, r.Walltime); unit != "" {
		return "too little is left of " + u.nameBudget(unit, size) + ", with the wall times of the jobs at sites and its own"
	}
	return ""
}

// affords reports whether its user's budgets allow for the first job of a lane.
func (e *Engine) affords(now time.Time, l *lane) bool {
	u := l.group.user
	if !u.terms.Budget.binds() {
		return true
	}
	first := e.tasks[l.group.id(l.ready.lowest())]
	return u.whyUnaffordable(now, remaining(l.line.class.Need().Resources, first)) == ""
}

const (
	// overdraftGrace is how long a job may take to save its state once its budget is used up.
	overdraftGrace = 10 * time.Minute
	// overdraftLook is the time between looks at the jobs that have yet to leave.
	overdraftLook = time.Second
	// hearing is how long sites have, after a restart, to tell of the jobs that ended meanwhile.
	// Until they do, those count as having run all the time.
	hearing = 30 * time.Second
)

// A bailiff says when the jobs of a user whose budget is used up are next looked at.
type bailiff struct {
	next time.Time
	// resumed is set from a restart that finds jobs at sites until the next step.
	resumed bool
}

// enforce takes off their sites the jobs whose budget is used up. It returns when the
// clock next bears on the user's budgets, or zero.
func (e *Engine) enforce(now time.Time, u *user) (wake time.Time) {
	b, m := u.terms.Budget, &u.meter
	if u.bailiff.resumed {
		u.bailiff = bailiff{next: now.Add(hearing)}
	}
	if !b.binds() || u.unfinished() == 0 {
		return wake
	}
	m.heedClock(now)
	spent, wake := m.spent(now, b.Period)
	if m.attempts == 0 {
		return wake
	}
	spent, rate := spent.plus(1, m.live(now)), m.open.rate.plus(1, m.bounded.rate)
	wake = job.Earlier(wake, job.Earlier(runsOut(now, b.Cores, spent.Cores, rate.Cores), runsOut(now, b.GPUs, spent.GPUs, rate.GPUs)))
	if unit, _ := b.lack(spent, job.Resources{GPUs: m.gpus}, 0); unit == "" {
		return wake
	}
	// A longer wait than any that is set means that the clock has gone back.
	if wait := u.bailiff.next.Sub(now); wait <= 0 || wait > hearing {
		u.bailiff.next = now.Add(overdraftLook)
		e.clearOut(now, u)
	}
	return job.Earlier(wake, u.bailiff.next)
}

// runsOut returns when a budget of some size will be used up, or zero.
func runsOut(now time.Time, size *float64, spent, rate float64) time.Time {
	if size == nil || spent >= *size || rate <= 0 {
		return time.Time{}
	}
	left := min((*size-spent)/rate, float64(job.MaxDuration))
	return now.Add(time.Duration(left*float64(time.Second)) + time.Millisecond)
}

// clearOut takes off their sites those of a user's jobs that draw on a used-up budget.
func (e *Engine) clearOut(now time.Time, u *user) {
	for _, t := range e.activeTasks() {
		g, a := e.group(t.ID), t.Lead()
		if g.user != u || a.Killed || job.PhaseRunning.Before(a.Phase) {
			continue
		}
		switch why := u.whyBroke(now, a.Resources); {
		case why == "":
		case a.Phase == job.PhaseRunning || a.Stays != "":
			e.cutOff(now, subject{g, t, a}, why)
		case a.Move == nil:
			e.takeBack(subject{g, t, a}, why)
		}
	}
}

// cutOff stops a running job, and kills one that does not stop.
func (e *Engine) cutOff(now time.Time, s subject, why string) {
	a, i := s.a, s.g.index(s.t.ID)
	switch a.cutOffAt = cmp.Or(a.cutOffAt, now); {
	case a.Stays != "" || now.Sub(a.cutOffAt) >= overdraftGrace:
		a.Overdrawn = true
		e.kill(now, s.g, i, job.Cancel, false)
	case a.Move == nil || a.Move.Reason != job.ReasonStop:
		a.Overdrawn = true
		e.stop(now, s.g, i, why)
	}
}
