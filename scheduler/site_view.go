package scheduler

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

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

// Complaint says why the site takes no jobs, or returns "" if it does.
func (v SiteView) Complaint(now time.Time) string {
	left := job.Seconds((v.Until.Sub(now) + time.Second - 1) / time.Second)
	switch v.Health {
	case Connecting:
		return strings.TrimSuffix("the site has not answered yet: "+v.Trouble, ": ")
	case Down:
		if v.Step == "" {
			return "the site is down: " + v.Trouble
		}
		return fmt.Sprintf("the site is down: %s: %s", v.Step, v.Trouble)
	case NeedsLogin:
		return "the site needs a login: " + v.Trouble
	case Paused:
		return "the site is paused: " + v.Trouble
	case Unreachable:
		return v.Trouble
	case Banned:
		return fmt.Sprintf("the site is passed over for %s more after a failure: %s", left, v.Trouble)
	case Drained:
		return "the site is drained; gw site resume opens it again"
	case Full:
		return "the site takes no more jobs for now: " + v.Trouble
	case Up:
	}
	return ""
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
