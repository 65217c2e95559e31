package mad

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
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

// broken reports, after a request has failed, whether the connection has. The
// request may learn of that a moment before the multiplexer does.
func (s *session) broken() bool {
	select {
	case <-s.mux.CloseChan():
		return true
	case <-time.After(time.Second):
		return false
	}
}

// An agentError is the agent's own word that something failed. Any other error
// of a request is the connection's.
type agentError string

func (e agentError) Error() string { return string(e) }

// request calls one of the agent's routes. An error of the agent's comes from
// reading the answer, in place of its end.
func (s *session) request(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://agent"+path, body)
	if err != nil {
		return nil, err
	}
	var size int64
	switch body := body.(type) {
	case gaugedFile:
		size, req.ContentLength = body.size, body.size
	case *relayed:
		size = body.Size()
	}
	if method == http.MethodPut {
		req.Header.Set("Expect", "100-continue")
		req.Header.Set(wire.SizeHeader, strconv.FormatInt(size, 10))
	}
	resp, err := s.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, errors.Join(agentError("the agent answered "+resp.Status), resp.Body.Close())
	}
	return answer{resp}, nil
}

// ask is request for a short answer.
func (s *session) ask(ctx context.Context, method, path string, body io.Reader) (string, error) {
	r, err := s.request(ctx, method, path, body)
	if err != nil {
		return "", err
	}
	defer r.Close()
	const longest = 16 << 20 // far above a batch script
	text, err := io.ReadAll(io.LimitReader(r, longest+1))
	if len(text) > longest {
		return "", agentError("the agent's answer is too long")
	}
	return string(text), err
}

// A bulkStream takes a body of known length in large pieces. Each is a frame of the
// multiplexer, and costs several switches of thread at either end.
type bulkStream struct{ net.Conn }

func (s bulkStream) ReadFrom(r io.Reader) (int64, error) { return wire.Copy(s.Conn, r) }

func encoded[T any](v T) io.Reader { return bytes.NewReader(codec.Encode(v)) }

type answer struct{ resp *http.Response }

func (a answer) Close() error { return a.resp.Body.Close() }

func (a answer) Read(p []byte) (int, error) {
	n, err := a.resp.Body.Read(p)
	if said := a.resp.Trailer.Get(wire.ErrorTrailer); errors.Is(err, io.EOF) && said != "" {
		err = agentError(said)
	}
	return n, err
}

// transfer runs f when there is room for one more transfer.
func (s *session) transfer(ctx context.Context, f func() error) error {
	giveBack, err := take(ctx, s.transfers)
	if err != nil {
		return err
	}
	defer giveBack()
	return f()
}
