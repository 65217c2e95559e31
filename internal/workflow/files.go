package workflow

import (
	"fmt"
	"path/filepath"

	"github.com/gridwright/gridwright/internal/job"
)

// A writer is the task that writes a path, or the input that names it.
type writer struct {
	seg           *Segment
	task, product int
	// owner is set if seg is not: an input, or a step with the field uses.
	owner Place
}

func (w writer) place() Place {
	if w.seg == nil {
		return w.owner
	}
	s := w.seg.Unit.steps[0]
	return Place{s.Name, "out." + s.products[w.product].name}
}

func (w writer) String() string {
	switch {
	case w.seg != nil:
	case w.owner.Field == "":
		return "the input " + w.owner.Name
	default:
		return "the files that step " + w.owner.Name + " uses"
	}
	if item := w.seg.Item(w.task); item != "" {
		return fmt.Sprintf("step %s (item %s)", w.seg.Unit.Name(), item)
	}
	return "step " + w.seg.Unit.Name()
}

func (w writer) clash(other writer, format string, args ...any) error {
	return &Error{w.place().Name, w.place().Field, fmt.Errorf(format, args...), new(other.place())}
}

// CheckFiles returns an [*Error] if two tasks would write one file, or one would write
// an input or inside another's directory. It supposes that each split makes two files,
// FIRST and SECOND. Its cost grows with the tasks.
func (g *Graph) CheckFiles() error {
	x, err := g.Expand(nil)
	if err != nil {
		return err
	}
	c := fileCheck{writers: map[string]writer{}, above: map[string]writer{}}
	c.enterInputs(g)
	for news := x.Take(); len(news) > 0; news = x.Take() {
		for _, seg := range news {
			for task := 0; task < seg.Count && len(seg.Unit.Step.Out) > 0; task++ {
				if err := c.enterTask(seg, task); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// CheckOutputs gives check the path of each output that is known before anything runs and
// would replace what is there. It returns the first refusal as an [*Error].
func (g *Graph) CheckOutputs(check func(path string) error) error {
	x, err := g.Expand(nil)
	if err != nil {
		return err
	}
	for _, seg := range x.Take() {
		s := seg.Unit.steps[0]
		for i, p := range s.products {
			for task := 0; task < seg.Count && p.pattern == "" && !s.Template.InPlace(); task++ {
				if err := check(x.product(s, i, seg.point(task)).Path); err != nil {
					return s.errorf("out."+p.name, "%w", err)
				}
			}
		}
	}
	return nil
}

type fileCheck struct {
	// above holds a writer for each directory that has its path somewhere inside.
	writers, above map[string]writer
}

func (c *fileCheck) enterInputs(g *Graph) {
	enter := func(path string, w writer) {
		path, err := filepath.Rel(g.Plan.Home, job.LocalPath(g.Plan.Home, path))
		if err != nil || !filepath.IsLocal(path) {
			return // no output can be there
		}
		c.writers[path] = w
		for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
			c.above[dir] = w
		}
	}
	for _, l := range g.Plan.Lists {
		w := writer{owner: Place{Name: l.Name}}
		for _, column := range l.Columns {
			for i := 0; column.Files && i < len(column.Values); i++ {
				enter(column.Values[i], w)
			}
		}
	}
	for _, s := range g.order {
		for _, f := range s.Uses {
			enter(f.Source, writer{owner: Place{s.Name, "uses"}})
		}
	}
}

func (c *fileCheck) enterTask(seg *Segment, task int) error {
	s := seg.Unit.steps[0]
	made := make([]job.Made, len(s.products))
	for i := range s.products {
		p := seg.x.product(s, i, seg.point(task))
		if err := c.enter(filepath.Join(p.Path, p.Pattern), writer{seg: seg, task: task, product: i}); err != nil {
			return err
		}
		made[i].Paths = []string{"FIRST", "SECOND"}
	}
	if s.splits() {
		seg.x.Learn(seg, task, made)
	}
	return nil
}

func (c *fileCheck) enter(path string, w writer) error {
	switch other, taken := c.writers[path]; {
	case taken && other.seg == nil:
		return w.clash(other, "it would write %s, which is among %s; write it elsewhere", path, other)
	case taken && other.seg.Unit == w.seg.Unit && other.product == w.product:
		return w.clash(other, "the items %s and %s would both write %s; put ${item} in the path", other.seg.Item(other.task), w.seg.Item(w.task), path)
	case taken:
		return w.clash(other, "%s writes %s too; give each its own file", other, path)
	}
	if other, taken := c.above[path]; taken && other.seg == nil {
		return w.clash(other, "it would replace %s, which holds some of %s; write it elsewhere", path, other)
	} else if taken {
		return w.clash(other, "%s writes inside %s; give each its own place", other, path)
	}
	c.writers[path] = w
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if other, taken := c.writers[dir]; taken {
			return w.clash(other, "it would write inside %s, which belongs to %s; write it elsewhere", dir, other)
		}
		if c.above[dir].seg != nil {
			break
		}
		c.above[dir] = w
	}
	return nil
}
