package web

import (
	"fmt"
	"html/template"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/tell"
)

// figures are what the templates may call.
var figures = template.FuncMap{
	"asSeen":    asSeen,
	"bar":       bar,
	"base":      filepath.Base,
	"bestKnown": tell.BestKnown,
	"count":     count,
	"counts":    tell.Counts,
	"detail":    tell.Detail,
	"finish":    finish,
	"from":      func(seconds float64) *time.Time { return after(time.Now(), seconds) },
	"load":      loadOf,
	"moment":    tell.Moment,
	"mishaps":   mishaps,
	"outcome":   func(j client.Job) string { return plainly(tell.State(j)) },
	"overall":   func(t client.Tally) string { return plainly(string(tell.Overall(t))) },
	"pilots":    tell.Pilots,
	"place":     tell.Place,
	"roughly":   tell.Roughly,
	"segment":   url.PathEscape,
	"stepName":  tell.StepName,
	"stepState": func(f client.Flow, s client.FlowStep) string { return plainly(tell.StepState(f, s)) },
	"took":      took,
	"trouble":   tell.Trouble,
}

// plainly has a tally's word for done, which [tell] says only where all has succeeded.
func plainly(state string) string {
	if state == string(client.Done) {
		return "succeeded"
	}
	return state
}

// mishaps tells of a submission's jobs that did not succeed.
func mishaps(s client.Submission) string {
	var parts []string
	if len(s.Failures) > 0 {
		parts = append(parts, fmt.Sprintf("%s failed: %s", count(s.Failures[0].Count), s.Failures[0].Cause))
		if others := s.Tally.Failed - s.Failures[0].Count; others > 0 {
			parts = append(parts, count(others)+" failed otherwise")
		}
	}
	if s.Tally.Killed > 0 {
		parts = append(parts, count(s.Tally.Killed)+" killed")
	}
	return tell.Clauses(parts...)
}

func count(n int) string { return humanize.Comma(int64(n)) }

// steering matches a terminal's control sequences.
var steering = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`) })

// asSeen gives a program's output as a terminal would leave it, less the colours.
func asSeen(output string) string {
	lines := strings.Split(steering().ReplaceAllString(output, ""), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return strings.Join(lines, "\n")
}

// A stripe is a part of a tally, with its place in a bar in percent.
type stripe struct {
	tell.Part
	X, Width float64
}

// thinnest is the least width of a stripe: one failure in a million must show.
const thinnest = 0.8

func bar(t client.Tally) (stripes []stripe) {
	parts := tell.Parts(t, 0)
	x, spare := 0.0, 100-thinnest*float64(len(parts))
	for _, p := range parts {
		width := thinnest + spare*float64(p.Count)/float64(t.Total)
		stripes = append(stripes, stripe{p, x, width})
		x += width
	}
	return stripes
}

// A load is the parts of a site's slots that our jobs take, and that all do, in percent.
type load struct {
	client.Host
	Ours, Taken float64
}

func loadOf(h client.Host) load {
	l := load{Host: h}
	percent := func(slots int) float64 { return 100 * float64(min(slots, h.Slots)) / float64(max(1, h.Slots)) }
	if l.Ours = percent(h.UsedSlots); h.State == client.HostUp { // any other may report none free
		l.Taken = percent(h.Slots - h.FreeSlots)
	}
	return l
}

// took gives the length of a span so far, or nothing if it has not begun.
func took(start *time.Time, ends ...*time.Time) string {
	if start == nil {
		return ""
	}
	return job.Roughly(tell.Elapsed(start, ends...))
}

// after returns the time so many seconds on, or nil if they are not known.
func after(now time.Time, seconds float64) *time.Time {
	if seconds <= 0 {
		return nil
	}
	return new(now.Add(tell.Duration(seconds)))
}

// finish says when some work has ended, or is expected to.
func finish(ended, expected *time.Time) string {
	switch {
	case ended != nil:
		return tell.Moment(*ended)
	case expected != nil:
		return fmt.Sprintf("in %s, at %s", tell.Briefly(max(time.Second, time.Until(*expected))), tell.Moment(*expected))
	}
	return ""
}
