// Package workflow owns the meaning of a [job.Plan]: which tasks its steps have, what
// each reads and writes, which tasks it waits for, and which steps may share a job.
//
// The items of a step lie along axes, one for each list that it iterates over. A task
// is a point there, so its inputs follow from arithmetic, and nothing is kept for each.
// An axis that a split makes has a length only once that task has run, and another
// length for each. A step is therefore expanded into segments: boxes of tasks whose
// lengths are all known, each of which becomes an array.
//
// Start at [Compile], which makes a [Graph] of a plan. [Graph.Groups] finds the steps that may
// share jobs, and [Graph.Expand] begins the [Expansion] that gives the segments.
//
// The package is pure. How segments are cut and their tasks numbered is part of the
// store's format, since a daemon that restarts expands the stored plan again.
package workflow

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/suggest"
)

// The limits of one plan. It may also have no more than [job.MaxTasks] tasks in all.
const (
	MaxSteps = 500_000
	// MaxCommands bounds the steps that have a Run.
	MaxCommands = 1000
	// MaxEdges bounds the entries of all steps' After.
	MaxEdges = 2_000_000

	maxAxes    = 32
	maxOrigins = 100
	maxPorts   = 1000
	// maxSegments bounds the segments that steps have beyond their first, and maxLinks
	// the parents of all.
	maxSegments = 200_000
	maxLinks    = 2 * MaxEdges
	// maxPairs bounds the items that all tasks of a step gather between them.
	maxPairs = 100_000_000
)

// An Error is a mistake in one step.
type Error struct {
	Step string
	// Field is where in the step: in.NAME, out.NAME, over, after or run. It is empty for
	// the step as a whole, and for its template, where Err is a [*job.KeyError].
	Field string
	Err   error
	// Rival is set if the step would write a file that is taken, and says by what.
	Rival *Place
}

// A Place is a step or an input, and a field of it as in an [Error].
type Place struct{ Name, Field string }

