package mad

import (
	"context"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/vet"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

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
