package workflow

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A Unit is a step, or a chain of steps that share their jobs.
type Unit struct {
	// Index is its place among the units, each of which comes after its parents.
	Index int
	// Step is its first step, and Names has those of all.
	Step  *job.Step
	Names []string
	// Path is the estimated time from its start to the end of the workflow.
	Path    job.Seconds
	Parents []*Unit

	steps []*step
	// open counts the places at which its expansion waits for a split.
	open int
}

// Growing reports whether splits have yet to tell of some of the unit's tasks.
func (u *Unit) Growing() bool { return u.open > 0 }

// Splits reports whether the unit's tasks make lists.
func (u *Unit) Splits() bool { return u.last().splits() }

func (u *Unit) last() *step { return u.steps[len(u.steps)-1] }

// Template returns that of the unit's jobs.
func (u *Unit) Template() job.Template {
	t := u.Step.Template
	if u.Step.Run != "" {
		t.Command = shell
	}
	if t.Name == "" || len(u.steps) > 1 {
		t.Name = u.Name()
	}
	for _, s := range u.steps[1:] {
		t.Walltime = min(t.Walltime+s.Template.Walltime, job.MaxDuration)
	}
	return t
}

// Name joins the names of the unit's steps.
func (u *Unit) Name() string { return strings.Join(u.Names, "+") }

// units returns the units in order, and each step's.
func (g *Graph) units(groups [][]string) (units, ofStep []*Unit, err error) {
	ofStep = make([]*Unit, len(g.order))
	for _, names := range groups {
		u := &Unit{Names: names}
		for i, name := range names {
			s := g.steps[name]
			if s == nil || ofStep[s.index] != nil || i > 0 && !continues(u.last(), s) {
				return nil, nil, errors.New("its groups do not fit its steps")
			}
			u.steps, ofStep[s.index] = append(u.steps, s), u
		}
	}
	for i, s := range g.order {
		if ofStep[i] == nil {
			ofStep[i] = &Unit{Names: []string{s.Name}, steps: g.order[i : i+1]}
		}
		if u := ofStep[i]; u.steps[0] == s {
			u.Index, u.Step, units = len(units), s.Step, append(units, u)
			for _, parent := range s.parents {
				u.Parents = append(u.Parents, ofStep[parent.index])
			}
			slices.SortFunc(u.Parents, func(a, b *Unit) int { return cmp.Compare(a.Index, b.Index) })
			u.Parents = slices.Compact(u.Parents)
		}
	}
	for _, u := range slices.Backward(units) {
		for _, s := range u.steps {
			u.Path += min(max(1, cmp.Or(s.Estimate, s.Template.Walltime)), job.MaxDuration)
		}
		for _, parent := range u.Parents {
			parent.Path = max(parent.Path, u.Path)
		}
	}
	return units, ofStep, nil
}
