package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// maxStepsShown bounds the steps that get a line each, unless the user asks for them.
const maxStepsShown = 40

// A flowProgress shows how far each step of a run has come: as bars on a terminal, and
// elsewhere as lines now and then.
type flowProgress struct{ *progress }

func (p *flowProgress) show(f client.Flow) {
	switch {
	case f.State != client.FlowRunning:
	case p.terminal:
		width, height := sizeOf(p.w)
		p.draw(func(age time.Duration) string {
			return frame(progressLines(f, age, min(height-1, maxStepsShown), true), width)
		})
	case time.Since(p.printed) >= plainInterval:
		fmt.Fprintln(p.w, strings.Join(progressLines(f, 0, maxStepsShown, false), "\n"))
		p.printed = time.Now()
	}
}

// frame draws lines below the cursor, and goes back up. Whatever is printed next, such as
// a reminder, then takes their place and is not drawn over.
func frame(lines []string, width int) string {
	var b strings.Builder
	for _, line := range lines {
		// A line that wraps would be miscounted.
		fmt.Fprintf(&b, "%s%.*s\n", clearLine, width-1, line)
	}
	fmt.Fprintf(&b, "%s\x1b[%dA", clearBelow, len(lines))
	return b.String()
}

const clearBelow = "\r\x1b[J"

func (p *flowProgress) erase() { p.eraseWith(clearBelow) }

// progressLines has a line for each step if there is room, or else one for the whole run.
func progressLines(f client.Flow, age time.Duration, room int, bars bool) (lines []string) {
	steps := f.Steps
	if len(steps) == 0 || len(steps) > room {
		steps = []client.FlowStep{{Names: []string{tell.FlowName(f.ID)}, Tally: f.Tally, UpToDate: f.UpToDate, RemainingSeconds: f.RemainingSeconds}}
	}
	const widest = 30
	width := 0
	for _, s := range steps {
		width = min(max(width, len(printable(tell.StepName(s)))), widest)
	}
	for _, s := range steps {
		line := fmt.Sprintf("%-*.*s  ", width, width, printable(tell.StepName(s)))
		if bars {
			line += bar(s.Tally) + " "
		}
		line += fmt.Sprintf("%d/%s%s: %s", s.Tally.Finished(), tell.SoFar(s.Tally.Total, s.Growing),
			eta(time.Now(), s.RemainingSeconds-age.Seconds()), tell.FlowCounts(s.Tally, s.UpToDate))
		lines = append(lines, strings.TrimSuffix(line, ": "))
	}
	return lines
}
