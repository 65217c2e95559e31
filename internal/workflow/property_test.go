package workflow

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/job"
)

// dice makes the choices of a random plan. rapid's own favour small numbers, and so would
// seldom make a deep one.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func choose[T any](d dice, among ...T) T { return among[d.IntN(len(among))] }

// hash returns a function that gives each text a number below n, and always the same.
func (d dice) hash(n int) func(string) int {
	salt := d.Uint32()
	return func(text string) int {
		return rand.New(rand.NewPCG(uint64(salt), uint64(crc32.ChecksumIEEE([]byte(text))))).IntN(n)
	}
}

// forPlans checks a property of many plans, each with its model.
func forPlans(t *testing.T, property func(t *rapid.T, d dice, p *job.Plan, m *model)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		for i := range uint64(5) {
			d := dice{rand.New(rand.NewPCG(seed, i))}
			p, m := d.plan()
			func() {
				passed := false
				defer func() {
					if !passed {
						t.Log(describePlan(p))
					}
				}()
				property(t, d, p, m)
				passed = true
			}()
		}
	})
}

func describePlan(p *job.Plan) string {
	var b strings.Builder
	for _, l := range p.Lists {
		fmt.Fprintf(&b, "%v ", l.Columns)
	}
	for _, s := range p.Steps {
		fmt.Fprintf(&b, "\n%s: in %v over %q after %v out %v", s.Name, s.In, s.Over, s.After, s.Out)
	}
	return b.String()
}

// plan returns one that compiles: it leaves out the steps that do not, or that are large.
func (d dice) plan() (*job.Plan, *model) {
	p := &job.Plan{Source: "/w/flow.yaml", Home: "/w"}
	m := &model{outputs: map[string]relation{}, tasks: map[string]modelTask{}, ofStep: map[string][]string{}}
	m.world = choose(d, always(2), always(2), world{pieces: d.hash(4)}, world{pieces: d.hash(3)})
	m.pick = d.IntN
	var from []string
	for _, name := range []string{"a", "b", "c", "d", "k"} {
		l := values(name, choose(d, 0, 1, 2, 2, 2, 2, 2, 2, 2, 3, 4, 4, 4, 6))
		if name == "k" {
			l = values(name, 1)
			l.Single = true
		}
		m.addList(name, len(l.Columns[0].Values), l.Single)
		p.Lists, from = append(p.Lists, l), append(from, name)
	}
	for steps := 1 + d.IntN(8); len(p.Steps) < steps; {
		s, work := d.step(fmt.Sprint("s", len(p.Steps)), from, m)
		for range 2 {
			if len(p.Steps) > 0 && d.oneIn(12) {
				s.After = append(s.After, choose(d, p.Steps...).Name)
			}
		}
		longer := *p
		longer.Steps = append(slices.Clip(p.Steps), s)
		if _, err := Compile(&longer); err == nil && work(s) {
			p, from = &longer, append(from, s.Name, s.Name)
		}
	}
	return p, m
}

// step returns a step, and what enters it in the model unless it is too large.
func (d dice) step(name string, from []string, m *model) (job.Step, func(job.Step) bool) {
	s, splits := command(name, ""), d.oneIn(4)
	if splits {
		s = splitter(name, "")
	}
	ports := []string{"x", "y", "z"}[:choose(d, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3)]
	relations, gathers := map[string]relation{}, map[string]bool{}
	for _, port := range ports {
		in := job.Port{Name: port, From: choose(d, from[len(from)-1], choose(d, from...), choose(d, from...)), Gather: d.oneIn(4)}
		r := m.read(port, in.From)
		if in.Gather {
			in.Along = slices.DeleteFunc(slices.Sorted(maps.Keys(r.sources)), func(string) bool { return !d.oneIn(3) })
			r = r.gather(in.Along)
		}
		s.In, relations[port], gathers[port] = append(s.In, in), r, in.Gather
	}
	const most = 100
	large := false
	product := func(kind string, x, y relation) relation {
		if large = large || len(x.rows)*len(y.rows) > 20*most; large {
			return x
		}
		return m.product(kind, x, y)
	}
	named := d.IntN(len(ports) + 1)
	if d.oneIn(2) {
		named = len(ports)
	}
	over, rest := func() relation { return relation{rows: []row{{}}} }, slices.Clone(ports[named:])
	if named > 0 {
		s.Over, over = d.over(ports[:named], relations, product)
	}
	return s, func(s job.Step) bool {
		lopsided, r := m.lopsided, over()
		slices.SortStableFunc(rest, func(a, b string) int { return len(relations[b].keys) - len(relations[a].keys) })
		for _, port := range rest {
			r = product("match", r, relations[port])
		}
		if large || len(r.rows) > most {
			m.lopsided = lopsided
			return false
		}
		m.addStep(name, r, ports, gathers, s.After, splits)
		return true
	}
}

