package engine

import (
	"slices"

	"github.com/gridwright/gridwright/internal/job"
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

// wholeArray is the index of an edge whose parent is all of a group.
const wholeArray = -1

// An edge is one dependency of a submission, however many jobs are on each side.
type edge struct {
	job.Dependency
	parent, child *group
	index         int
	// verdict is kept current, except on a task-by-task edge, which has one for
	// each task.
	verdict verdict
}

// children holds the edges that start at a group, by the index that they watch.
type children struct {
	byIndex map[int][]*edge
	// count is the edges whose child is still unfinished.
	count int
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
		parent, index := e.parentOf(d)
		link := &edge{Dependency: d, parent: parent, child: g, index: index}
		g.parents = append(g.parents, link)
		if d.Condition == job.AfterEach {
			g.perTask = append(g.perTask, link)
		} else {
			link.verdict = link.judge(0)
			g.unmet[link.verdict]++
		}
		if parent.children.byIndex == nil {
			parent.children.byIndex = map[int][]*edge{}
		}
		parent.children.byIndex[index] = append(parent.children.byIndex[index], link)
		parent.children.count++
	}
}

// unlink cuts a finished group from its parents. Their lists shed the dead
// edges later, so that a parent with many children costs no search for each.
func (e *Engine) unlink(g *group) {
	for _, link := range g.parents {
		link.child = nil
		if link.parent.children.count--; link.parent.children.count == 0 {
			link.parent.children.byIndex = nil
			e.evictable = append(e.evictable, link.parent)
		}
	}
	g.parents, g.perTask, g.unmet = nil, nil, [verdicts]int{}
}

// judge returns how the edge stands for the child's job at index i.
func (link *edge) judge(i int) verdict {
	switch {
	case link.Condition == job.AfterEach:
		return link.judgeStatus(link.parent.status(i))
	case link.index != wholeArray:
		return link.judgeStatus(link.parent.status(link.index))
	}
	worst := met
	for s, count := range link.parent.counts {
		if count > 0 {
			worst = max(worst, link.judgeStatus(status(s)))
		}
	}
	return worst
}

func (link *edge) judgeStatus(s status) verdict {
	switch {
	case s == succeeded, s == exited && link.Condition == job.AfterDone:
		return met
	case s.settled():
		return broken
	}
	return open
}

// notify tells the dependants of a job that its status has changed.
func (e *Engine) notify(g *group, i int) {
	if g.children.count == 0 {
		return
	}
	for _, index := range [...]int{i, wholeArray} {
		links, ok := g.children.byIndex[index]
		if !ok {
			continue
		}
		links = slices.DeleteFunc(links, func(link *edge) bool { return link.child == nil })
		g.children.byIndex[index] = links
		for _, link := range links {
			e.rejudge(link, i)
		}
	}
}

func (e *Engine) rejudge(link *edge, i int) {
	child := link.child
	if link.Condition == job.AfterEach {
		e.regate(child, i)
		return
	}
	before := child.verdict()
	child.unmet[link.verdict]--
	link.verdict = link.judge(i)
	child.unmet[link.verdict]++
	if child.verdict() != before {
		e.regateAll(child)
	}
}

// verdict returns the worst among the edges that bear on all of g's jobs.
func (g *group) verdict() verdict {
	switch {
	case g.unmet[broken] > 0:
		return broken
	case g.unmet[open] > 0:
		return open
	}
	return met
}

// gate returns the status that its dependencies, its start time and its array give the job at index i.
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
	worst := g.verdict()
	for _, link := range g.perTask {
		worst = max(worst, link.judge(i))
	}
	return worst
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
