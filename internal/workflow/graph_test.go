package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gridwright/gridwright/internal/job"
)

type steps = []job.Step

// chain returns n steps, s0 and so on, each made from its name and the last one's.
func chain(n int, first string, step func(name, last string) job.Step) (all steps) {
	for i := range n {
		all = append(all, step(fmt.Sprint("s", i), first))
		first = all[i].Name
	}
	return all
}

func checkRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestStepsThatAreRefused(t *testing.T) {
	change := func(f func(*job.Step)) steps { return steps{with(command("s", ""), f)} }
	out := func(path string, ports ...string) steps { return steps{writing(path, command("s", "", ports...))} }
	ab, p := command("ab", "cross(x, y)", "x=a", "y=b"), splitter("p", "", "x=a")
	for _, tt := range []struct {
		want  string
		steps steps
	}{
		{"step s: another step or an input has this name", steps{node("s"), node("s")}},
		{"step a: another step or an input has this name", steps{node("a")}},
		{`step s, in.x: there is no input or step "sixx"; did you mean six?`, steps{command("s", "", "x=sixx")}},
		{`step s, after: there is no step "elsewhere"; use s`, steps{node("s", "elsewhere")}},
		{"step s: it depends on itself: s -> s", steps{node("s", "s")}},
		{"it depends on itself: u -> v -> w -> u", steps{node("u", "w"), node("v", "u"), command("w", "", "x=v")}},
		{"s9 -> (81 more) -> s91", chain(100, "s99", func(name, last string) job.Step { return node(name, last) })},

		{"step s: only a step with no command has a home", change(func(s *job.Step) { s.Home = "/x" })},
		{"which is an absolute path", steps{with(node("s"), func(s *job.Step) { s.Home = "x" })}},
		{"step s, run: the step has no command", change(func(s *job.Step) { s.Run = "" })},
		{"has scripts or retries", change(func(s *job.Step) { s.Retry = 1 })},
		{"which count from 0", steps{with(node("s"), func(s *job.Step) { s.Retry = -1 })}},
		{"step s, run: the step has both a command and an executable", change(func(s *job.Step) { s.Template.Executable = "x" })},
		{"names its files as inputs and outputs", change(func(s *job.Step) { s.Template.InputFiles = []job.Transfer{{Source: "x"}} })},
		{"does so in the workflow's directory, /w", change(func(s *job.Step) { s.Template.Workdir = "/x" })},
		{"more than 1000 inputs and outputs", change(func(s *job.Step) { s.Out = make([]job.Output, 1001) })},
		{`the file "x" needs a name inside`, change(func(s *job.Step) { s.Uses = []job.Transfer{{Source: "x", Target: "../x"}} })},
		{"holds a NUL or is not UTF-8", change(func(s *job.Step) { s.Run = "a\x00" })},
		{"more than 512 KiB of text", change(func(s *job.Step) { s.Run = strings.Repeat("x", 1<<20) })},
		{"the job names no program", steps{{Name: "s"}}},
		{"NUL", steps{with(node("s"), func(s *job.Step) { s.Post = []string{"\x00"} })}},

		{`step s, in.a-b: "a-b" cannot be used as ${a-b}`, steps{command("s", "", "a-b=a")}},
		{"${item} has a meaning of its own", steps{command("s", "", "item=a")}},
		{"${JOB_ID} has a meaning of its own", steps{command("s", "", "JOB_ID=a")}},
		{"step s, in.x: the step has another input or output named x", steps{command("s", "", "x=a", "x=a")}},
		{"step s, out.o: the step has another input or output named o", steps{command("s", "", "o=a")}},
		{"t is a table; name a column, as in t.id", steps{command("s", "", "x=t")}},
		{"a is no table, and has no column id", steps{command("s", "", "x=a.id")}},
		{`there is no column "t.scam"; did you mean t.scan?`, steps{command("s", "", "x=t.scam")}},
		{"the step n has no outputs; to wait for it, use after", steps{node("n"), command("s", "", "x=n")}},
		{`there is no output "ab.z"`, steps{ab, command("s", "", "x=ab.z")}},
		{"name one of the step's outputs, as in u.o", steps{
			with(command("u", ""), func(s *job.Step) { s.Out = append(s.Out, job.Output{Name: "q", Path: "q"}) }), command("s", "", "x=u"),
		}},
		{`step s, in.x: there is no list "six"; use a, b, along which these items lie`, steps{ab, command("s", "", "x=ab*six")}},

		{"step s, over: say how x and y combine: over: dot(x, y)", steps{command("s", "", "x=a", "y=b")}},
		{"say how x and z combine", steps{command("s", "dot(x, y)", "x=a", "y=b", "z=c")}},
		{"write it like cross(a, dot(b, c))", steps{command("s", "dot(x, y", "x=a", "y=b")}},
		{"write it like", steps{command("s", "x y", "x=a", "y=b")}},
		{"write it like", steps{command("s", "dot(x,)", "x=a")}},
		{`there is no product "cros"; did you mean cross?`, steps{command("s", "cros(x, y)", "x=a", "y=b")}},
		{`step s, over: there is no input "x"`, steps{command("s", "x")}},
		{"it names x twice", steps{command("s", "cross(x, x)", "x=a")}},
		{"nested more than 32 deep", steps{command("s", strings.Repeat("dot(", 1e5), "x=a")}},
		{"a dot product needs as many items on each side, and has a (2) against c (3)", steps{command("s", "dot(x, y)", "x=a", "y=c")}},
		{"has a (2) × b (2) against six (6)", steps{ab, command("s", "dot(x, y)", "x=six", "y=ab")}},
		{"has a (2) × p.o (a split) against six (6)", steps{p, command("s", "dot(x, y)", "x=p", "y=six")}},
		{"x and y: they come from the same lists, combined in ways that do not fit", steps{
			ab, command("d", "dot(x, y)", "x=a", "y=b"), command("s", "", "x=ab", "y=d"),
		}},
		{"do not fit together", steps{p, command("u", "cross(x, y)", "x=a", "y=p"), command("s", "", "x=u", "y=p")}},
		{"name the split first", steps{
			p, command("u", "dot(x, cross(y, z))", "x=p", "y=a", "z=c"), command("s", "match(cross(x, y), z)", "x=c", "y=a", "z=u"),
		}},
		{"six is paired with a cross product, and so cannot be with a split too", steps{
			splitter("q", ""), command("u", "dot(x, y)", "x=c", "y=q"), command("s", "match(dot(cross(x, y), z), w)", "x=a", "y=c", "z=six", "w=u"),
		}},
		{"it runs over more than 32 lists", chain(40, "k", func(name, last string) job.Step { return splitter(name, "", "x="+last) })},

		{`step s, out.o: "../x" is not inside the workflow's directory`, out("../x")},
		{"is not inside", out("/x")},
		{"is not inside", out("x/..")},
		{"names that start with .gw are Gridwright's own", out(".gw/x")},
		{"a ${ in the path is not closed", out("${x", "x=a")},
		{`there is no variable "iten"; did you mean item?`, out("${iten}")},
		{`there is no column "t.nothing"`, out("${t.nothing}", "x=t.id")},
		{"${x} stands for many items", out("${x}", "x=a*")},
	} {
		_, err := Compile(planOf(tt.steps...))
		checkRefusal(t, err, tt.want)
		if _, ok := errors.AsType[*Error](err); !ok {
			t.Errorf("%v names no step", err)
		}
	}
}

