package tether

import "time"

// The bounds on the time between two looks at the shared file system.
const (
	quickest = 2 * time.Millisecond
	slowest  = time.Second
)

// pace returns how long to wait before the next look, given when something last happened.
// A wait is so made longer by an eighth at most, and a long one costs little.
func pace(since time.Time) time.Duration {
	return min(max(time.Since(since)/8, quickest), slowest)
}

// sleep waits for d, and reports false if done is closed first.
func sleep(done <-chan struct{}, d time.Duration) bool {
	select {
	case <-done:
		return false
	case <-time.After(d):
		return true
	}
}
