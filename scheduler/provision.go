package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

const (
	// overdue is how long a pilot may be queued before its site's starts count as slow.
	overdue = 30 * time.Second
	// surplusFor is how long queued pilots outlast the work for them, if more may follow.
	surplusFor = 5 * time.Second
)

// The greedy rule of Glatard, Montagnat and Camarasu-Pop.
const (
	greedyFirst, greedyMost  = 10, 300
	greedyPause, greedyExtra = 400 * time.Second, 5 * time.Second
)

// A Demand is jobs of one class that could start, and have found no room.
type Demand struct {
	Class *Class
	Jobs  int
	// Typical is how long their like have run, or 0. Runs, unless it is nil, are those of the first.
	Typical time.Duration
	Runs    *Runs
}

// A Backlog is the work that a user has for pilots.
type Backlog struct {
	Demands []Demand
	// Following counts the jobs that wait for others which are under way.
	Following int
	// Over is set if no jobs at all are left.
	Over bool
}

// A tender is one site's part in a round of provisioning. Its figures count pilots, and a
// job is a fraction of one.
type tender struct {
	*site
	// coming counts those that are on their way. room is the most that may be, and quick
	// how many of them would start at once.
	coming, room, quick int
	// idle is set if one that runs has no task.
	idle bool
	// soon is the work that is given to those, and late that which has to queue.
	soon, late float64
	// allowed is how many more of the user's jobs the site may be given.
	allowed int
	// useful is the work that the site could do if there were no other, which is of so many
	// jobs. The shortest takes span.
	useful float64
	jobs   int
	span   time.Duration
	// work is the time that one pilot would take over that, and longest the longest job's.
	// unmeasured is set if some jobs' is not known.
	work, longest time.Duration
	unmeasured    bool
	// model is how many pilots the makespan model wants on their way, or 0.
	model int
}

// PilotSlots bounds the jobs that all the pilots which may be sent could run at once. It is 0
// only if [Grid.Provision] has nothing to do.
func (g *Grid) PilotSlots() (n int) {
	for _, s := range g.piloted {
		if n += len(s.fleet.live); s.Pilots.Greedy {
			n += greedyMost
		}
		n += s.Pilots.Max * s.fleet.shape.Cores
	}
	return n
}

// Provision returns the orders that bring the pilots of all sites in line with the backlog,
// and when to ask again if nothing happens.
func (g *Grid) Provision(now time.Time, b Backlog) (orders []job.Order, wake time.Time) {
	g.queues()
	var tenders []*tender
	for _, s := range g.piloted {
		if s.link == linkUp && s.fleet.able {
			tenders = append(tenders, s.tender(now))
		}
	}
	for _, d := range b.Demands {
		g.apportion(now, d, tenders)
	}
	var apportioned float64
	for _, t := range tenders {
		apportioned += t.soon + t.late
	}
	for _, t := range tenders {
		t.model = t.modelled(now, apportioned)
		given := t.trim(now, b)
		for i := range t.launches(now) {
			given = append(given, t.launch(now, t.coming+i < t.quick))
		}
		if orders = append(orders, given...); len(given) > 0 {
			g.regroup(t.site)
		}
		wake = soonest(now, wake, t.due(now))
	}
	return orders, wake
}

func (s *site) tender(now time.Time) *tender {
	f, t := &s.fleet, &tender{site: s, room: s.Pilots.Max, allowed: math.MaxInt}
	if s.all.drained {
		t.allowed = 0
	} else if s.OwnJobs > 0 {
		t.allowed = s.OwnJobs - s.jobs()
	}
	if s.MaxJobs > 0 {
		t.room = min(t.room, s.MaxJobs-s.batchJobs()+f.sent)
	}
	for _, p := range f.live {
		switch f.review(now, p); {
		case !p.sent():
		case !p.coming():
			t.room, t.idle = t.room-1, t.idle || p.queue != nil && p.usage.jobs() == 0
		case p.State == pilot.Silent:
			t.coming, t.quick = t.coming+1, t.quick+1
		default:
			t.coming, f.doubted = t.coming+1, f.doubted || now.Sub(p.sentAt) >= overdue
		}
	}
	if f.prompt() {
		t.quick += f.target.free() / f.shape.Cores
	}
	t.room = max(0, t.room)
	t.quick = min(t.quick, t.room)
	return t
}

// prompt reports whether a pilot that was sent now would start at once.
func (f *fleet) prompt() bool {
	return f.target != nil && !f.doubted && !f.refused && f.strikes == 0 && f.target.hasIdle(f.shape.Cores)
}

// slotsToCome returns how many jobs that take r would fit in the pilots that could start at once.
func (g *Grid) slotsToCome(now time.Time, s *site, r job.Resources) int {
	f := &s.fleet
	if f.quickRound != g.cycle.round {
		f.quick, f.quickRound = s.tender(now).quick, g.cycle.round
	}
	if !f.prompt() || s.Pilots.Greedy || now.Before(f.pausedUntil) {
		return 0
	}
	return f.quick * f.perPilot(r)
}

// open reports whether the site may be sent pilots, now or after a pause.
func (t *tender) open(now time.Time) bool {
	return t.health(now) == Up && t.fleet.target != nil && t.fleet.target.closed == "" && !t.fleet.refused
}

// whole rounds up, but not for an error of rounding.
func whole(pilots float64) int { return int(math.Ceil(pilots - 1e-6)) }

