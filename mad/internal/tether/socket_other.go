//go:build !linux

package tether

import "syscall"

// limitResending leaves it to the system how long unacknowledged data are sent again.
func limitResending(_, _ string, _ syscall.RawConn) error { return nil }
