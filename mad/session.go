package mad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/gridwright/gridwright/internal/codec"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/mad/internal/flight"
	"github.com/gridwright/gridwright/mad/internal/stage"
	"github.com/gridwright/gridwright/mad/internal/transport"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

const (
	greetingTimeout = 2 * time.Minute
	// partingTime is how long a hang-up waits for an agent to hear of it.
	partingTime = 2 * time.Second
	// maxTransfers bounds the files on their way to or from one site at once.
	maxTransfers = 16
)

// A session is one connection to an agent.
type session struct {
	conn   transport.Conn
	pulse  *pulse
	mux    *yamux.Session
	outbox *wire.Outbox
	news   codec.Reader
	http   *http.Client
	// roundTrip is measured once, before any work can queue ahead of the ping.
	roundTrip time.Duration
	// freezes is set if the agent can suspend a program.
	freezes bool
	// stages is set if it can run a workflow's.
	stages bool
	// readsURLs is set if it can fetch an input, and elsewhere if it is on another machine.
	readsURLs, elsewhere bool
	// writesURLs is set if it can upload an attempt's files.
	writesURLs bool
	// trespasses is set if it would run jobs outside the site's reservation.
	trespasses bool
	// older is set if it lacks the latest ability of this release's.
	older bool
	// noConsole says why no client can reach its jobs, if none can.
	noConsole string
	// ditto is nil unless it has one too. The site's mutex guards it.
	ditto *wire.Ditto

	transfers chan struct{}
	uploads   flight.Group[wire.Hash]
	// unhashed are the uploads of large files, by their paths.
	unhashed flight.Group[string]
	// firstFetches settle what an entry by URL holds, and fetches are for content that is known.
	firstFetches flight.Group[*stage.Snapshot]
	fetches      flight.Group[job.URL]
}

// openSession connects to an agent and greets it. Its errors are [*host.Outage]s.
func openSession(ctx context.Context, programs *transport.Programs, t transport.Target, hello wire.Hello) (*session, wire.Welcome, error) {
	if t.SSH == "" {
		// An agent that was started must be greeted to hear a goodbye, or it lingers.
		lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(partingTime, cancel) })()
		ctx = lasting
	}
	conn, err := transport.Dial(ctx, programs, t)
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	s := &session{conn: conn, elsewhere: t.SSH != "", pulse: &pulse{ReadWriteCloser: conn}, transfers: make(chan struct{}, maxTransfers)}
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	welcome, err := s.greet(hello)
	if err != nil {
		return nil, welcome, &host.Outage{Step: host.StepStart, Message: s.abort(err)}
	}
	if welcome.Version != wire.Version {
		s.abort(io.EOF)
		return nil, welcome, &host.Outage{Step: host.StepStart, Message: fmt.Sprintf(
			"the agent that runs there speaks protocol %d, and this daemon %d; it leaves once its jobs have ended", welcome.Version, wire.Version)}
	}
	return s, welcome, nil
}

func (s *session) greet(hello wire.Hello) (w wire.Welcome, err error) {
	if s.mux, err = yamux.Client(s.pulse, wire.Mux()); err != nil {
		return w, err
	}
	control, err := s.mux.Open()
	if err != nil {
		return w, err
	}
	s.outbox, s.news = wire.NewOutbox(control), codec.NewReader(control)
	s.http = &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			stream, err := s.mux.Open()
			return bulkStream{stream}, err
		},
		DisableCompression:    true,
		MaxIdleConnsPerHost:   maxTransfers,
		ExpectContinueTimeout: time.Minute,
		WriteBufferSize:       64 << 10,
	}}
	wire.Send(s.outbox, hello)
	if w, err = codec.Next[wire.Welcome](s.news); err == nil && w.Version == wire.Version {
		if s.freezes, s.stages = w.Freezes, w.Stages; w.Dittos {
			s.ditto = new(wire.Ditto)
		}
		s.readsURLs, s.writesURLs = w.Fetches, w.Uploads
		s.trespasses = hello.Settings.Reservation != "" && !w.Reserves
		s.noConsole, s.older = whyNoConsole(hello.Settings, w), !w.Vitals
		s.roundTrip, err = s.mux.Ping()
	}
	return w, err
}

func (s *session) send(r wire.Request) { wire.Send(s.outbox, r) }

// start is called with the site's lock held.
func (s *session) start(task *wire.Task) {
	if s.ditto != nil {
		task = s.ditto.Pack(task)
	}
	s.send(wire.Request{Start: task})
}

func (s *session) next() (wire.News, error) { return codec.Next[wire.News](s.news) }

// leave ends the session after what has been sent. The agent hangs up when it
// has read that, unless the link is dead.
func (s *session) leave(last wire.Request) {
	if last.Bye {
		s.send(last)
	}
	s.outbox.Close()
	select {
	case <-s.mux.CloseChan():
	case <-time.After(partingTime):
		_ = s.mux.Close()
	}
}

// abort closes a session that has failed with err, and says why it did.
func (s *session) abort(err error) string {
	if s.outbox != nil {
		s.outbox.Close()
	}
	_ = s.conn.Close() // which ends the multiplexer
	if errors.Is(err, io.EOF) {
		err = errors.New("the agent hung up")
	}
	return cmp.Or(s.conn.Complaint(), err.Error())
}

var errNotConnected = errors.New("the site is not connected")
