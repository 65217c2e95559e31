package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The model gives plans a meaning the slow way, and shares no code with the package.
// Every item is a row that carries its index in each list that it comes from. Products
// are joins of rows, and a gather is a GROUP BY.

// hole is the index of the row that stands in for an empty list, as NULL does in an outer
// join. A row with a hole is no item, but a gather may make one of it.
const hole = -1

type row struct {
	index map[string]int // by the name of a list
	// values holds each port's, and makers the tasks that they come from.
	values map[string][]string
	makers []string
}

func (r row) real() bool { return !slices.Contains(slices.Collect(maps.Values(r.index)), hole) }

func (r row) at(lists []string) (indexes []int) {
	for _, name := range lists {
		indexes = append(indexes, r.index[name])
	}
	return indexes
}

// A source is a list that rows come from.
type source struct {
	// prefix starts the names of its items.
	prefix string
	// by names the keys that give the index in it, and under those of the task that made it.
	by, under []string
}

type relation struct {
	// keys names the lists that tell the rows apart, and order them.
	keys    []string
	sources map[string]source
	rows    []row
	port    string
}

func (r relation) sorted() relation {
	slices.SortStableFunc(r.rows, func(a, b row) int { return slices.Compare(a.at(r.keys), b.at(r.keys)) })
	return r
}

func union[V any](a, b map[string]V) map[string]V {
	both := map[string]V{}
	maps.Copy(both, b)
	maps.Copy(both, a)
	return both
}

func meet(a, b []string) bool {
	return slices.ContainsFunc(a, func(s string) bool { return slices.Contains(b, s) })
}

func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return slices.Contains(b, s) })
}

func replaced(names []string, by map[string][]string) (out []string) {
	for _, name := range names {
		if others, ok := by[name]; ok {
			out = append(out, others...)
		} else {
			out = append(out, name)
		}
	}
	return out
}

// indexes returns those of a list of n items.
func indexes(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	if n == 0 {
		return []int{hole}
	}
	return all
}

// A modelTask is what a task must be given, and the tasks that it must wait for.
type modelTask struct {
	inputs string
	waits  []string
}

type model struct {
	world
	// outputs holds the items of each list and step, with their values under "".
	outputs map[string]relation
	tasks   map[string]modelTask
	ofStep  map[string][]string
	// lopsided is set once a dot product has left a row over, and holes by an empty list.
	lopsided, holes bool
}

func (m *model) addList(name string, n int, single bool) {
	r := relation{keys: []string{name}, sources: map[string]source{name: {prefix: name, by: []string{name}}}}
	for _, i := range indexes(n) {
		r.rows = append(r.rows, row{index: map[string]int{name: i}, values: map[string][]string{"": {fmt.Sprint(name, i)}}})
	}
	if single {
		r.keys, r.sources, r.rows[0].index = nil, nil, nil
	}
	m.outputs[name] = r
}

func (m *model) read(port, from string) relation {
	r := m.outputs[from]
	r.port, r.rows = port, slices.Clone(r.rows)
	for i := range r.rows {
		m.holes = m.holes || !r.rows[i].real()
		r.rows[i].values = map[string][]string{port: r.rows[i].values[""]}
	}
	return r
}

func (r relation) gather(along []string) relation {
	var gone []string
	for name, s := range r.sources {
		if len(along) == 0 || slices.Contains(along, name) {
			gone = append(gone, s.by...)
		}
	}
	for range r.keys {
		for _, s := range r.sources {
			if meet(s.under, gone) && !slices.Contains(gone, s.by[0]) {
				gone = append(gone, s.by...)
			}
		}
	}
	out := relation{keys: without(r.keys, gone), sources: maps.Clone(r.sources), port: r.port}
	maps.DeleteFunc(out.sources, func(_ string, s source) bool { return meet(s.by, gone) })
	for _, item := range r.rows {
		i := slices.IndexFunc(out.rows, func(o row) bool { return slices.Equal(o.at(out.keys), item.at(out.keys)) })
		if i < 0 {
			i, out.rows = len(out.rows), append(out.rows, row{index: maps.Clone(item.index), values: map[string][]string{}})
			maps.DeleteFunc(out.rows[i].index, func(name string, _ int) bool { return out.sources[name].by == nil })
		}
		group := &out.rows[i]
		if group.makers = append(group.makers, item.makers...); item.real() {
			group.values[r.port] = append(group.values[r.port], item.values[r.port]...)
		}
	}
	return out.sorted()
}

// apart renames the lists that y shares with x.
func apart(x, y relation) relation {
	names, taken := map[string][]string{}, union(x.sources, y.sources)
	for n, clash := 1, true; clash; n++ {
		clash = false
		for name := range y.sources {
			if fresh := strings.Repeat(y.port+".", n) + name; x.sources[name].by != nil {
				names[name], clash = []string{fresh}, clash || taken[fresh].by != nil
			}
		}
	}
	rename := func(name string) string { return replaced([]string{name}, names)[0] }
	out := relation{keys: replaced(y.keys, names), sources: map[string]source{}, port: y.port}
	for name, s := range y.sources {
		out.sources[rename(name)] = source{s.prefix, replaced(s.by, names), replaced(s.under, names)}
	}
	for _, r := range y.rows {
		index := map[string]int{}
		for name, i := range r.index {
			index[rename(name)] = i
		}
		out.rows = append(out.rows, row{index, r.values, r.makers})
	}
	return out
}

