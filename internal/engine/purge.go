package engine

import (
	"slices"

	"github.com/gridwright/gridwright/internal/job"
)

// Dependants counts the dependencies of unfinished submissions on this one. While
// there are any, its records must stay in the store.
func (v *View) Dependants() int {
	if p := v.group.part; p != nil && !p.run.finished() {
		return v.group.children.count + 1 // the run, which may yet make more
	}
	return v.group.children.count
}

// Orphan readies a retry of jobs whose parents have been purged, which the caller
// shows by adopting all the others: their submissions lose those dependencies.
func (e *Engine) Orphan(s job.Selection) {
	seen := map[*group]bool{}
	for p := range e.picks(s) {
		g := p.group
		if !g.status(p.index).retriable() || seen[g] {
			continue
		}
		seen[g] = true
		if slices.ContainsFunc(g.Request.After, e.lacksParent) {
			g.Request.After = slices.DeleteFunc(g.Request.After, e.lacksParent)
			g.fresh = true
			e.touch(g)
		}
	}
}

func (e *Engine) lacksParent(d job.Dependency) bool {
	if d.Job != nil {
		return e.group(*d.Job) == nil
	}
	return e.array(*d.Array) == nil
}
