package workflow

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// varies is the size of an axis that a split makes.
const varies = -1

// A shape is how the items of a step or a port are laid out.
type shape struct {
	// sizes has an entry for each axis. One that varies comes after those it varies with.
	sizes   []int
	origins []origin
}

// An origin is a list that the items come from: one of the plan's, or a step's split.
// Ports that share an origin are paired on it.
type origin struct {
	name string
	list *list
	// step and product are set if list is not.
	step    *step
	product int
	// view leads to the list's own axis, which is last, and before that to those of the
	// step that splits.
	view view
}

// axes returns those along which the origin's items lie.
func (o origin) axes() []int { return o.view[len(o.view)-1] }

// A view says where the axes of one shape lie in another. An axis usually lies on one
// of the other's, on several if a dot product has spread it over a cross product, and
// on none if it is gathered.
type view [][]int

func identity(n int) view {
	v := make(view, n)
	for k := range v {
		v[k] = []int{k}
	}
	return v
}

// through follows v with next. whole is false if that would gather part of an axis.
func (v view) through(next view) (composed view, whole bool) {
	composed, whole = make(view, len(v)), true
	for k, axes := range v {
		gathered := 0
		for _, a := range axes {
			if composed[k] = append(composed[k], next[a]...); next[a] == nil {
				gathered++
			}
		}
		whole = whole && (gathered == 0 || gathered == len(axes))
	}
	return composed, whole
}

func (v view) equal(other view) bool { return slices.EqualFunc(v, other, slices.Equal) }

// A point has a coordinate for each axis of a shape.
type point []int

// project returns the point that v sees from a point of s, with 0 on gathered axes.
func (s *shape) project(at point, v view) point {
	seen := make(point, len(v))
	for k, axes := range v {
		for _, a := range axes {
			seen[k] = seen[k]*max(1, s.sizes[a]) + at[a]
		}
	}
	return seen
}

// empty reports whether there are no items, whatever splits make.
func (s *shape) empty() bool { return slices.Contains(s.sizes, 0) }

// count returns the number of points if each split gives one item. It stops counting
// far above every limit.
func count(sizes []int) int {
	const most = math.MaxInt32
	n := int64(1)
	for _, size := range sizes {
		if size != varies {
			n = min(n*int64(min(size, most)), most)
		}
	}
	return int(n)
}

// exactly is count for a message.
func exactly(sizes []int) *big.Int {
	n := big.NewInt(1)
	for _, size := range sizes {
		if size != varies {
			n.Mul(n, big.NewInt(int64(size)))
		}
	}
	return n
}

func (s *shape) has(origin string) bool {
	_, ok := s.origin(origin)
	return ok
}

func (s *shape) origin(name string) (origin, bool) {
	i := slices.IndexFunc(s.origins, func(o origin) bool { return o.name == name })
	if i < 0 {
		return origin{}, false
	}
	return s.origins[i], true
}

func (s *shape) names() (names []string) {
	for _, o := range s.origins {
		names = append(names, o.name)
	}
	return names
}

// namesake returns the first origin that lies on an axis alone. Every axis has one.
func (s *shape) namesake(axis int) origin {
	return s.origins[slices.IndexFunc(s.origins, func(o origin) bool { return slices.Equal(o.axes(), []int{axis}) })]
}

// describe names some axes with their sizes: "alpha (3) × beta (2)".
func (s *shape) describe(axes []int) string {
	var parts []string
	for _, k := range axes {
		size := "a split"
		if s.sizes[k] != varies {
			size = strconv.Itoa(s.sizes[k])
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", s.namesake(k).name, size))
	}
	return strings.Join(parts, " × ")
}

func (s *shape) sizesOf(axes []int) (sizes []int) {
	for _, k := range axes {
		sizes = append(sizes, s.sizes[k])
	}
	return sizes
}

// axesWhere lists the axes that pass a test, in order.
func (s *shape) axesWhere(test func(axis int) bool) (axes []int) {
	for k := range s.sizes {
		if test(k) {
			axes = append(axes, k)
		}
	}
	return axes
}

func (s *shape) all() []int { return s.axesWhere(func(int) bool { return true }) }

// gather returns what is left of s when the named origins are gathered, or all if none
// is named. The splits of gathered items go with them.
func (s *shape) gather(along []string) (left shape, v view, err error) {
	gone := make([]bool, len(s.sizes))
	for _, name := range along {
		o, ok := s.origin(name)
		if !ok {
			return left, nil, fmt.Errorf("%w, along which these items lie", unknown("list", name, s.names()))
		}
		for _, k := range o.axes() {
			gone[k] = true
		}
	}
	isGone := func(axes []int) bool { return slices.ContainsFunc(axes, func(k int) bool { return gone[k] }) }
	v = make(view, len(s.sizes))
	for k, size := range s.sizes {
		gone[k] = gone[k] || len(along) == 0 || slices.ContainsFunc(s.origins, func(o origin) bool {
			return o.step != nil && o.axes()[0] == k && slices.ContainsFunc(o.view, isGone)
		})
		if !gone[k] {
			v[k], left.sizes = []int{len(left.sizes)}, append(left.sizes, size)
		}
	}
	for _, o := range s.origins {
		if !slices.ContainsFunc(o.view, isGone) {
			o.view, _ = o.view.through(v)
			left.origins = append(left.origins, o)
		}
	}
	return left, v, nil
}

// check refuses a shape that could not be expanded.
func (s *shape) check() error {
	switch {
	case len(s.sizes) > maxAxes:
		return fmt.Errorf("it runs over more than %d lists", maxAxes)
	case len(s.origins) > maxOrigins:
		return fmt.Errorf("its items come from more than %d lists; make those that go in step the columns of a table", maxOrigins)
	case slices.ContainsFunc(s.origins, origin.precedesItsSplit):
		return errors.New("the items of a split are paired with a list that comes before the step that splits; name the split first")
	}
	return nil
}

func (o origin) precedesItsSplit() bool {
	return slices.ContainsFunc(slices.Concat(o.view[:len(o.view)-1]...), func(k int) bool { return k >= o.axes()[0] })
}
