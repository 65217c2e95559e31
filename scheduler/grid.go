package scheduler

import (
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// Terms are what the configuration says about one user's use of a site.
type Terms struct {
	Name string
	// Batch is set if a batch system stands between us and the cores.
	Batch bool
	// MaxJobs caps all users' jobs at the site, and MaxQueued those of them that wait
	// there. OwnJobs and OwnQueued do the same for this user's. 0 is no cap.
	MaxJobs, MaxQueued int
	OwnJobs, OwnQueued int
	// Priority is the site's fixed priority.
	Priority int
	// SharedPaths are the directories that the site sees as the submitter does.
	SharedPaths []string
	// Carried is set if jobs travel to the site's nodes as files.
	Carried bool
	// Unreachable says why no driver has the site, if none has.
	Unreachable string
	Pilots      PilotTerms
}

// A Place is a queue at a site.
type Place struct {
	Site  string `json:"site"`
	Queue string `json:"queue"`
	// Pilot is set if the place is a pilot that the queue has started.
	Pilot job.PilotID `json:"pilot,omitempty"`
}

// A Grid is one user's picture of all sites.
type Grid struct {
	pool   *Pool
	sites  []*site // the configured ones, in their order
	byName map[string]*site
	// piloted holds those of sites that want or have pilots, so that the rest pay nothing for them.
	piloted []*site
	// layout holds the queues of sites, if laidOut is set.
	layout  []*queue
	laidOut bool
	// clock ticks at each change that may alter a match, which lets a class tell
	// whether what it cached is still good.
	clock stamp
	cycle cycle
	// roomy and early are kept from one pick to the next for their memory alone.
	roomy, early []candidate
	// Until hostsDue, more sites may yet be discovered.
	hostsDue time.Time

	lessons
}

type stamp uint64

func (g *Grid) tick() stamp {
	g.clock++
	return g.clock
}

// site returns the books of the named site. One that is not configured has them
// too, for the jobs that it still holds.
func (g *Grid) site(name string) *site {
	s := g.byName[name]
	if s == nil {
		s = &site{Terms: Terms{Name: name}, all: g.pool.site(name), loads: map[string]*load{}, lores: map[string]*lore{}}
		s.fleet = fleet{byID: map[job.PilotID]*flyer{}, byKind: map[kind]*queue{}, mostCrews: maxCrews}
		g.byName[name] = s
	}
	return s
}

// Configure sets the sites that may get jobs. A new one gets none until its
// first report.
func (g *Grid) Configure(now time.Time, terms []Terms) {
	sites := make([]*site, len(terms))
	for i, t := range terms {
		if sites[i] = g.site(t.Name); !sites[i].configured && t.Unreachable == "" {
			sites[i].expect(now)
		}
		if sites[i].Pilots != t.Pilots {
			sites[i].fleet.pardon()
		}
		sites[i].Terms = t
		g.replan(sites[i])
	}
	for _, s := range g.sites {
		s.configured = false
	}
	for _, s := range sites {
		s.configured = true
	}
	for _, s := range slices.Concat(g.sites, sites) {
		g.regroup(s)
	}
	g.sites, g.laidOut = sites, false
	g.findPiloted()
}

// queues returns those of the configured sites, in order. Numbering them afresh voids
// every cached match, and is put off so that a thousand first reports cost it once.
func (g *Grid) queues() []*queue {
	if g.laidOut {
		return g.layout
	}
	g.layout, g.laidOut = nil, true
	now := g.tick()
	for _, s := range g.sites {
		for q := range s.places {
			q.index, q.reshaped, q.touched = len(g.layout), now, now
			g.layout = append(g.layout, q)
		}
	}
	return g.layout
}

// Expect notes that the site is being set up afresh, and pardons its past.
func (g *Grid) Expect(now time.Time, name string) { g.site(name).expect(now) }

// Observe takes a site's description of itself.
func (g *Grid) Observe(h host.Host) {
	s := g.site(h.Name)
	if s.hasNewCredential(h.Credential) { // what the site held against the last may not count
		s.strikes, s.bannedUntil = 0, time.Time{}
	}
	if s.fleet.described = true; s.link != linkUp {
		s.link, s.fullUntil = linkUp, time.Time{}
		s.claim()
	}
	g.Describe(h)
}

// Describe takes what is known of a site, which says nothing of whether it answers.
func (g *Grid) Describe(h host.Host) {
	s := g.site(h.Name)
	s.host = h
	same := slices.EqualFunc(s.queues, h.Queues, func(q *queue, hq host.Queue) bool { return q.name == hq.Name })
	if !same {
		s.shed()
		s.queues = nil
		for _, hq := range h.Queues {
			s.queues = append(s.queues, newQueue(g, s, hq.Name))
		}
		g.laidOut = false
	}
	for i, q := range s.queues {
		scope := h.Scope(i)
		g.learnHost(q, scope)
		q.observe(scope, shapeOf(scope), h.Queues[i].Denied, g.tick())
	}
	g.replan(s)
}

// Described returns the site's latest description.
func (g *Grid) Described(name string) host.Host { return g.site(name).host }

// Lose notes that a site cannot be reached or set up. What it last said of
// itself is kept.
func (g *Grid) Lose(name string, outage host.Outage) {
	s := g.site(name)
	if s.link != linkDown || s.awaitsUser() {
		s.outages++
	}
	s.link, s.outage = linkDown, outage
	s.claim()
}

// Disconnect notes that no driver is in touch with any site any more.
func (g *Grid) Disconnect() {
	for _, s := range g.byName {
		s.link, s.outages = linkUnknown, s.outages+1
		s.fleet.groundAllBut(nil) // nobody would tell of their end
		g.regroup(s)
	}
}

// Reachable reports whether the site may still answer an order soon.
func (g *Grid) Reachable(name string) bool {
	link := g.site(name).link
	return link == linkUp || link == linkConnecting
}

// OutOfReach reports whether nothing can be learned of the site's jobs. That is
// not so if the agent answers and only its set-up or its batch system fails. The
// number differs from one outage to the next.
func (g *Grid) OutOfReach(name string) (outage int, out bool) {
	s := g.site(name)
	answers := s.outage.Step == host.StepSetup || s.outage.Step == host.StepDescribe
	return s.outages, s.link == linkUnknown || s.link == linkDown && !answers
}

// AwaitsUser reports whether the site is out of reach until its user logs in, or renews a credential.
func (g *Grid) AwaitsUser(name string) bool { return g.site(name).awaitsUser() }

// IsBatch reports whether a batch system stands between us and the site's cores.
func (g *Grid) IsBatch(name string) bool { return g.site(name).Batch }

// Doubt notes that a job has been taken back from a queue that did not start it. The job
// was queued at the given time.
func (g *Grid) Doubt(p Place, queuedAt time.Time) {
	if g.pool.policy.Learning && g.loreOf(p).stuck(queuedAt) {
		return
	}
	l := g.site(p.Site).load(p.Queue)
	l.doubted, l.window = true, max(1, l.window/2)
}

// Advance moves an attempt that takes r at p from one phase to another in the
// books. An attempt enters them from the empty phase.
func (g *Grid) Advance(p Place, r job.Resources, from, to job.Phase) {
	was, is := standingOf(from), standingOf(to)
	if was == is {
		return
	}
	s := g.site(p.Site)
	if was == absent {
		g.pool.sentTo = append(g.pool.sentTo, s.Name)
	}
	if p.Pilot != "" {
		s.advancePiloted(p.Pilot, r, was, is)
	} else {
		s.advanceQueued(p.Queue, r, was, is, to == job.PhaseEnded)
	}
	if len(s.fleet.live) > 0 && s.givenUp() {
		g.regroup(s)
	}
}

func (s *site) advanceQueued(queue string, r job.Resources, was, is standing, ended bool) {
	l := s.load(queue)
	for _, books := range [...]*usage{&s.usage, &l.usage, &s.all.usage, &l.all.usage} {
		books.move(r, was, is)
	}
	if l.all.changes++; was == waiting && !ended {
		l.doubted, l.window = false, min(l.window+1, max(firstWindow, s.MaxQueued))
	}
	if is == absent && (was == running || !ended) {
		// A job that leaves makes room under whatever limit the site has.
		s.fullUntil = time.Time{}
	}
}

// hosts returns what the configured sites have said of themselves.
func (g *Grid) hosts() []host.Host {
	var hosts []host.Host
	for _, s := range g.sites {
		if s.host.Name != "" {
			hosts = append(hosts, s.host)
		}
	}
	return hosts
}

// ExpectHosts notes whether a source of hosts has yet to give its first answer.
func (g *Grid) ExpectHosts(now time.Time, awaited bool) {
	if g.hostsDue = (time.Time{}); awaited {
		g.hostsDue = now.Add(firstAnswerGrace)
	}
}

// Settled reports whether every site and source has answered, or has had its time to.
func (g *Grid) Settled(now time.Time) bool {
	return !now.Before(g.hostsDue) && !slices.ContainsFunc(g.sites, func(s *site) bool { return s.awaited(now) })
}

// Wake returns the next time at which a site may gain room with no event to
// tell of it, or the zero time.
func (g *Grid) Wake(now time.Time) time.Time {
	var next time.Time
	consider := func(t time.Time) { next = soonest(now, next, t) }
	consider(g.hostsDue)
	for _, s := range g.piloted {
		consider(s.fleet.restUntil)
		consider(s.fleet.rested)
	}
	for _, s := range g.sites {
		consider(s.bannedUntil)
		consider(s.fullUntil)
		if s.link == linkConnecting {
			consider(s.awaitedUntil)
		}
		for _, r := range s.refusals {
			consider(r.until)
		}
	}
	return next
}

// soonest returns t if that is yet to come, and before next. A zero next is never.
func soonest(now, next, t time.Time) time.Time {
	if t.After(now) && (next.IsZero() || t.Before(next)) {
		return t
	}
	return next
}
