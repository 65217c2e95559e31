package drawing

import (
	"fmt"
	"html"
	"strings"
	"unicode/utf8"
)

// The measures of a chart, in pixels.
const (
	plotWidth                = 800
	marginLeft, marginRight  = 84, 36
	marginBottom, legendLine = 48, 22
	// letterWidth is a little over that of the average letter.
	letterWidth = 7
)

// A frame is what all charts have: a title, a legend, two axes and their grid.
//
// Text and rules take the colour of the page around them, and the background has the class
// "paper", so that a dark page can make the chart its own.
type frame struct {
	strings.Builder
	x, y scale
}

// A key is an entry of a legend. Its sample is SVG, 16 pixels wide around the origin.
type key struct{ name, sample string }

// newFrame draws all that lies behind a plot of the given height. With down, y grows downward.
func newFrame(title string, keys []key, x, y scale, height float64, down bool) *frame {
	legend, top := layKeys(keys, title != "")
	f := &frame{x: x, y: y}
	f.x.from, f.x.to = marginLeft, marginLeft+plotWidth
	bottom := top + height
	if f.y.from, f.y.to = bottom, top; down {
		f.y.from, f.y.to = top, bottom
	}
	f.printf(`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" font-family="sans-serif" font-size="12" fill="currentColor">`,
		marginLeft+plotWidth+marginRight, bottom+marginBottom)
	f.printf(`<title>%s</title><rect class="paper" width="100%%" height="100%%" fill="white"/>`, escaped(title))
	f.printf(`<text x="%d" y="22" font-size="15" font-weight="bold">%s</text>`, marginLeft, escaped(title))
	f.WriteString(legend)
	const rule = `stroke="currentColor" stroke-opacity=".15"`
	for _, v := range x.ticks {
		f.printf(`<path %s d="M%.1f %.0fV%.0f"/><text x="%.1[2]f" y="%.0[5]f" text-anchor="middle">%[6]s</text>`, rule, f.x.at(v), top, bottom+4, bottom+18, tickText(v))
	}
	for _, v := range y.ticks {
		f.printf(`<path %s d="M%d %.1fh%d"/><text x="%d" y="%.1[3]f" dy="4" text-anchor="end">%[6]s</text>`, rule, marginLeft-4, f.y.at(v), plotWidth+4, marginLeft-8, tickText(v))
	}
	f.printf(`<path fill="none" stroke="currentColor" stroke-opacity=".6" d="M%d %.0fV%.0fh%d"/>`, marginLeft, top, bottom, plotWidth)
	f.printf(`<text x="%d" y="%.0f" text-anchor="middle">%s</text>`, marginLeft+plotWidth/2, bottom+38, escaped(x.Label))
	f.printf(`<text transform="translate(16 %.0f) rotate(-90)" text-anchor="middle">%s</text>`, (top+bottom)/2, escaped(y.Label))
	return f
}

// layKeys sets a legend in lines below any title, and returns where the plot may begin.
func layKeys(keys []key, titled bool) (svg string, top float64) {
	const sample, space = 22, 18
	var out strings.Builder
	x, y := plotWidth, 0
	if titled {
		y = 22
	}
	for _, k := range keys {
		width := sample + letterWidth*utf8.RuneCountInString(k.name)
		if x+width > plotWidth {
			x, y = 0, y+legendLine
		}
		fmt.Fprintf(&out, `<g transform="translate(%d %d)">%s<text x="%d" y="4">%s</text></g>`+"\n", marginLeft+x+8, y, k.sample, sample-8, escaped(k.name))
		x += width + space
	}
	return out.String(), float64(y + legendLine)
}

// printf adds a line.
func (f *frame) printf(format string, args ...any) { fmt.Fprintf(f, format+"\n", args...) }

func (f *frame) finish() string { return f.String() + "</svg>\n" }

func escaped(text string) string { return html.EscapeString(visible(text)) }
