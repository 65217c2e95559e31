// Package tell owns how the API's jobs, workflows and sites are put to a reader, in words
// and in pictures, so that the commands and the dashboard say the same. What it returns may
// hold users' text, which the caller makes safe for its medium.
package tell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

// Plural counts a regular noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Moment gives an instant in local time, with the date unless that is today's.
func Moment(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("2006-01-02 15:04")
}

// Elapsed returns the length of a span that may not have begun or ended. It ends
// at the first of ends that is known, or else now.
func Elapsed(start *time.Time, ends ...*time.Time) time.Duration {
	if start == nil {
		return 0
	}
	return max(0, cmp.Or(cmp.Or(ends...), new(time.Now())).Sub(*start))
}

// Duration converts a number of seconds, up to some decades.
func Duration(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

// Span gives a length of time to the second.
func Span(d time.Duration) string { return client.Seconds(d.Round(time.Second).Seconds()).String() }

// Roughly gives a number of seconds as an estimate.
func Roughly(seconds float64) string { return job.Roughly(Duration(seconds)) }

// Briefly gives a length of time in one unit.
func Briefly(d time.Duration) string {
	switch d = max(d, 0); {
	case d < 100*time.Second:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 100*time.Minute:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	}
	return fmt.Sprintf("%.0fd", d.Hours()/24)
}

// Optional gives what p points to, or nothing.
func Optional[T any](p *T) string {
	if p == nil {
		return ""
	}
	return fmt.Sprint(*p)
}

// OneLine joins the lines of a site's words.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Clauses joins those that are not empty.
func Clauses(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
