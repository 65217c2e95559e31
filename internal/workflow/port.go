package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A port is where a step's items come from, or a step that it only waits for.
type port struct {
	// name is empty for an entry of After.
	name string
	// Either list or step is set. field is the index of a column or a product.
	list  *list
	step  *step
	field int

	gather bool
	// from is the shape of what the port reads, and view where that lies in the step.
	from *shape
	view view
}

// stepView is the port's view less the axis that a split adds.
func (p *port) stepView() view { return p.view[:len(p.step.sizes)] }

// connect finds a step's ports, and from them its shape.
func (g *Graph) connect(s *step) error {
	operands := map[string]operand{}
	for _, in := range s.In {
		p, x, err := g.open(in)
		if err := cmp.Or(s.checkName(in.Name), err); err != nil {
			return s.errorf("in."+in.Name, "%w", err)
		}
		s.ports, operands[in.Name] = append(s.ports, p), x
	}
	if len(s.In) > 0 || strings.TrimSpace(s.Over) != "" {
		x, err := checked(s.combine(operands))
		if err != nil {
			return s.errorf("over", "%w", err)
		}
		s.shape = x.shape
		for i := range s.ports {
			s.ports[i].view = x.views[s.ports[i].name]
		}
	}
	s.ports = slices.Grow(s.ports, len(s.After))
	for _, name := range s.After {
		parent := g.steps[name]
		s.ports = append(s.ports, port{step: parent, gather: true, from: &parent.shape, view: make(view, len(parent.sizes))})
	}
	return s.checkSize()
}

// checkName says why the step cannot have one more input or output of this name.
func (s *step) checkName(name string) error {
	_, builtin := job.Variables{}.Builtin(name)
	switch {
	case !job.IsVariableName(name):
		return fmt.Errorf("%q cannot be used as ${%[1]s}; use letters, digits and _", name)
	case builtin, name == itemName:
		return fmt.Errorf("${%s} has a meaning of its own; choose another name", name)
	case s.port(name) != nil, slices.ContainsFunc(s.products, func(p product) bool { return p.name == name }):
		return fmt.Errorf("the step has another input or output named %s", name)
	}
	return nil
}

func (s *step) port(name string) *port {
	for i := range s.ports {
		if s.ports[i].name == name && name != "" {
			return &s.ports[i]
		}
	}
	return nil
}

func (g *Graph) open(in job.Port) (p port, x operand, err error) {
	p = port{name: in.Name, list: g.lists[in.From], step: g.steps[in.From], gather: in.Gather || len(in.Along) > 0, from: new(shape)}
	if p.list != nil {
		if p.field, err = p.list.column(in.Field); !p.list.Single {
			p.from = &shape{[]int{p.list.len()}, []origin{{name: in.From, list: p.list, view: identity(1)}}}
		}
	} else if p.field, err = p.step.product(in.Field); err == nil {
		p.from = p.step.shapeOf(p.field)
	}
	left, v := *p.from, identity(len(p.from.sizes))
	if err == nil && p.gather {
		left, v, err = p.from.gather(in.Along)
	}
	return p, operand{left, map[string]view{in.Name: v}, in.Name}, err
}

// combine works out Over. The ports that it leaves out must follow from the others, so
// that nothing is paired or multiplied unasked.
func (s *step) combine(operands map[string]operand) (x operand, err error) {
	if strings.TrimSpace(s.Over) != "" {
		if x, err = over(s.Over, operands); err != nil {
			return x, err
		}
	}
	var rest []operand
	for _, in := range s.In {
		if y, left := operands[in.Name]; left {
			rest = append(rest, y)
		}
	}
	slices.SortStableFunc(rest, func(a, b operand) int { return cmp.Compare(len(b.sizes), len(a.sizes)) })
	if x.views == nil {
		x, rest = rest[0], rest[1:]
	}
	for _, y := range rest {
		joined, err := checked(match(x, y))
		if err != nil {
			return x, fmt.Errorf("%s and %s: %w", x.first, y.first, err)
		}
		if len(joined.sizes) > len(x.sizes) {
			return x, fmt.Errorf("say how %s and %s combine: over: dot(%[1]s, %[2]s) takes item i of each, and over: cross(%[1]s, %[2]s) all pairs", x.first, y.first)
		}
		x = joined
	}
	return x, nil
}

func (s *step) checkSize() error {
	if count(s.sizes) > job.MaxTasks {
		return s.errorf("over", "%s makes %s tasks, and the limit is %d", s.describe(s.all()), exactly(s.sizes), job.MaxTasks)
	}
	for _, p := range s.ports {
		if !p.gather || p.name == "" {
			continue
		}
		if pairs := slices.Concat(s.sizes, p.from.sizesOf(p.gathered())); count(pairs) > maxPairs {
			return s.errorf("in."+p.name, "its tasks would gather %s items between them, and the limit is %d", exactly(pairs), maxPairs)
		}
	}
	return nil
}

// gathered returns the axes of what the port reads that a task takes all of.
func (p *port) gathered() []int {
	return p.from.axesWhere(func(k int) bool { return p.view[k] == nil })
}

// cut finds the axes that tell the step's segments apart: those on which the length of
// a split depends, and those that do so in a parent. A segment then meets each of its
// parents' as a whole.
func (s *step) cut() {
	s.fixed = make([]bool, len(s.sizes))
	fix := func(axes []int) {
		for _, k := range axes {
			s.fixed[k] = true
		}
	}
	for _, o := range s.origins {
		fix(slices.Concat(o.view[:len(o.view)-1]...))
	}
	for _, p := range s.ports {
		for k := 0; p.step != nil && k < len(p.step.fixed); k++ {
			if p.step.fixed[k] {
				fix(p.view[k])
			}
		}
	}
}

func (s *step) fixedAxes() []int { return s.axesWhere(func(k int) bool { return s.fixed[k] }) }
func (s *step) freeAxes() []int  { return s.axesWhere(func(k int) bool { return !s.fixed[k] }) }
