package child

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/time/rate"

	"github.com/gridwright/gridwright/mad/internal/chans"
	"github.com/gridwright/gridwright/mad/internal/vet"
)

// Emit never waits, so the pace of a child's events is kept here, in bytes. One that goes
// faster is left unread, and its events pile up in its own memory.
const (
	newsRate  = 256 << 10
	newsBurst = maxNews
	// leastCost is what a small event counts for, and the most that a free report is let off.
	leastCost = 1 << 10
)

// converse sends the commands and takes the news, until the link fails or the child is to
// be killed. It closes conn.
func (s *Set) converse(conn io.ReadWriteCloser) (err error) {
	defer func() { err = cmp.Or(context.Cause(s.life), err) }()
	defer conn.Close()
	defer context.AfterFunc(s.life, func() { _ = conn.Close() })()
	config := muxConfig()
	config.StreamCloseTimeout = 2 * closePatience
	mux, err := yamux.Client(&muxGuard{ReadWriteCloser: conn, tripped: s.end}, config)
	if err != nil {
		return err
	}
	control, err := mux.OpenStream()
	if err != nil {
		return err
	}
	s.mux = mux
	close(s.linked)
	go func() {
		defer control.Close()
		_, _ = io.Copy(control, s.queued) // the child leaves at the end of its commands
	}()
	return s.listen(bufio.NewReaderSize(control, 64<<10))
}

func (s *Set) listen(r io.Reader) error {
	pace := rate.NewLimiter(newsRate, newsBurst)
	for s.life.Err() == nil {
		n, size, err := readFrame[news](r, maxNews)
		if err != nil {
			return err
		}
		free, err := s.hear(n)
		if err != nil {
			return err
		}
		if !free || size > leastCost {
			s.pause(pace.ReserveN(time.Now(), max(size, leastCost)).Delay())
		}
	}
	return s.life.Err()
}

func (s *Set) pause(d time.Duration) {
	if d > 0 {
		chans.Sleep(s.life.Done(), d)
	}
}

// hear passes an event on, if it is current. The drivers vet theirs in the same way, so one
// that fails here is not theirs.
func (s *Set) hear(n news) (free bool, err error) {
	s.mu.Lock()
	st, err := s.books.hear(n)
	s.mu.Unlock()
	switch {
	case err != nil || !st.current:
		return false, err
	case n.Report != nil:
		err = vet.Report(n.Report, st.stages)
	case n.Pilots != nil:
		err = vet.Pilots(n.Pilots)
	default:
		err = vet.Site(n.Site, n.Host, n.Outage)
	}
	if err == nil {
		s.options.Emit(n.Event)
	}
	return st.free, err
}

// hungUp reports whether err is the end of the link, and no verdict on what came by it.
func hungUp(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, yamux.ErrSessionShutdown, syscall.EPIPE, syscall.ECONNRESET},
		func(end error) bool { return errors.Is(err, end) })
}