func (e *Error) Error() string {
	if e.Field == "" {
		return fmt.Sprintf("step %s: %v", e.Step, e.Err)
	}
	return fmt.Sprintf("step %s, %s: %v", e.Step, e.Field, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// A Graph is a plan that has been checked. It is not safe for concurrent use.
type Graph struct {
	Plan  *job.Plan
	lists map[string]*list
	steps map[string]*step
	// order has each step after its parents, and otherwise as the plan does.
	order []*step
}

type step struct {
	*job.Step
	// index is its place in the graph's order.
	index             int
	parents, children []*step
	// entered and placed mark how far the sort has come with it.
	entered, placed bool

	shape
	// fixed marks the axes that have one value in each segment.
	fixed []bool
	// ports has those of In, and then one for each of After.
	ports    []port
	products []product
}

func (s *step) errorf(field, format string, args ...any) error {
	return &Error{Step: s.Name, Field: field, Err: fmt.Errorf(format, args...)}
}

// Compile checks all of a plan that shows without listing its tasks. A mistake in a
// step is an [*Error]. The graph refers to p, which must not change.
func Compile(p *job.Plan) (*Graph, error) {
	g := &Graph{Plan: p, lists: map[string]*list{}, steps: make(map[string]*step, len(p.Steps))}
	for _, stage := range []func() error{g.checkPlan, g.addLists, g.addSteps, g.sort} {
		if err := stage(); err != nil {
			return nil, err
		}
	}
	tasks, segments := 0, 0
	for _, s := range g.order {
		if err := g.compile(s); err != nil {
			return nil, err
		}
		if tasks += count(s.sizes); tasks > job.MaxTasks {
			return nil, s.errorf("", "with it the workflow has %d tasks, and the limit is %d", tasks, job.MaxTasks)
		}
		if segments += max(count(s.sizesOf(s.fixedAxes()))-1, 0); segments > maxSegments {
			return nil, s.errorf("", "with it the workflow's steps follow more than %d splits between them", maxSegments)
		}
	}
	return g, nil
}

func (g *Graph) checkPlan() error {
	p, commands, edges := g.Plan, 0, 0
	for i := range p.Steps {
		if edges += len(p.Steps[i].After); p.Steps[i].Run != "" {
			commands++
		}
	}
	switch {
	case p.Source == "":
		return errors.New("the workflow has no source")
	case len(p.Steps) == 0:
		return errors.New("the workflow has no steps")
	case len(p.Steps) > MaxSteps:
		return fmt.Errorf("%d steps are more than the limit of %d", len(p.Steps), MaxSteps)
	case commands > MaxCommands:
		return fmt.Errorf("%d steps with commands are more than the limit of %d; let a step run over a list", commands, MaxCommands)
	case edges > MaxEdges:
		return fmt.Errorf("%d dependencies are more than the limit of %d; put one step between many parents and many children", edges, MaxEdges)
	}
	shared := job.Request{Key: p.Key, Home: p.Home, Priority: p.Priority, Inherit: p.Inherit, Template: job.Template{Name: p.Source, Command: shell}}
	return shared.Validate()
}

func (g *Graph) addSteps() error {
	for i := range g.Plan.Steps {
		s := &step{Step: &g.Plan.Steps[i]}
		switch {
		case s.Name == "":
			return errors.New("a step has no name")
		case g.steps[s.Name] != nil, g.lists[s.Name] != nil:
			return s.errorf("", "another step or an input has this name")
		}
		g.steps[s.Name], g.order = s, append(g.order, s)
	}
	for _, s := range g.order {
		for _, in := range s.In {
			if parent := g.steps[in.From]; parent != nil {
				s.follow(parent)
			} else if g.lists[in.From] == nil {
				names := slices.AppendSeq(slices.Collect(maps.Keys(g.lists)), maps.Keys(g.steps))
				return s.errorf("in."+in.Name, "%w", unknown("input or step", in.From, names))
			}
		}
		for _, name := range s.After {
			if g.steps[name] == nil {
				return s.errorf("after", "%w", unknown("step", name, slices.Collect(maps.Keys(g.steps))))
			}
			s.follow(g.steps[name])
		}
	}
	return nil
}

// follow makes s a child of parent. A step's parents are all added before the next step's.
func (s *step) follow(parent *step) {
	if n := len(parent.children); n == 0 || parent.children[n-1] != s {
		parent.children, s.parents = append(parent.children, s), append(s.parents, parent)
	}
}

// sort puts parents before their children, or shows a cycle.
func (g *Graph) sort() error {
	order := make([]*step, 0, len(g.order))
	var path []*step
	var visit func(s *step) error
	visit = func(s *step) error {
		if s.placed {
			return nil
		} else if s.entered {
			return cycle(path[slices.Index(path, s):])
		}
		s.entered, path = true, append(path, s)
		for _, parent := range s.parents {
			if err := visit(parent); err != nil {
				return err
			}
		}
		s.placed, path = true, path[:len(path)-1]
		s.index, order = len(order), append(order, s)
		return nil
	}
	for _, s := range g.order {
		if err := visit(s); err != nil {
			return err
		}
	}
	g.order = order
	return nil
}

// cycle shows steps, each of which is a child of the next, in the order in which they
// would have to run.
func cycle(path []*step) error {
	const shown = 20
	names := []string{path[0].Name}
	for _, s := range slices.Backward(path) {
		names = append(names, s.Name)
	}
	if len(names) > shown {
		names = slices.Replace(names, shown/2, len(names)-shown/2, fmt.Sprintf("(%d more)", len(names)-shown))
	}
	return path[0].errorf("", "it depends on itself: %s", strings.Join(names, " -> "))
}

// shell is the program in the template of a step that has a Run.
var shell = []string{"sh"}

func (g *Graph) compile(s *step) error {
	if err := g.checkStep(s); err != nil {
		return err
	}
	if err := g.connect(s); err != nil {
		return err
	}
	s.cut()
	return g.addProducts(s)
}

func (g *Graph) checkStep(s *step) error {
	t := s.Template
	switch command := s.Run != ""; {
	case s.Home != "" && (command || !filepath.IsAbs(s.Home)):
		return s.errorf("", "only a step with no command has a home of its own, which is an absolute path")
	case !command && len(s.In)+len(s.Out)+len(s.Uses) > 0:
		return s.errorf("run", "the step has no command")
	case s.Retry < 0 || command && len(s.Pre)+len(s.Post)+s.Retry > 0:
		return s.errorf("", "only a step with no command has scripts or retries, which count from 0")
	case !command:
		return s.checkTemplates(&t)
	case t.Program() != "" || t.Arguments != "":
		return s.errorf("run", "the step has both a command and an executable; give one")
	case len(t.InputFiles)+len(t.OutputFiles) > 0:
		return s.errorf("", "a step with a command names its files as inputs and outputs")
	case t.OptionalOutputs:
		return s.errorf("optional_outputs", "a step with a command has to make all of its outputs")
	case t.InPlace() && filepath.Clean(t.Workdir) != filepath.Clean(g.Plan.Home):
		return s.errorf("", "a step that runs in place does so in the workflow's directory, %s", g.Plan.Home)
	case len(s.In)+len(s.Out) > maxPorts:
		return s.errorf("", "it has more than %d inputs and outputs", maxPorts)
	}
	for _, f := range s.Uses {
		if f.Source == "" || !filepath.IsLocal(f.Target) {
			return s.errorf("", "the file %q needs a name inside the job's directory", f.Source)
		}
	}
	if err := checkText(s.Run); err != nil {
		return s.errorf("run", "%w", err)
	}
	t.Command = shell
	return s.checkTemplates(&t)
}

func (s *step) checkTemplates(t *job.Template) error {
	if t.Interactive {
		return s.errorf("", "a step has no client, so it cannot be interactive")
	}
	err := t.Validate()
	for _, script := range [...][]string{s.Pre, s.Post} {
		if len(script) > 0 && err == nil {
			err = (&job.Template{Command: script}).Validate()
		}
	}
	if err != nil {
		return &Error{Step: s.Name, Err: err}
	}
	return nil
}

// unknown says that there is no such thing, and what may have been meant.
func unknown(kind, name string, known []string) error {
	const listed = 12
	if nearest, ok := suggest.Nearest(name, known); ok {
		return fmt.Errorf("there is no %s %q; did you mean %s?", kind, name, nearest)
	}
	if known = slices.Compact(slices.Sorted(slices.Values(known))); len(known) == 0 || len(known) > listed {
		return fmt.Errorf("there is no %s %q", kind, name)
	}
	return fmt.Errorf("there is no %s %q; use %s", kind, name, strings.Join(known, ", "))
}
