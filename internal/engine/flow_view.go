package engine

import (
	"iter"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

// A FlowView reads one run of a workflow. It is good until the engine is next called.
type FlowView struct {
	FlowProgress
	// Changes rises whenever one of its jobs has changed.
	Changes int
	Steps   int
	run     *run
}

// FlowView returns a run that is in memory, as of the last step.
func (e *Engine) FlowView(id job.FlowID) FlowView {
	r := e.run(id)
	return FlowView{FlowProgress: r.progress, Changes: r.changes, Steps: len(r.nodes), run: r}
}

// First returns the ID of the run's first job.
func (v FlowView) First() job.ID { return v.run.groups[0].First }

// FlowsOf returns the runs that have selected jobs which a retry applies to. The jobs
// must be in memory.
func (e *Engine) FlowsOf(s job.Selection) (ids []job.FlowID) {
	for p := range e.picks(s) {
		part := p.group.Part
		if part != nil && (len(ids) == 0 || ids[len(ids)-1] != part.Flow) && p.group.status(p.index).retriable() {
			ids = append(ids, part.Flow)
		}
	}
	return ids
}

// A StepView reads one step of a run, or steps that share their jobs.
type StepView struct {
	*workflow.Unit
	Tally    Tally
	UpToDate int
	node     *node
}

// Step returns one of the run's steps, which come after their parents.
func (v FlowView) Step(i int) StepView {
	n := &v.run.nodes[i]
	return StepView{n.Unit, n.tasks.tally(), n.upToDate, n}
}

// Selection names the step's jobs.
func (v StepView) Selection() (s job.Selection) {
	for _, g := range v.node.groups {
		g.addTo(&s)
	}
	return s
}

// Firsts returns the first IDs of the step's submissions, unless it has more than most.
func (v StepView) Firsts(most int) (ids []job.ID, ok bool) {
	if len(v.node.groups) > most {
		return nil, false
	}
	for _, g := range v.node.groups {
		ids = append(ids, g.First)
	}
	return ids, true
}

// Failures yields the job and the item's name of each task that failed, and then of each
// that was killed.
func (v StepView) Failures() iter.Seq2[job.ID, string] {
	groups := v.node.groups
	if isScripted(v.node.Step) {
		groups = []*group{v.node.speaker()}
	}
	return func(yield func(job.ID, string) bool) {
		for _, statuses := range [...][2]status{{exited, failed}, {killed, killed}} {
			from, to := statuses[0], statuses[1]
			for _, g := range groups {
				for i := 0; g.counts.sum(from, to) > 0 && i < g.size(); i++ {
					if s := g.status(i); s >= from && s <= to && !yield(g.id(i), g.part.segment.Item(i)) {
						return
					}
				}
			}
		}
	}
}
