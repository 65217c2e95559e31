package report

import (
	_ "embed" // for the style sheet
	"fmt"
	"html"
	"io"
	"strings"
	"time"

	"github.com/gridwright/gridwright/internal/drawing"
)

//go:embed page.css
var style string

// A Page is a report as one HTML file, which needs no other and has no script. It is written
// without html/template, which would slow the start of every command.
type Page struct {
	builder *Builder
	graph   graph
}

// NewPage returns an empty page, with now as for [NewBuilder].
func NewPage(now time.Time) *Page { return &Page{builder: NewBuilder(now)} }

// Add gives a task the next bar, with some words for a reader who points at it.
func (p *Page) Add(t Task, tip string) {
	p.builder.Add(t)
	p.graph.add(&t, tip, p.builder.epoch, p.builder.now)
}

// Summary returns the figures of the tasks so far.
func (p *Page) Summary() Summary { return p.builder.Summary() }

// HTML returns the page.
func (p *Page) HTML(title string) string {
	s, out, now := p.Summary(), &strings.Builder{}, p.builder.now
	moment := func(t time.Time) string { return t.In(now.Location()).Format("2006-01-02 15:04:05 MST") }
	fmt.Fprintf(out, `<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>
<style>
%s</style>
<h1>%[1]s</h1>
<p>From %[3]s.`, html.EscapeString(title), style, moment(s.Start))
	if s.Unfinished > 0 {
		fmt.Fprintf(out, " <strong>Not finished:</strong> the figures are those up to %s.", moment(now))
	}
	fmt.Fprint(out, " Times per job are the mean ± the standard deviation, over the jobs that succeeded.</p>\n<table>\n")
	for _, l := range s.Lines() {
		writeRow(out, l.Name, l.Value)
	}
	fmt.Fprint(out, "</table>\n")
	if bars := p.jobGraph(&s); bars != nil {
		writeFigure(out, bars.SVG(), graphCaption(s.Jobs))
	}
	if s.Fit != nil {
		writeFigure(out, p.completion(&s).SVG(), "The dashed line is n(t) = r∞·t − n½, fitted by least squares.")
	} else if s.Line != nil {
		writeFigure(out, p.completion(&s).SVG(), "The jobs ended in one wave, so no line is fitted.")
	}
	writeSites(out, &s)
	fmt.Fprint(out, "</html>\n")
	return out.String()
}

func writeSites(w io.Writer, s *Summary) {
	titles, rows := s.SiteTable()
	if len(rows) == 0 {
		return
	}
	fmt.Fprint(w, "<h2>Sites</h2>\n<p>Times are means per attempt.</p>\n<div class=\"sites\"><table>\n<thead><tr>")
	for _, title := range titles {
		fmt.Fprintf(w, "<th>%s</th>", title)
	}
	fmt.Fprint(w, "</tr></thead>\n")
	for _, row := range rows {
		writeRow(w, row[0], row[1:]...)
	}
	fmt.Fprint(w, "</table></div>\n")
}

func writeRow(w io.Writer, head string, cells ...string) {
	fmt.Fprintf(w, "<tr><th>%s</th>", html.EscapeString(head))
	for _, cell := range cells {
		fmt.Fprintf(w, "<td>%s</td>", html.EscapeString(cell))
	}
	fmt.Fprint(w, "</tr>\n")
}

func writeFigure(w io.Writer, svg, caption string) {
	fmt.Fprintf(w, "<figure>\n%s<figcaption>%s</figcaption>\n</figure>\n", svg, caption)
}

func timeLabel(u unit) string { return u.name + " since the first submission" }

// JobGraph returns the page's first chart, or nil if the tasks have taken no time yet.
func (p *Page) JobGraph() *drawing.Bars { return p.jobGraph(new(p.Summary())) }

func (p *Page) jobGraph(s *Summary) *drawing.Bars {
	if s.Turnaround <= 0 {
		return nil
	}
	u := unitFor(s.Turnaround)
	return &drawing.Bars{
		Title: "Job graph", XLabel: timeLabel(u), YLabel: "jobs",
		Width: s.Turnaround / u.seconds, Height: s.Jobs, PerRow: perRow(s.Jobs),
		Fills: fills, Signs: signs,
		Rows: p.graph.rows(s.Jobs, s.Start.Sub(p.builder.epoch).Seconds(), s.Turnaround),
	}
}

func graphCaption(jobs int) string {
	const idle = " An idle job waits in the daemon or in a site's queue."
	if n := perRow(jobs); n > 1 {
		return fmt.Sprintf("Each row stands for %d jobs, in order of creation. While any of them is at work it shows "+
			"download, run or upload, whichever took the most time; one sign may stand for many attempts.", n) + idle
	}
	return "A bar for each job, in order of creation; point at one for its name and result." + idle
}

// completion returns the curve of successes over time, and its fitted line if it has one.
func (p *Page) completion(s *Summary) *drawing.Chart {
	u, times := unitFor(s.Turnaround), p.builder.allSuccesses()
	// One step for each column is all that can be seen.
	column := s.Turnaround / drawing.Columns
	steps, last := []drawing.Point{{}}, -column
	for i, t := range times {
		if x := t.Seconds(); i == len(times)-1 || x-last >= column || times[i+1].Seconds()-x >= column {
			steps = append(steps, drawing.Point{X: x / u.seconds, Y: steps[len(steps)-1].Y}, drawing.Point{X: x / u.seconds, Y: float64(i + 1)})
			last = x
		}
	}
	steps = append(steps, drawing.Point{X: s.Turnaround / u.seconds, Y: float64(len(times))})
	c := &drawing.Chart{
		Title:  "Completion curve",
		X:      drawing.Axis{Label: timeLabel(u), Zero: true},
		Y:      drawing.Axis{Label: "jobs succeeded", Zero: true, Whole: true},
		Series: []drawing.Series{{Name: "succeeded", Points: steps}},
	}
	if s.Fit == nil {
		return c
	}

	// The line is cut off where it leaves the curve's box.
	perSecond := s.Fit.RInfinity / time.Hour.Seconds()
	on := func(seconds float64) drawing.Point {
		return drawing.Point{X: seconds / u.seconds, Y: min(max(perSecond*seconds-s.Fit.NHalf, 0), float64(len(times)))}
	}
	line := []drawing.Point{on(max(0, s.Fit.NHalf/perSecond)), on(min(s.Turnaround, (float64(len(times))+s.Fit.NHalf)/perSecond))}
	name := fmt.Sprintf("r∞ = %s jobs per hour, n½ = %s", number(s.Fit.RInfinity), number(s.Fit.NHalf))
	c.Series = append(c.Series, drawing.Series{Name: name, Points: line, Dashed: true})
	return c
}
