package engine

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
)

func (s *story) pilotTerms() string {
	return strings.Join([]string{
		s.oneOf("pilots=2", "pilots=3", "pilots=1", "pilots=0"), s.oneOf("pilot-cores=4", "pilot-cores=2"),
		s.oneOf("pilot-walltime=1h", "pilot-walltime=3m"), s.oneOf("", "pilot-gpus=1 pilot-memory=4G"),
		s.oneOf("", "", "", "greedy=yes"), s.oneOf("", "", "", "own-jobs=3"),
	}, " ")
}

func (s *story) tellOf(b *berth, news string) {
	s.tell("pilot", news, b.name(), fmt.Sprint("user=", b.user))
}

// somePilot returns one that has not ended, or nil.
func (s *story) somePilot() *berth {
	if s.tell("after 200ms"); len(s.world.living()) == 0 {
		return nil
	}
	return rapid.SampledFrom(s.world.living()).Draw(s.T, "pilot")
}

// pilotProgress has a pilot start, or end once it is leaving.
func (s *story) pilotProgress() {
	switch b := s.somePilot(); {
	case b == nil:
	case b.State == pilot.Leaving:
		s.tellOf(b, "ended")
	default:
		s.tellOf(b, "running "+s.oneOf("", "", "SPEED=2", "left=1m", "cores=8"))
	}
}

func (s *story) pilotNews() {
	switch b := s.somePilot(); {
	case b == nil:
	case b.State == pilot.Leaving:
		s.tellOf(b, "leaving")
	default:
		s.tellOf(b, s.oneOf("silent", "ended cause=killed", "leaving cause=time", "leaving cause=failed node=n1", "ended cause=idle", "ended cause=busy", "ended cause=refused"))
	}
}

// pilotUpset is the user's doing.
func (s *story) pilotUpset() {
	switch b, what := s.somePilot(), s.oneOf("reload", "run", "stop"); {
	case what == "reload":
		s.tell(s.oneOf(clusterSite, otherSite), s.pilotTerms())
	case what == "stop" && b != nil:
		s.tell("stop", b.name(), fmt.Sprint("user=", b.user))
	default:
		s.tell(fmt.Sprintf("pilot running %s/h%d cores=4", s.oneOf("cluster", "other"), len(s.world.pilots)), s.user(), s.oneOf("", "walltime=10m gpus=2"))
	}
}

// pilotRush has short tasks end in pilots at a pace that gets the next ones sent ahead.
func (s *story) pilotRush() {
	first := s.world.engine.Counters().Job
	s.tell(allUp)
	s.tell("submit n=16 priority=4 requirements=SPEED>2")
	s.pilotProgress()
	s.pilotProgress()
	s.tell("step")
	for id := first; id < first+6; id++ {
		s.tell(fmt.Sprintf("report ended %d.1 ran=1ms", id))
	}
	s.tell("step")
}

// servePilots starts one pilot, has all that can run do so, and ends the pilots that have
// started. The rest stay queued until the engine cancels them.
func (s *story) servePilots() {
	w := s.world
	s.endPilots()
	if i := slices.IndexFunc(w.pilots, func(b *berth) bool { return b.State == pilot.Queued }); i >= 0 && len(w.open) == 0 {
		b := w.pilots[i]
		if w.engine.user(b.user).counts[pending] == 0 {
			s.Fatalf("%s is left queued, with no work", b.name())
		}
		s.tellOf(b, "running")
	}
	for s.tell("step"); len(w.open) > 0; {
		s.finishAll()
	}
	s.endPilots()
}

func (s *story) endPilots() {
	for _, b := range s.world.living() {
		if b.State != pilot.Queued {
			s.tellOf(b, "ended cause=idle")
		}
	}
}

// checkBooksAreEmpty is for the end of a story.
func (s *story) checkBooksAreEmpty() {
	w := s.world
	for id := range w.grants {
		for _, site := range w.engine.Grid(job.UID(id)).Sites(w.now) {
			for _, p := range w.engine.Grid(job.UID(id)).Fleet(w.now, site.Name).Pilots {
				if p.State != pilot.Ended || p.Tasks > 0 {
					s.Fatalf("the books of %s still have %+v", site.Name, p)
				}
			}
		}
	}
	if s.tell("after 48h"); !w.wake.IsZero() {
		s.Fatalf("with nothing to do, the engine asks to wake at %s", w.wake)
	}
}
