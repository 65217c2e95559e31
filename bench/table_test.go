package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

// A row is one line of the table.
type row struct {
	work, measured string
	baseline       string
	// ratio is what was measured over the baseline, or 0 where that means nothing.
	ratio float64
	goal  goal
}

// A goal is a target in words, and whether it was met. A peer's row has none.
type goal struct {
	text string
	met  bool
}

// compare makes a row, with no goal yet, of two samples of time.
func compare(work string, ours sample, name string, baseline sample) row {
	return row{work: work, measured: ours.String(), baseline: fmt.Sprintf("%s: %s", name, baseline), ratio: ours.over(baseline)}
}

// memoryRow makes a row of two sizes and a limit, all in MB.
func memoryRow(work string, ours float64, name string, baseline, limit float64) row {
	return row{work, fmt.Sprintf("%.1f MB", ours), fmt.Sprintf("%s: %.1f MB", name, baseline), ours / baseline, goal{fmt.Sprintf("< %g MB", limit), ours < limit}}
}

// within gives the row the goal of a ratio.
func (r row) within(factor float64) row {
	return r.against(goal{fmt.Sprintf("≤ %g×", factor), r.ratio <= factor})
}

func (r row) against(g goal) row {
	r.goal = g
	return r
}

func under(limit time.Duration, s sample) goal { return goal{"< " + span(limit), s.median() < limit} }

func (b *bench) add(r row) { b.rows = append(b.rows, r) }

// A table prints as Markdown.
type table []row

func (t table) String() string {
	var text strings.Builder
	text.WriteString("| Work | Measured | Baseline | Ratio | Goal | Met |\n|---|---|---|---|---|---|\n")
	for _, r := range t {
		var ratio, met string
		if r.ratio != 0 {
			ratio = fmt.Sprintf("%.2f×", r.ratio)
		}
		switch {
		case r.goal.met:
			met = "yes"
		case r.goal.text != "":
			met = "**no**"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s | %s |\n", r.work, r.measured, r.baseline, ratio, r.goal.text, met)
	}
	return text.String()
}

// span prints a time with three digits.
func span(d time.Duration) string {
	if d < 999500*time.Microsecond {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func count(n int) string { return humanize.Comma(int64(n)) }

func TestRowsAreJudgedByTheirMedians(t *testing.T) {
	const s = time.Second
	ours := sample{9 * s, s / 2, 3 * s}
	r := compare("work", ours, "peer", sample{2 * s})
	const figures = "| work | 3 s (500 ms to 9 s) | peer: 2 s | 1.50× | "
	for want, r := range map[string]row{
		"≤ 1.5× | yes |":     r.within(1.5),
		"≤ 1.25× | **no** |": r.within(1.25),
		"< 4 s | yes |":      r.against(under(4*s, ours)),
		"< 3 s | **no** |":   r.against(under(3*s, ours)),
		" |  |":              r,
	} {
		if got := (table{r}).String(); !strings.HasSuffix(got, figures+want+"\n") {
			t.Errorf("got\n%swant it to end in\n%s", got, figures+want)
		}
	}
}