// common returns the lists that both come from, and for each key of y that those give,
// the keys of x that do.
func common(x, y relation) (shared []string, same map[string][]string, yFiner bool) {
	same = map[string][]string{}
	for name, inY := range y.sources {
		inX, ok := x.sources[name]
		switch {
		case !ok:
			continue
		case len(inY.by) == 1:
			same[inY.by[0]] = inX.by
		case len(inY.by) != len(inX.by):
			yFiner = true
		default:
			for i, key := range inY.by {
				same[key] = inX.by[i : i+1]
			}
		}
		shared = append(shared, name)
	}
	return shared, same, yFiner
}

func (m *model) product(kind string, x, y relation) relation {
	if kind == "cross" {
		y = apart(x, y)
	}
	shared, same, yFiner := common(x, y)
	xLeft := without(x.keys, slices.Concat(slices.Collect(maps.Values(same))...))
	yLeft := without(y.keys, slices.Collect(maps.Keys(same)))
	zip := kind == "dot" && len(xLeft) > 0 && len(yLeft) > 0
	if yFiner || zip && len(xLeft) < len(yLeft) {
		return m.product(kind, y, x) // the side that is a cross product gives the order
	}
	agree := func(a, b row) bool { return slices.Equal(a.at(shared), b.at(shared)) }
	pairs := agree
	switch {
	case zip && len(xLeft) == len(yLeft):
		for i, key := range yLeft {
			same[key] = xLeft[i : i+1]
		}
		pairs = func(a, b row) bool { return agree(a, b) && slices.Equal(a.at(xLeft), b.at(yLeft)) }
	case zip:
		same[yLeft[0]] = xLeft
		pairs = func(a, b row) bool {
			rank := 0
			for _, other := range x.rows {
				if agree(a, other) && slices.Compare(other.at(xLeft), a.at(xLeft)) < 0 {
					rank++
				}
			}
			if slices.Contains(a.at(xLeft), hole) {
				rank = hole
			}
			return agree(a, b) && b.index[yLeft[0]] == rank
		}
	}
	out := relation{keys: slices.Concat(x.keys, without(y.keys, slices.Collect(maps.Keys(same)))), sources: union(x.sources, nil), port: x.port}
	for name, s := range y.sources {
		if !slices.Contains(shared, name) {
			out.sources[name] = source{s.prefix, replaced(s.by, same), replaced(s.under, same)}
		}
	}
	inX, inY := map[int]bool{}, map[int]bool{}
	for i, a := range x.rows {
		for j, b := range y.rows {
			if pairs(a, b) {
				out.rows = append(out.rows, row{union(a.index, b.index), union(a.values, b.values), slices.Concat(a.makers, b.makers)})
				inX[i], inY[j] = true, true
			}
		}
	}
	m.lopsided = m.lopsided || len(inX) < len(x.rows) || len(inY) < len(y.rows)
	return out.sorted()
}

// addStep makes a task of each row. Its ports are lists if they gather.
func (m *model) addStep(name string, r relation, ports []string, gathers map[string]bool, after []string, splits bool) {
	out, split := relation{keys: r.keys, sources: r.sources}, name+".o"
	if splits {
		out.keys = append(slices.Clone(r.keys), split)
		out.sources = union(r.sources, map[string]source{split: {"p", []string{split}, r.keys}})
	}
	for _, in := range r.rows {
		var labels, shown, makers []string
		for _, key := range r.keys {
			labels = append(labels, fmt.Sprint(r.sources[key].prefix, in.index[key]))
		}
		item := strings.Join(labels, ",")
		path, pieces := name+"/"+cmp.Or(item, name), 0
		if in.real() {
			for _, port := range ports {
				shown = append(shown, show(in.values[port], gathers[port]))
			}
			waits := slices.Concat(in.makers, replaced(after, m.ofStep))
			m.tasks[taskName(name, item)] = modelTask{strings.Join(shown, " "), slices.Compact(slices.Sorted(slices.Values(waits)))}
			makers, pieces = []string{taskName(name, item)}, m.pieces(path)
		}
		if m.ofStep[name] = append(m.ofStep[name], makers...); !splits {
			out.rows = append(out.rows, row{in.index, map[string][]string{"": {path}}, makers})
			continue
		}
		for _, i := range indexes(pieces) {
			out.rows = append(out.rows, row{union(in.index, map[string]int{split: i}), map[string][]string{"": {fmt.Sprintf("%s/p%d", path, i)}}, makers})
		}
	}
	m.outputs[name], m.ofStep[name] = out, slices.Clip(m.ofStep[name])
}
