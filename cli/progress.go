package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/gridwright/gridwright/client"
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
}

func newProgress(w *os.File) *progress {
	return &progress{w: w, terminal: isTerminal(w), printed: time.Now()}
}

func (p *progress) show(report client.Progress) {
	switch {
	case report.Over:
	case p.terminal:
		width, _, err := term.GetSize(int(p.w.Fd()))
		if err != nil || width == 0 {
			width = 80
		}
		// A line that wraps could not be drawn over.
		fmt.Fprintf(p.w, "%s%.*s", clearLine, width-1, bar(report.Tally)+" "+progressLine(report.Tally))
	case time.Since(p.printed) >= plainInterval:
		fmt.Fprintln(p.w, progressLine(report.Tally))
		p.printed = time.Now()
	}
}

func (p *progress) erase() {
	if p.terminal {
		fmt.Fprint(p.w, clearLine)
	}
}

func bar(t client.Tally) string {
	filled := barWidth * t.Finished() / max(1, t.Total)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", barWidth-filled) + "]"
}

func progressLine(t client.Tally) string {
	return fmt.Sprintf("%d/%d: %s", t.Finished(), t.Total, counts(t))
}