func TestPlansThatAreRefused(t *testing.T) {
	large := func(size int, s ...job.Step) func(*job.Plan) {
		return func(p *job.Plan) { p.Lists, p.Steps = append(p.Lists, values("big", size)), s }
	}
	square := func(name string) job.Step { return command(name, "cross(x, y)", "x=big", "y=big") }
	for _, tt := range []struct {
		want   string
		change func(*job.Plan)
	}{
		{"the workflow has no source", func(p *job.Plan) { p.Source = "" }},
		{"the workflow has no steps", func(p *job.Plan) { p.Steps = nil }},
		{"absolute", func(p *job.Plan) { p.Home = "w" }},
		{"a step has no name", func(p *job.Plan) { p.Steps[0].Name = "" }},
		{"1001 steps with commands are more than the limit of 1000", func(p *job.Plan) { p.Steps = slices.Repeat(p.Steps, 1001) }},
		{"2000001 dependencies are more than the limit", func(p *job.Plan) { p.Steps[0].After = make([]string, MaxEdges+1) }},
		{"input b: another input has this name", func(p *job.Plan) { p.Lists[0].Name = "b" }},
		{"input a: it needs a name and a column", func(p *job.Plan) { p.Lists[0].Columns = nil }},
		{"input a: a constant has one value, not 2", func(p *job.Plan) { p.Lists[0].Single = true }},
		{"input a: its columns differ in length", func(p *job.Plan) { p.Lists[0].Columns = append(p.Lists[0].Columns, job.Column{}) }},
		{"input f: item 2 names no file", func(p *job.Plan) { p.Lists[0] = files("f", "x", "") }},
		{"is not UTF-8", func(p *job.Plan) { p.Lists[0] = files("f", "\xff") }},
		{
			"step s, over: big (10000) × y.big (10000) × z.big (10000) makes 1000000000000 tasks, and the limit is 10000000",
			large(1e4, command("s", "cross(x, y, z)", "x=big", "y=big", "z=big")),
		},
		{"makes 100000000000000000000 tasks", large(1e4, command("s", "cross(v, w, x, y, z)", "v=big", "w=big", "x=big", "y=big", "z=big"))},
		{"step u: with it the workflow has 18000000 tasks", large(3000, square("s"), square("u"))},
		{"step u, in.y: its tasks would gather 1000000000 items", large(1000, square("s"), command("u", "", "x=big", "y=s*"))},
		{"step u: with it the workflow's steps follow more than 200000 splits", large(1000, writing("${item}/*", square("s")), command("u", "", "x=s"))},
		{"come from more than 100 lists", func(p *job.Plan) {
			p.Steps = chain(101, "a", func(name, last string) job.Step {
				p.Lists = append(p.Lists, values("l"+name, 2))
				return command(name, "dot(x, y)", "x="+last, "y=l"+name)
			})
		}},
	} {
		p := planOf(command("s", ""))
		tt.change(p)
		_, err := Compile(p)
		checkRefusal(t, err, tt.want)
	}
}

