package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
)

// The accounts lie between the start of 1970 and the last second that RFC 3339 can write.
const (
	lastEpoch = 253_402_300_799
	maxAgo    = 1_000_000
)

// accountable returns the nearest time to t that the accounts could have.
func accountable(t time.Time) time.Time { return time.Unix(min(max(t.Unix(), 0), lastEpoch), 0) }

// ago is a flag for so many days, weeks or months before now.
func ago(target *time.Time, before func(n int) time.Time) pflag.Value {
	return submit.Parsed(target, func(text string) (time.Time, error) {
		n, ok := submit.ParseNumber(strings.TrimSpace(text))
		if !ok || n < 1 || n > maxAgo {
			return time.Time{}, fmt.Errorf("%q is not a whole number from 1 to %d", text, maxAgo)
		}
		return accountable(before(int(n))), nil
	})
}

// monthsBefore goes back to the same day of an earlier month, or to its last if it is shorter.
func monthsBefore(t time.Time, months int) time.Time {
	earlier := t.AddDate(0, -months, 0)
	if earlier.Day() != t.Day() {
		return earlier.AddDate(0, 0, -earlier.Day())
	}
	return earlier
}

func parseEpoch(text string) (time.Time, error) {
	n, ok := submit.ParseNumber(strings.TrimSpace(text))
	if !ok || n > lastEpoch {
		return time.Time{}, fmt.Errorf("%q is not a time in seconds since 1970, as date +%%s gives it", text)
	}
	return time.Unix(n, 0), nil
}

// A stretch is a day, a month or a year, or an instant, which ends where it starts.
type stretch struct{ start, end time.Time }

// bound is a flag for one end of a stretch.
func bound(target *time.Time, end func(stretch) time.Time) pflag.Value {
	return submit.Parsed(target, func(text string) (time.Time, error) {
		s, err := parseStretch(dated(text, time.Now()), time.Local)
		return accountable(end(s)), err
	})
}

// dated replaces the name of a day by its date.
func dated(text string, now time.Time) string {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "today":
		return now.Format(time.DateOnly)
	case "yesterday":
		return time.Date(now.Year(), now.Month(), now.Day()-1, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return text
}

func parseStretch(text string, zone *time.Location) (stretch, error) {
	written := strings.ToUpper(strings.Join(strings.Fields(text), "T"))
	for _, form := range []struct {
		layout              string
		years, months, days int
	}{{"2006", 1, 0, 0}, {"2006-1", 0, 1, 0}, {"2006-1-2", 0, 0, 1}} {
		if date, err := time.Parse(form.layout, written); err == nil {
			return stretch{job.Dawn(date, zone), job.Dawn(date.AddDate(form.years, form.months, form.days), zone)}, nil
		}
	}
	for _, clock := range []string{"15:04", "15:04:05", "15:04Z07:00", "15:04:05Z07:00"} {
		if t, err := time.ParseInLocation("2006-1-2T"+clock, written, zone); err == nil {
			return stretch{t, t}, nil
		}
	}
	return stretch{}, fmt.Errorf("%q is not a date; write it like 2030-01-31, 2030-01, 2030, '2030-01-31 18:00' or today", text)
}

// zoneName turns the name of [time.Local], which may stand for a file, into one that
// another machine knows. It is empty, for the daemon's own zone, if the file's path tells none.
func zoneName(local string) string {
	if local == "Local" {
		local = "/etc/localtime"
	}
	if !filepath.IsAbs(local) {
		return local
	}
	path, _ := filepath.EvalSymlinks(local)
	_, name, _ := strings.Cut(path, "/zoneinfo/")
	return name
}
