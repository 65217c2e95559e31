package tether

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gridwright/gridwright/internal/pilot"
	"github.com/gridwright/gridwright/internal/testbed"
)

// listenAhead returns a listener whose address comes first in d's door file.
func (s site) listenAhead(t *testing.T, d *Door) *net.TCPListener {
	t.Helper()
	needNetwork(t)
	l, addresses, err := listenOn(t.Context(), "127.0.0.1")
	must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	must(t, notice{d.notice.Nonce, slices.Concat(addresses, d.notice.Addresses)}.post(s.dir))
	return l
}

func reach(t *testing.T, d *Door) *socket {
	t.Helper()
	s, err := dialSocket(t.Context(), d.notice.Addresses[0])
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	must(t, s.SetDeadline(time.Now().Add(silence/2)))
	return s
}

// outsider returns the greeting that another site's secret gives for d. It believes anybody.
func outsider(t *testing.T, d *Door) *greeting {
	t.Helper()
	g, err := newGreeting(secret{1}, d.notice.Nonce)
	must(t, err)
	g.config.VerifyConnection = nil
	return g
}

func wantDropped(t *testing.T, r io.Reader) {
	t.Helper()
	if got, err := io.ReadAll(r); len(got) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the stranger read %q and %v, want to be dropped without a word", got, err)
	}
}

func TestStrangersGetNothing(t *testing.T) {
	t.Parallel()
	// overheard gives the password, and then tries TLS.
	overheard := func(t *testing.T, d *Door, s *socket, config *tls.Config) io.Reader {
		must(t, d.greeting.call(t.Context(), s))
		c := tls.Client(s, config)
		_ = c.HandshakeContext(t.Context())
		return c
	}
	for name, stranger := range map[string]func(*testing.T, *Door, *socket) io.Reader{
		"silence": func(_ *testing.T, _ *Door, s *socket) io.Reader { return s },
		"plain bytes": func(_ *testing.T, _ *Door, s *socket) io.Reader {
			_, _ = io.WriteString(s, strings.Repeat("hello\n", 100))
			return s
		},
		"another site's password": func(t *testing.T, d *Door, s *socket) io.Reader {
			_, _ = s.Write(outsider(t, d).pilotSays)
			return s
		},
		"another site's key": func(t *testing.T, d *Door, s *socket) io.Reader {
			return overheard(t, d, s, outsider(t, d).config)
		},
		"no certificate": func(t *testing.T, d *Door, s *socket) io.Reader {
			return overheard(t, d, s, &tls.Config{InsecureSkipVerify: true})
		},
		"the certificate without its key": func(t *testing.T, d *Door, s *socket) io.Reader {
			config := outsider(t, d).config
			config.Certificates[0].Certificate = d.greeting.config.Certificates[0].Certificate
			return overheard(t, d, s, config)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			d := s.open(t, "127.0.0.1")
			wantDropped(t, stranger(t, d, reach(t, d)))
			s.connect(t, d, pilot.Network) // the first to be accepted is this one
		})
	}
}

func TestIdlersDoNotKeepPilotsOut(t *testing.T) {
	s := newSite(t)
	d := s.open(t, "127.0.0.1")
	first := reach(t, d)
	must(t, d.greeting.call(t.Context(), first))
	testbed.Eventually(t, "the first idler is in the lobby", func() bool { return d.unproven.count() == 1 })
	for range lobbySize {
		must(t, d.greeting.call(t.Context(), reach(t, d)))
	}
	for range lobbySize + 10 {
		reach(t, d)
	}
	s.connect(t, d, pilot.Network)
	wantDropped(t, first) // well before its time is up
	if n := d.unheard.count(); n > lobbySize {
		t.Errorf("%d silent callers are kept", n)
	}
}

func (l *lobby) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.waiting.Len()
}

func TestPilotTellsAFalseDoorNothing(t *testing.T) {
	t.Parallel()
	for _, overheard := range []bool{false, true} {
		s := newSite(t)
		d := s.open(t, "none")
		l, g := s.listenAhead(t, d), outsider(t, d)
		g.pilotSays = d.greeting.pilotSays
		if overheard {
			g.doorSays = d.greeting.doorSays
		}
		posed := start(func() (*conn, error) {
			tcp, err := l.AcceptTCP()
			if err != nil {
				return nil, err
			}
			line := &socket{TCPConn: tcp}
			if err := g.answer(context.Background(), line); err != nil {
				return nil, err
			}
			return g.secure(context.Background(), line, tls.Server)
		})
		s.connect(t, d, pilot.Files)
		if _, err := posed(); err == nil {
			t.Errorf("the pilot shook hands with a false door (password overheard: %t)", overheard)
		}
	}
}
