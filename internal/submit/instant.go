package submit

import (
	"fmt"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/job"
)

// An instant is a point in time, or a time of day that has yet to be given its date.
type instant struct {
	time.Time
	daily bool
}

// parseInstant reads a date with a time of day, a time of day alone, or a span from
// now such as +90m. The zone is now's unless one is named.
func parseInstant(text string, now time.Time) (instant, error) {
	if span, ok := strings.CutPrefix(strings.TrimSpace(text), "+"); ok {
		seconds, err := job.ParseDuration(span)
		return instant{Time: now.Add(seconds.Duration())}, err
	}
	s := strings.ToUpper(strings.Join(strings.Fields(text), "T"))
	for _, clock := range []string{"15:04", "15:04:05"} {
		if t, err := time.Parse(clock, s); err == nil {
			return instant{Time: t, daily: true}, nil
		}
		for _, zone := range []string{"", "Z07:00"} {
			// To the daemon, the zero time means that none was given.
			if t, err := time.ParseInLocation(time.DateOnly+"T"+clock+zone, s, now.Location()); err == nil && !t.IsZero() {
				return instant{Time: t}, nil
			}
		}
	}
	return instant{}, fmt.Errorf("%q is not a time; write it like 18:00, '2026-12-25 18:00', 2026-12-25T18:00:00Z or +90m", text)
}

// after returns the point in time. For a time of day that is the first one after start,
// in start's zone.
func (i instant) after(start time.Time) time.Time {
	if !i.daily {
		return i.Time
	}
	year, month, day := start.Date()
	hour, minute, second := i.Clock()
	if today := time.Date(year, month, day, hour, minute, second, 0, start.Location()); today.After(start) {
		return today
	}
	return time.Date(year, month, day+1, hour, minute, second, 0, start.Location())
}
