package engine

import (
	"slices"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

// A verdict is how a dependency stands. The worst of a job's decides its status.
type verdict int

const (
	met verdict = iota
	open
	broken
	verdicts // the number of them
)

var gates = [verdicts]status{met: pending, open: waiting, broken: blocked}

// afterEnd is met by a job that has had its chance, whatever came of it.
const afterEnd job.Condition = "end"

func judge(c job.Condition, s status) verdict {
	switch {
	case s == succeeded, s == exited && c == job.AfterDone, (s == exited || s == failed) && c == afterEnd:
		return met
	case s.settled():
		return broken
	}
	return open
}

// unmet counts the parents of a job that stand in its way.
type unmet struct{ open, broken int32 }

func (u *unmet) add(v verdict, n int32) {
	switch v {
	case open:
		u.open += n
	case broken:
		u.broken += n
	default:
	}
}

func (u unmet) verdict() verdict {
	switch {
	case u.broken > 0:
		return broken
	case u.open > 0:
		return open
	}
	return met
}

// An edge is one dependency of a submission, however many jobs are on each side.
type edge struct {
	condition     job.Condition
	parent, child *group
	// index is that of the one parent job, or else wholeArray or mapped.
	index int
	// link says which jobs wait for which on a mapped edge.
	link workflow.Link
	// verdict is kept current on the other edges, which bear on all of the child's jobs alike.
	verdict verdict
}

const (
	wholeArray = -1
	mapped     = -2
)

// edgeOf returns the cheapest edge that does what a link says.
func edgeOf(c job.Condition, parent *group, link workflow.Link) edge {
	switch {
	case link.Uniform() && link.Width() == 1:
		return edge{condition: c, parent: parent, index: link.Offset}
	case link.Uniform() && link.Width() == parent.size():
		return edge{condition: c, parent: parent, index: wholeArray}
	}
	return edge{condition: c, parent: parent, index: mapped, link: link}
}

// children holds the edges that start at a group.
type children struct {
	// byIndex has those that are not mapped.
	byIndex  map[int][]*edge
	families []family
	// count is the edges whose child is still unfinished.
	count int
}

// A family holds the mapped edges that differ only in their offsets, as those to the
// arrays of one step do. A job so finds its edges without looking at the rest.
type family struct {
	axes     workflow.Link
	byOffset map[int][]*edge
}

func (c *children) add(e *edge) {
	c.count++
	if e.index != mapped {
		if c.byIndex == nil {
			c.byIndex = map[int][]*edge{}
		}
		c.byIndex[e.index] = append(c.byIndex[e.index], e)
		return
	}
	// Only the parent's side tells which jobs an edge covers.
	axes := slices.DeleteFunc(slices.Clone(e.link.Axes), func(a workflow.LinkAxis) bool { return a.Parent == 0 })
	for k := range axes {
		axes[k].Child = 0
	}
	i := slices.IndexFunc(c.families, func(f family) bool { return slices.Equal(f.axes.Axes, axes) })
	if i < 0 {
		i, c.families = len(c.families), append(c.families, family{workflow.Link{Axes: axes}, map[int][]*edge{}})
	}
	c.families[i].byOffset[e.link.Offset] = append(c.families[i].byOffset[e.link.Offset], e)
}

// living returns the edges under a key, and sheds those whose child has finished.
func living(edges map[int][]*edge, key int) []*edge {
	list, ok := edges[key]
	if ok {
		list = slices.DeleteFunc(list, func(e *edge) bool { return e.child == nil })
		edges[key] = list
	}
	return list
}

func (e *Engine) parentOf(d job.Dependency) (parent *group, index int) {
	if d.Job != nil {
		parent = e.group(*d.Job)
		return parent, parent.index(*d.Job)
	}
	return e.array(*d.Array), wholeArray
}

func (e *Engine) link(g *group) {
	for _, d := range g.Request.After {
		if parent, index := e.parentOf(d); d.Condition == job.AfterEach {
			g.follow(edge{condition: job.AfterSuccess, parent: parent, index: mapped, link: workflow.SameIndex(g.size())})
		} else {
			g.follow(edge{condition: d.Condition, parent: parent, index: index})
		}
	}
	if g.part != nil {
		g.part.link()
	}
}

// follow makes g the child of an edge.
func (g *group) follow(e edge) {
	e.child, g.parents = g, append(g.parents, &e)
	if e.parent.children.add(&e); e.index != mapped {
		e.verdict = e.judge()
		g.unmet.add(e.verdict, +1)
		return
	}
	if g.perTask == nil {
		g.perTask = make([]unmet, g.size())
	}
	for i := range g.perTask {
		for j := range e.link.Parents(i) {
			g.perTask[i].add(judge(e.condition, e.parent.status(j)), +1)
		}
	}
}

// unlink cuts a finished group from its parents. Their lists shed the dead
// edges later, so that a parent with many children costs no search for each.
func (e *Engine) unlink(g *group) {
	for _, link := range g.parents {
		link.child = nil
		if link.parent.children.count--; link.parent.children.count == 0 {
			link.parent.children = children{}
			e.evictable = append(e.evictable, link.parent)
		}
	}
	g.parents, g.perTask, g.unmet = nil, nil, unmet{}
}

// judge returns how an edge stands that is not mapped.
func (e *edge) judge() verdict {
	if e.index != wholeArray {
		return judge(e.condition, e.parent.status(e.index))
	}
	worst := met
	for s, count := range e.parent.counts {
		if count > 0 {
			worst = max(worst, judge(e.condition, status(s)))
		}
	}
	return worst
}

// culprit returns a parent job, or wholeArray, by which the edge stands as v for the
// child's job at index i.
func (e *edge) culprit(i int, v verdict) (index int, found bool) {
	if e.index != mapped {
		return e.index, e.verdict == v
	}
	for j := range e.link.Parents(i) {
		if judge(e.condition, e.parent.status(j)) == v {
			return j, true
		}
	}
	return 0, false
}

// A notice is a change of a job's status that its dependants have yet to hear of.
type notice struct {
	group    *group
	index    int
	from, to status
}

// notify tells the dependants of a job that its status has changed. What follows from
// that waits in a queue, as a chain of dependants may be too long for the stack.
func (e *Engine) notify(n notice) {
	if n.group.children.count == 0 || !n.from.settled() && !n.to.settled() {
		return
	}
	if e.notices = append(e.notices, n); !e.hushed {
		e.spread()
	}
}

// spread delivers the notices, and those that follow from them.
func (e *Engine) spread() {
	e.hushed = true
	for ; len(e.notices) > 0; e.notices = e.notices[1:] {
		e.deliver(e.notices[0])
	}
	e.notices, e.hushed = nil, false
}

func (e *Engine) deliver(n notice) {
	c := &n.group.children
	for _, index := range [...]int{n.index, wholeArray} {
		for _, link := range living(c.byIndex, index) {
			child, before := link.child, link.child.unmet.verdict()
			child.unmet.add(link.verdict, -1)
			link.verdict = link.judge()
			if child.unmet.add(link.verdict, +1); child.unmet.verdict() != before {
				e.regateAll(child)
			}
		}
	}
	for _, f := range c.families {
		for _, link := range living(f.byOffset, f.axes.Base(n.index)) {
			for i := range link.link.Children(n.index) {
				link.child.perTask[i].add(judge(link.condition, n.from), -1)
				link.child.perTask[i].add(judge(link.condition, n.to), +1)
				e.regate(link.child, i)
			}
		}
	}
}

// gate returns the status that its dependencies, its start time and its array give the
// job at index i.
func (g *group) gate(i int) status {
	switch worst := g.verdictOf(i); {
	case g.marks.at(i).has(forced):
		return pending
	case worst == met && g.progress.Early:
		return waiting
	case worst == met && g.progress.Halted:
		return halted
	default:
		return gates[worst]
	}
}

// verdictOf returns the worst among all dependencies of the job at index i.
func (g *group) verdictOf(i int) verdict {
	if g.perTask == nil {
		return g.unmet.verdict()
	}
	return max(g.unmet.verdict(), g.perTask[i].verdict())
}

// regate brings a job that only its dependencies hold up to date with them.
func (e *Engine) regate(g *group, i int) {
	if g.status(i).gated() {
		e.set(g, i, g.gate(i))
	}
}

func (e *Engine) regateAll(g *group) {
	for i := range g.size() {
		e.regate(g, i)
	}
}
