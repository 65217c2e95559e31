package bdii

import (
	"math"
	"strconv"
	"strings"
)

// A figure is a published number. The zero figure was not published.
type figure struct {
	value float64
	trust trust
}

type trust int8

const (
	absent      trust = iota
	placeholder       // published in place of a number that the site does not know
	known
)

// noEstimate is the response time that providers publish when they cannot ask their batch
// system. Anything above it is the largest integer of some type, or a multiple of a placeholder.
const noEstimate = 2146660842

func parseFigure(text string) (_ figure, ok bool) {
	if text == "" {
		return figure{}, false
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) {
		return figure{}, false
	}
	return newFigure(n), true
}

func newFigure(n float64) figure {
	if n < 0 || n >= noEstimate || allFoursOrNines(n) {
		return figure{trust: placeholder}
	}
	return figure{n, known}
}

// allFoursOrNines leaves out three digits and fewer: a site may well have 44 or 999 cores.
func allFoursOrNines(n float64) bool {
	if n < 4444 {
		return false
	}
	var buffer [24]byte
	digits := string(strconv.AppendFloat(buffer[:0], n, 'f', -1, 64))
	return strings.Trim(digits, "4") == "" || strings.Trim(digits, "9") == ""
}

// text returns the figure's digits, or "" if it is not known.
func (f figure) text() string {
	if f.trust != known {
		return ""
	}
	return strconv.FormatFloat(f.value, 'f', -1, 64)
}

// or returns the figure, or another if it was not published.
func (f figure) or(other figure) figure {
	if f.trust == absent {
		return other
	}
	return f
}

// size returns a figure for which 0, too, means that the site does not know.
func (f figure) size() figure {
	if f.value == 0 {
		return figure{}
	}
	return f
}

// minutes converts a limit in seconds. It rounds down, though never to the 0 of no limit.
func (f figure) minutes() figure {
	if f.value == 0 {
		return f
	}
	return newFigure(max(1, math.Floor(f.value/60)))
}

// atMost returns the figure, lowered to a limit if both are known.
func (f figure) atMost(limit figure) figure {
	if limit.trust == known {
		f.value = min(f.value, limit.value)
	}
	return f
}

func larger(a, b figure) figure {
	if a.trust != known || b.value > a.value {
		return b
	}
	return a
}
