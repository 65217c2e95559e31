package scheduler

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

const (
	// A queue is passed up only if others would do the jobs in this part of its time.
	tailMargin = 0.8
	// leastSaving is not worth an idle slot.
	leastSaving = 2 * time.Second
	// looksPerWait is how often a job that passes up a queue looks again, in the time that it
	// would take there.
	looksPerWait = 16
)

// Spared says why the last jobs of a submission keep off a site that has room.
type Spared struct {
	// Until is when they look again.
	Until time.Time
	site  string
	jobs  int
	total time.Duration
}

func (s Spared) String() string {
	return fmt.Sprintf("waiting for a quicker site: one task would take %s at %s, and the sites that run the array's others should do all %d that are left before then",
		job.Roughly(s.total), s.site, s.jobs)
}

// Spared returns what the last pick for one of the jobs has passed up, if it has.
func (r *Runs) Spared() Spared { return r.spared }

// age returns how long the stake's jobs have been out, on average.
func (r *Runs) age(now time.Time, s *stake) time.Duration {
	return max(0, now.Sub(r.zero)-duration(s.sent/float64(s.out)))
}

// turn returns the time in which each of a stake's slots does a job. Jobs that are late are
// taken to be later still, so that nothing waits long for those that hang.
func (r *Runs) turn(now time.Time, s *stake) time.Duration {
	turn := r.usualTurn(s)
	return max(turn, 3*r.age(now, s)-2*turn)
}

func (r *Runs) usualTurn(s *stake) time.Duration {
	if s.done == 0 {
		return max(r.foresee(s.lore, s.turn).Total(), time.Millisecond)
	}
	return max(s.turn, time.Millisecond)
}

// mostBy is a quick bound on the jobs that the slots would do in so many seconds.
func (r *Runs) mostBy(seconds float64) (jobs float64) {
	for i := range r.stakes {
		if s := &r.stakes[i]; s.out > 0 {
			jobs += float64(s.out) / float64(r.usualTurn(s))
		}
	}
	return jobs * seconds * float64(time.Second)
}

// spares reports whether a job should pass up the best queue that has room: the slots that its
// array holds elsewhere would do it, and all that wait behind it, sooner. What is only a
// default is not held against the queue, or it would never be tried.
func (g *Grid) spares(now time.Time, c candidate, class *Class, ask Ask) bool {
	r, q, f := ask.Runs, c.queue, c.forecast
	if !g.pool.policy.Learning || !ask.Patient || class.need.Rank != "" {
		return false
	}
	if f.Wait = c.wait.hoped; !c.wait.trusted {
		if f.Wait = q.lore.stalled(now); q.lore.idle.trusted(now) {
			f.Wait = max(f.Wait, q.lore.idle.hoped)
		}
	}
	f.Run = c.hopedRun(now)
	deadline, jobs := tailMargin*(f.Total()-leastSaving).Seconds(), 0.0
	if r.mostBy(deadline) < float64(ask.Behind) {
		return false // as for all but the last of a large array
	}
	for i := range r.stakes {
		if s := &r.stakes[i]; s.out > 0 && s.lore != q.lore && s.site.Priority >= q.site.Priority && s.site.health(now) == Up {
			// A slot is part way through a job, so it has time for one less than its turns.
			jobs += float64(s.out) * max(0, deadline/r.turn(now, s).Seconds()-1)
		}
	}
	if jobs < float64(ask.Behind+1) {
		return false
	}
	r.spared = Spared{now.Add(max(f.Total()/looksPerWait, time.Second)), q.site.Name, ask.Behind + 1, c.forecast.Total()}
	return true
}

// Rest returns how long the jobs that are out, and so many more, should take yet, if the
// submission keeps the slots that it has. ok is false if that cannot be told.
func (r *Runs) Rest(now time.Time, more int) (rest time.Duration, ok bool) {
	if r == nil || r.work == 0 {
		return 0, false
	}
	var slots, rate, undone float64
	for i := range r.stakes {
		s := &r.stakes[i]
		if s.out == 0 {
			continue
		}
		if s.site.health(now).Out() { // nobody knows when it will be back
			return 0, false
		}
		usual, age := r.usualTurn(s), r.age(now, s)
		turn, out := max(usual, age+age/8), float64(s.out)
		slots, rate = slots+out, rate+out/turn.Seconds()
		undone += out * (1 - age.Seconds()/turn.Seconds())
		rest = max(rest, s.lastSent.Add(turn).Sub(now))
	}
	if slots > 0 && more > 0 {
		// The slots do not run dry together.
		rest = max(rest, duration((float64(more)+undone+(min(slots, float64(more))-1)/2)/rate))
	}
	return rest, slots > 0
}
