package report

import (
	"math"
	"slices"
	"time"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/job"
)

// An ink is what a cell of the job graph shows. The first five are its phases.
type ink uint8

const (
	inkNone ink = iota
	inkNotReady
	inkIdle
	inkDownload
	inkRun
	inkUpload
	inkFailed
	inkMoved
)

var inks = [...]ink{
	notReady: inkNotReady, pending: inkIdle, between: inkIdle, queued: inkIdle,
	download: inkDownload, running: inkRun, upload: inkUpload,
}

// The legend, in the order of the inks. The greys let the page show through, light or dark.
var (
	fills = []drawing.Fill{
		{Name: "not ready", Colour: "#88888822"},
		{Name: "idle", Colour: "#88888855"},
		{Name: "download", Colour: "#e69f00"},
		{Name: "run", Colour: "#2b83cf"},
		{Name: "upload", Colour: "#35c29a"},
	}
	signs = []drawing.Sign{
		{Name: "failed or killed", Colour: "#e5342b", Cross: true},
		{Name: "moved or stopped", Colour: "#b455d6"},
	}
)

// A stroke leads a bar on to a time, in seconds from the epoch. With inkNone it starts a bar
// there, and with a sign it only marks the time.
type stroke struct {
	to  float32
	ink ink
}

// A graph is the job graph. Neither of its ranges is known before the last task, so it keeps
// the strokes of all: some 40 bytes a task.
type graph struct {
	strokes []stroke
	// tips are those of the first tasks, for as long as each has a row of its own.
	tips []string
	line []stretch
}

func (g *graph) add(t *Task, tip string, epoch, now time.Time) {
	draw := func(i ink, to time.Time) { g.strokes = append(g.strokes, stroke{float32(to.Sub(epoch).Seconds()), i}) }
	draw(inkNone, t.Submitted)
	g.line = t.timeline(g.line[:0], now)
	for _, s := range g.line {
		draw(inks[s.phase], s.to)
	}
	decider := t.decider()
	for i, a := range t.Attempts {
		switch {
		case i == decider, a.Reason == "", a.Reason == job.ReasonSpeculation:
		case a.Reason == job.ReasonStop, slices.Contains(job.Moves, a.Reason):
			draw(inkMoved, a.Ended)
		default:
			draw(inkFailed, a.Ended)
		}
	}
	if t.Result == Failed || t.Result == Killed {
		draw(inkFailed, t.end(now))
	}
	if len(g.tips) < drawing.MaxRows {
		g.tips = append(g.tips, tip)
	}
}

// perRow returns how many of n tasks share a row.
func perRow(n int) int { return max(1, (n+drawing.MaxRows-1)/drawing.MaxRows) }

// rows lays n tasks out over the time that begins start seconds after the epoch, and lasts length.
func (g *graph) rows(n int, start, length float64) []drawing.Row {
	share := perRow(n)
	rows := make([]drawing.Row, (n+share-1)/share)
	place := func(s stroke) int64 {
		const width = drawing.Columns * grain
		return int64(min(max(math.Round((float64(s.to)-start)/length*width), 0), width-1))
	}
	for y, rest := 0, g.strokes; y < len(rows); y++ {
		var (
			used cover
			at   int64
		)
		for tasks := 0; len(rest) > 0; rest = rest[1:] {
			s := rest[0]
			if s.ink == inkNone {
				if tasks++; tasks > share {
					break
				}
			}
			switch to := place(s); s.ink {
			case inkNone:
				at = to
			case inkFailed, inkMoved:
				rows[y].Signs[to/grain] = uint8(s.ink - inkUpload)
			default:
				used.add(s.ink, at, max(to, at+1)) // however short, it shows
				at = to
			}
		}
		used.paint(&rows[y])
		if share == 1 {
			rows[y].Tip = g.tips[y]
		}
	}
	return rows
}

// grain is the parts of a column in which time is counted. Whole numbers cancel exactly.
const grain = 1 << 16

// A cover holds the time that a row's tasks spent in each phase, as the change from each
// column to the next. A long stretch so costs no more than a short one.
type cover [drawing.Columns + 2][inkUpload + 1]int64

func (c *cover) add(i ink, from, to int64) {
	c[from/grain][i] += grain - from%grain
	c[from/grain+1][i] += from % grain
	c[to/grain][i] -= grain - to%grain
	c[to/grain+1][i] -= to % grain
}

// paint gives each cell the phase at a site that took the most of it, if there is any, so that
// one straggler among hundreds still shows. Idle then goes before not ready.
func (c *cover) paint(row *drawing.Row) {
	var spent [inkUpload + 1]int64
	for x := range row.Fills {
		best := inkNone
		for i := inkNotReady; i <= inkUpload; i++ {
			if spent[i] += c[x][i]; spent[i] > 0 && (best < inkDownload || spent[i] > spent[best]) {
				best = i
			}
		}
		row.Fills[x] = uint8(best)
	}
}
