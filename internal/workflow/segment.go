package workflow

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A Segment is a box of a unit's tasks, numbered with the last axis changing fastest.
type Segment struct {
	Unit *Unit
	// At is its first task's point, which tells it from the unit's other segments.
	At      []int
	Count   int
	Parents []Parent

	x *Expansion
	// sizes is 1 on the fixed axes.
	sizes []int
	// upToDate has the ranges of such tasks for each step, if there are any.
	upToDate [][][2]int
}

// A Parent is a segment that another waits for, through one port.
type Parent struct {
	*Segment
	Link
	port *port
}

// Array reports whether the segment's step runs over any list.
func (seg *Segment) Array() bool { return len(seg.At) > 0 }

func (seg *Segment) point(task int) point {
	at := slices.Clone(seg.At)
	for k, size := range slices.Backward(seg.sizes) {
		at[k], task = at[k]+task%size, task/size
	}
	return at
}

func (seg *Segment) strides() []int {
	strides, n := make([]int, len(seg.sizes)), 1
	for k, size := range slices.Backward(seg.sizes) {
		strides[k], n = n, n*size
	}
	return strides
}

func (seg *Segment) linkTo(parent *Segment, p *port) (l Link) {
	head := seg.Unit.steps[0]
	inParent := make([]int, len(seg.sizes))
	for k, stride := range parent.strides() {
		switch {
		case p.step.fixed[k]:
		case p.view[k] == nil:
			l.Axes = append(l.Axes, LinkAxis{Size: parent.sizes[k], Parent: stride})
		default:
			for _, a := range slices.Backward(p.view[k]) {
				inParent[a], l.Offset = stride, l.Offset+stride*seg.At[a]
				stride *= head.sizes[a] // which varies only if there is no other
			}
		}
	}
	for k, stride := range seg.strides() {
		l.Axes = append(l.Axes, LinkAxis{seg.sizes[k], stride, inParent[k]})
	}
	l.Axes = slices.DeleteFunc(l.Axes, func(a LinkAxis) bool { return a.Size == 1 })
	return l
}

// Reads returns the bytes that a task takes from one of the parent's, which has made so much.
func (p Parent) Reads(made []job.Made) int64 {
	at := len(made) + p.port.field
	for _, s := range slices.Backward(p.Unit.steps) {
		if at -= len(s.products); s == p.port.step {
			break
		}
	}
	switch {
	case p.port.name == "" || at < 0:
		return 0
	case p.port.step.products[p.port.field].pattern != "" && len(made[at].Paths) > 0 && p.port.view[len(p.port.view)-1] != nil:
		return made[at].Bytes / int64(len(made[at].Paths))
	}
	return made[at].Bytes
}

// Item returns the name of a task's item.
func (seg *Segment) Item(task int) string {
	head := seg.Unit.steps[0]
	return seg.x.spell(head, head.naming(head.all()), seg.point(task))
}

// spell returns what the pieces of a variable stand for at a point of a step.
func (x *Expansion) spell(s *step, pieces []piece, at point) string {
	words := make([]string, len(pieces))
	for i, p := range pieces {
		if l, item, _ := x.listAt(&s.shape, p.origin, at); p.column == byName {
			words[i] = l.name(item)
		} else {
			words[i] = l.label(p.column, item)
		}
	}
	return strings.Join(words, ",")
}

func (x *Expansion) product(s *step, i int, at point) job.Product {
	p := s.products[i]
	lookup := func(name string) (string, bool) { return cmp.Or(x.spell(s, p.variables[name], at), safe(s.Name)), true }
	// No label holds a wildcard.
	return job.Product{Path: job.Substitute(p.path, lookup), Pattern: job.Substitute(p.pattern, lookup)}
}

// Stages returns the commands that a task has to run. A node of a DAG has none.
func (seg *Segment) Stages(task int) (stages []job.Stage) {
	if seg.Unit.Step.Run == "" {
		return nil
	}
	// One that is run although it is up to date has been asked for again.
	for _, s := range seg.Unit.steps[seg.passed(task)%len(seg.Unit.steps):] {
		stages = append(stages, seg.x.stage(s, seg.point(task)))
	}
	return stages
}

// ownPrefix starts the names that Gridwright gives to files.
const ownPrefix = ".gw"

func (x *Expansion) stage(s *step, at point) job.Stage {
	stage := job.Stage{Step: s.Name, Item: x.spell(s, s.naming(s.all()), at), Run: s.Run, Inputs: slices.Clone(s.Uses)}
	stage.Bindings = []job.Binding{{Name: itemName, Values: []string{stage.Item}}}
	for i := range s.In {
		p := &s.ports[i]
		values := x.values(s, p, at)
		for j := 0; j < len(values) && (p.step != nil || p.list.Columns[p.field].Files); j++ {
			in := job.Transfer{Source: values[j], Target: filepath.Clean(values[j])}
			if !filepath.IsLocal(in.Target) && !s.Template.InPlace() {
				in.Target = filepath.Join(ownPrefix+"-in", safe(s.Name), p.name, strconv.Itoa(j), filepath.Base(in.Source))
			}
			stage.Inputs, values[j] = append(stage.Inputs, in), argument(in.Target)
		}
		stage.Bindings = append(stage.Bindings, job.Binding{Name: p.name, Values: values, List: p.gather})
	}
	for i, p := range s.products {
		made := x.product(s, i, at)
		stage.Products = append(stage.Products, made)
		stage.Bindings = append(stage.Bindings, job.Binding{Name: p.name, Values: []string{argument(made.Path)}})
	}
	return stage
}

// argument keeps a program from taking a file's name for a flag.
func argument(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// values returns what a port holds at a point of its step.
func (x *Expansion) values(s *step, p *port, at point) (values []string) {
	if p.from.empty() {
		return nil
	}
	from := s.project(at, p.view)
	// Only a task that its user has forced to start can meet a split that is not known.
	x.walk(p.from, from, p.gathered(), func() *obstacle {
		if p.list == nil && p.step.products[p.field].pattern == "" {
			values = append(values, x.product(p.step, p.field, from).Path)
			return nil
		}
		source, column := origin{list: p.list, step: p.step, product: p.field, view: identity(len(from))}, 0
		if p.list != nil {
			column = p.field
		}
		l, item, _ := x.listAt(p.from, source, from)
		values = append(values, l.Columns[column].Values[item])
		return nil
	})
	slices.Reverse(values)
	return values
}
