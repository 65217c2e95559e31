package testbed

import (
	"bytes"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"
)

// Delayed returns options that stand in for h.Options. They reach the host with
// no jump, through a relay that adds roundTrip and does not limit the bandwidth.
func (h *SSHHost) Delayed(t testing.TB, roundTrip time.Duration) []string {
	t.Helper()
	port := relay(t, h.target.port, roundTrip/2)
	return slices.Concat(h.Options, []string{"-o", "ProxyJump=none", "-p", strconv.Itoa(port)})
}

// relay returns a port that leads to target, with a delay each way. Unlike netem
// it needs nothing of the kernel.
func relay(t testing.TB, target int, delay time.Duration) (port int) {
	t.Helper()
	loopback, port := net.IPv4(127, 0, 0, 1), newPort()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: port})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: loopback, Port: target})
			if err != nil {
				_ = near.Close()
				continue
			}
			go forward(near, far, delay)
			go forward(far, near, delay)
		}
	}()
	return port
}

// forward writes what it reads a delay later, and closes to when from has ended.
// It reads on meanwhile, so delays overlap as they do on a wire.
func forward(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 1<<14)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			wire <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction sees the failure, and closes from
	}
}