func TestCheckFiles(t *testing.T) {
	out := func(name, path string, ports ...string) job.Step { return writing(path, command(name, "", ports...)) }
	uses := func(path string, s job.Step) job.Step {
		s.Uses = []job.Transfer{{Source: path, Target: "tool"}}
		return s
	}
	for _, tt := range []struct {
		want  string
		steps steps
	}{
		{"", steps{out("s", "in/${x}.txt", "x=t.scan"), out("u", "d/${item}/f", "x=a"), out("v", "d/${item}/g", "x=a")}},
		{"", steps{splitter("p", "", "x=a"), out("s", "${a}-${x}", "x=p")}},
		{"step s, out.o: the items a0 and a1 would both write f; put ${item} in the path", steps{out("s", "f", "x=a")}},
		{"step u, out.o: step s writes f too", steps{out("s", "f"), out("u", "./f")}},
		{"step s (item a1) writes a1 too", steps{out("s", "${x}", "x=a"), out("u", "a1")}},
		{"the items a0,FIRST and a1,FIRST would both write FIRST", steps{splitter("p", "", "x=a"), out("s", "${x}", "x=p")}},
		{"would both write parts/*", steps{out("s", "parts/*", "x=a")}},
		{"it would write inside d, which belongs to step s", steps{out("s", "d"), out("u", "d/e/f")}},
		{"step s writes inside d", steps{out("s", "d/e/f"), out("u", "d")}},
		{"it would write in/1.nii, which is among the input t", steps{out("s", "in/1.nii")}},
		{"it would replace in, which holds some of the input t", steps{out("s", "in")}},
		{"which is among the files that step s uses", steps{uses("/w/bin/tool", out("s", "bin/tool"))}},
		{"it would write inside lib, which belongs to the files", steps{uses("lib", out("s", "lib/x"))}},
	} {
		if err := mustCompile(t, planOf(tt.steps...)).CheckFiles(); tt.want != "" {
			checkRefusal(t, err, tt.want)
		} else if err != nil {
			t.Error(err)
		}
	}
}

// BenchmarkDAG takes 100,000 nodes, each with two parents, as far as the engine needs them.
func BenchmarkDAG(b *testing.B) {
	p := planOf(node("n0"))
	for i := 1; i < 100_000; i++ {
		p.Steps = append(p.Steps, node(fmt.Sprint("n", i), fmt.Sprint("n", i-1), fmt.Sprint("n", i/2)))
	}
	b.ReportAllocs()
	for b.Loop() {
		mustCompile(b, p).mustExpand(b, nil)
	}
}
