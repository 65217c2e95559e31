package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// itemName is the variable that holds the name of a task's item.
const itemName = "item"

var bareVariable = regexp.MustCompile(`\$[A-Za-z_]\w*`)

// A product is an output of a step.
type product struct {
	name string
	// path and pattern are those of a [job.Product], with variables still in them.
	path, pattern string
	variables     map[string][]piece
}

// A piece is one origin's part in what a variable of a path stands for.
type piece struct {
	origin
	// column is that of the list whose label it is, or byName for the item's own name.
	column int
}

const byName = -1

func (s *step) product(name string) (int, error) {
	var names []string
	for i, p := range s.products {
		if p.name == name || name == "" && len(s.products) == 1 {
			return i, nil
		}
		names = append(names, s.Name+"."+p.name)
	}
	switch {
	case len(names) == 0:
		return 0, fmt.Errorf("the step %s has no outputs; to wait for it, use after", s.Name)
	case name == "":
		return 0, fmt.Errorf("name one of the step's outputs, as in %s", names[0])
	}
	return 0, unknown("output", s.Name+"."+name, names)
}

func (s *step) splits() bool {
	return slices.ContainsFunc(s.products, func(p product) bool { return p.pattern != "" })
}

// shapeOf returns the shape of a product, which has one more axis if it splits.
func (s *step) shapeOf(product int) *shape {
	if s.products[product].pattern == "" {
		return &s.shape
	}
	split := origin{name: s.Name + "." + s.products[product].name, step: s, product: product, view: identity(len(s.sizes) + 1)}
	return &shape{append(slices.Clip(s.sizes), varies), append(slices.Clip(s.origins), split)}
}

func (g *Graph) addProducts(s *step) error {
	for _, out := range s.Out {
		p, err := g.newProduct(s, out)
		if err := cmp.Or(s.checkName(out.Name), err); err != nil {
			return s.errorf("out."+out.Name, "%w", err)
		}
		s.products = append(s.products, p)
	}
	return nil
}

func (g *Graph) newProduct(s *step, out job.Output) (p product, err error) {
	p = product{name: out.Name, path: filepath.Clean(out.Path), variables: map[string][]piece{}}
	literal := func(text string) string {
		return job.Substitute(text, func(name string) (string, bool) {
			pieces, unknown := g.pieces(s, name)
			p.variables[name], err = pieces, cmp.Or(err, unknown)
			return "x", true
		})
	}
	parts := strings.Split(p.path, "/")
	if i := slices.IndexFunc(parts, func(part string) bool { return job.IsGlob(literal(part)) }); i >= 0 {
		p.path, p.pattern = cmp.Or(strings.Join(parts[:i], "/"), "."), strings.Join(parts[i:], "/")
	}
	switch whole := literal(filepath.Clean(out.Path)); {
	case !filepath.IsLocal(whole) || whole == ".":
		return p, fmt.Errorf("%q is not inside the workflow's directory; give a relative path with no .. in it", out.Path)
	case strings.HasPrefix(whole, ownPrefix):
		return p, fmt.Errorf("names that start with %s are Gridwright's own", ownPrefix)
	case bareVariable.MatchString(whole):
		return p, fmt.Errorf("in a path, write %s with braces", bareVariable.FindString(whole))
	case strings.Contains(whole, "${"):
		return p, errors.New("a ${ in the path is not closed")
	}
	return p, cmp.Or(err, checkText(out.Path))
}

// pieces returns what a variable in one of the step's paths stands for: the item, one of
// the step's inputs, or a list that its items come from.
func (g *Graph) pieces(s *step, name string) ([]piece, error) {
	switch p := s.port(name); {
	case name == itemName:
		return s.naming(s.all()), nil
	case p != nil && p.gather:
		return nil, fmt.Errorf("${%s} stands for many items, and cannot be part of a path", name)
	case p != nil && p.list != nil:
		return []piece{{origin{list: p.list, view: p.view}, p.field}}, nil
	case p != nil && p.step.products[p.field].pattern != "":
		return []piece{{origin{step: p.step, product: p.field, view: p.view}, 0}}, nil
	case p != nil:
		return s.naming(slices.Concat(p.view...)), nil
	}
	for _, o := range s.origins {
		field, ok := strings.CutPrefix(name, o.name+".")
		if name == o.name {
			return []piece{{o, 0}}, nil
		} else if ok && o.list != nil {
			column, err := o.list.column(field)
			return []piece{{o, column}}, err
		}
	}
	if l := g.lists[name]; l != nil && l.Single {
		return []piece{{origin{list: l}, 0}}, nil
	}
	known := append(s.names(), itemName)
	for _, in := range s.In {
		known = append(known, in.Name)
	}
	return nil, unknown("variable", name, known)
}

// naming returns the pieces that tell points apart along some axes.
func (s *step) naming(axes []int) (pieces []piece) {
	for _, k := range axes {
		pieces = append(pieces, piece{s.namesake(k), byName})
	}
	return pieces
}
