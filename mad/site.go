package mad

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A site keeps one connection to an agent, and holds the attempts sent there.
type site struct {
	set  *Set
	name string
	// again ends a pause between tries to connect.
	again chan struct{}

	mu sync.Mutex
	// config is in use. next, if set, takes its place once the attempts are over.
	config Site
	next   *Site
	// retired is set on a site that the configuration does not have.
	retired bool
	// checked is the user's leave for one connection in spite of earlier refusals.
	checked bool
	// hangUp ends the current session or the try at one. It is nil if the site
	// is not being kept connected.
	hangUp   context.CancelFunc
	link     link
	attempts map[job.Token]*attempt
	// nodes has the attributes of the pilots' nodes.
	nodes map[job.PilotID]host.Attributes
	// lastSent is the sent of the newest attempt.
	lastSent <-chan struct{}
	// usedAt is when it last had an attempt or a check.
	usedAt time.Time
	// reliefPause is zero until an older agent has been sent away.
	reliefPause time.Duration
	// rate is the smoothed speed of transfers, in bytes a second.
	rate float64

	// warned is the expiry of the credential that the log has last warned of.
	warned time.Time

	// moved counts the bytes of all transfers.
	moved atomic.Int64

	servers servers
}

// A link is how the connection to a site stands.
type link struct {
	// session is nil while there is no connection.
	session *session
	// host is nil until the session's agent has described the site.
	host *host.Host
	// outage is set if the latest news of the site was bad.
	outage *host.Outage
}

func newSite(set *Set, name string) *site {
	return &site{
		set: set, name: name, again: make(chan struct{}, 1), retired: true,
		attempts: map[job.Token]*attempt{}, nodes: map[job.PilotID]host.Attributes{},
	}
}

func (s *site) done() bool { return s.retired && len(s.attempts) == 0 }

func (s *site) leaveIfDone() {
	if len(s.attempts) == 0 && s.next != nil {
		s.config, s.next = *s.next, nil
		s.restart()
	} else if s.done() {
		s.restart()
	}
}

func (s *site) reconnect(checked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checked, s.usedAt = checked, time.Now()
	s.restart()
}

func (s *site) restart() {
	if s.hangUp != nil {
		s.hangUp()
	}
}

func (s *site) retryNow() { chans.Poke(s.again) }

// change alters the link, and wakes the attempts to see it.
func (s *site) change(f func(*link)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&s.link)
	for _, a := range s.attempts {
		chans.Poke(a.wake)
	}
}

// tell calls f on an attempt, if the site has it, and wakes the attempt.
func (s *site) tell(token job.Token, f func(*attempt)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.attempts[token]; a != nil {
		f(a)
		chans.Poke(a.wake)
	}
}

func (s *site) run(o job.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config.Site == "" && o.Work.Reached != "" {
		s.recall()
	}
	if s.rouse(); s.attempts[o.Token] == nil {
		a := newAttempt(s, o)
		s.attempts[o.Token], s.lastSent = a, a.sent
		s.set.tasks.Go(a.run)
	}
}

// forget drops an attempt, and returns it if the site had it. If the agent cannot
// be told now, it is at the next reconciliation.
func (s *site) forget(token job.Token) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.attempts[token]
	if a == nil {
		return nil
	}
	s.rouse()
	delete(s.attempts, token)
	a.abandon()
	if s.link.session != nil {
		s.link.session.send(wire.Request{Forget: token})
	}
	s.leaveIfDone()
	return a
}

func (s *site) currentLink() link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link
}

// relays reports whether a site that is down still reaches its pilots: only its batch
// system has stopped answering.
func (l link) relays() bool { return l.host != nil && l.outage.Step == host.StepDescribe }
