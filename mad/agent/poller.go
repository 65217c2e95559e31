package agent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gridwright/gridwright/mad/internal/batch"
	"github.com/gridwright/gridwright/mad/internal/chans"
)

// hurryFactor is how much more often than the poll interval the batch system may
// be asked while a job's end is being confirmed.
const hurryFactor = 10

// A listing is one answer of the batch system about all our jobs.
type listing struct {
	// askedAt is when the question was put. The answer is at least that fresh.
	askedAt  time.Time
	byHandle map[batch.Handle]batch.Entry
	byName   map[string]batch.Entry
	// err is set if the latest question failed. The rest is then from before.
	err error
	// next is closed when there is a newer listing.
	next chan struct{}
}

// A poller asks the batch system for everybody who follows a job, and not at all
// when nobody does.
type poller struct {
	site *siteState
	wake chan struct{}

	mu        sync.Mutex
	followers int
	hurried   bool
	doomed    []batch.Handle
	latest    listing
}

func newPoller(ctx context.Context, site *siteState) *poller {
	p := &poller{site: site, wake: make(chan struct{}, 1), latest: listing{next: make(chan struct{})}}
	go p.loop(ctx)
	return p
}

func (p *poller) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	chans.Poke(p.wake)
}

func (p *poller) join()  { p.change(func() { p.followers++ }) }
func (p *poller) leave() { p.change(func() { p.followers-- }) }

// hurry asks for the next listing to come early.
func (p *poller) hurry() { p.change(func() { p.hurried = true }) }

// doom has a job cancelled before the next listing.
func (p *poller) doom(h batch.Handle) {
	p.change(func() {
		if p.hurried = true; !slices.Contains(p.doomed, h) {
			p.doomed = append(p.doomed, h)
		}
	})
}

func (p *poller) listing() listing {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

func (p *poller) loop(ctx context.Context) {
	var last time.Time
	var failures int
	for {
		var due <-chan time.Time
		if pause, wanted := p.pause(failures); wanted {
			due = time.After(time.Until(last.Add(pause)))
		}
		select {
		case <-p.wake:
			continue
		case <-ctx.Done():
			return
		case <-due:
		}
		if failures++; p.ask(ctx) == nil {
			failures = 0
		}
		last = time.Now()
	}
}

// pause returns the time to leave between the last question and the next.
func (p *poller) pause(failures int) (d time.Duration, wanted bool) {
	interval := p.site.current().PollInterval
	p.mu.Lock()
	defer p.mu.Unlock()
	if d = interval; p.hurried {
		d /= hurryFactor
	}
	return min(d<<min(failures, 10), max(interval, longestPause)), p.followers > 0
}

func (p *poller) ask(ctx context.Context) error {
	ready, err := p.site.await(ctx)
	if err != nil {
		return err
	}
	if ready.system == nil { // the site's driver was changed under its pilots
		return errors.ErrUnsupported
	}
	p.mu.Lock()
	doomed := p.doomed
	p.doomed, p.hurried = nil, false
	p.mu.Unlock()
	if len(doomed) > 0 {
		// Whoever finds their job still listed dooms it again.
		if err := ready.system.Cancel(ctx, doomed); err != nil {
			slog.Warn("cancel batch jobs", "error", err)
		}
	}
	now := listing{askedAt: time.Now(), byHandle: map[batch.Handle]batch.Entry{}, byName: map[string]batch.Entry{}}
	entries, err := ready.system.List(ctx)
	for _, e := range entries {
		now.byHandle[e.Handle], now.byName[e.Name] = e, e
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		now = p.latest
	}
	close(p.latest.next)
	now.err, now.next = err, make(chan struct{})
	p.latest = now
	return err
}
