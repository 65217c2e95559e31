package tether

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gridwright/gridwright/internal/pilot"
)

// The kernel's clock cannot be faked, so this asks what it has been told.
func TestKernelGivesUpOnDeadPeers(t *testing.T) {
	s := newSite(t)
	near, far := s.connect(t, s.open(t, ""), pilot.Network)
	for end, c := range map[string]Conn{"pilot": near, "door": far} {
		raw, err := c.(*conn).line.(*socket).SyscallConn()
		must(t, err)
		must(t, raw.Control(func(fd uintptr) {
			get := func(level, option int) int {
				value, err := unix.GetsockoptInt(int(fd), level, option)
				must(t, err)
				return value
			}
			const tcp = unix.IPPROTO_TCP
			idle := time.Duration(get(tcp, unix.TCP_KEEPIDLE)+get(tcp, unix.TCP_KEEPCNT)*get(tcp, unix.TCP_KEEPINTVL)) * time.Second
			busy := time.Duration(get(tcp, unix.TCP_USER_TIMEOUT)) * time.Millisecond
			if get(unix.SOL_SOCKET, unix.SO_KEEPALIVE) == 0 || idle != silence || busy != silence {
				t.Errorf("the %s gives up after %v if idle and %v if not, want %v", end, idle, busy, silence)
			}
		}))
	}
}
