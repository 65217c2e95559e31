package mad

import (
	"context"
	"os"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/credential"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A grid's directory lists hundreds of hosts, and a user's jobs go to few of them. So such a
// site dozes: it has no agent and is asked nothing, and its source's word on it stands. A job or
// a check wakes it. If it then proves to be down, the job comes back at no cost.

const (
	// wakefulPolls is for how many poll intervals a site stays connected after its last job.
	wakefulPolls = 60
	// dozingPace is how often a site that dozes looks at the user's credential.
	dozingPace = 5 * credential.Pace
)

// wakefulFor returns how much longer the site is to stay connected, if no job comes. It is
// called with the lock held.
func (s *site) wakefulFor() time.Duration {
	span := wakefulPolls * s.config.PollInterval
	if !s.config.OnDemand || len(s.attempts) > 0 || s.link.paused() {
		return span
	}
	return span - time.Since(s.usedAt)
}

// paused reports whether an agent waits for a credential. It may have yet to clean up at its site.
func (l link) paused() bool {
	return l.session != nil && l.outage != nil && l.outage.Step == host.StepCredential
}

func (s *site) drowsy() bool { return s.config.OnDemand && s.wakefulFor() <= 0 }

func (s *site) dozes() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drowsy()
}

// rouse notes a use of the site. It is called with the lock held.
func (s *site) rouse() {
	if s.drowsy() {
		s.restart()
	}
	s.usedAt = time.Now()
}

// doze tells of the site as up for as long as the user has a credential for it, until ctx ends.
func (s *site) doze(ctx context.Context, c Site) {
	wallet := credential.NewWallet(credential.Terms{})
	for said := ""; ; {
		wallet.Set(c.Terms(credential.User{Home: os.Getenv("HOME"), Env: s.set.credentialsFor(c)}))
		switch held, err := wallet.Ready(); {
		case err != nil && said != err.Error():
			said = err.Error()
			s.hear(ctx, wire.News{Outage: wire.OutageOf(host.StepCredential, err)})
		case err == nil && said != string(held.Version):
			said = string(held.Version)
			s.hear(ctx, wire.News{Host: &host.Host{Name: s.name, NoConsole: whyNoConsole(c.Settings, wire.Welcome{}), Credential: held.Summary()}})
		}
		select {
		case <-time.After(dozingPace):
		case <-s.again:
		case <-ctx.Done():
			return
		}
	}
}

// nodOff ends a try at the site, whose context is ctx, once it has long had no job.
func (s *site) nodOff(ctx context.Context) {
	for {
		s.mu.Lock()
		left := s.wakefulFor()
		if left <= 0 && ctx.Err() == nil {
			s.restart()
		}
		s.mu.Unlock()
		if !chans.Sleep(ctx.Done(), left) {
			return
		}
	}
}
