package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/chans"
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

func (a *agent) accept(ctx context.Context, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of file descriptors, most likely
			slog.Error("accept", "error", err)
			time.Sleep(time.Second)
			continue
		}
		go func() {
			defer conn.Close()
			if err := a.converse(ctx, conn); err != nil {
				slog.Warn("session", "error", err)
			}
		}()
	}
}

// converse holds one session with a daemon.
func (a *agent) converse(ctx context.Context, conn net.Conn) error {
	session, err := yamux.Server(conn, wire.Mux())
	if err != nil {
		return err
	}
	defer session.Close()
	impatient := time.AfterFunc(greeting, func() { _ = session.Close() })
	control, err := session.Accept()
	if err != nil {
		return err
	}
	requests := codec.NewReader(control)
	hello, err := codec.Next[wire.Hello](requests)
	if impatient.Stop(); err != nil {
		return err
	}
	outbox := wire.NewOutbox(control)
	defer outbox.Close()
	if hello.Version != wire.Version {
		wire.Send(outbox, wire.Welcome{Version: wire.Version})
		<-outbox.Close()
		return fmt.Errorf("the daemon speaks protocol %d, and this agent %d", hello.Version, wire.Version)
	}

	if !a.displace(session) {
		return errors.New("the agent is leaving")
	}
	a.turn.Lock()
	defer a.turn.Unlock()
	a.site.configure(hello.Settings)
	a.bearer.greet(hello)
	if hello.Settings.Batch != "" {
		a.batch.recover(ctx)
	} else {
		a.direct.recoverForeign(ctx)
	}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	a.relay.resume(watching, hello.Settings)
	a.welcome(outbox)

	go a.watchSite(watching, hello.Settings, outbox)
	go func() { _ = (&http.Server{Handler: a.routes(), ReadHeaderTimeout: greeting}).Serve(session) }()
	a.part(session, a.obey(ctx, requests))
	return nil
}

// displace makes session the current one. The one before, whose daemon may be
// gone without a word, is cut off, so that no stale request of its can arrive
// after the new one has been told how things stand.
func (a *agent) displace(session *yamux.Session) (admitted bool) {
	a.mu.Lock()
	before, admitted := a.session, !a.leaving
	a.session = session
	a.mu.Unlock()
	if before != nil {
		_ = before.Close() // it never fails
	}
	return admitted
}

func (a *agent) welcome(outbox *wire.Outbox) {
	a.mu.Lock()
	defer a.mu.Unlock()
	wire.Send(outbox, wire.Welcome{
		Version: wire.Version, Attempts: a.statuses(), Pilots: a.relay.roll(),
		TakesAhead: true, Freezes: true, Containers: true, Stages: true, Dittos: true, Fetches: true, Uploads: true, Reserves: true, Consoles: true, Vitals: true,
	})
	a.outbox = outbox
}

// obey carries out requests until the session ends, and reports whether the
// daemon said goodbye.
func (a *agent) obey(ctx context.Context, requests codec.Reader) (bye bool) {
	var ditto wire.Ditto
	for {
		r, err := codec.Next[wire.Request](requests)
		switch {
		case err != nil:
			return false
		case r.Bye:
			a.relay.obey(r)
			return true
		case r.Start != nil:
			a.start(ctx, ditto.Unpack(r.Start))
		case r.Credentials != nil:
			a.bearer.take(*r.Credentials)
		case !a.relay.obey(r):
			a.steer(ctx, r)
		}
	}
}

func (a *agent) part(session *yamux.Session, bye bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hangUp()
	if a.session != session {
		return
	}
	a.session, a.leaveAt = nil, time.Now().Add(linger)
	if bye {
		a.leaveAt = time.Now()
	}
	chans.Poke(a.idle)
}
