package binding

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gridwright/gridwright/drmaa"
)

const timestampFormat = "[[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu]"

var (
	timestampPattern = regexp.MustCompile(`^(?:(?:(?:(\d\d)?(\d\d)/)?(\d\d?)/)?(\d\d?)\s+)?(\d\d?):(\d\d)(?::(\d\d))?(?:\s*([-+])(\d\d?):(\d\d))?$`)
	limitPattern     = regexp.MustCompile(`^(?:(?:(\d+):)?(\d+):)?(\d+)$`)
)

// absent stands for a field that a timestamp leaves out.
const absent = -1

// A timestamp is a time of day, with as much of a date as was given.
type timestamp struct {
	century, year, month, day int
	hour, minute, second      int
	// zone is nil for the local one.
	zone *time.Location
}

func parseTimestamp(value string) (timestamp, *drmaa.Error) {
	m := timestampPattern.FindStringSubmatch(value)
	if m == nil {
		return timestamp{}, badFormat("is not %s", timestampFormat)
	}
	field := func(i int) int {
		if n, err := strconv.Atoi(m[i]); err == nil {
			return n
		}
		return absent
	}
	t := timestamp{field(1), field(2), field(3), field(4), field(5), field(6), max(0, field(7)), nil}
	if sign, hours, minutes := m[8], field(9), field(10); sign != "" {
		if hours > 14 || minutes > 59 {
			return t, badValue("has an offset that no time zone has")
		}
		offset := 60 * (60*hours + minutes)
		if sign == "-" {
			offset = -offset
		}
		t.zone = time.FixedZone("", offset)
	}
	if t.hour > 23 || t.minute > 59 || t.second > 61 {
		return t, badValue("is not a time of day")
	}
	if t.next(time.Now()).IsZero() {
		return t, badValue("is not a date")
	}
	return t, nil
}

// parseDeadline does not guess at GridWay's form, a span after which nothing happens:
// its 1:30 is also a time of day, at which the standard has the job killed.
func parseDeadline(value string) (timestamp, *drmaa.Error) {
	t, err := parseTimestamp(value)
	if err != nil && limitPattern.MatchString(value) {
		err.Err = fmt.Errorf("%w; a deadline is when the job is killed, not a span as in GridWay", err.Err)
	}
	return t, err
}

// next returns the first instant that fits t and has not passed, or for a whole date
// the only one. It is zero if the calendar has no such day.
func (t timestamp) next(now time.Time) time.Time {
	if t.zone != nil {
		now = now.In(t.zone)
	}
	// No wait is longer than the eight years between two leap days.
	for ahead := range 9 {
		year, month, day := t.date(now, ahead)
		if time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Day() != day || month < time.January || month > time.December {
			continue
		}
		at := time.Date(year, month, day, t.hour, t.minute, t.second, 0, now.Location())
		if t.century != absent || !at.Before(now.Truncate(time.Second)) {
			return at
		}
	}
	return time.Time{}
}

// date completes t's date from now's, with the smallest unit that t leaves out moved ahead.
func (t timestamp) date(now time.Time, ahead int) (year int, month time.Month, day int) {
	year, month, day = now.Date()
	switch {
	case t.century != absent:
		return 100*t.century + t.year, time.Month(t.month), t.day
	case t.year != absent:
		return 100*(year/100+ahead) + t.year, time.Month(t.month), t.day
	case t.month != absent:
		return year + ahead, time.Month(t.month), t.day
	case t.day != absent:
		year, month, _ = time.Date(year, month+time.Month(ahead), 1, 0, 0, 0, 0, time.UTC).Date()
		return year, month, t.day
	}
	return time.Date(year, month, day+ahead, 0, 0, 0, 0, time.UTC).Date()
}

const maxLimit = 10 * 365 * 24 * time.Hour

// parseLimit reads [[h:]m:]s, in which minutes and seconds may pass 59.
func parseLimit(value string) (time.Duration, *drmaa.Error) {
	// Python's module makes n NUL bytes of the number n. To take that for no limit
	// would let the job run on.
	if value == "" {
		return 0, badFormat(`is not [[h:]m:]s; 0 means no limit, and Python's drmaa needs bytes such as b"90", as it loses a number`)
	}
	m := limitPattern.FindStringSubmatch(strings.TrimSpace(value))
	if m == nil {
		return 0, badFormat("is not [[h:]m:]s")
	}
	var seconds float64
	for _, digits := range m[1:] {
		n, _ := strconv.ParseFloat(digits, 64) // 0 if absent, infinite if vast
		seconds = 60*seconds + n
	}
	if seconds > maxLimit.Seconds() {
		return 0, badValue("is more than ten years")
	}
	return time.Duration(seconds) * time.Second, nil
}
