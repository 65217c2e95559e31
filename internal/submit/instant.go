package submit

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/internal/job"
)

// instant is a flag for a point in time.
func instant(target *time.Time) pflag.Value {
	return Parsed(target, func(text string) (time.Time, error) { return parseInstant(text, time.Now()) })
}

// parseInstant reads a date with a time of day, a time of day alone, which is the
// next such time, or a span from now such as +90m. The zone is now's unless one is named.
func parseInstant(text string, now time.Time) (time.Time, error) {
	s := strings.ToUpper(strings.Join(strings.Fields(text), "T"))
	if span, ok := strings.CutPrefix(strings.TrimSpace(text), "+"); ok {
		seconds, err := job.ParseDuration(span)
		return now.Add(seconds.Duration()), err
	}
	for _, clock := range []string{"15:04", "15:04:05"} {
		if t, err := time.Parse(clock, s); err == nil {
			return next(t, now), nil
		}
		for _, zone := range []string{"", "Z07:00"} {
			// The zero time would mean that the flag was not given.
			if t, err := time.ParseInLocation(time.DateOnly+"T"+clock+zone, s, now.Location()); err == nil && !t.IsZero() {
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write it like 18:00, '2026-12-25 18:00', 2026-12-25T18:00:00Z or +90m", text)
}

// next returns the first time after now at which the wall clock reads as it does at clock.
func next(clock, now time.Time) time.Time {
	year, month, day := now.Date()
	hour, minute, second := clock.Clock()
	if today := time.Date(year, month, day, hour, minute, second, 0, now.Location()); today.After(now) {
		return today
	}
	return time.Date(year, month, day+1, hour, minute, second, 0, now.Location())
}
