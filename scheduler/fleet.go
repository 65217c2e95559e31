package scheduler

import (
	"cmp"
	"fmt"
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
	crews []*queue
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

// A flyer is the books of one pilot.
type flyer struct {
	pilot.Status
	// closesAt, unless it is zero, is when its tasks must have ended.
	sentAt, startedAt, closesAt time.Time
	// queue is its crew's, while it takes tasks.
	queue *queue
	usage usage
	pace  pace
	done  int
	// proven is set once its end would say nothing against the next.
	proven    bool
	restUntil time.Time
	// reserved is kept free for the length of one cycle.
	reserved usage
}

func (p *flyer) sent() bool { return pilot.Serial(p.ID) > 0 }

// coming reports whether the pilot is about to take tasks, as far as anybody knows.
func (p *flyer) coming() bool {
	return p.sent() && (p.State == pilot.Queued || p.State == pilot.Silent)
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
		answers := s.link == linkDown && s.outage.Step == host.StepDescribe && s.fleet.described
		return answers && !s.all.drained && !now.Before(s.bannedUntil) && !now.Before(s.fleet.restUntil)
	default:
		return false
	}
}

// sent counts the pilots that max bounds.
func (f *fleet) sent() (n int) {
	for _, p := range f.live {
		if p.sent() {
			n++
		}
	}
	return n
}

func (f *fleet) flyer(id job.PilotID) *flyer {
	if f.byID[id] == nil {
		if f.byID == nil {
			f.byID = map[job.PilotID]*flyer{}
		}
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

// advance moves one of a pilot's tasks from one standing to another.
func (s *site) advance(id job.PilotID, r job.Resources, was, is standing) {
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
		s.groundAllBut(listed)
	}
	for _, status := range news.Pilots {
		if len(f.live) < 2*pilot.MaxPerSite || f.byID[status.ID] != nil {
			g.hearPilot(now, s, status, news.Whole)
		}
	}
	if len(f.live) > 0 && !slices.Contains(g.piloted, s) {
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
		s.enlist(p)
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
	switch status.State {
	case pilot.Running:
		if p.startedAt.IsZero() {
			p.startedAt, f.doubted = now, f.doubted && !p.sent()
		}
		p.stand(g.crewOf(s, p))
	case pilot.Ended:
		if s.ground(p); known {
			f.ended = slices.Insert(f.ended[:min(len(f.ended), recentEnds-1)], 0, p)
		}
	default:
	}
}

// enlist puts a pilot on the list of the living.
func (s *site) enlist(p *flyer) {
	f := &s.fleet
	if f.live = append(f.live, p); p.sent() {
		f.serial, s.all.pilots = max(f.serial, pilot.Serial(p.ID)), s.all.pilots+1
	}
}

// ground takes it off again.
func (s *site) ground(p *flyer) {
	f := &s.fleet
	if p.stand(nil); p.sent() {
		s.all.pilots--
	}
	p.State, f.live = pilot.Ended, slices.DeleteFunc(f.live, func(other *flyer) bool { return other == p })
	f.tidy(p)
}

func (s *site) groundAllBut(kept map[job.PilotID]bool) {
	for _, p := range slices.Clone(s.fleet.live) {
		if !kept[p.ID] {
			s.ground(p)
		}
	}
}

// Discharge returns the order that has a pilot leave, and gives it no more tasks.
func (g *Grid) Discharge(name string, id job.PilotID, gently bool) (job.Order, error) {
	s := g.site(name)
	switch p := s.fleet.byID[id]; {
	case p == nil || p.State == pilot.Ended:
		return job.Order{}, fmt.Errorf("%s has no pilot %s; see gw pilot list", name, id)
	case s.link != linkUp:
		return job.Order{}, fmt.Errorf("%s is out of reach; its pilots leave by themselves once they are idle", name)
	default:
		return s.discharge(p, gently), nil
	}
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
