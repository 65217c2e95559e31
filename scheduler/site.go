package scheduler

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

// firstAnswerGrace is how long ranked jobs wait for a site that has not yet
// answered. Without it, the quickest site to connect would get them all.
const firstAnswerGrace = 15 * time.Second

type link int

const (
	linkUnknown link = iota // the site is not in the configuration
	linkConnecting
	linkUp
	linkDown
)

type site struct {
	Terms
	configured   bool
	link         link
	awaitedUntil time.Time
	outage       host.Outage
	// outages counts the times that the site has gone down, and blinks those that we did not look.
	outages, blinks int
	host            host.Host
	queues          []*queue

	// usage is this user's, less the tasks in pilots, and all everybody's.
	usage usage
	all   *commons
	// loads outlive queues: after a restart, jobs are known before their queues.
	loads map[string]*load
	lores map[string]*lore
	// rate is the last that was measured, be it by an earlier connection, or 0.
	rate float64

	record
	past  past
	fleet fleet
}

// jobs counts all of the user's at the site.
func (s *site) jobs() int { return s.usage.jobs() + s.fleet.usage.jobs() }

// places yields the site's crews and then its own queues.
func (s *site) places(yield func(*queue) bool) {
	for _, q := range s.fleet.crews {
		if !yield(q) {
			return
		}
	}
	if q := s.fleet.prospect; q != nil && !yield(q) {
		return
	}
	for _, q := range s.queues {
		if !yield(q) {
			return
		}
	}
}

func (s *site) expect(now time.Time) {
	s.link, s.awaitedUntil, s.record = linkConnecting, now.Add(firstAnswerGrace), record{}
	s.fleet.pardon()
	s.claim()
}

func (s *site) awaited(now time.Time) bool {
	return s.health(now) == Connecting && now.Before(s.awaitedUntil)
}

// awaitsUser reports whether the site is out of reach until its user logs in, or renews a credential.
func (s *site) awaitsUser() bool {
	return s.link == linkDown && (s.outage.Step == host.StepLogin || s.outage.Step == host.StepCredential)
}

func (s *site) load(queue string) *load {
	l := s.loads[queue]
	if l == nil {
		l = &load{all: s.all.join(queue), window: firstWindow}
		s.loads[queue] = l
	}
	return l
}

// shed drops the books of the queues that have gone, and hold none of the user's jobs.
func (s *site) shed() {
	for name, l := range s.loads {
		if l.jobs() == 0 && s.host.Queue(name) == nil {
			delete(s.loads, name)
			s.all.leave(name)
		}
	}
	for name, l := range s.lores {
		crewed := slices.ContainsFunc(s.fleet.crews, func(q *queue) bool { return q.lore == l })
		if len(l.Waits) == 0 && l.Speed.Weight == 0 && l.attempts == 0 && s.host.Queue(name) == nil && !crewed {
			delete(s.lores, name)
		}
	}
}

// sees reports whether the site shares the directory with the submitter.
func (s *site) sees(dir string) bool {
	return slices.ContainsFunc(s.SharedPaths, func(root string) bool {
		rel, err := filepath.Rel(root, dir)
		return err == nil && filepath.IsLocal(rel)
	})
}

// apart reports whether shared_paths is no way to let jobs run in place at the site.
func (s *site) apart() bool { return s.Carried && len(s.SharedPaths) == 0 }

// mayConnect reports whether a client might reach a job at the site. The driver has the last
// word on that, but one that awaits a credential has said none, and the terms tell meanwhile.
func (s *site) mayConnect() bool { return s.host.NoConsole == "" && !s.Carried }
