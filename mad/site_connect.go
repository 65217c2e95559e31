package mad

import (
	"cmp"
	"context"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/mad/internal/transport"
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
