package mad

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/mad/internal/wire"
)

// A site counts as down after maxSilence beats with no sign of life. The connection
// is given much longer, as cutting it would end the transfers of a site that is
// only slow.
const (
	beat       = 5 * time.Second
	maxSilence = 3
)

// A pulse is a connection that notes signs of life at its far end.
type pulse struct {
	io.ReadWriteCloser
	felt atomic.Bool
}

func (p *pulse) Read(b []byte) (int, error) {
	n, err := p.ReadWriteCloser.Read(b)
	p.felt.Store(true)
	return n, err
}

// Write counts bulk data, behind which a ping may wait long on a slow link. Buffers
// take short messages long after the far end has stopped reading.
func (p *pulse) Write(b []byte) (int, error) {
	const bulk = 16 << 10
	n, err := p.ReadWriteCloser.Write(b)
	if n >= bulk {
		p.felt.Store(true)
	}
	return n, err
}

// watchSilence shows the site as down for as long as its agent is silent, so that
// no more jobs go there. It counts beats and not time, which passes in a laptop's
// sleep too.
func (s *site) watchSilence(ctx context.Context, session *session) {
	silence := &host.Outage{Step: host.StepConnect, Message: fmt.Sprintf("its agent has not answered for over %s", maxSilence*beat)}
	for silent, beats := 0, time.Tick(beat); ; {
		select {
		case <-beats:
		case <-session.mux.CloseChan():
			return
		}
		if silent++; session.pulse.felt.Swap(false) {
			silent = 0
		}
		switch l := s.currentLink(); {
		case l.session != session:
		case silent == 1:
			go session.mux.Ping() //nolint:errcheck // the answer shows in the pulse
		case silent >= maxSilence && l.outage == nil:
			s.hear(ctx, wire.News{Outage: silence})
		case silent == 0 && l.outage == silence && l.host != nil:
			s.hear(ctx, wire.News{Host: l.host})
		}
	}
}
