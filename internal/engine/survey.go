package engine

import (
	"fmt"
	"time"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/migration"
	"github.com/gridwright/gridwright/scheduler"
)

const (
	// surveyEvery is how often attempts are looked over, while any might have to move.
	surveyEvery = 500 * time.Millisecond
	// maxGap is the most of the time between two surveys that counts against a site.
	// A longer gap means that the daemon was not trying: a laptop was asleep.
	maxGap = 10 * time.Second
)

// A survey is the engine's watch over the attempts under way. It costs nothing while
// none of them could come to need a move.
type survey struct {
	wanted bool
	next   time.Time
	// lostAfter is how long a site may be out of reach. With 0 it may be for ever.
	lostAfter time.Duration

	// urgent holds the attempts whose move comes before the jobs that wait here.
	urgent   []subject
	paces    map[scheduler.Place]migration.Pace
	absences map[string]absence
}

// A subject is an attempt under way, with its job.
type subject struct {
	g *group
	t *Task
	a *Attempt
}

// An absence is a site's time out of reach.
type absence struct {
	outage  int
	counted time.Duration
	at      time.Time
}

func newSurvey() survey { return survey{paces: map[scheduler.Place]migration.Pace{}} }

// sooner returns the earlier of t, which may be zero, and the next survey.
func (s *survey) sooner(t time.Time) time.Time {
	if s.wanted && (t.IsZero() || s.next.Before(t)) {
		return s.next
	}
	return t
}

// hurry has the next step make a survey.
func (s *survey) hurry(now time.Time) { s.wanted, s.next = true, now }

// SetLostAfter sets how long a site may be out of reach before its attempts are lost.
// With 0 they never are.
func (e *Engine) SetLostAfter(d time.Duration) { e.survey.lostAfter, e.survey.wanted = d, true }

// look makes a survey if one is due. It gives up on lost attempts, notes the urgent
// moves, and returns the attempts that might use room which nothing else wants.
func (e *Engine) look(now time.Time) (watched []subject) {
	s := &e.survey
	// A survey that is due further off than it can be means that the clock went back.
	if !s.wanted || now.Before(s.next) && s.next.Sub(now) <= surveyEvery {
		return nil
	}
	s.wanted, s.next, s.urgent = false, now.Add(surveyEvery), nil
	for place, pace := range s.paces {
		pace.Oldest = 0
		s.paces[place] = pace
	}
	before := s.absences
	s.absences = map[string]absence{}
	for _, t := range e.activeTasks() {
		for _, a := range t.live() {
			sub := subject{e.group(t.ID), t, a}
			if a.Phase == job.PhaseEnded || !e.reachable(now, sub, before) {
				continue
			}
			if a.Phase == job.PhaseQueued {
				pace := s.paces[a.Place]
				pace.Oldest = max(pace.Oldest, now.Sub(a.QueuedAt))
				s.paces[a.Place] = pace
			}
			switch urgent, restless := e.restless(now, sub); {
			case urgent:
				s.urgent, s.wanted = append(s.urgent, sub), true
			case restless:
				watched, s.wanted = append(watched, sub), true
			}
		}
	}
	return watched
}

// restless reports whether an attempt might come to move, and whether that is urgent.
func (e *Engine) restless(now time.Time, s subject) (urgent, restless bool) {
	a, template := s.a, s.g.template()
	switch {
	case job.PhaseRunning.Before(a.Phase) || a.Killed:
		return false, false
	case a.Wish != nil || e.isDrained(a.Site) && (a.Phase != job.PhaseRunning || template.Checkpoints()):
		return true, true
	case a.Phase == job.PhaseQueued:
		return e.facts(now, s).Overdue(), template.Patience() > 0
	}
	return false, a.Phase == job.PhaseRunning && (a.Starved || template.Speculate || template.DiscoverEvery() > 0 && e.facts(now, s).Discovers())
}

// reachable reports whether an attempt's site can be heard from. If it has not been
// for too long, the attempt is lost, or held if it may be writing to the user's files.
func (e *Engine) reachable(now time.Time, s subject, before map[string]absence) bool {
	a, survey := s.a, &e.survey
	outage, out := e.grid.OutOfReach(a.Site)
	if !out || !a.needsSite() {
		if a.Stranded && e.grid.Site(now, a.Site).Health != scheduler.Connecting {
			a.Stranded = false
			e.refresh(s.g, s.t)
		}
		survey.wanted = survey.wanted || a.Stranded
		return !a.Stranded
	}
	survey.wanted = true
	gone, counted := survey.absences[a.Site]
	if !counted {
		if gone = (absence{outage: outage, at: now}); before[a.Site].outage == outage && !before[a.Site].at.IsZero() {
			gone.counted = before[a.Site].counted + min(max(0, now.Sub(before[a.Site].at)), maxGap)
		}
		survey.absences[a.Site] = gone
	}
	switch {
	case survey.lostAfter == 0 || gone.counted < survey.lostAfter || a.Stranded:
	case s.g.template().InPlace():
		e.callOff(a)
		a.Stranded = true
		e.refresh(s.g, s.t)
	default:
		span := job.Seconds(survey.lostAfter / time.Second)
		e.end(now, s.g, s.t, a, &job.Outcome{Fault: lost(fmt.Sprintf("%s was out of reach for %s", a.Site, span))})
	}
	return false
}
