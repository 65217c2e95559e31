package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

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
