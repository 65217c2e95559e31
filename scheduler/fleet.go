package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

// recentEnds is how many of a site's pilots are remembered after their end.
const recentEnds = 20

// A fleet is one user's pilots at a site. None of it is stored: the site tells of them
// all whenever it connects.
type fleet struct {
	// live holds those that have not ended, oldest first. byID also has those of which only
	// their tasks are known, or left.
	live []*flyer
	byID map[job.PilotID]*flyer
	// ended has the last few, newest first.
	ended []*flyer
	// crews are the queues in which jobs meet the pilots.
	crews     []*queue
	byKind    map[kind]*queue
	mostCrews int
	// landed is the crew of the last pilot that was sent and has started, or nil.
	landed *queue
	// sent counts the pilots that max bounds, and claimed those that count against other users.
	sent, claimed int
	// usage is that of all their tasks. Until restUntil they get no more.
	usage     usage
	restUntil time.Time
	// rested is the last time at which any pilot's rest ends.
	rested time.Time

	// able is set once an agent that can run pilots has told of them. unable says why not.
	able bool
	// described is set once that agent has described the site too.
	described bool
	unable    string
	serial    int
	command   []string

	// quick is how many more pilots would start at once, as of the cycle quickRound.
	quick, quickRound int

	plan
	setbacks
}

// relays reports whether the site passes tasks on to its pilots. For that its batch system
// need neither have room nor answer.
func (s *site) relays(now time.Time) bool {
	switch s.health(now) {
	case Up:
		return true
	case Full:
		return !now.Before(s.fleet.restUntil)
	case Down:
		return s.answers() && s.fleet.described && !s.all.drained && !now.Before(s.bannedUntil) && !now.Before(s.fleet.restUntil)
	default:
		return false
	}
}

// answers reports whether the site's agent takes orders, whatever its batch system does.
func (s *site) answers() bool {
	return s.link == linkUp || s.link == linkDown && s.outage.Step == host.StepDescribe
}

// Answers reports whether an order about one of the site's pilots would reach it.
func (g *Grid) Answers(name string) bool { return g.site(name).answers() }

// givenUp reports whether the drivers have let go of the site, and so stopped its pilots.
func (s *site) givenUp() bool { return (!s.configured || s.Unreachable != "") && s.jobs() == 0 }

// batchJobs counts what max_jobs caps.
func (s *site) batchJobs() int { return s.all.jobs() + s.all.pilots - s.fleet.claimed + s.fleet.sent }

// claim brings the shared books up to date. A user's drivers may say anything, and pilots that
// are out of reach soon leave unseen, so others are kept out by no more than max, and by none of those.
func (s *site) claim() {
	f, n := &s.fleet, 0
	if s.answers() || s.link == linkConnecting {
		n = min(f.sent, s.Pilots.Max)
	}
	s.all.pilots, f.claimed = s.all.pilots+n-f.claimed, n
}

func (f *fleet) flyer(id job.PilotID) *flyer {
	if f.byID[id] == nil {
		f.byID[id] = &flyer{Status: pilot.Status{ID: id, State: pilot.Ended}}
	}
	return f.byID[id]
}

// tidy drops the books of a pilot that has ended, once they are empty.
func (f *fleet) tidy(p *flyer) {
	if p.State == pilot.Ended && p.usage.jobs() == 0 {
		delete(f.byID, p.ID)
	}
}

// advancePiloted moves one of a pilot's tasks from one standing to another.
func (s *site) advancePiloted(id job.PilotID, r job.Resources, was, is standing) {
	p := s.fleet.flyer(id)
	for _, books := range [...]*usage{&p.usage, &s.fleet.usage, &s.all.piloted} {
		books.move(r, was, is)
	}
	if p.queue != nil {
		p.queue.load.all.move(r, was, is)
		p.queue.load.all.changes++
	}
	s.fleet.tidy(p)
}

// HearPilots takes news of a site's pilots. It returns what has gone wrong with them, if
// that is news too.
func (g *Grid) HearPilots(now time.Time, name string, news pilot.News) (trouble string) {
	s := g.site(name)
	f, before := &s.fleet, s.fleet.trouble
	if news.Whole {
		f.described = false
		f.able, f.unable, f.command, f.serial = news.Unable == "", news.Unable, news.Command, max(f.serial, news.Serial)
		listed := make(map[job.PilotID]bool, len(news.Pilots))
		for _, status := range news.Pilots {
			listed[status.ID] = true
		}
		f.groundAllBut(listed)
	}
	for _, status := range news.Pilots {
		if len(f.live) < 2*pilot.MaxPerSite || f.byID[status.ID] != nil {
			g.hearPilot(now, s, status, news.Whole)
		}
	}
	if g.regroup(s); len(f.live) > 0 && !slices.Contains(g.piloted, s) {
		g.findPiloted()
	}
	if f.trouble == before {
		return ""
	}
	return f.trouble
}

