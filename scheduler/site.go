package scheduler

import (
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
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

// A standing is what an attempt's phase means for the books.
type standing int

const (
	absent standing = iota
	waiting
	running
)

func standingOf(p job.Phase) standing {
	switch p {
	case job.PhaseStageIn, job.PhaseQueued:
		return waiting
	case job.PhaseRunning:
		return running
	default:
		return absent
	}
}

// usage is what our jobs take at a site or in one of its queues.
type usage struct {
	waiting, running int
	cores, gpus      int
	memory           job.Megabytes
}

func (u *usage) jobs() int { return u.waiting + u.running }

func (u *usage) add(s standing, r job.Resources, sign int) {
	switch s {
	case absent:
		return
	case waiting:
		u.waiting += sign
	case running:
		u.running += sign
	}
	u.cores += sign * r.Cores
	u.gpus += sign * r.GPUs
	u.memory += job.Megabytes(sign) * r.Memory
}

// move takes a job that takes r from one standing to another.
func (u *usage) move(r job.Resources, was, is standing) {
	u.add(was, r, -1)
	u.add(is, r, +1)
}

// join adds another's figures, or takes them away.
func (u *usage) join(other usage, sign int) {
	u.waiting, u.running = u.waiting+sign*other.waiting, u.running+sign*other.running
	u.cores, u.gpus, u.memory = u.cores+sign*other.cores, u.gpus+sign*other.gpus, u.memory+job.Megabytes(sign)*other.memory
}

// firstWindow is how many jobs may at first wait in a queue that shows no idle
// cores. A busy cluster never shows any, so the only way in is to stand in
// line; the window grows as those jobs start.
const firstWindow = 2

// A load is one user's jobs in a queue.
type load struct {
	usage
	all    *crowd
	window int
	// doubted is set from when a job is taken back until one starts. A queue that
	// starts nothing may still report idle cores.
	doubted bool
	pace    pace
}

// A Health says whether a site takes jobs.
type Health string

// The states of a site.
const (
	Connecting Health = "connecting"
	Up         Health = "up"
	Full       Health = "full"
	Banned     Health = "banned"
	Drained    Health = "drained"
	Down       Health = "down"
	// NeedsLogin is Down until the user logs in.
	NeedsLogin Health = "needs login"
	// Paused is Down until the user has a proxy or a token that holds.
	Paused Health = "paused"
	// Unreachable is a host that is only known of.
	Unreachable Health = "unreachable"
)

// Out reports whether the site's driver has said that it cannot be used.
func (h Health) Out() bool { return h == Down || h == NeedsLogin || h == Paused }

// Health returns that of one site, configured or not.
func (g *Grid) Health(now time.Time, name string) Health { return g.site(name).health(now) }

func (s *site) health(now time.Time) Health {
	// A host that has lost its rule still takes logins, to hand in its jobs.
	handingIn := s.jobs() > 0 && (s.awaitsUser() || s.link == linkConnecting)
	switch {
	case s.Unreachable != "" && !handingIn:
		return Unreachable
	case s.link == linkConnecting:
		return Connecting
	case s.awaitsUser() && s.outage.Step == host.StepCredential:
		return Paused
	case s.awaitsUser():
		return NeedsLogin
	case s.link != linkUp:
		return Down
	case s.all.drained:
		return Drained
	case now.Before(s.bannedUntil):
		return Banned
	case now.Before(s.fullUntil):
		return Full
	}
	return Up
}

// A SiteView is a site as users are shown it.
type SiteView struct {
	Name   string
	Health Health
	// Trouble is the site's latest, and Step where it struck if the site is down.
	Trouble string
	Step    host.Step
	// Until is when a full or banned site is tried again.
	Until      time.Time
	Attributes host.Attributes
	Queues     []QueueView
	// These count all users' jobs, and Own this user's.
	Waiting, Running, Cores int
	Own                     int
	// Pilots is the sum of the user's pilots, and PilotTrouble as in their [FleetView].
	Pilots       FleetSum
	PilotTrouble string
	// Credential is the one that a grid site was last reached by, unless it is paused.
	Credential *host.Credential
}

// A QueueView is one queue of a [SiteView].
type QueueView struct {
	host.Queue
	Slots, Free int
	// Measured is as in [Learned].
	Measured bool

	queue *queue
}

// AllAttributes returns the queue's own, and those that were learned of it. It reads the grid.
func (v QueueView) AllAttributes() host.Attributes {
	all := make(host.Attributes, len(v.Attributes)+len(host.Learned))
	maps.Copy(all, v.Attributes)
	v.queue.addLearned(all)
	return all
}

// Sites describes the configured sites.
func (g *Grid) Sites(now time.Time) []SiteView {
	views := make([]SiteView, len(g.sites))
	for i, s := range g.sites {
		views[i] = s.view(now)
	}
	return views
}

// Site describes one site, configured or not.
func (g *Grid) Site(now time.Time, name string) SiteView { return g.site(name).view(now) }

func (s *site) view(now time.Time) SiteView {
	v := SiteView{
		Name:         s.Name,
		Health:       s.health(now),
		Trouble:      s.trouble,
		Attributes:   s.host.Attributes,
		Waiting:      s.all.waiting + s.all.piloted.waiting,
		Running:      s.all.running + s.all.piloted.running,
		Cores:        s.all.cores + s.all.piloted.cores,
		Own:          s.jobs(),
		Pilots:       s.fleet.sum(),
		PilotTrouble: s.pilotTrouble(),
	}
	switch {
	case s.link == linkUnknown && v.Health != Unreachable:
		v.Trouble = "it is not in the configuration"
	case v.Health == Connecting && !s.awaited(now):
		v.Trouble = "its login, the login profile or the setup lines are slow"
	case v.Health == Unreachable:
		v.Trouble = s.Unreachable
	case v.Health.Out():
		v.Trouble, v.Step = s.outage.Message, s.outage.Step
	case v.Health == Banned:
		v.Until = s.bannedUntil
	case v.Health == Full:
		v.Until = s.fullUntil
	}
	if v.Health != Paused {
		v.Credential = s.host.Credential
	}
	for _, p := range s.fleet.live {
		v.Cores -= p.usage.cores - p.coresInUse()
	}
	for i, q := range s.queues {
		v.Cores -= q.load.all.cores - q.coresInUse()
		v.Queues = append(v.Queues, QueueView{Queue: s.host.Queues[i], Slots: q.shape.cores, Free: q.free(), Measured: q.lore.measured(now), queue: q})
	}
	return v
}
