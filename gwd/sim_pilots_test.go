package gwd

import (
	"cmp"
	"slices"
	"time"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad"
)

// maxBarren bounds the pilots that one daemon may send while no program starts.
const maxBarren = 25

// A simRelay is the part of a site that has pilots.
type simRelay struct {
	pilots []*simPilot // those that have not ended
	serial int
	// ill is the end that all pilots meet at their start, if any.
	ill pilot.Cause
	// With crowded, a pilot starts only while there is work, so that the daemon has to cancel the rest.
	crowded bool
}

type simPilot struct {
	pilot.Status
	sentAt, closesAt, busyAt time.Duration
	// due is set once it has waited its time in the queue.
	due bool
}

func (s *simSite) allowPilots() {
	w := s.w
	s.Pilots = &config.Pilots{
		Max: oneOf(w, 1, 2, 4), IdleTimeout: oneOf(w, time.Second, time.Minute), Policy: oneOf(w, config.Demand, config.Demand, config.Greedy),
		Shape: job.Resources{Cores: oneOf(w, 1, 2, 4), Walltime: oneOf[job.Seconds](w, 60, 3600)},
	}
	s.ill, s.crowded = oneOf(w, "", "", "", "", "", "", pilot.Failed, pilot.Refused), w.chance(0.5)
	w.sometimes(oneOf(w, 0, 6), func() {
		if len(s.pilots) > 0 {
			oneOf(w, s.killPilot, s.silencePilot, s.stopPilot)(oneOf(w, s.pilots...))
		}
	})
}

func (s *simSite) pilot(id job.PilotID) *simPilot {
	if i := slices.IndexFunc(s.pilots, func(p *simPilot) bool { return p.ID == id }); i >= 0 {
		return s.pilots[i]
	}
	return nil
}

func (s *simSite) statusOf(p *simPilot) pilot.Status {
	status := p.Status
	status.Age, status.Left = s.w.elapsed-p.sentAt, max(0, p.closesAt-s.w.elapsed)
	return status
}

// roll is the news that opens a session.
func (s *simSite) roll() *pilot.News {
	news := &pilot.News{Whole: true, Serial: s.serial}
	for _, p := range s.pilots {
		news.Pilots = append(news.Pilots, s.statusOf(p))
	}
	return news
}

func (s *simSite) become(p *simPilot, state pilot.State, cause pilot.Cause) {
	p.State, p.Cause = state, cmp.Or(p.Cause, cause)
	s.w.logf("pilot %s/%s is %s %s", s.Name, p.ID, state, p.Cause)
	news := &pilot.News{Pilots: []pilot.Status{s.statusOf(p)}}
	s.tell(func(l *simLink) { l.emit(mad.Event{Site: s.Name, Pilots: news}) })
}

// command passes on an order about a pilot, or drops it if the site is not connected.
func (l *simLink) command(o job.Order) {
	w, s := l.w, l.site
	w.logf("order: %s %s/%s", o.Verb, o.Site, o.Pilot.ID)
	if o.Verb == job.Launch {
		w.barren++
		w.require(w.barren <= maxBarren, "%d pilots are sent, and nothing runs", w.barren)
		w.require(!w.site(s.Name).drained, "a pilot is sent to %s, which is drained", s.Name)
	}
	if l.session == nil {
		w.meet("order about a pilot dropped", o.Pilot.ID)
		return
	}
	l.session.send(&l.session.out, func() {
		if o.Verb == job.Launch {
			s.launch(*o.Pilot)
		} else if p := s.pilot(o.Pilot.ID); p != nil {
			s.leave(p, pilot.Stopped, o.Pilot.Gently)
		}
	})
}

func (s *simSite) launch(o job.PilotOrder) {
	w := s.w
	w.require(pilot.Serial(o.ID) > s.serial, "the ID of pilot %s/%s is used twice", s.Name, o.ID)
	p := &simPilot{Status: pilot.Status{ID: o.ID, Queue: o.Queue, Asked: o.Resources}, sentAt: w.elapsed}
	s.pilots, s.serial = append(s.pilots, p), pilot.Serial(o.ID)
	w.require(len(s.pilots) <= s.Pilots.Max, "%s has more than its max of pilots", s.Name)
	switch s.become(p, pilot.Queued, ""); {
	case s.ill == pilot.Refused:
		s.leave(p, pilot.Refused, false)
	case w.unlucky(w.odds.site):
		s.leave(p, pilot.Busy, false)
	default:
		w.after(w.upTo(s.wait), func() {
			p.due = true
			s.startPilots()
		})
	}
}

func (s *simSite) startPilots() {
	w := s.w
	for _, p := range s.pilots {
		switch {
		case !p.due || p.State != pilot.Queued || s.crowded && (w.daemon == nil || w.daemon.engine.Unfinished() == 0):
		case s.ill == pilot.Failed || w.unlucky(w.odds.site):
			s.leave(p, pilot.Failed, false)
		default:
			life := p.Asked.Walltime.Duration() - pilot.Margin(p.Asked.Walltime)
			p.Granted, p.closesAt = p.Asked, w.elapsed+life
			s.become(p, pilot.Running, "")
			w.after(life, func() { s.leave(p, pilot.Time, false) })
			s.idle(p)
		}
	}
}

