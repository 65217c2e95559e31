package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

// StoredFlow is a run of a workflow as the store gives it back.
type StoredFlow struct {
	Flow     *Flow
	Progress FlowProgress
	// Parts holds the first IDs of its submissions, lowest first.
	Parts []job.ID
}

// FlowRecords returns the finished jobs whose records [Engine.AdoptFlow] needs. The
// run's submissions must be in memory.
func (e *Engine) FlowRecords(f StoredFlow) (ids []job.ID) {
	for _, first := range f.Parts {
		g := e.group(first)
		for i := 0; (g.Part.Splits || g.Part.Scripted) && i < g.size(); i++ {
			if m := g.marks.at(i); m.has(recorded) && m.status().finished() {
				ids = append(ids, g.id(i))
			}
		}
	}
	return ids
}

// AdoptFlow puts a stored run in memory, before [Engine.Resume] if it is unfinished. It
// expands the plan again, with the splits in the order in which they first came, and so
// meets the same submissions in the same order.
func (e *Engine) AdoptFlow(f StoredFlow, records []*Task) error {
	if err := e.adoptFlow(f, records); err != nil {
		e.runs = slices.DeleteFunc(e.runs, func(r *run) bool { return r.ID == f.Flow.ID })
		for _, first := range f.Parts {
			e.group(first).part = nil
		}
		return fmt.Errorf("run w%d of a workflow: %w", f.Flow.ID, err)
	}
	return nil
}

func (e *Engine) adoptFlow(f StoredFlow, records []*Task) error {
	graph, err := workflow.Compile(f.Flow.Plan)
	if err != nil {
		return err
	}
	x, err := graph.Expand(f.Flow.Groups)
	if err != nil {
		return err
	}
	r, rest := e.newRun(f.Flow, f.Progress, x), f.Parts
	if rest, err = e.reattach(r, rest); err != nil {
		return err
	}
	slices.SortStableFunc(records, func(a, b *Task) int { return cmp.Compare(a.Split, b.Split) })
	for _, t := range records {
		switch g := e.group(t.ID); {
		case g.part == nil && (g.Part.Scripted || t.Split > 0):
			return errMisfit(t.ID)
		case g.Part.Scripted:
			g.part.node.keep(t)
		case t.Split > 0:
			r.splits = t.Split
			x.Learn(g.part.segment, g.index(t.ID), t.Lead().Outcome.Made)
			if rest, err = e.reattach(r, rest); err != nil {
				return err
			}
		}
	}
	if len(rest) > 0 {
		return errMisfit(rest[0])
	}
	r.progress.Tally, r.progress.UpToDate, r.progress.Problems = r.tasks.tally(), r.upToDate, x.Problems
	return nil
}

func errMisfit(id job.ID) error { return fmt.Errorf("job %d does not fit its plan", id) }

// reattach pairs the expansion's new segments with the next of the stored submissions.
func (e *Engine) reattach(r *run, firsts []job.ID) (rest []job.ID, err error) {
	for _, seg := range r.expansion.Take() {
		var groups []*group
		for _, role := range rolesOf(seg.Unit.Step) {
			if len(firsts) == 0 {
				return nil, fmt.Errorf("the jobs of step %s are missing", seg.Unit.Name())
			}
			g := e.group(firsts[0])
			if p := g.Part; p.Unit != seg.Unit.Index || p.Role != role || !slices.Equal(p.At, seg.At) || g.size() != seg.Count {
				return nil, errMisfit(g.First)
			}
			groups, firsts = append(groups, g), firsts[1:]
		}
		r.attach(seg, groups)
	}
	return firsts, nil
}
