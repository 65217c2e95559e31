package tether

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gridwright/gridwright/internal/pilot"
)

// keepAlive has the kernel find a dead peer within silence.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: silence / 3, Interval: silence / 9, Count: 6}

// A socket is a line on the network.
type socket struct {
	*net.TCPConn
	hungUp  atomic.Bool
	reading sync.Mutex
}

func dialSocket(ctx context.Context, address netip.AddrPort) (*socket, error) {
	dialer := net.Dialer{KeepAliveConfig: keepAlive, Control: limitResending}
	tcp, err := dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, address)
	if err != nil {
		return nil, err
	}
	return &socket{TCPConn: tcp}, nil
}

func (s *socket) Link() pilot.Link { return pilot.Network }

func (s *socket) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.hungUp.Load() {
		return 0, net.ErrClosed
	}
	return s.TCPConn.Read(p)
}

// hangUp keeps the socket until the far end has closed too. A closed socket answers data
// with a reset, and drops what it has yet to send.
func (s *socket) hangUp() {
	s.hungUp.Store(true)
	_ = s.SetDeadline(time.Now()) // ends the reads and writes that wait
	_ = s.CloseWrite()
	go func() {
		defer s.Close()
		s.reading.Lock() // a read that waits must see that deadline before it is moved
		_ = s.SetReadDeadline(time.Now().Add(silence))
		s.reading.Unlock()
		_, _ = io.Copy(io.Discard, s.TCPConn)
	}()
}