func (d dice) over(ports []string, of map[string]relation, product func(string, relation, relation) relation) (string, func() relation) {
	if len(ports) == 1 {
		return ports[0], func() relation { return of[ports[0]] }
	}
	kind, cut := choose(d, "cross", "cross", "dot", "dot", "dot", "match"), 1+d.IntN(len(ports)-1)
	xText, x := d.over(ports[:cut], of, product)
	yText, y := d.over(ports[cut:], of, product)
	return fmt.Sprintf("%s(%s, %s)", kind, xText, yText), func() relation { return product(kind, x(), y()) }
}

func sortedNames(tasks []task) (names []string) {
	for _, k := range tasks {
		names = append(names, k.String())
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func TestTasksGetTheirItemsInAnyOrder(t *testing.T) {
	forPlans(t, func(t *rapid.T, _ dice, p *job.Plan, m *model) {
		r := m.play(t, mustCompile(t, p).mustExpand(t, nil))
		if m.lopsided {
			return
		}
		got := map[string]modelTask{}
		for _, k := range r.tasks() {
			stage, ran := r.stages[k.String()]
			if !ran {
				t.Fatalf("%s never ran", k)
			}
			got[k.String()] = modelTask{inputs(stage), sortedNames(k.parents())}
		}
		if diff := cmp.Diff(m.tasks, got, cmp.AllowUnexported(modelTask{}), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("tasks (-model +got):\n%s", diff)
		}
		if len(r.Problems) > 0 || slices.ContainsFunc(r.Units, (*Unit).Growing) {
			t.Fatalf("the run is not whole; problems: %q", r.Problems)
		}
	})
}

func TestChildrenAreTheInverseOfParents(t *testing.T) {
	forPlans(t, func(t *rapid.T, _ dice, p *job.Plan, m *model) {
		for _, seg := range m.play(t, mustCompile(t, p).mustExpand(t, nil)).segments {
			for _, parent := range seg.Parents {
				checkLink(t, parent.Link, seg.Count, parent.Count)
			}
		}
	})
}

func checkLink(t tester, l Link, children, parents int) {
	waiters, uniform := make([][]int, parents), true
	for child := range children {
		waits := slices.Collect(l.Parents(child))
		if uniform = uniform && slices.Equal(waits, slices.Collect(l.Parents(0))); len(waits) != l.Width() {
			t.Fatalf("%+v: task %d waits for %v, and the width is %d", l, child, waits, l.Width())
		}
		for _, parent := range waits {
			waiters[parent] = append(waiters[parent], child)
		}
	}
	if uniform != l.Uniform() {
		t.Fatalf("%+v: Uniform is %v", l, l.Uniform())
	}
	for parent, want := range waiters {
		var got []int
		if l.Base(parent) == l.Offset {
			got = slices.Sorted(l.Children(parent))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%+v: the children of %d are %v, want %v", l, parent, got, want)
		}
	}
}

// layout shows all that is stored of a run's segments, or relied on after a restart.
func layout(r *run) (lines []string) {
	for _, seg := range r.segments {
		line := fmt.Sprintf("%s%v:", seg.Unit.Name(), seg.At)
		for i := range seg.Count {
			line += " " + seg.Item(i)
		}
		for _, p := range seg.Parents {
			line += fmt.Sprintf(" <- %s%v %v", p.Unit.Name(), p.At, p.Link)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestSegmentsDoNotDependOnTheOrderOfSplits(t *testing.T) {
	forPlans(t, func(t *rapid.T, d dice, p *job.Plan, m *model) {
		p.Group = d.oneIn(2)
		g := mustCompile(t, p)
		inOrder := world{pieces: m.pieces}.play(t, g.mustExpand(t, g.Groups()))
		if diff := cmp.Diff(layout(inOrder), layout(m.play(t, g.mustExpand(t, g.Groups())))); diff != "" {
			t.Fatalf("segments (-in order +shuffled):\n%s", diff)
		}
	})
}

func TestGroupingChangesNoResult(t *testing.T) {
	forPlans(t, func(t *rapid.T, d dice, p *job.Plan, m *model) {
		p.Group = true
		g, luck := mustCompile(t, p), d.hash(choose(d, 3, 10, 1000))
		m.fails = func(task string) bool { return luck(task) == 0 }
		apart, grouped := m.play(t, g.mustExpand(t, nil)), m.play(t, g.mustExpand(t, g.Groups()))
		if diff := cmp.Diff(apart.stages, grouped.stages); diff != "" {
			t.Fatalf("stages that succeed (-apart +in the groups %v):\n%s", g.Groups(), diff)
		}
	})
}

func TestResumeRunsWhatIsStaleAndWhatFollowsIt(t *testing.T) {
	forPlans(t, func(t *rapid.T, d dice, p *job.Plan, m *model) {
		if m.lopsided {
			return
		}
		p.Group = d.oneIn(2)
		g, luck := mustCompile(t, p), d.hash(choose(d, 3, 10, 1000))
		first := m.play(t, g.mustExpand(t, nil))
		f, err := g.Forecast(func(_ *job.Step, stage *job.Stage) ([]job.Made, bool) {
			return m.made(*stage), luck(taskName(stage.Step, stage.Item)) != 0
		})
		if err != nil {
			t.Fatal(err)
		}
		p.UpToDate = f.UpToDate
		second := m.play(t, mustCompile(t, p).mustExpand(t, g.Groups()), slices.Collect(maps.Keys(first.files))...)

		due := map[string]bool{}
		for _, s := range p.Steps {
			for _, name := range m.ofStep[s.Name] {
				due[name] = luck(name) == 0 || slices.ContainsFunc(m.tasks[name].waits, func(parent string) bool { return due[parent] })
				// A gather of nothing waits for no task, and yet follows the split that was empty.
				if stage, ran := second.stages[name]; ran != due[name] && (!ran || !m.holes) {
					t.Fatalf("%s ran: %v, want %v", name, ran, due[name])
				} else if ran && !cmp.Equal(stage, first.stages[name]) {
					t.Fatalf("%s ran as %+v, and before as %+v", name, stage, first.stages[name])
				}
			}
		}
		spared := 0
		for _, s := range f.Steps {
			spared += s.UpToDate
		}
		if ran := len(second.stages); spared+ran != len(m.tasks) || f.Idle() != (ran == 0) {
			t.Fatalf("of %d tasks %d ran; the forecast spares %d, and Idle is %v", len(m.tasks), ran, spared, f.Idle())
		}
	})
}

// The daemon compiles and expands whatever a client sends.
func TestNoPlanPanics(t *testing.T) {
	forPlans(t, func(_ *rapid.T, d dice, p *job.Plan, m *model) {
		p.Group = true
		for range 1 + d.IntN(3) {
			d.spoil(p)
		}
		g, err := Compile(p)
		if err != nil {
			return
		}
		_ = g.CheckFiles()
		_, _ = g.Forecast(func(*job.Step, *job.Stage) ([]job.Made, bool) { return nil, d.oneIn(2) })
		x, err := g.Expand(g.Groups())
		if err != nil {
			return
		}
		// A user can force tasks to start in any order, and a site can report anything.
		for news := x.Take(); len(news) > 0; news = x.Take() {
			for _, seg := range news {
				for _, i := range d.Perm(seg.Count) {
					var made []job.Made
					for _, stage := range seg.Stages(i) {
						made = append(made, m.made(stage)...)
					}
					made = made[:choose(d, len(made), len(made), d.IntN(len(made)+1))]
					for _, parent := range seg.Parents {
						parent.Reads(made)
					}
					if !d.oneIn(10) {
						x.Learn(seg, i, made)
					}
				}
			}
		}
	})
}

func (d dice) spoil(p *job.Plan) {
	s := &p.Steps[d.IntN(len(p.Steps))]
	name := func() string {
		return choose(d, "", " ", "a", "b", "k", "x", "y", "o", "s0", "s1", "s0.o", "y.a", "item", "../")
	}
	switch d.IntN(9) {
	case 0:
		s.Over = choose(d, " ", "x", "dot(x)", "dot()", "cross(y, x)", "dot(z, match(y, x))", "cross(x,", "\x00", "\xff")
	case 1:
		s.In = append(s.In, job.Port{Name: choose(d, "u", "v", name()), From: name(), Field: choose(d, "", "", name()), Gather: d.oneIn(2)})
	case 2:
		s.In = s.In[:d.IntN(len(s.In)+1)]
	case 3:
		s.Out = append(s.Out, job.Output{Name: choose(d, "u", "v", name()), Path: "${" + name() + "}" + choose(d, "", "/*", "*", "/..", "/${x}")})
	case 4:
		s.After = append(s.After, name())
	case 5:
		*s = node(s.Name, s.After...)
	case 6:
		l := &p.Lists[d.IntN(len(p.Lists))]
		l.Single, l.Columns = d.oneIn(4), choose(d, nil, values("v", d.IntN(3)).Columns, files("", ".", "/", "..", "-").Columns)
	case 7:
		p.UpToDate = append(p.UpToDate, job.UpToDate{
			Step: s.Name, At: make([]int, d.IntN(3)), Tasks: [][2]int{{d.IntN(3) - 1, d.IntN(9)}}, Made: make([][]job.Made, d.IntN(9)),
		})
	case 8:
		s.Name = name()
	}
}