// toSpare returns how many pilots to add to n that have to queue. The number that has started
// by the median wait is binomial, and this is its standard deviation.
func toSpare(n int) int {
	if n < 2 {
		return 0
	}
	return whole(math.Sqrt(float64(n)) / 2)
}

// launches returns how many pilots the site is to be sent now.
func (t *tender) launches(now time.Time) int {
	f := &t.fleet
	if len(f.live) == 0 && t.jobs == 0 {
		f.nextRound = time.Time{}
	}
	if !t.open(now) || t.jobs == 0 || now.Before(f.pausedUntil) || t.Pilots.Greedy && now.Before(f.nextRound) {
		return 0
	}
	n := whole(t.soon+t.late) + toSpare(whole(t.late)) - t.coming
	if t.model > 0 {
		n = max(whole(t.soon), t.model) - t.coming
	}
	if t.Pilots.Greedy && f.nextRound.IsZero() {
		n = greedyFirst
	} else if t.Pilots.Greedy {
		n = min(t.jobs, greedyMost)
	}
	n = max(0, min(n, t.room-t.coming))
	// One pilot at a time finds out whether the trouble has passed, or the shape will do.
	if f.strikes > 0 || f.unfit && !slices.ContainsFunc(f.crews, f.planned) {
		if n = min(n, 1); slices.ContainsFunc(f.live, func(p *flyer) bool { return !p.proven && p.sentAt.After(f.struckAt) }) {
			n = 0
		}
	}
	if t.Pilots.Greedy {
		f.nextRound = now.Add(greedyPause + time.Duration(n)*greedyExtra)
	}
	return n
}

func (t *tender) launch(now time.Time, prompt bool) job.Order {
	f := &t.fleet
	p := f.flyer(pilot.Sent(f.serial + 1))
	p.State, p.Queue, p.Asked, p.sentAt = pilot.Queued, f.target.name, f.shape, now
	p.watch, p.prompt = t.watch(), prompt
	if f.enlist(p); f.strikes == 0 {
		f.trouble = ""
	}
	return job.Order{Verb: job.Launch, Site: t.Name, Pilot: &job.PilotOrder{ID: p.ID, Queue: p.Queue, Resources: p.Asked, Avoid: f.avoid(now)}}
}

// trim discharges the pilots that are of no use: queued ones first, and newest first.
func (t *tender) trim(now time.Time, b Backlog) (orders []job.Order) {
	f := &t.fleet
	surplus, excess := t.surplus(now, b), -t.Pilots.Max
	var queued, started []*flyer
	for _, p := range slices.Backward(f.live) {
		switch {
		case !p.sent() || p.State == pilot.Leaving:
			continue
		case p.State == pilot.Queued:
			queued = append(queued, p)
		default:
			started = append(started, p)
		}
		excess++
	}
	dismiss := func(p *flyer) {
		if excess--; p.coming() {
			t.coming, t.room, surplus = t.coming-1, t.room-1, surplus-1
		}
		orders = append(orders, t.discharge(p, true))
	}
	for _, p := range queued {
		if excess > 0 || surplus > 0 || f.refused || f.target == nil || p.Queue != f.target.name || p.Asked != f.shape {
			dismiss(p)
		}
	}
	for _, p := range started {
		if excess > 0 || t.all.drained && p.usage.jobs() == 0 {
			dismiss(p)
		} else if t.spent(now, p) {
			if !p.proven { // the next may be no better
				f.strike(now, p, tooShort)
			}
			dismiss(p)
		}
	}
	return orders
}

// surplus returns how many queued pilots are to go. They keep their place for as long as
// any work could use them, even if other sites have been given that.
func (t *tender) surplus(now time.Time, b Backlog) int {
	f := &t.fleet
	// Each that goes unstarted makes the model want more. Without slack, it would be sent again.
	surplus := t.coming - max(whole(t.useful)+toSpare(whole(t.useful)), t.model+t.model/4)
	if !t.all.drained {
		surplus -= b.Following
	}
	if surplus <= 0 || t.Pilots.Greedy && t.jobs > 0 {
		f.surplusAt = time.Time{}
		return 0
	}
	if f.surplusAt = cmp.Or(f.surplusAt, now); !b.Over && now.Sub(f.surplusAt).Abs() < surplusFor {
		return 0
	}
	return surplus
}

// spent reports whether a pilot is too near its end for the work that waits, and takes the
// place of one that is not.
func (t *tender) spent(now time.Time, p *flyer) bool {
	return p.queue != nil && p.usage.jobs() == 0 && t.jobs > 0 && !p.lasts(now, t.span) && p.queue.crew.outlasts(t.span)
}

// due returns when time alone next bears on the site's pilots, or zero.
func (t *tender) due(now time.Time) (next time.Time) {
	f := &t.fleet
	if !f.surplusAt.IsZero() {
		next = soonest(now, next, f.surplusAt.Add(surplusFor))
	}
	if t.jobs == 0 {
		return next
	}
	next = soonest(now, soonest(now, next, f.pausedUntil), f.nextRound)
	for _, p := range f.live {
		switch {
		case p.State == pilot.Queued && !f.doubted:
			next = soonest(now, next, p.sentAt.Add(overdue))
		case p.State == pilot.Running && !p.proven && f.strikes > 0:
			next = soonest(now, next, p.startedAt.Add(probation))
		}
	}
	return next
}
