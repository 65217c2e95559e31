package job

import "time"

// A Period is the span of the calendar after which a budget starts afresh.
type Period string

// The periods. A week starts on Monday.
const (
	Ever  Period = "never"
	Day   Period = "day"
	Week  Period = "week"
	Month Period = "month"
	Year  Period = "year"
)

// Periods lists every period.
var Periods = [...]Period{Ever, Day, Week, Month, Year}

// End returns when the period that holds t ends, in t's zone. It is zero for [Ever].
func (p Period) End(t time.Time) time.Time {
	year, month, day := t.Date()
	switch p {
	case Day:
		day++
	case Week:
		day += 7 - (int(t.Weekday())+6)%7
	case Month:
		month, day = month+1, 1
	case Year:
		year, month, day = year+1, time.January, 1
	default:
		return time.Time{}
	}
	return Dawn(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), t.Location())
}

// Dawn returns the start of a date in a zone, whose clocks may skip that midnight.
func Dawn(date time.Time, zone *time.Location) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	if t.Day() != date.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}
