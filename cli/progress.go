package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

const (
	barWidth = 24
	// plainInterval keeps the log of a long wait short.
	plainInterval = 10 * time.Second
)

// A progress shows how far a wait has come: as a bar on a terminal, and
// elsewhere as a line now and then.
type progress struct {
	w        *os.File
	terminal bool
	printed  time.Time

	mu sync.Mutex
	// shown is what the terminal has, and next the timer that will look at it again.
	shown string
	next  *time.Timer
}

func newProgress(w *os.File) *progress {
	return &progress{w: w, terminal: isScreen(w), printed: time.Now()}
}

func (p *progress) show(report client.Progress) {
	line := func(age time.Duration) string {
		return progressLine(report.Tally, eta(time.Now(), report.RemainingSeconds-age.Seconds()))
	}
	switch {
	case report.Over:
	case p.terminal:
		width, _ := sizeOf(p.w)
		// A line that wraps could not be drawn over.
		p.draw(func(age time.Duration) string {
			return fmt.Sprintf("%s%.*s", clearLine, width-1, bar(report.Tally)+" "+line(age))
		})
	case time.Since(p.printed) >= plainInterval:
		fmt.Fprintln(p.w, line(0))
		p.printed = time.Now()
	}
}

// draw shows a report on the terminal, and keeps it true as it ages: no other comes until a
// count changes, and its estimated end may pass before that.
func (p *progress) draw(render func(age time.Duration) string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forget()
	p.redraw(time.Now(), render)
}

func (p *progress) redraw(came time.Time, render func(age time.Duration) string) {
	if text := render(time.Since(came)); text != p.shown {
		fmt.Fprint(p.w, text)
		p.shown = text
	}
	var timer *time.Timer
	timer = time.AfterFunc(time.Second, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.next == timer { // or else it was stopped too late
			p.redraw(came, render)
		}
	})
	p.next = timer
}

func (p *progress) forget() {
	if p.next != nil {
		p.next.Stop()
	}
	p.shown, p.next = "", nil
}

func (p *progress) erase() { p.eraseWith(clearLine) }

func (p *progress) eraseWith(sequence string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.forget(); p.terminal {
		fmt.Fprint(p.w, sequence)
	}
}

func bar(t client.Tally) string {
	filled := barWidth * t.Finished() / max(1, t.Total)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", barWidth-filled) + "]"
}

// progressLine has the estimate before the counts, which a narrow terminal cuts off.
func progressLine(t client.Tally, eta string) string {
	return fmt.Sprintf("%d/%d%s: %s", t.Finished(), t.Total, eta, tell.Counts(t))
}

// eta names the moment at which so many seconds are over, or nothing if none are left.
func eta(now time.Time, seconds float64) string {
	if seconds <= 0 {
		return ""
	}
	return " (ETA " + estimated(now, now.Add(tell.Duration(seconds))) + ")"
}

// etaOf is [eta] for a submission.
func etaOf(s client.Submission) string {
	if s.ExpectedFinish == nil {
		return ""
	}
	now := time.Now()
	return eta(now, s.ExpectedFinish.Sub(now).Seconds())
}

// estimated gives a moment to come, no more finely than it can be known.
func estimated(now, end time.Time) string {
	left, format := end.Sub(now), time.TimeOnly
	if left >= 5*time.Minute {
		end, format = end.Round(time.Minute), "15:04"
	}
	if left >= 12*time.Hour {
		format = "Jan 2 15:04"
	}
	return end.In(now.Location()).Format(format)
}