func (g *Grid) findPiloted() {
	g.piloted = slices.DeleteFunc(slices.Clone(g.sites), func(s *site) bool { return s.Pilots.Max+len(s.fleet.live) == 0 })
}

func (g *Grid) hearPilot(now time.Time, s *site, status pilot.Status, whole bool) {
	f := &s.fleet
	p := f.flyer(status.ID)
	was, known := p.Status, p.State != pilot.Ended
	if !known {
		p.sentAt, p.proven = now.Add(-status.Age), true // whatever it has met with, that was not our doing
		f.enlist(p)
	}
	// News may have crossed the order to leave. After whole news, that order is given again if need be.
	if was.State == pilot.Leaving && status.State != pilot.Ended && status.Cause == "" && !whole {
		status.State, status.Cause = was.State, was.Cause
	}
	p.stand(nil)
	if p.Status, p.closesAt = status, (time.Time{}); status.Granted.Walltime > 0 {
		p.closesAt = now.Add(status.Left)
	}
	// Its batch job may take long to end, and no other must follow it blindly meanwhile.
	if known && p.Cause != was.Cause {
		f.learn(now, p)
	}
	if p.watch != 0 && status.State != pilot.Queued {
		g.notePilot(now, s, p)
	}
	switch status.State {
	case pilot.Running:
		if p.stand(g.crewOf(s, p)); p.startedAt.IsZero() && p.sent() {
			f.landed, f.doubted = p.queue, false
		}
		p.startedAt = cmp.Or(p.startedAt, now)
	case pilot.Ended:
		if f.ground(p); known {
			f.ended = slices.Insert(f.ended[:min(len(f.ended), recentEnds-1)], 0, p)
		}
	default:
	}
}

// enlist puts a pilot on the list of the living.
func (f *fleet) enlist(p *flyer) {
	if !p.listed {
		f.live, p.listed = append(f.live, p), true
	}
	f.serial = max(f.serial, pilot.Serial(p.ID))
}

// ground ends a pilot. [Grid.regroup] must follow.
func (f *fleet) ground(p *flyer) {
	p.stand(nil)
	p.State = pilot.Ended
	f.tidy(p)
}

func (f *fleet) groundAllBut(kept map[job.PilotID]bool) {
	for _, p := range f.live {
		if !kept[p.ID] {
			f.ground(p)
		}
	}
}

// regroup makes a site's lists and counts agree with its pilots. One pass does for any
// number of changes.
func (g *Grid) regroup(s *site) {
	f := &s.fleet
	if s.givenUp() {
		f.groundAllBut(nil)
	}
	f.live = slices.DeleteFunc(f.live, func(p *flyer) bool {
		p.listed = p.State != pilot.Ended
		return !p.listed
	})
	for _, q := range f.crews {
		clear(q.crew.members)
		q.crew.members = q.crew.members[:0]
	}
	f.sent = 0
	for _, p := range f.live {
		if q := p.queue; q != nil {
			q.crew.members = append(q.crew.members, p)
		}
		if p.sent() {
			f.sent++
		}
	}
	vacant := 0
	g.disband(f, func(q *queue) bool {
		if !q.vacant() || q == f.landed {
			return false
		}
		vacant++
		return vacant > vacantCrews || q.crew.asked == job.Resources{}
	})
	s.claim()
}

// Discharge returns the orders that have some of a site's pilots leave, and gives them no
// more tasks. It passes over those that have ended.
func (g *Grid) Discharge(name string, ids []job.PilotID, gently bool) (orders []job.Order) {
	s := g.site(name)
	for _, id := range ids {
		if p := s.fleet.byID[id]; p != nil && p.State != pilot.Ended {
			orders = append(orders, s.discharge(p, gently))
		}
	}
	g.regroup(s)
	return orders
}

func (s *site) discharge(p *flyer, gently bool) job.Order {
	p.stand(nil)
	p.State, p.Cause = pilot.Leaving, cmp.Or(p.Cause, pilot.Stopped)
	return job.Order{Verb: job.Discharge, Site: s.Name, Pilot: &job.PilotOrder{ID: p.ID, Gently: gently}}
}

// bouncePause is how long a pilot gets no tasks after it has turned one down.
const bouncePause = time.Second

// Bounced notes that a pilot has given a task back unstarted and unasked.
func (g *Grid) Bounced(now time.Time, at Place) {
	f := &g.site(at.Site).fleet
	if p := f.byID[at.Pilot]; p != nil {
		p.restUntil, f.rested = now.Add(bouncePause), now.Add(bouncePause)
	}
}
