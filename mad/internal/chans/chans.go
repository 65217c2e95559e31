// Package chans owns the three small selects that goroutines all over the drivers and
// the agent signal each other by.
package chans

import "time"

// Closed reports whether c has been closed. Nothing may ever be sent on it.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Poke wakes the reader of a channel with room for one, unless it is due to wake.
func Poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Sleep waits for d, and reports false if done is closed first.
func Sleep(done <-chan struct{}, d time.Duration) bool {
	select {
	case <-done:
		return false
	case <-time.After(d):
		return true
	}
}
