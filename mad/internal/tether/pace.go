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
