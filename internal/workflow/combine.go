package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// An operand is the items of some ports, combined.
type operand struct {
	shape
	// views says, by a port's name, where the axes of what it reads lie.
	views map[string]view
	// first is the name of the first of the ports.
	first string
}

// A combiner is one of the products.
type combiner func(x, y operand) (operand, error)

var combiners = map[string]combiner{"cross": cross, "dot": dot, "match": match}

// cross takes all pairs. If both sides come from one list, the second's is named anew,
// after its port.
func cross(x, y operand) (operand, error) {
	prefix := y.first + "."
	for slices.ContainsFunc(y.origins, func(o origin) bool { return x.has(o.name) && (x.has(prefix+o.name) || y.has(prefix+o.name)) }) {
		prefix += y.first + "."
	}
	y.origins = slices.Clone(y.origins)
	for i, o := range y.origins {
		if x.has(o.name) {
			y.origins[i].name = prefix + o.name
		}
	}
	return join(x, y, make(view, len(y.sizes))), nil
}

// match takes the pairs that agree on the lists that both sides come from.
func match(x, y operand) (operand, error) {
	x, y, v, err := align(x, y)
	if err != nil {
		return x, err
	}
	return join(x, y, v), nil
}

// dot is match, and then pairs what is left of each side by position.
func dot(x, y operand) (operand, error) {
	x, y, v, err := align(x, y)
	if err != nil {
		return x, err
	}
	xs, ys := unpaired(x, y, v)
	if len(xs) == 1 && len(ys) > 1 {
		if v, err = pairOrigins(y, x); err != nil {
			return x, err
		}
		x, y, xs, ys = y, x, ys, xs
	}
	xSizes, ySizes := x.sizesOf(xs), y.sizesOf(ys)
	switch {
	case len(xs) == 0 || len(ys) == 0:
	case slices.EqualFunc(xSizes, ySizes, func(a, b int) bool { return a == b || a == varies || b == varies }):
		for i, k := range ys {
			v[k] = xs[i : i+1]
		}
	case len(ys) == 1 && spreads(ySizes, xSizes):
		v[ys[0]] = xs
	default:
		return x, fmt.Errorf("a dot product needs as many items on each side, and has %s against %s", x.describe(xs), y.describe(ys))
	}
	return join(x, y, v), nil
}

// spreads reports whether one axis has an item for each point of some others.
func spreads(one, others []int) bool {
	return !slices.Contains(slices.Concat(one, others), varies) && count(one) == count(others)
}

// align lays y on x by their common origins. It swaps them if only that works.
func align(x, y operand) (_, _ operand, v view, err error) {
	if v, err = pairOrigins(x, y); err == nil {
		return x, y, v, nil
	}
	v, err = pairOrigins(y, x)
	return y, x, v, err
}

var errUnpairable = errors.New("they come from the same lists, combined in ways that do not fit together")

// pairOrigins returns where those of y's axes lie in x that have an origin in both.
func pairOrigins(x, y operand) (view, error) {
	v := make(view, len(y.sizes))
	for _, inY := range y.origins {
		inX, shared := x.origin(inY.name)
		if !shared {
			continue
		}
		if inX.list != inY.list || inX.step != inY.step {
			return nil, errUnpairable
		}
		for i, k := range inY.axes() {
			to := inX.axes()
			if len(inY.axes()) > 1 {
				if !slices.Equal(x.sizesOf(to), y.sizesOf(inY.axes())) {
					return nil, errUnpairable
				}
				to = to[i : i+1]
			}
			if v[k] != nil && !slices.Equal(v[k], to) || len(to) > 1 && y.sizes[k] == varies {
				return nil, errUnpairable
			}
			v[k] = to
		}
	}
	if taken := slices.Concat(v...); len(slices.Compact(slices.Sorted(slices.Values(taken)))) < len(taken) {
		return nil, errUnpairable
	}
	for _, inY := range y.origins { // a split's items must be those of the same task
		if inX, shared := x.origin(inY.name); shared {
			if laid, _ := inY.view.through(v); !laid.equal(inX.view) {
				return nil, errUnpairable
			}
		}
	}
	return v, nil
}

// unpaired returns the axes of each side that v has not laid on the other's.
func unpaired(x, y operand, v view) (xs, ys []int) {
	taken := slices.Concat(v...)
	return x.axesWhere(func(k int) bool { return !slices.Contains(taken, k) }), y.axesWhere(func(k int) bool { return v[k] == nil })
}

// join lays y on x as v says. Its other axes follow x's.
func join(x, y operand, v view) operand {
	x.sizes, x.origins, x.views = slices.Clone(x.sizes), slices.Clone(x.origins), maps.Clone(x.views)
	for k, size := range y.sizes {
		if v[k] == nil {
			v[k], x.sizes = []int{len(x.sizes)}, append(x.sizes, size)
		} else if size == varies {
			x.sizes[v[k][0]] = varies
		}
	}
	for _, o := range y.origins {
		if !x.has(o.name) {
			o.view, _ = o.view.through(v)
			x.origins = append(x.origins, o)
		}
	}
	for name, seen := range y.views {
		x.views[name], _ = seen.through(v)
	}
	return x
}

// check also refuses a list that is spread over an axis whose size is not known.
func (x operand) check() error {
	for _, o := range x.origins {
		for _, axes := range o.view {
			if len(axes) > 1 && slices.Contains(x.sizesOf(axes), varies) {
				return fmt.Errorf("%s is paired with a cross product, and so cannot be with a split too", o.name)
			}
		}
	}
	return x.shape.check()
}
