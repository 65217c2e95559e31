package scheduler

import (
	"time"

	"github.com/gridwright/gridwright/internal/host"
)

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

// Health returns that of one site, configured or not.
func (g *Grid) Health(now time.Time, name string) Health { return g.site(name).health(now) }
