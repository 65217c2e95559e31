package workflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A tester is a test or a property.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// values returns a list of n values: a0, a1 and so on for the name a.
func values(name string, n int) job.List {
	l := job.List{Name: name, Columns: []job.Column{{Values: []string{}}}}
	for i := range n {
		l.Columns[0].Values = append(l.Columns[0].Values, fmt.Sprint(name, i))
	}
	return l
}

func files(name string, paths ...string) job.List {
	return job.List{Name: name, Columns: []job.Column{{Values: paths, Files: true}}}
}

// command returns a step with one output, o. Its ports are written x=a, x=a.field, x=a*
// to gather all, or x=a*b+c to gather along b and c.
func command(name, over string, ports ...string) job.Step {
	s := job.Step{Name: name, Run: "true", Over: over, Out: []job.Output{{Name: "o", Path: name + "/${item}"}}}
	for _, text := range ports {
		var p job.Port
		var along string
		p.Name, text, _ = strings.Cut(text, "=")
		if text, along, p.Gather = strings.Cut(text, "*"); along != "" {
			p.Along = strings.Split(along, "+")
		}
		p.From, p.Field, _ = strings.Cut(text, ".")
		s.In = append(s.In, p)
	}
	return s
}

// splitter is a command whose output is a list.
func splitter(name, over string, ports ...string) job.Step {
	return writing(name+"/${item}/*", command(name, over, ports...))
}

func writing(path string, s job.Step) job.Step {
	s.Out = []job.Output{{Name: "o", Path: path}}
	return s
}

func with(s job.Step, change func(*job.Step)) job.Step {
	change(&s)
	return s
}

func after(s job.Step, names ...string) job.Step {
	s.After = names
	return s
}

func node(name string, parents ...string) job.Step {
	return job.Step{Name: name, Template: job.Template{Executable: "/bin/true"}, After: parents}
}

// planOf returns a plan of some steps, with lists for them to choose from.
func planOf(steps ...job.Step) *job.Plan {
	constant := values("k", 1)
	constant.Single = true
	table := job.List{Name: "t", Columns: []job.Column{
		{Name: "id", Values: []string{"ann", "bob"}},
		{Name: "scan", Values: []string{"in/1.nii", "/data/2.nii"}, Files: true},
	}}
	lists := []job.List{values("a", 2), values("b", 2), values("c", 3), values("six", 6), values("none", 0), constant, table}
	return &job.Plan{Source: "/w/flow.yaml", Home: "/w", Lists: lists, Steps: steps}
}

func (g *Graph) mustExpand(t tester, groups [][]string) *Expansion {
	t.Helper()
	x, err := g.Expand(groups)
	if err != nil {
		t.Fatalf("Expand: %v", err)
	}
	return x
}

func mustCompile(t tester, p *job.Plan) *Graph {
	t.Helper()
	g, err := Compile(p)
	if err != nil {
		t.Fatalf("Compile: %v", err)
	}
	return g
}

// A world decides what the plan does not.
type world struct {
	// pieces gives the number of files that a split makes in a directory.
	pieces func(dir string) int
	// fails and pick, which chooses the next of n tasks to end, may be nil.
	fails func(task string) bool
	pick  func(n int) int
}

func always(n int) world { return world{pieces: func(string) int { return n }} }

func (w world) made(stage job.Stage) (made []job.Made) {
	for _, p := range stage.Products {
		var m job.Made
		for i := 0; p.Pattern != "" && i < w.pieces(p.Path); i++ {
			m.Paths = append(m.Paths, fmt.Sprintf("%s/p%d", p.Path, i))
		}
		made = append(made, m)
	}
	return made
}

// A task is one of a segment's.
type task struct {
	seg   *Segment
	index int
}

func (k task) String() string { return taskName(k.seg.Unit.Name(), k.seg.Item(k.index)) }

func taskName(step, item string) string { return step + "[" + item + "]" }

func (k task) parents() (parents []task) {
	for _, p := range k.seg.Parents {
		for i := range p.Link.Parents(k.index) {
			parents = append(parents, task{p.Segment, i})
		}
	}
	return parents
}

// A run is an expansion that has been played to its end, as the engine would.
type run struct {
	*Expansion
	segments []*Segment
	// stages holds those that succeeded, and files what they wrote, by name.
	stages map[string]job.Stage
	files  map[string]bool
}

func (w world) play(t tester, x *Expansion, files ...string) *run {
	t.Helper()
	r := &run{Expansion: x, stages: map[string]job.Stage{}, files: map[string]bool{}}
	for _, path := range files {
		r.files[path] = true
	}
	var open []task
	done := map[task]bool{}
	for {
		for _, seg := range x.Take() {
			for _, p := range seg.Parents {
				if !slices.Contains(r.segments, p.Segment) {
					t.Fatalf("%s came before its parent %s", seg.Unit.Name(), p.Unit.Name())
				}
			}
			r.segments = append(r.segments, seg)
			for i := range seg.Count {
				if done[task{seg, i}] = seg.UpToDate(i); !seg.UpToDate(i) {
					open = append(open, task{seg, i})
				}
			}
		}
		if len(open) == 0 {
			return r
		}
		// Start anywhere, and take the first that is ready.
		start, next := 0, -1
		if w.pick != nil {
			start = w.pick(len(open))
		}
		for n := 0; n < len(open) && next < 0; n++ {
			if i := (start + n) % len(open); !slices.ContainsFunc(open[i].parents(), func(p task) bool { return !done[p] }) {
				next = i
			}
		}
		if next < 0 {
			return r
		}
		done[open[next]] = r.perform(t, w, open[next])
		open = slices.Delete(open, next, next+1)
	}
}

func (r *run) perform(t tester, w world, k task) bool {
	t.Helper()
	var all []job.Made
	for _, stage := range k.seg.Stages(k.index) {
		name := taskName(stage.Step, stage.Item)
		for _, in := range stage.Inputs {
			if dir, _, _ := strings.Cut(in.Source, "/"); !r.files[in.Source] && slices.ContainsFunc(r.Units, func(u *Unit) bool { return slices.Contains(u.Names, dir) }) {
				t.Fatalf("%s started before %s was made", name, in.Source)
			}
		}
		if _, twice := r.stages[name]; twice {
			t.Fatalf("%s ran twice", name)
		}
		if w.fails != nil && w.fails(name) {
			return false
		}
		made := w.made(stage)
		for i, p := range stage.Products {
			for _, path := range append(made[i].Paths, p.Path) {
				r.files[path] = true
			}
		}
		r.stages[name], all = stage, append(all, made...)
	}
	r.Learn(k.seg, k.index, all)
	return true
}

// tasks lists those of all segments.
func (r *run) tasks() (tasks []task) {
	for _, seg := range r.segments {
		for i := range seg.Count {
			tasks = append(tasks, task{seg, i})
		}
	}
	return tasks
}

// inputs shows the values of a stage's ports: "a0 [b0 b1]".
func inputs(stage job.Stage) string {
	var shown []string
	for _, b := range stage.Bindings[1 : len(stage.Bindings)-len(stage.Products)] {
		shown = append(shown, show(b.Values, b.List))
	}
	return strings.Join(shown, " ")
}

func show(values []string, list bool) string {
	if list {
		return fmt.Sprint(values)
	}
	return strings.Join(values, "?")
}
