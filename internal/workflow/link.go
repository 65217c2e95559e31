package workflow

import (
	"iter"
	"slices"
)

// A Link says which tasks of a parent array each task of a child waits for.
type Link struct {
	// Offset is the first of those that the child's first task waits for.
	Offset int
	Axes   []LinkAxis
}

// A LinkAxis is one axis of either array, with the distance between neighbours along it
// in each. That is 0 in the child if the axis is gathered, and in the parent if its
// tasks are shared along it.
type LinkAxis struct{ Size, Child, Parent int }

// SameIndex returns the link between two arrays of n tasks that go in step.
func SameIndex(n int) Link { return Link{Axes: []LinkAxis{{n, 1, 1}}} }

// Uniform reports whether all of the child's tasks wait for the same ones.
func (l Link) Uniform() bool {
	return !slices.ContainsFunc(l.Axes, func(a LinkAxis) bool { return a.Child > 0 && a.Parent > 0 })
}

// Width returns the number of tasks that each of the child's waits for.
func (l Link) Width() int {
	n := 1
	for _, a := range l.Axes {
		if a.Child == 0 {
			n *= a.Size
		}
	}
	return n
}

// Parents yields the tasks that one of the child's waits for.
func (l Link) Parents(child int) iter.Seq[int] {
	return l.follow(child, l.Offset, func(a LinkAxis) (from, to int) { return a.Child, a.Parent })
}

// Children yields the tasks that wait for one of the parent's, whose [Link.Base] must be
// the link's offset.
func (l Link) Children(parent int) iter.Seq[int] {
	return l.follow(parent, 0, func(a LinkAxis) (from, to int) { return a.Parent, a.Child })
}

// Base returns the offset that a link with these axes has if it covers a parent's task.
func (l Link) Base(parent int) int {
	base := parent
	for _, a := range l.Axes {
		if a.Parent > 0 {
			base -= parent / a.Parent % a.Size * a.Parent
		}
	}
	return base
}

// follow carries an index over to the other side, where it fans out along the axes that
// its own side lacks.
func (l Link) follow(index, start int, strides func(LinkAxis) (from, to int)) iter.Seq[int] {
	return func(yield func(int) bool) {
		first, width := start, 1
		for _, a := range l.Axes {
			if from, to := strides(a); from > 0 {
				first += index / from % a.Size * to
			} else {
				width *= a.Size
			}
		}
		for n := range width {
			other := first
			for _, a := range l.Axes {
				if from, to := strides(a); from == 0 {
					other, n = other+n%a.Size*to, n/a.Size
				}
			}
			if !yield(other) {
				return
			}
		}
	}
}
