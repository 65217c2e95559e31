package workflow

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// Groups returns the chains of steps that are to share their jobs, or none if the plan
// does not ask for that.
//
// The rule is Glatard and Montagnat's. A step joins its parent if every other ancestor of
// it is one of the parent's, and it is an ancestor of every other child. Nothing then
// waits longer than it would have. Here that must hold item by item.
func (g *Graph) Groups() (groups [][]string) {
	if !g.Plan.Group || !slices.ContainsFunc(g.order, (*step).groupable) {
		return nil
	}
	needs := ancestry{}
	chains := map[*step][]*step{} // by their last steps
	for _, s := range g.order {
		if !s.groupable() {
			continue
		}
		chains[s] = []*step{s}
		for _, parent := range s.parents {
			if chain := chains[parent]; chain != nil && needs.admits(chain, s) {
				chains[s] = append(chain, s)
				delete(chains, parent)
				break
			}
		}
	}
	for _, s := range g.order {
		if chain := chains[s]; len(chain) > 1 {
			groups = append(groups, namesOf(chain))
		}
	}
	return groups
}

func namesOf(steps []*step) (names []string) {
	for _, s := range steps {
		names = append(names, s.Name)
	}
	return names
}

// groupable reports whether the step's job is no more than its command. Streams, a
// checkpoint and the rest belong to a whole job, and could not be shared.
func (s *step) groupable() bool {
	return s.Run != "" && !s.Alone && !strings.Contains(s.Template.Container, "${") && reflect.DeepEqual(s.Template, job.Template{
		Name: s.Template.Name, Environment: s.Template.Environment, Workdir: s.Template.Workdir, Container: s.Template.Container,
		Cores: s.Template.Cores, GPUs: s.Template.GPUs, Memory: s.Template.Memory, Walltime: s.Template.Walltime,
		Requirements: s.Template.Requirements, Rank: s.Template.Rank, SuspensionTimeout: s.Template.SuspensionTimeout,
	})
}

// alike reports whether two steps ask for the same job, but for its length.
func alike(a, b *step) bool {
	t := b.Template
	t.Name, t.Walltime = a.Template.Name, a.Template.Walltime
	return reflect.DeepEqual(a.Template, t) && a.Priority == b.Priority && (a.Template.Walltime == 0) == (b.Template.Walltime == 0)
}

// A need is the tasks of an ancestor that a step's task waits for.
type need struct {
	step *step
	view view
}

// An ancestry holds the needs of steps, near and far, as they are asked for.
type ancestry map[*step][]need

// maxNeeds bounds the work on a tangled graph, which is then grouped less.
const maxNeeds = 2 * MaxCommands

func (a ancestry) of(s *step) []need {
	if needs, known := a[s]; known {
		return needs
	}
	var needs []need
	add := func(n need) {
		if len(needs) < maxNeeds && !holds(needs, n) {
			needs = append(needs, n)
		}
	}
	for _, p := range s.ports {
		if p.step == nil {
			continue
		}
		add(need{p.step, p.stepView()})
		if p.step.Run == "" || p.mayMeetNoTask() {
			continue // a DAG may be too deep to follow, and no task brings no ancestors
		}
		for _, far := range a.of(p.step) {
			if v, whole := far.view.through(p.view); whole {
				add(need{far.step, v})
			}
		}
	}
	a[s] = needs
	return needs
}

// mayMeetNoTask reports whether the port gathers its step's tasks along a list that is
// empty, or may be.
func (p *port) mayMeetNoTask() bool {
	return slices.ContainsFunc(p.gathered(), func(k int) bool { return k < len(p.step.sizes) && p.step.sizes[k] <= 0 })
}

func holds(needs []need, n need) bool {
	return slices.ContainsFunc(needs, func(other need) bool { return other.step == n.step && other.view.equal(n.view) })
}

// admits reports whether s may run at the end of a chain's jobs.
func (a ancestry) admits(chain []*step, s *step) bool {
	head, last := chain[0], chain[len(chain)-1]
	if !alike(head, s) || !continues(last, s) {
		return false
	}
	for _, p := range s.ports {
		inside := slices.Contains(chain, p.step) && p.view.equal(identity(len(s.sizes)))
		if p.step != nil && !inside && !holds(a.of(head), need{p.step, p.stepView()}) {
			return false
		}
	}
	for _, member := range chain {
		for _, child := range member.children {
			if child != s && !slices.Contains(chain, child) && !a.waitsAnyway(child, member, s) {
				return false
			}
		}
	}
	return true
}

// waitsAnyway reports whether each task of child waits for s wherever it does for member.
func (a ancestry) waitsAnyway(child, member, s *step) bool {
	return !slices.ContainsFunc(child.ports, func(p port) bool {
		return p.step == member && !holds(a.of(child), need{s, p.stepView()})
	})
}

// continues reports whether s has the very tasks of its parent, and reads the output of each.
func continues(parent, s *step) bool {
	return !parent.splits() && slices.Equal(parent.sizes, s.sizes) && slices.Equal(parent.fixed, s.fixed) &&
		(len(parent.origins) == len(s.origins) || !slices.Contains(s.sizes, varies)) &&
		slices.ContainsFunc(s.ports, func(p port) bool {
			return p.step == parent && p.name != "" && p.view.equal(identity(len(s.sizes)))
		})
}