// tasksOf returns those that a pilot has yet to end.
func (s *simSite) tasksOf(p *simPilot) []*simTask {
	return slices.DeleteFunc(slices.Clone(s.tasks), func(t *simTask) bool { return t.work.Pilot != p.ID || t.result != nil })
}

// idle is called when a pilot starts, and when a task of its has ended.
func (s *simSite) idle(p *simPilot) {
	w := s.w
	if p.busyAt = w.elapsed; len(s.tasksOf(p)) > 0 {
		return
	}
	if p.State == pilot.Leaving {
		w.after(w.upTo(w.storm/20), func() { s.endPilot(p) })
		return
	}
	w.after(s.Pilots.IdleTimeout, func() {
		if w.elapsed-p.busyAt >= s.Pilots.IdleTimeout && len(s.tasksOf(p)) == 0 {
			s.leave(p, pilot.Idle, true)
		}
	})
}

// leave has a pilot take no more tasks and, unless that is gently, give back those that run.
func (s *simSite) leave(p *simPilot, cause pilot.Cause, gently bool) {
	if p.State == pilot.Ended {
		return
	}
	if p.State == pilot.Queued && cause == pilot.Stopped {
		s.w.meet("pilot cancelled in the queue", p.ID)
	}
	s.become(p, pilot.Leaving, cause)
	for _, t := range slices.Backward(s.tasksOf(p)) {
		if t.waits() {
			s.finish(t, job.Outcome{Cancelled: true})
		} else if !gently {
			s.finish(t, job.Outcome{Exit: oneOf(s.w, nil, &job.Exit{Code: 143}), Move: &job.Move{Reason: job.ReasonPilot}})
		}
	}
	s.idle(p)
}

func (s *simSite) endPilot(p *simPilot) {
	if p.State != pilot.Ended {
		s.w.meet("pilot ended: "+string(p.Cause), p.ID)
		s.become(p, pilot.Ended, "")
		s.pilots = slices.DeleteFunc(s.pilots, func(other *simPilot) bool { return other == p })
	}
}

func (s *simSite) killPilot(p *simPilot) { s.leave(p, pilot.Killed, false) }

func (s *simSite) silencePilot(p *simPilot) {
	if p.State == pilot.Running {
		s.become(p, pilot.Silent, "")
		s.w.after(s.w.upTo(s.w.storm/5), func() {
			if p.State == pilot.Silent {
				s.become(p, pilot.Running, "")
			}
		})
	}
}

// stopPilot is gw pilot stop, whose handler would wait on the real clock for the sites' first answers.
func (s *simSite) stopPilot(p *simPilot) {
	if d := s.w.daemon; d != nil && d.engine.Grid(job.Self).Answers(s.Name) {
		d.engine.StopPilots(job.Self, s.Name, []job.PilotID{p.ID}, s.w.chance(0.5))
		s.w.meet("pilot stopped by its user", p.ID)
		s.w.wake()
	}
}

// takeIntoPilot is [simSite.take] for a pilot's task.
func (s *simSite) takeIntoPilot(t *simTask) {
	if p := s.pilot(t.work.Pilot); p == nil || p.State != pilot.Running {
		s.w.meet("turned down by a pilot", t.token)
		s.finish(t, job.Outcome{Cancelled: true})
		return
	}
	t.eligible = true
	s.fill(t.work.Pilot)
}

// checkGrant requires that a pilot has the cores for all the attempts that the daemon
// expects to run there at once.
func (w *world) checkGrant(t *try) {
	w.meet("task in a pilot", t.token)
	if t.ahead {
		w.meet("ahead in a pilot", t.token)
	}
	cores := 0
	for _, other := range w.all {
		if other.site != t.site || other.pilot != t.pilot || other.ahead || other.forgottenAt <= w.asks {
			continue
		}
		if a := attemptOf(w.stored(other.id), other.token); a != nil && a.Phase.Before(job.PhaseStageOut) {
			cores += a.Resources.Cores
		}
	}
	granted := w.drivers.link(t.site).site.Pilots.Shape.Cores
	w.require(cores <= granted, "with %s, pilot %s has tasks of %d cores, and was granted %d", t.token, t.pilot, cores, granted)
}

func (w *world) auditPilots(s *simSite) {
	w.require(len(s.pilots) == 0, "pilots are left at %s", s.Name)
	for _, p := range w.daemon.engine.Grid(job.Self).Fleet(w.now(), s.Name).Pilots {
		w.require(p.State == pilot.Ended && p.Tasks == 0, "the books still have pilot %s/%s", s.Name, p.ID)
	}
}
