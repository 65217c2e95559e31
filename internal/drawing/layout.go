package drawing

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"golang.org/x/text/width"
)

// The limits of a layout, far past what anyone can read.
const (
	maxNodes = 2000
	// maxSpans bounds the edges, each counted once for every row that it descends.
	maxSpans = 100_000
)

// Lengths in pixels, for a monospaced font of 12.
const (
	charWidth  = 7.3
	lineHeight = 16.0
	padding    = 10.0
	gap        = 16.0
	rowGap     = 44.0
)

// A spot is a place in a row: that of a node, or a bend where an edge passes through.
type spot struct {
	row          int
	x, width     float64 // x is the centre
	above, below []*spot
}

// A layout puts a graph in rows, after Sugiyama: every edge points down.
type layout struct {
	rows [][]*spot
	// nodes goes by the graph's indexes. Each of edges leads from a parent to a child.
	nodes []*spot
	edges [][]*spot
	// All boxes are equally high.
	boxHeight, width float64
}

func newLayout(g *Graph) (*layout, error) {
	if len(g.Nodes) > maxNodes {
		return nil, fmt.Errorf("%d nodes are more than the limit of %d for SVG", len(g.Nodes), maxNodes)
	}
	l, spans := &layout{}, 0
	for i, row := range assignRows(g) {
		n := &g.Nodes[i]
		lines := n.lines()
		s := l.add(row, textWidth(lines)+2*padding)
		l.nodes, l.boxHeight = append(l.nodes, s), max(l.boxHeight, float64(len(lines))*lineHeight+padding)
		for _, parent := range n.Parents {
			if spans += row - l.nodes[parent].row; spans > maxSpans {
				return nil, fmt.Errorf("the edges descend more than %d rows in all, which is the limit for SVG", maxSpans)
			}
			l.connect(l.nodes[parent], s)
		}
	}
	l.arrange()
	return l, nil
}

// assignRows puts each node below its parents, and one with none just above its first child.
func assignRows(g *Graph) []int {
	rows, firstChild := make([]int, len(g.Nodes)), map[int]int{}
	for i, n := range g.Nodes {
		for _, parent := range n.Parents {
			rows[i] = max(rows[i], rows[parent]+1)
		}
		for _, parent := range n.Parents {
			firstChild[parent] = min(rows[i], cmp.Or(firstChild[parent], rows[i]))
		}
	}
	for i, row := range firstChild {
		if len(g.Nodes[i].Parents) == 0 {
			rows[i] = row - 1
		}
	}
	return rows
}

func textWidth(lines []string) float64 {
	widest := 0
	for _, line := range lines {
		cells := 0
		for _, r := range line {
			if cells++; width.LookupRune(r).Kind() == width.EastAsianWide {
				cells++
			}
		}
		widest = max(widest, cells)
	}
	return float64(widest) * charWidth
}

func (l *layout) add(row int, width float64) *spot {
	for len(l.rows) <= row {
		l.rows = append(l.rows, nil)
	}
	s := &spot{row: row, width: width}
	l.rows[row] = append(l.rows[row], s)
	return s
}

// connect adds an edge, with a bend in each row on its way so that it crosses no box.
func (l *layout) connect(parent, child *spot) {
	path := []*spot{parent}
	for row := parent.row + 1; row < child.row; row++ {
		path = append(path, l.add(row, 0))
	}
	path = append(path, child)
	for i, s := range path[1:] {
		s.above, path[i].below = append(s.above, path[i]), append(path[i].below, s)
	}
	l.edges = append(l.edges, path)
}

// arrange sweeps down and up, and draws each spot to the mean of its neighbours. That
// both untangles the edges and straightens them.
func (l *layout) arrange() {
	const sweeps = 8
	for range sweeps {
		for _, row := range l.rows {
			align(row, func(s *spot) []*spot { return s.above })
		}
		for _, row := range slices.Backward(l.rows) {
			align(row, func(s *spot) []*spot { return s.below })
		}
	}
	for _, row := range l.rows {
		align(row, func(s *spot) []*spot { return slices.Concat(s.above, s.below) })
	}
	left := math.Inf(1)
	for _, row := range l.rows {
		left = min(left, row[0].x-row[0].width/2)
	}
	for _, s := range slices.Concat(l.rows...) {
		s.x += gap - left
		l.width = max(l.width, s.x+s.width/2+gap)
	}
}

func align(row []*spot, neighbours func(*spot) []*spot) {
	for _, s := range row {
		if others := neighbours(s); len(others) > 0 {
			s.x = 0
			for _, other := range others {
				s.x += other.x / float64(len(others))
			}
		}
	}
	// Rounding keeps spots that want one place in the order that they had.
	slices.SortStableFunc(row, func(a, b *spot) int { return cmp.Compare(math.Round(a.x), math.Round(b.x)) })
	separate(row)
}

// separate moves a row's spots apart by as little as it can: neighbours that overlap are
// pooled into a block, which lies at the mean of their wishes.
func separate(row []*spot) {
	type block struct{ sum, count float64 }
	var blocks []block
	offsets, end := make([]float64, len(row)), 0.0
	for i, s := range row {
		offsets[i], end = end+s.width/2, end+s.width+gap
		b := block{s.x - offsets[i], 1}
		for ; len(blocks) > 0; blocks = blocks[:len(blocks)-1] {
			last := blocks[len(blocks)-1]
			if last.sum/last.count <= b.sum/b.count {
				break
			}
			b = block{b.sum + last.sum, b.count + last.count}
		}
		blocks = append(blocks, b)
	}
	i := 0
	for _, b := range blocks {
		for range int(b.count) {
			row[i].x = b.sum/b.count + offsets[i]
			i++
		}
	}
}

// top returns where a row starts.
func (l *layout) top(row int) float64 { return gap + float64(row)*(l.boxHeight+rowGap) }
