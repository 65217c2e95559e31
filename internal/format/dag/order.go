package dag

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gridwright/gridwright/internal/workflow"
)

// sort ranks the nodes, parents first, or refuses a cycle at a line that is part of it.
func (f *File) sort() error {
	seen, placed := make([]bool, len(f.nodes)), make([]bool, len(f.nodes))
	var visit func(n *node) (closing int)
	visit = func(n *node) int {
		if seen[n.index] {
			return 0
		}
		seen[n.index] = true
		for _, e := range n.parents {
			if seen[e.parent.index] && !placed[e.parent.index] {
				return e.line
			}
			if line := visit(e.parent); line != 0 {
				return line
			}
		}
		placed[n.index], n.rank, f.order = true, len(f.order), append(f.order, n)
		return 0
	}
	for _, n := range f.nodes {
		if line := visit(n); line != 0 {
			return f.cycle(line)
		}
	}
	return nil
}

// cycle has package workflow, which walks the graph in the same order, spell out the path.
func (f *File) cycle(line int) error {
	_, err := workflow.Compile(&f.Plan)
	if e, ok := errors.AsType[*workflow.Error](err); ok {
		return f.errorf(line, "there is a cycle at node %s: %v", e.Step, e.Err)
	}
	return f.Locate(err)
}

// A question asks whether one node ends before another starts.
type question struct {
	first, then *node
	answer      func(bool)
}

// settle answers questions, in no particular order. One sweep over the nodes serves 64
// first nodes at once, where a search for each question could take the square of the
// graph's size.
func (f *File) settle(questions []question) {
	slices.SortFunc(questions, func(a, b question) int { return cmp.Compare(a.first.rank, b.first.rank) })
	parents := f.parentRanks()
	own, reached := make([]uint64, len(f.order)), make([]uint64, len(f.order))
	for len(questions) > 0 {
		from, to, n := questions[0].first.rank, 0, 0
		for bit := uint64(1); n < len(questions); n++ {
			q := questions[n]
			if own[q.first.rank] == 0 {
				if bit == 0 {
					break
				}
				own[q.first.rank], bit = bit, bit<<1
			}
			to = max(to, q.first.rank, q.then.rank)
		}
		for rank := from; rank <= to; rank++ {
			bits := own[rank]
			for _, parent := range parents[rank] {
				bits |= reached[parent]
			}
			reached[rank] = bits
		}
		for _, q := range questions[:n] {
			q.answer(reached[q.then.rank]&own[q.first.rank] != 0)
		}
		clear(own[from : to+1])
		clear(reached[from : to+1])
		questions = questions[n:]
	}
}

// parentRanks lists what each node waits for, by rank. One that is DONE waits for nothing,
// so no path leads through it.
func (f *File) parentRanks() [][]int {
	parents := make([][]int, len(f.order))
	for _, e := range f.edges {
		if !e.child.done {
			parents[e.child.rank] = append(parents[e.child.rank], e.parent.rank)
		}
	}
	return parents
}
