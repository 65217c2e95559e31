package agent

import (
	"context"
	"sync"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// longestPause bounds the back-off from a site's failing commands.
const longestPause = 5 * time.Minute

// readiness is what tasks need from a site that has been set up.
type readiness struct {
	env siteEnv
	// system is nil at a site with no batch system.
	system batch.System
	// remote is set if the site shares no files with the agent. One that MADs reach has a
	// build, and no system.
	remote batch.Passage
	build  build
}

// siteState holds the site's settings, and what came of them.
type siteState struct {
	mu       sync.Mutex
	settings wire.Settings
	ready    readiness
	// once is closed at the first set-up that works. Tasks then keep the last
	// good one while another is tried.
	once chan struct{}
}

func newSiteState() *siteState { return &siteState{once: make(chan struct{})} }

func (s *siteState) configure(settings wire.Settings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = settings
}

func (s *siteState) current() wire.Settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

func (s *siteState) set(r readiness) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = r
	if !chans.Closed(s.once) {
		close(s.once)
	}
}

func (s *siteState) await(ctx context.Context) (readiness, error) {
	select {
	case <-s.once:
	case <-ctx.Done():
		if !chans.Closed(s.once) {
			return readiness{}, ctx.Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ready, nil
}

// watchSite sets the site up, and then describes it to the daemon for as long as
// the session lasts.
func (a *agent) watchSite(ctx context.Context, s wire.Settings, outbox *wire.Outbox) {
	var describe describer
	var renewed <-chan struct{}
	// missed is set if a clean-up may have failed since the site last answered.
	for pause, missed := s.PollInterval, true; ; {
		var h host.Host
		var err error
		step := host.StepSetup
		if describe == nil {
			if describe, err = a.setUp(ctx, s); err == nil {
				a.relay.brief()
			}
			if err == nil && s.Endpoint != "" {
				describe, renewed = a.bearer.vouch(describe), a.bearer.changes(ctx)
			}
		}
		a.relay.muster()
		began := time.Now()
		if err == nil {
			step = host.StepDescribe
			h, err = describe(ctx)
		}
		if err == nil && missed && s.Endpoint != "" {
			chans.Poke(a.untidy)
		}
		if missed = err != nil; err == nil {
			pause = restAfter(time.Since(began), s.PollInterval)
			wire.Send(outbox, wire.News{Host: &h})
		} else {
			pause = min(2*pause, max(longestPause, s.PollInterval))
			wire.Send(outbox, wire.News{Outage: wire.OutageOf(step, err)})
		}
		select {
		case <-time.After(pause):
		case <-renewed:
			pause, missed = s.PollInterval, true
		case <-ctx.Done():
			return
		}
	}
}

// restAfter returns the pause after a description that has taken so long. One that is slow lists
// every node of a large cluster, and is to take up only a small part of its server's time.
func restAfter(took, interval time.Duration) time.Duration {
	const slow, rest = 5 * time.Second, 4
	if took < slow {
		return interval
	}
	return max(interval, min(rest*took, longestPause))
}

type describer func(context.Context) (host.Host, error)

func (a *agent) setUp(ctx context.Context, s wire.Settings) (describer, error) {
	switch {
	case s.ByRemote():
		return a.setUpRemote(ctx, s)
	case s.FileTransfer:
		return a.setUpFerry(ctx, s)
	}
	env, err := a.logIn(ctx, s.Setup)
	if err != nil {
		return nil, err
	}
	if s.Batch == "" {
		m := inspect(ctx, s, env)
		if err := ctx.Err(); err != nil { // the inspection was cut short, and may lack the GPUs
			return nil, err
		}
		a.direct.slots.resize(m.slots, m.gpus)
		a.site.set(readiness{env: env})
		return func(ctx context.Context) (host.Host, error) { return m.describe(ctx, s, a.root), nil }, nil
	}
	system, err := openSystem(s, env)
	if err != nil {
		return nil, err
	}
	a.site.set(readiness{env: env, system: system})
	return func(ctx context.Context) (host.Host, error) { return describeCluster(ctx, s, a.root, system, env) }, nil
}

func openSystem(s wire.Settings, env siteEnv) (batch.System, error) {
	return batch.New(s.Batch, batch.Settings{Env: env.forTools(s), Options: s.SubmitOptions, Drop: s.DropDirectives, Queues: s.Queues, Reservation: s.Reservation})
}
