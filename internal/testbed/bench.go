package testbed

// Private returns nil if the only network is the private loopback, and otherwise
// the reason why it is not. A benchmark asks before it starts a server of its own.
func Private() error { return errExposed }
