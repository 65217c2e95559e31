package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/storage"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	// linger is how long an agent with no daemon and no processes waits for one.
	linger = time.Minute
	// greeting bounds the wait for a new connection's Hello.
	greeting = time.Minute
)

type agent struct {
	layout
	program string
	cache   *cache
	direct  *direct
	batch   *batcher
	carrier *carrier
	relay   *relay
	site    *siteState
	bearer  *bearer
	storage *storage.Client
	// idle is signalled when the agent may have lost its reason to stay.
	idle chan struct{}
	// untidy is signalled when what could not be cleaned up is worth another try.
	untidy chan struct{}

	// turn is held by the session whose requests are being read.
	turn sync.Mutex

	mu       sync.Mutex
	attempts map[job.Token]*attempt
	session  *yamux.Session
	outbox   *wire.Outbox // nil between sessions
	leaveAt  time.Time
	leaving  bool
}

// serve is the agent's life. Ending ctx cancels nothing on purpose: the
// successor finds the processes that were left, and reports them lost.
func serve(ctx context.Context, dir string) error {
	l, err := newLayout(dir)
	if err != nil {
		return err
	}
	// An agent that is leaving holds the lock a moment longer than its socket.
	patience, cancel := context.WithTimeout(ctx, greeting)
	defer cancel()
	lock := flock.New(l.ofNode("lock"))
	if _, err := lock.TryLockContext(patience, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()

	life := context.WithoutCancel(ctx)
	a, err := newAgent(life, l)
	if err != nil {
		return err
	}
	listener, err := home.Listen(ctx, l.ofNode("sock"))
	if err != nil {
		return err
	}
	go a.accept(life, listener)
	a.stay(ctx)
	err = errors.Join(listener.Close(), os.Remove(l.ofNode("sock")))
	a.carrier.close()
	a.relay.close()
	a.storage.Close()
	if a.count(func(*attempt) bool { return true }) == 0 && !a.relay.any(func(*ward) bool { return true }) {
		a.cache.sweep(time.Now().Add(job.MaxDuration.Duration()))
	}
	return err
}

// newRunner returns an agent that can only run tasks as its own children.
func newRunner(l layout) (*agent, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(l.ofNode("")), 0o700); err != nil {
		return nil, err
	}
	a := &agent{layout: l, program: program, site: newSiteState(), idle: make(chan struct{}, 1), attempts: map[job.Token]*attempt{}}
	a.bearer = newBearer(a)
	a.direct, err = newDirect(a)
	return a, err
}

func newAgent(ctx context.Context, l layout) (*agent, error) {
	a, err := newRunner(l)
	if err != nil {
		return nil, err
	}
	a.cache, a.leaveAt = &cache{dir: l.cache()}, time.Now().Add(linger)
	a.batch, a.carrier, a.relay = newBatcher(ctx, a), newCarrier(a), newRelay(ctx, a)
	a.storage = storage.New(storage.Options{Askpass: l.ofNode("askpass")})
	a.untidy = make(chan struct{}, 1)
	go a.tidy(ctx)
	return a, nil
}

// stay returns when the agent is of no more use.
func (a *agent) stay(ctx context.Context) {
	for {
		a.mu.Lock()
		alone, left := a.session == nil, time.Until(a.leaveAt)
		a.mu.Unlock()
		var timeout <-chan time.Time
		if alone && a.count((*attempt).needsAgent) == 0 && !a.relay.any((*ward).needsAgent) {
			if left <= 0 && a.direct.journal.behind() {
				left = spaceRetry
			}
			if left <= 0 && a.closeDoor() {
				return
			}
			timeout = time.After(left)
		}
		select {
		case <-a.idle:
		case <-timeout:
		case <-ctx.Done():
			return
		}
	}
}

// closeDoor refuses all later sessions, unless one has just begun. A task that was
// taken now would die with the agent.
func (a *agent) closeDoor() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.leaving = a.session == nil
	return a.leaving
}
