package drawing

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// The most rows and the number of columns of [Bars]: what the eye can tell apart.
const (
	MaxRows = 200
	Columns = plotWidth
)

// Bars is a chart of what many things did over time, a row for each from the top down.
type Bars struct {
	Title, XLabel, YLabel string
	// Width is the last value of x. Height is that of y, of which each row stands for PerRow.
	Width          float64
	Height, PerRow int
	// Pixels is the most height of the plot, if not three for each of [MaxRows].
	Pixels int
	// Fills and Signs are the legend.
	Fills []Fill
	Signs []Sign
	Rows  []Row
}

// A Fill is a colour of cells.
type Fill struct{ Name, Colour string }

// A Sign marks an event in a row.
type Sign struct {
	Name, Colour string
	// Cross draws a cross, and not a diamond.
	Cross bool
}

// A Row is one bar. Each of its columns holds an index from 1 in [Bars.Fills], and in
// [Bars.Signs]; 0 is none.
type Row struct {
	Fills, Signs [Columns]uint8
	// Tip is shown when the pointer rests on the row.
	Tip string
}

// SVG returns a picture of the bars. Its size is bounded by the number of cells, of which there
// may be [MaxRows] rows.
func (b *Bars) SVG() string {
	var keys []key
	for _, fill := range b.Fills {
		keys = append(keys, key{fill.Name, fmt.Sprintf(`<path fill="%s" d="M-8 -6h16v12h-16z"/>`, escaped(fill.Colour))})
	}
	for _, sign := range b.Signs {
		keys = append(keys, key{sign.Name, sign.draw("M0 0"+sign.shape(4), 4)})
	}
	// Whole pixels keep rows from blurring into one another.
	pitch := min(22, cmp.Or(b.Pixels, 3*MaxRows)/max(1, len(b.Rows)))
	x := Axis{Label: b.XLabel, Zero: true}.fit(0, b.Width).cut(b.Width)
	y := Axis{Label: b.YLabel, Zero: true, Whole: true}.fit(0, float64(b.Height)).cut(float64(len(b.Rows) * b.PerRow))
	f := newFrame(b.Title, keys, x, y, float64(pitch*len(b.Rows)), true)

	// In these units a cell is 1 wide, and the middle of a row is at its index.
	f.printf(`<g transform="translate(%d %g) scale(1 %d)" stroke-width="%.2f" shape-rendering="crispEdges">`,
		marginLeft, f.y.from+float64(pitch)/2, pitch, float64(pitch-pitch/6)/float64(pitch))
	for i, fill := range b.Fills {
		f.printf(`<path stroke="%s" d="%s"/>`, escaped(fill.Colour), b.runs(uint8(i+1)))
	}
	f.printf("</g>")
	for i, sign := range b.Signs {
		size := min(4, max(3, pitch/2))
		f.printf("%s", sign.draw(b.places(uint8(i+1), sign.shape(size), f.y.from, pitch), size))
	}
	for i := range b.Rows {
		if tip := b.Rows[i].Tip; tip != "" {
			f.printf(`<rect x="%d" y="%g" width="%d" height="%d" fill="transparent"><title>%s</title></rect>`,
				marginLeft, f.y.from+float64(i*pitch), plotWidth, pitch, escaped(tip))
		}
	}
	return f.finish()
}

// cut ends a scale at a value, and not at the tick after it.
func (s scale) cut(high float64) scale {
	if high > s.low {
		for s.high = high; s.ticks[len(s.ticks)-1] > math.Nextafter(high, math.Inf(1)); {
			s.ticks = s.ticks[:len(s.ticks)-1]
		}
	}
	return s
}

// runs returns a path along all cells with a fill.
func (b *Bars) runs(fill uint8) string {
	var path strings.Builder
	for y := range b.Rows {
		cells, pen := &b.Rows[y].Fills, -1
		for x := 0; x < Columns; x++ {
			from := x
			for x < Columns && cells[x] == fill {
				x++
			}
			switch {
			case x == from:
				continue
			case pen < 0:
				fmt.Fprintf(&path, "M%d %dh%d", from, y, x-from)
			default:
				fmt.Fprintf(&path, "m%d 0h%d", from-pen, x-from)
			}
			pen = x
		}
	}
	return path.String()
}

// places returns a path with a shape at each cell with a sign. It leaves out those that would
// lie on the one before.
func (b *Bars) places(sign uint8, shape string, top float64, pitch int) string {
	const apart = 8
	var path strings.Builder
	for y := range b.Rows {
		for x := 0; x < Columns; x++ {
			if b.Rows[y].Signs[x] == sign {
				fmt.Fprintf(&path, "M%d %g%s", marginLeft+x, top+(float64(y)+0.5)*float64(pitch), shape)
				x += apart - 1
			}
		}
	}
	return path.String()
}

// shape returns a path around the point where the pen is.
func (s Sign) shape(size int) string {
	if s.Cross {
		return fmt.Sprintf("m-%d -%[1]dl%d %[2]dm0 -%[2]dl-%[2]d %[2]d", size, 2*size)
	}
	return fmt.Sprintf("m-%d 0l%[1]d -%[1]d %[1]d %[1]d -%[1]d %[1]dz", size)
}

func (s Sign) draw(path string, size int) string {
	return fmt.Sprintf(`<path fill="%s" stroke="%[1]s" stroke-width="%g" d="%s"/>`, escaped(s.Colour), float64(size)/2, path)
}
