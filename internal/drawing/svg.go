package drawing

import (
	"fmt"
	"html"
	"strings"
)

const ink = "#555555"

// SVG returns a picture of the graph, or an error if that is too large to lay out.
func (g *Graph) SVG() (string, error) {
	l, err := newLayout(g)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" viewBox="0 0 %.0[1]f %.0[2]f" font-family="monospace" font-size="12" text-anchor="middle">`+"\n",
		l.width, max(0, l.top(len(l.rows))-rowGap+gap))
	fmt.Fprintf(&out, "<title>%s</title>\n"+`<rect class="paper" width="100%%" height="100%%" fill="white"/>`+"\n", escaped(g.Title))
	for _, path := range l.edges {
		l.drawEdge(&out, path)
	}
	for i, s := range l.nodes {
		l.drawNode(&out, s, &g.Nodes[i])
	}
	out.WriteString("</svg>\n")
	return out.String(), nil
}

// drawEdge curves between rows, and goes straight down through them.
func (l *layout) drawEdge(out *strings.Builder, path []*spot) {
	const arrow = 7.0
	x, y := path[0].x, l.top(path[0].row)+l.boxHeight
	fmt.Fprintf(out, `<path fill="none" stroke="%s" d="M%.1f %.1f`, ink, x, y)
	for _, s := range path[1:] {
		end := l.top(s.row) - arrow
		fmt.Fprintf(out, " C%.1f %.1f %.1f %.1[2]f %.1[3]f %.1[4]f", x, (y+end)/2, s.x, end)
		if x, y = s.x, end; s != path[len(path)-1] {
			y += arrow + l.boxHeight
			fmt.Fprintf(out, " V%.1f", y)
		}
	}
	fmt.Fprintf(out, `"/><path fill="%s" d="M%.1f %.1f h%g l%g %g z"/>`+"\n", ink, x-arrow/2, y, arrow, -arrow/2, arrow)
}

func (l *layout) drawNode(out *strings.Builder, s *spot, n *Node) {
	top, lines := l.top(s.row), n.lines()
	fmt.Fprintf(out, `<g><rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="6" fill="%s" stroke="%s"/>`,
		s.x-s.width/2, top, s.width, l.boxHeight, fills[n.Tone], ink)
	const descent = 4
	baseline, weight := top+(l.boxHeight-float64(len(lines))*lineHeight)/2-descent, "bold"
	for _, line := range lines {
		baseline += lineHeight
		fmt.Fprintf(out, `<text x="%.1f" y="%.1f" font-weight="%s">%s</text>`, s.x, baseline, weight, html.EscapeString(line))
		weight = "normal"
	}
	out.WriteString("</g>\n")
}
