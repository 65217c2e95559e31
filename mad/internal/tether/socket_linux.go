package tether

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitResending ends a connection whose data go unacknowledged for silence. Keep-alives
// are not sent meanwhile, and the kernel would try for a quarter of an hour. Accepted
// sockets take the setting from their listener.
func limitResending(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		// A sandbox that lacks the option is no reason to go without the network.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(silence.Milliseconds()))
	})
}
