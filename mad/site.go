package mad

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/transport"
	"github.com/gridwright/gridwright/mad/internal/vet"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// The pauses between tries to connect. Centres ban addresses that knock too
// often, and sooner those that fail to log in.
const (
	firstPause   = time.Second
	longestPause = 2 * time.Minute
	refusedPause = 15 * time.Minute
	// A session that lasted this long has earned an immediate reconnection.
	steady = 5 * time.Second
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

// stayConnected holds one session after another, until the site is of no more use.
func (s *site) stayConnected() {
	for pause := time.Duration(0); ; {
		ctx, c, ok := s.nextTry()
		if !ok {
			return
		}
		if s.dozes() {
			pause = 0
			s.doze(ctx, c)
			continue
		}
		if c.OnDemand {
			go s.nodOff(ctx)
		}
		began := time.Now()
		lasted, outage := s.connect(ctx, c)
		switch login := s.wantsLogin(c, outage); {
		case ctx.Err() != nil:
			pause = 0
			continue
		case login != nil:
			pause = 0
			s.hear(ctx, wire.News{Outage: login})
			<-ctx.Done()
			continue
		case lasted && (pause == 0 || time.Since(began) > steady):
			s.set.Log.Info("connection lost", "site", s.name, "cause", outage.Message)
			pause = firstPause / 2
			continue
		case outage.Step == host.StepConnect && s.tryNewAddress():
			continue
		case outage.Step == host.StepStart && pause == 0:
			// An agent that was just leaving hangs up; its successor will not.
			pause = firstPause / 2
			continue
		case transport.Refused(outage):
			pause = refusedPause
			outage.Message += "; once `ssh " + c.SSH + "` works with no prompt, run: gw site check " + s.name
		default:
			pause = min(max(2*pause, firstPause), longestPause)
		}
		s.hear(ctx, wire.News{Outage: outage})
		select {
		case <-time.After(pause):
		case <-s.again:
		case <-ctx.Done():
		}
	}
}

// nextTry returns the context and the configuration of the next session.
func (s *site) nextTry() (ctx context.Context, c Site, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hangUp()
	if s.done() || s.set.life.Err() != nil {
		s.hangUp = nil
		return nil, c, false
	}
	s.link = link{}
	ctx, s.hangUp = context.WithCancel(s.set.life)
	return ctx, s.config, true
}

// connect holds one session until it ends, and says why it did. lasted is set if
// the agent had answered.
func (s *site) connect(ctx context.Context, c Site) (lasted bool, why *host.Outage) {
	if err := s.remember(c); err != nil {
		return false, &host.Outage{Step: host.StepConnect, Message: err.Error()}
	}
	session, welcome, outage := s.open(ctx, c)
	if outage != nil {
		return false, outage
	}
	if err := ctx.Err(); err != nil { // the attempts may be another agent's by now
		session.leave(s.parting(c))
		return false, &host.Outage{Step: host.StepConnect, Message: session.abort(err)}
	}
	s.reconcile(session, welcome)
	s.passCredentials() // they may have changed since the greeting
	s.hearPilots(cmp.Or(welcome.Pilots, &pilot.News{Whole: true, Unable: olderAgent}))
	go s.watchSilence(ctx, session)
	if session.older {
		go s.relieve(ctx)
	}
	defer s.change(func(l *link) { l.session, l.host = nil, nil })
	defer context.AfterFunc(ctx, func() { session.leave(s.parting(c)) })()
	for {
		news, err := session.next()
		if err != nil {
			return true, &host.Outage{Step: host.StepConnect, Message: session.abort(err)}
		}
		if news.Host != nil {
			news.Host.RoundTrip, news.Host.TakesAhead = session.roundTrip, welcome.TakesAhead
			news.Host.NoConsole = session.noConsole
			withdrawRuntimes(news.Host, welcome)
		}
		s.hear(ctx, news)
	}
}

// parting returns the last request of a session with the agent that c leads to. It is
// zero if another session will follow.
func (s *site) parting(c Site) wire.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done() || !sameAgent(c, s.config) {
		return wire.Request{Bye: true, Discharge: &job.PilotOrder{}}
	}
	return wire.Request{Bye: s.set.life.Err() != nil || s.drowsy() || s.dispensable()}
}

// reconcile learns what the agent knows of our attempts, and has it forget the
// others: they are over as far as the daemon is concerned.
func (s *site) reconcile(session *session, w wire.Welcome) {
	s.change(func(l *link) {
		l.session = session
		for _, a := range s.attempts {
			a.status = nil
		}
		for _, status := range w.Attempts {
			if a := s.attempts[status.Token]; a != nil {
				a.status = &status
			} else {
				session.send(wire.Request{Forget: status.Token})
			}
		}
	})
}

// hear takes news from the session whose context is ctx.
func (s *site) hear(ctx context.Context, n wire.News) {
	if n.Status != nil {
		s.hearStatus(n.Status)
		return
	}
	if n.Pilots != nil {
		s.hearPilots(n.Pilots)
		return
	}
	if err := vet.Site(s.name, n.Host, n.Outage); err != nil {
		n = wire.News{Outage: vet.Outage(err)}
	}
	s.change(func(l *link) {
		// After a hang-up the daemon awaits news of the new set-up, not the old.
		if ctx.Err() != nil {
			return
		}
		if n.Host != nil && s.next != nil {
			n = wire.News{Outage: &host.Outage{Step: host.StepSetup, Message: "its new driver, MADs, ssh or workdir applies once the jobs that it holds have ended"}}
		}
		if n.Outage != nil && (l.outage == nil || *l.outage != *n.Outage) {
			s.set.Log.Warn("site down", "site", s.name, "step", n.Outage.Step, "cause", n.Outage.Message)
		}
		if l.paused() {
			s.usedAt = time.Now()
		}
		if l.outage = n.Outage; n.Host != nil {
			n.Host.Rate, l.host = s.rate, n.Host
			s.warnOfExpiry(n.Host.Credential)
		}
		// Under the lock, so that this comes before any report that follows from it.
		s.set.Emit(Event{Site: s.name, Host: n.Host, Outage: n.Outage})
	})
}

// hearStatus has the agent forget an attempt that is over as far as the daemon is concerned.
// A pilot that was out of touch may tell of one long after the session has begun.
func (s *site) hearStatus(status *wire.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.attempts[status.Token]; a != nil {
		a.status = status
		chans.Poke(a.wake)
	} else if s.link.session != nil {
		s.link.session.send(wire.Request{Forget: status.Token})
	}
}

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
