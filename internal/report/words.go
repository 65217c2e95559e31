package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A Line is one figure in words.
type Line struct{ Name, Value string }

// Lines returns the figures for reading, less those that the jobs give no ground for.
func (s *Summary) Lines() []Line {
	var results []string
	for _, r := range []struct {
		n    int
		word string
	}{{s.Succeeded, "succeeded"}, {s.UpToDate, "up to date"}, {s.Failed, "failed"}, {s.Killed, "killed"}, {s.Unfinished, "unfinished"}} {
		if r.n > 0 {
			results = append(results, fmt.Sprint(r.n, " ", r.word))
		}
	}
	turnaround := duration(s.Turnaround)
	if s.Unfinished > 0 {
		turnaround += " so far"
	} else {
		turnaround += " from the first submission to the last end"
	}
	lines := []Line{{"Jobs", strings.Join(results, ", ")}, {"Turnaround", turnaround}}
	if s.Succeeded > 0 {
		lines = append(lines, Line{"Jobs per hour", number(s.JobsPerHour)})
		if s.NotReady.Mean > 0 {
			lines = append(lines, Line{"Not ready per job", s.NotReady.String()})
		}
		lines = append(lines,
			Line{"Pending per job", s.Pending.String()},
			Line{"Execution per job", s.Execution.String()},
			Line{"Transfer per job", s.Transfer.String()},
			Line{"Overhead per job", s.Overhead.String()},
			Line{"  of it in queues", s.QueueWait.String()},
			Line{"Parallelism U", number(s.Parallelism) + " jobs at work at once, on average"})
	}
	if s.Fit != nil {
		half := " jobs would reach half of that rate"
		if s.Fit.NHalf < 0 {
			half = " jobs: below 0, as the first came faster than the rest"
		}
		lines = append(lines,
			Line{"r∞", number(s.Fit.RInfinity) + " jobs per hour, the rate that a very large set would reach"},
			Line{"n½", number(s.Fit.NHalf) + half})
	}
	return append(lines, Line{"Tried again", cmp.Or(s.Retries.String(), "none")}, Line{"Migrations", cmp.Or(s.Migrations.String(), "none")})
}

// SiteTable returns the titles of some columns, and a row for each site, the busiest first.
// A cell is empty where there is no such figure.
func (s *Summary) SiteTable() (titles []string, rows [][]string) {
	busiest := func(a, b Site) int { return cmp.Compare(b.Succeeded, a.Succeeded) }
	for _, site := range slices.SortedStableFunc(slices.Values(s.Sites), busiest) {
		mean := func(d Spread) string {
			if d.Mean == 0 {
				return ""
			}
			return duration(d.Mean)
		}
		var rInfinity, nHalf string
		if site.Fit != nil {
			rInfinity, nHalf = number(site.Fit.RInfinity), number(site.Fit.NHalf)
		}
		rows = append(rows, []string{
			site.Name, strconv.Itoa(site.Succeeded), strconv.Itoa(site.Attempts), number(site.JobsPerHour),
			mean(site.Execution), mean(site.Transfer), mean(site.Overhead), mean(site.QueueWait), number(site.Parallelism), rInfinity, nHalf,
			strings.Trim(site.Retries.String()+", "+site.Migrations.String(), ", "),
		})
	}
	return []string{"Site", "Succeeded", "Attempts", "Per hour", "Execution", "Transfer", "Overhead", "Queued", "U", "r∞", "n½", "Retried or moved"}, rows
}

func (s Spread) String() string {
	if s.Deviation == 0 {
		return duration(s.Mean)
	}
	return duration(s.Mean) + " ± " + duration(s.Deviation)
}

// String lists the commonest reason first.
func (r Reasons) String() string {
	commonest := func(a, b job.Reason) int { return cmp.Or(cmp.Compare(r[b], r[a]), cmp.Compare(a, b)) }
	var parts []string
	for _, reason := range slices.SortedFunc(maps.Keys(r), commonest) {
		parts = append(parts, fmt.Sprint(r[reason], " ", reason))
	}
	return strings.Join(parts, ", ")
}

// number gives three digits, or all that come before the point.
func number(v float64) string {
	decimals := 0
	for limit := 99.95; decimals < 2 && math.Abs(v) < limit; limit /= 10 {
		decimals++
	}
	if math.Abs(v) < 0.005 {
		v = 0 // and not -0.00
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// A unit is one of time.
type unit struct {
	symbol, name string
	seconds      float64
}

// unitFor returns the unit in which a time reads best.
func unitFor(seconds float64) unit {
	switch {
	case seconds >= 3*86400:
		return unit{"d", "days", 86400}
	case seconds >= 3*3600:
		return unit{"h", "hours", 3600}
	case seconds >= 120:
		return unit{"min", "minutes", 60}
	case seconds >= 1 || seconds == 0:
		return unit{"s", "seconds", 1}
	}
	return unit{"ms", "milliseconds", 1e-3}
}

func duration(seconds float64) string {
	if seconds == 0 {
		return "0s"
	}
	u := unitFor(seconds)
	return number(seconds/u.seconds) + u.symbol
}
