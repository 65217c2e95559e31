package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
)

// Unfinished counts the jobs that have not ended.
func (e *Engine) Unfinished() (n int) {
	for _, u := range e.users {
		n += u.unfinished()
	}
	return n
}

// Counters returns the next unused IDs.
func (e *Engine) Counters() Counters { return e.counters }

// HasJob reports whether the job's submission is in memory.
func (e *Engine) HasJob(id job.ID) bool { return e.group(id) != nil }

// Ongoing reports whether the job's submission has yet to end.
func (e *Engine) Ongoing(id job.ID) bool {
	g := e.group(id)
	return g != nil && g.progress.EndedAt.IsZero()
}

// OwnerOf returns the owner of a job, if that is in memory.
func (e *Engine) OwnerOf(id job.ID) (Owner, bool) {
	if g := e.group(id); g != nil {
		return g.Owner, true
	}
	return Owner{}, false
}

// FirstOf returns the first ID of an array, if that is in memory.
func (e *Engine) FirstOf(id job.ArrayID) (job.ID, bool) {
	if g := e.array(id); g != nil {
		return g.First, true
	}
	return 0, false
}

func (e *Engine) group(id job.ID) *group {
	if g := e.singles[id]; g != nil {
		return g
	}
	i, found := slices.BinarySearchFunc(e.arrays, id, func(g *group, id job.ID) int { return cmp.Compare(g.First, id) })
	if !found {
		i--
	}
	if i >= 0 && e.arrays[i].index(id) < e.arrays[i].size() {
		return e.arrays[i]
	}
	return nil
}

func (e *Engine) array(id job.ArrayID) *group {
	if i, ok := e.arrayIndex(id); ok {
		return e.arrays[i]
	}
	return nil
}

func (e *Engine) arrayIndex(id job.ArrayID) (int, bool) {
	return slices.BinarySearchFunc(e.arrays, id, func(g *group, id job.ArrayID) int { return cmp.Compare(g.Array, id) })
}

func (e *Engine) insert(g *group) {
	if g.user = e.user(g.Owner.User()); g.user.meter.Owner == (Owner{}) {
		g.user.meter.Owner = g.Owner
	}
	g.user.counts.add(&g.counts)
	if g.Array == NoArray {
		e.singles[g.First] = g
		return
	}
	i, _ := e.arrayIndex(g.Array)
	e.arrays = slices.Insert(e.arrays, i, g)
}

// unfinishedGroups returns the submissions that have jobs to run, oldest first.
func (e *Engine) unfinishedGroups() []*group {
	groups := slices.Clone(e.arrays)
	for _, g := range e.singles {
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.First, b.First) })
	return slices.DeleteFunc(groups, (*group).finished)
}

// activeTasks returns the jobs that have an attempt under way, oldest first.
func (e *Engine) activeTasks() []*Task {
	return slices.SortedFunc(maps.Values(e.active), func(a, b *Task) int { return cmp.Compare(a.ID, b.ID) })
}

// JobsAt returns the jobs that are at a site, of the owners who pass.
func (e *Engine) JobsAt(site string, pass func(Owner) bool) (ids []job.ID) {
	for _, t := range e.activeTasks() {
		if t.Lead().Site == site && pass(e.group(t.ID).Owner) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// Holds reports whether a site has an attempt under way.
func (e *Engine) Holds(site string) bool {
	return slices.ContainsFunc(e.activeTasks(), func(t *Task) bool { return t.Lead().Site == site })
}
