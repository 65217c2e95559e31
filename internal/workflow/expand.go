package workflow

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
)

// An Expansion makes a graph's segments, each as soon as the splits that it needs are
// known. It is not safe for concurrent use.
type Expansion struct {
	Units []*Unit
	// Problems tell of the first few segments that could not be made.
	Problems []string

	unitOf   []*Unit // by a step's index
	upToDate map[place]*job.UpToDate
	segments map[place]*Segment
	// blocked holds what last kept a segment from being made.
	blocked map[place]*obstacle
	splits  map[split]*list
	// waiting holds what to try again once a split is known, and due what to try now.
	waiting map[split][]func()
	due     []func()
	news    []*Segment
	// These count what the limits bound.
	tasks, branches, links int
}

// A place names one of a step's segments or tasks, by the encoding of a point.
type place struct {
	step *step
	at   string
}

func placeOf(s *step, at point) place {
	var key []byte
	for _, n := range at {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return place{s, string(key)}
}

// A split is the list that one task makes of one product.
type split struct {
	place
	product int
}

// An obstacle is why a segment cannot be made: a split that is not known yet, or else a
// problem that nothing will mend.
type obstacle struct {
	awaits  *split
	problem string
}

// Expand starts an expansion, with the groups that [Graph.Groups] once gave.
func (g *Graph) Expand(groups [][]string) (*Expansion, error) {
	x := &Expansion{
		upToDate: map[place]*job.UpToDate{},
		segments: make(map[place]*Segment, len(g.order)),
		blocked:  map[place]*obstacle{},
		splits:   map[split]*list{},
		waiting:  map[split][]func(){},
	}
	var err error
	if x.Units, x.unitOf, err = g.units(groups); err != nil {
		return nil, err
	}
	for i := range g.Plan.UpToDate {
		u := &g.Plan.UpToDate[i]
		if err := checkUpToDate(g.steps[u.Step], u); err != nil {
			return nil, fmt.Errorf("the tasks of %s that are up to date: %w", u.Step, err)
		}
		x.upToDate[placeOf(g.steps[u.Step], u.At)] = u
	}
	for _, u := range x.Units {
		if head := u.steps[0]; !head.empty() {
			x.explore(u, make(point, len(head.sizes)), head.fixedAxes())
		}
	}
	x.settle()
	return x, nil
}

// Take returns the segments that have been made since it was last called, each after its
// parents. None is empty.
func (x *Expansion) Take() (news []*Segment) {
	news, x.news = x.news, nil
	return news
}

// Learn takes what a task that has succeeded has made, which ends with the products of
// its last step.
func (x *Expansion) Learn(seg *Segment, task int, made []job.Made) {
	x.learn(seg, task, made)
	x.settle()
}

// learn only notes what is due, since it is also called while a segment is being made.
func (x *Expansion) learn(seg *Segment, task int, made []job.Made) {
	s := seg.Unit.last()
	for i, p := range s.products {
		key := split{placeOf(s, seg.point(task)), i}
		if p.pattern == "" || x.splits[key] != nil {
			continue
		}
		var paths []string
		if at := len(made) - len(s.products) + i; at >= 0 {
			paths = made[at].Paths
		}
		x.splits[key] = &list{List: &job.List{Columns: []job.Column{{Values: paths, Files: true}}}}
		x.due = append(x.due, x.waiting[key]...)
		delete(x.waiting, key)
	}
}

func (x *Expansion) settle() {
	for len(x.due) > 0 {
		retry := x.due[0]
		x.due = x.due[1:]
		retry()
	}
}

var tooTangled = &obstacle{problem: fmt.Sprintf("its splits would take the workflow past its limits: %d arrays, with %d dependencies between them", maxSegments, maxLinks)}

// explore makes those of a unit's segments that agree with at on all fixed axes but the
// rest. Each branch that meets an unknown split waits by itself.
func (x *Expansion) explore(u *Unit, at point, rest []int) {
	var stop *obstacle
	if len(rest) == 0 {
		_, stop = x.segment(u, at)
	} else {
		var size int
		size, stop = x.size(&u.steps[0].shape, rest[0], at)
		if x.branches += max(size-1, 0); size > 1 && x.branches > maxSegments {
			size, stop = 0, tooTangled
		}
		for i := range size {
			next := slices.Clone(at)
			next[rest[0]] = i
			x.explore(u, next, rest[1:])
		}
	}
	const maxProblems = 10
	switch {
	case stop == nil:
	case stop.awaits != nil:
		u.open++
		x.waiting[*stop.awaits] = append(x.waiting[*stop.awaits], func() {
			u.open--
			x.explore(u, at, rest)
		})
	case len(x.Problems) < maxProblems:
		x.Problems = append(x.Problems, fmt.Sprintf("step %s: %s", u.Name(), stop.problem))
	}
}

// listAt returns the list that an origin has at a point of s, and the point's item in it.
// The list is nil if that split is not known.
func (x *Expansion) listAt(s *shape, o origin, at point) (l *list, item int, key split) {
	seen := s.project(at, o.view)
	if len(seen) > 0 {
		seen, item = seen[:len(seen)-1], seen[len(seen)-1]
	}
	if o.list != nil {
		return o.list, item, key
	}
	key = split{placeOf(o.step, seen), o.product}
	return x.splits[key], item, key
}

// size returns the length of an axis at a point, whose earlier axes must be set.
func (x *Expansion) size(s *shape, axis int, at point) (size int, stop *obstacle) {
	if size = s.sizes[axis]; size != varies {
		return size, nil
	}
	for _, o := range s.origins {
		if o.axes()[0] != axis {
			continue
		}
		l, _, key := x.listAt(s, o, at)
		switch {
		case l == nil:
			return 0, &obstacle{awaits: &key}
		case size != varies && l.len() != size:
			return 0, &obstacle{problem: fmt.Sprintf("a dot product needs as many items on each side, and has %d of %s against %d of %s", size, s.namesake(axis).name, l.len(), o.name)}
		}
		size = l.len()
	}
	return size, nil
}

// walk calls visit at each point that differs from at only on some axes, last first. It
// changes at as it goes.
func (x *Expansion) walk(s *shape, at point, axes []int, visit func() *obstacle) *obstacle {
	if len(axes) == 0 {
		return visit()
	}
	size, stop := x.size(s, axes[0], at)
	// Tasks tend to end in order, so the last is the one to wait for.
	for i := size - 1; i >= 0 && stop == nil; i-- {
		at[axes[0]] = i
		stop = x.walk(s, at, axes[1:], visit)
	}
	return stop
}

// segment returns the unit's segment that holds a point, and makes it if it can.
func (x *Expansion) segment(u *Unit, at point) (*Segment, *obstacle) {
	head := u.steps[0]
	corner := slices.Clone(at)
	for _, k := range head.freeAxes() {
		corner[k] = 0
	}
	key := placeOf(head, corner)
	if seg := x.segments[key]; seg != nil {
		return seg, nil
	}
	// Without this, each step of a chain would ask all those before it again.
	if stop := x.blocked[key]; stop != nil && (stop.awaits == nil || x.splits[*stop.awaits] == nil) {
		return nil, stop
	}
	seg, stop := x.newSegment(u, corner)
	if stop != nil {
		x.blocked[key] = stop
		return nil, stop
	}
	delete(x.blocked, key)
	x.segments[key] = seg
	x.recall(seg)
	return seg, nil
}

func (x *Expansion) newSegment(u *Unit, corner point) (*Segment, *obstacle) {
	head := u.steps[0]
	seg := &Segment{Unit: u, At: corner, x: x, sizes: slices.Repeat([]int{1}, len(corner))}
	for _, k := range head.freeAxes() {
		var stop *obstacle
		if seg.sizes[k], stop = x.size(&head.shape, k, corner); stop != nil {
			return nil, stop
		}
	}
	if len(x.segments) >= maxSegments+len(x.Units) {
		return nil, tooTangled
	}
	if seg.Count = count(seg.sizes); seg.Count == 0 {
		return seg, nil
	}
	if stop := x.link(seg); stop != nil {
		return nil, stop
	}
	if seg.Count > job.MaxTasks-x.tasks {
		return nil, &obstacle{problem: fmt.Sprintf("with %s more tasks the workflow would pass its limit of %d", exactly(seg.sizes), job.MaxTasks)}
	}
	x.news, x.tasks, x.links = append(x.news, seg), x.tasks+seg.Count, x.links+len(seg.Parents)
	return seg, nil
}

// link finds the segment's parents, and makes them first. The later steps of a group
// wait for nothing that the first does not.
func (x *Expansion) link(seg *Segment) *obstacle {
	head := seg.Unit.steps[0]
	for i := range head.ports {
		p := &head.ports[i]
		if p.step == nil || p.step.empty() {
			continue
		}
		at := head.project(seg.At, p.stepView())
		across := p.step.axesWhere(func(k int) bool { return p.step.fixed[k] && p.view[k] == nil })
		stop := x.walk(&p.step.shape, at, across, func() *obstacle {
			if x.links > maxLinks {
				return tooTangled
			}
			parent, stop := x.segment(x.unitOf[p.step.index], at)
			if stop == nil && parent.Count > 0 {
				seg.Parents = append(seg.Parents, Parent{parent, seg.linkTo(parent, p), p})
			}
			return stop
		})
		if stop != nil {
			return stop
		}
	}
	return nil
}
