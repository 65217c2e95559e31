package job

import (
	"fmt"
	"time"
)

// Earlier returns the earlier of two times, of which a zero one means never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Roughly words an estimate with no more digits than it deserves: 0.3s, 4m10s, 1h20m.
func Roughly(d time.Duration) string {
	grain := time.Second
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.2gs", d.Round(time.Second/10).Seconds())
	case d >= 10*time.Minute:
		grain = time.Minute
	}
	return Seconds(d.Round(grain) / time.Second).String()
}
