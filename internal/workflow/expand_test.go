package workflow

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gridwright/gridwright/internal/job"
)

// unevenly splits a0 in two, a1 in none, and all else in one.
var unevenly = world{pieces: func(dir string) int {
	switch {
	case strings.HasSuffix(dir, "/a0"):
		return 2
	case strings.HasSuffix(dir, "/a1"):
		return 0
	}
	return 1
}}

func TestShapes(t *testing.T) {
	ab, ofA := command("ab", "cross(x, y)", "x=a", "y=b"), command("u", "", "x=a")
	p, q := splitter("p", "", "x=a"), splitter("q", "", "x=a")
	s := func(over string, ports ...string) job.Step { return command("s", over, ports...) }
	for _, tt := range []struct {
		name  string
		world world
		steps steps
		// want has the inputs of each task of s.
		want string
	}{
		{"no inputs", world{}, steps{s(" ")}, ""},
		{"a constant", world{}, steps{s("", "x=k", "y=a")}, "k0 a0; k0 a1"},
		{"dot", world{}, steps{s("dot(x, y)", "x=a", "y=b")}, "a0 b0; a1 b1"},
		{"cross", world{}, steps{s("CROSS( y,x )", "x=a", "y=b")}, "a0 b0; a1 b0; a0 b1; a1 b1"},
		{"nested", world{}, steps{s("cross(dot(x, y), z)", "x=a", "y=b", "z=c")}, "a0 b0 c0; a0 b0 c1; a0 b0 c2; a1 b1 c0; a1 b1 c1; a1 b1 c2"},
		{"match", world{}, steps{ab, ofA, s("match(x, y)", "x=u", "y=ab")}, "u/a0 ab/a0,b0; u/a0 ab/a0,b1; u/a1 ab/a1,b0; u/a1 ab/a1,b1"},
		{"one list needs no over", world{}, steps{ofA, s("", "x=a", "y=u")}, "a0 u/a0; a1 u/a1"},
		{"a list dotted with a cross product", world{}, steps{s("dot(x, cross(y, z))", "x=six", "y=a", "z=c")}, "six0 a0 c0; six1 a0 c1; six2 a0 c2; six3 a1 c0; six4 a1 c1; six5 a1 c2"},
		{"a list crossed with itself", world{}, steps{s("cross(x, y)", "x=a", "y=a")}, "a0 a0; a0 a1; a1 a0; a1 a1"},
		{"and crossed again", world{}, steps{command("u", "cross(x, y)", "x=a", "y=a"), command("v", "cross(x, y)", "x=a", "y=u"), s("", "x=v*y.a+y.y.a")}, "[v/a0,a0,a0 v/a0,a0,a1 v/a0,a1,a0 v/a0,a1,a1]; [v/a1,a0,a0 v/a1,a0,a1 v/a1,a1,a0 v/a1,a1,a1]"},
		{"columns", world{}, steps{s("", "x=t.id", "y=t.scan")}, "ann in/1.nii; bob .gw-in/s/y/0/2.nii"},
		{"gather a list", world{}, steps{s("", "x=c*")}, "[c0 c1 c2]"},
		{"gather whole", world{}, steps{ab, s("", "x=ab*")}, "[ab/a0,b0 ab/a0,b1 ab/a1,b0 ab/a1,b1]"},
		{"gather along", world{}, steps{ab, s("", "x=ab*a", "y=b")}, "[ab/a0,b0 ab/a1,b0] b0; [ab/a0,b1 ab/a1,b1] b1"},
		{"an empty list", world{}, steps{s("cross(x, y)", "x=a", "y=none")}, "no tasks"},
		{"gather nothing", world{}, steps{command("u", "cross(x, y)", "x=a", "y=none"), s("", "x=u*none")}, "[]; []"},
		{"a split", unevenly, steps{p, s("", "x=p", "y=a")}, "p/a0/p0 a0; p/a0/p1 a0"},
		{"gather each split", unevenly, steps{p, command("u", "", "x=p"), s("", "x=u*p.o")}, "[u/a0,p0 u/a0,p1]; []"},
		{"gather all splits", always(1), steps{p, s("", "x=p*")}, "[p/a0/p0 p/a1/p0]"},
		{"a split goes with its list", always(1), steps{p, s("", "x=p*a")}, "[p/a0/p0 p/a1/p0]"},
		{"a split of a split", unevenly, steps{p, splitter("q", "", "x=p"), s("", "x=q")}, "q/a0,p0/p0; q/a0,p1/p0"},
		{"a dot of two splits", unevenly, steps{p, q, s("dot(x, y)", "x=p", "y=q")}, "p/a0/p0 q/a0/p0; p/a0/p1 q/a0/p1"},
		{"a split dotted with a list", always(2), steps{splitter("p", ""), s("dot(x, y)", "x=b", "y=p")}, "b0 p/p/p0; b1 p/p/p1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			r := tt.world.play(t, mustCompile(t, planOf(tt.steps...)).mustExpand(t, nil))
			var got []string
			for _, k := range r.tasks() {
				if k.seg.Unit.Name() == "s" {
					got = append(got, inputs(r.stages[k.String()]))
				}
			}
			if got == nil {
				got = []string{"no tasks"}
			}
			if got := strings.Join(got, "; "); got != tt.want || len(r.Problems) > 0 {
				t.Errorf("got  %s\nwant %s\nproblems: %q", got, tt.want, r.Problems)
			}
		})
	}
}

// A daemon expands the plans in its store anew, and must find each task where it was.
// What this test pins can change only with the store's format.
func TestNumberingIsStable(t *testing.T) {
	p := planOf(
		command("late", "", "x=grid*a"),
		command("grid", "cross(x, y)", "x=a", "y=c"),
		command("flat", "", "x=six"),
		command("spread", "dot(x, y)", "x=flat", "y=grid"),
		splitter("p", "", "x=a"),
		command("each", "cross(x, y)", "x=b", "y=p"),
		command("next", "", "x=each"),
		after(command("all", "", "x=next*p.o"), "late"),
	)
	p.Group = true
	g := mustCompile(t, p)
	r := always(2).play(t, g.mustExpand(t, g.Groups()))
	var units []string
	for _, u := range r.Units {
		units = append(units, u.Name())
	}
	want := []string{
		"grid late flat spread p each+next all",
		"all[0 0]: b0,a0 b1,a0 <- each+next[0 0 0] {0 [{2 0 1} {2 1 2}]} <- late[0] {0 [{3 0 1} {2 1 0}]}",
		"all[0 1]: b0,a1 b1,a1 <- each+next[0 1 0] {0 [{2 0 1} {2 1 2}]} <- late[0] {0 [{3 0 1} {2 1 0}]}",
		"each+next[0 0 0]: b0,a0,p0 b0,a0,p1 b1,a0,p0 b1,a0,p1 <- p[0] {0 [{2 2 0} {2 1 0}]}",
		"each+next[0 1 0]: b0,a1,p0 b0,a1,p1 b1,a1,p0 b1,a1,p1 <- p[0] {1 [{2 2 0} {2 1 0}]}",
		"flat[0]: six0 six1 six2 six3 six4 six5",
		"grid[0 0]: a0,c0 a0,c1 a0,c2 a1,c0 a1,c1 a1,c2",
		"late[0]: c0 c1 c2 <- grid[0 0] {0 [{2 0 3} {3 1 1}]}",
		"p[0]: a0 a1",
		"spread[0 0]: a0,c0 a0,c1 a0,c2 a1,c0 a1,c1 a1,c2 <- flat[0] {0 [{2 3 3} {3 1 1}]} <- grid[0 0] {0 [{2 3 3} {3 1 1}]}",
	}
	if diff := cmp.Diff(want, append([]string{strings.Join(units, " ")}, layout(r)...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPaths(t *testing.T) {
	for _, tt := range []struct {
		path string
		list job.List
		want string
	}{
		{"./out//${x}.txt", values("l", 1), "out/l0.txt"},
		{"${l}-${k}", values("l", 1), "l0-k0"},
		{"${x}", files("l", "in/a.fq", "b.fq"), "a b"},
		{"${x}", files("l", "a.fq", "a.fa"), "a.fq a.fa"},
		{"${item}", files("l", "one/a.fq", "two/a.fq"), "a a~2"},
		{"${x}", job.List{Name: "l", Columns: []job.Column{{Values: []string{"../up", "..", "", "*", "a b,$c", "año"}}}}, ".._up _.. _ _ a_b__c año"},
		{"d/${x}/*.txt", values("l", 1), "d/l0|*.txt"},
		{"${x}-*/f", values("l", 1), ".|l0-*/f"},
	} {
		p := planOf(writing(tt.path, command("s", "", "x=l")))
		p.Lists = append(p.Lists, tt.list)
		var got []string
		for _, k := range always(0).play(t, mustCompile(t, p).mustExpand(t, nil)).tasks() {
			made := k.seg.Stages(k.index)[0].Products[0]
			got = append(got, strings.TrimSuffix(made.Path+"|"+made.Pattern, "|"))
		}
		if got := strings.Join(got, " "); got != tt.want {
			t.Errorf("%s of %v: got %s, want %s", tt.path, tt.list.Columns, got, tt.want)
		}
	}
}

func TestStage(t *testing.T) {
	s := writing("-${item}", command("../s", "", "x=l*"))
	s.Uses = []job.Transfer{{Source: "bin/tool", Target: "tool"}}
	p := planOf(s)
	p.Lists = append(p.Lists, files("l", "-n", "../up/f", "/abs/f"))
	want := []job.Stage{{
		Step: "../s", Run: "true",
		Bindings: []job.Binding{
			{Name: "item", Values: []string{""}},
			{Name: "x", Values: []string{"./-n", ".gw-in/.._s/x/1/f", ".gw-in/.._s/x/2/f"}, List: true},
			{Name: "o", Values: []string{"./-.._s"}},
		},
		Inputs: []job.Transfer{
			s.Uses[0], {Source: "-n", Target: "-n"}, {Source: "../up/f", Target: ".gw-in/.._s/x/1/f"}, {Source: "/abs/f", Target: ".gw-in/.._s/x/2/f"},
		},
		Products: []job.Product{{Path: "-.._s"}},
	}}
	if diff := cmp.Diff(want, mustCompile(t, p).mustExpand(t, nil).Take()[0].Stages(0)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUnequalSplitsStopOnlyTheirItem(t *testing.T) {
	w := world{pieces: func(dir string) int { return map[string]int{"p/a0": 1, "q/a0": 1, "p/a1": 2, "q/a1": 3}[dir] }}
	r := w.play(t, mustCompile(t, planOf(splitter("p", "", "x=a"), splitter("q", "", "x=a"), command("s", "dot(x, y)", "x=p", "y=q"))).mustExpand(t, nil))
	want := []string{"step s: a dot product needs as many items on each side, and has 2 of p.o against 3 of q.o"}
	if _, ran := r.stages["s[a0,p0]"]; !ran || !slices.Equal(r.Problems, want) {
		t.Errorf("the other item ran: %v; problems: %q", ran, r.Problems)
	}
}

func TestSplitsCannotPassTheLimits(t *testing.T) {
	square := splitter("square", "cross(x, y)", "x=p", "y=p")
	for _, tt := range []struct {
		want  string
		steps steps
	}{
		{"step square: with 10000000000 more tasks the workflow would pass its limit", steps{square}},
		{"step s: its splits would take the workflow past its limits", steps{square, command("s", "", "x=square")}},
	} {
		x := mustCompile(t, planOf(append(tt.steps, splitter("p", ""))...)).mustExpand(t, nil)
		x.Learn(x.Take()[0], 0, []job.Made{{Paths: make([]string, 100_000)}})
		if !slices.ContainsFunc(x.Problems, func(p string) bool { return strings.HasPrefix(p, tt.want) }) {
			t.Errorf("got %q, want %s", x.Problems, tt.want)
		}
	}
}

func TestAHugeProductWithAnEmptyListIsEmpty(t *testing.T) {
	p := planOf(splitter("p", "cross(w, x, y, z)", "w=big", "x=big", "y=big", "z=none"), command("u", "", "x=p"), command("s", "", "x=u*"))
	p.Lists = append(p.Lists, values("big", 10_000))
	if r := always(1).play(t, mustCompile(t, p).mustExpand(t, nil)); len(r.stages) != 1 || inputs(r.stages["s[]"]) != "[]" {
		t.Errorf("got %+v, want one gather of nothing", r.stages)
	}
}

func TestGroups(t *testing.T) {
	u, v := command("u", "", "x=a"), command("v", "", "x=u")
	for _, tt := range []struct {
		name, want string
		steps      steps
	}{
		{"a chain", "[[u v w]]", steps{u, v, command("w", "", "x=v")}},
		{"a fork", "[]", steps{u, v, command("w", "", "x=u")}},
		{"a join", "[]", steps{u, command("w", "", "x=a"), command("v", "", "x=u", "y=w")}},
		{"the other child waits anyway", "[[u v]]", steps{u, v, command("w", "", "x=u*", "y=v*")}},
		{"the other parent is an ancestor", "[[u v]]", steps{command("o", ""), command("u", "", "x=a", "y=o"), command("v", "", "x=u", "y=o")}},
		{"an ancestor by way of no task", "[]", steps{
			command("o", ""), command("e", "", "x=none", "y=o"), command("u", "", "x=e*"), command("v", "", "x=u", "y=o"),
		}},
		{"a gather", "[]", steps{u, command("v", "", "x=u*")}},
		{"a barrier", "[]", steps{u, after(v, "u")}},
		{"more tasks", "[]", steps{u, command("v", "cross(x, y)", "x=u", "y=b")}},
		{"a split ends a group", "[[u p]]", steps{u, splitter("p", "", "x=u"), command("v", "", "x=p")}},
		{"alone", "[]", steps{u, with(v, func(s *job.Step) { s.Alone = true })}},
		{"other resources", "[]", steps{u, with(v, func(s *job.Step) { s.Template.Cores = 2 })}},
	} {
		p := planOf(tt.steps...)
		if groups := mustCompile(t, p).Groups(); groups != nil {
			t.Errorf("%s: grouped unasked: %v", tt.name, groups)
		}
		p.Group = true
		if got := fmt.Sprint(mustCompile(t, p).Groups()); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestUnits(t *testing.T) {
	lasting := func(n job.Seconds, s job.Step) job.Step {
		return with(s, func(s *job.Step) { s.Template.Walltime = n })
	}
	x := mustCompile(t, planOf(
		lasting(10, command("u", "")), lasting(20, command("v", "", "x=u")),
		with(node("long", "v"), func(s *job.Step) { s.Estimate = 100 }), node("short", "v"),
	)).mustExpand(t, [][]string{{"u", "v"}})
	var got []string
	for _, u := range x.Units {
		got = append(got, fmt.Sprintf("%s: limit %d, path %d", u.Template().Name, u.Template().Walltime, u.Path))
	}
	if want := []string{"u+v: limit 30, path 130", "long: limit 0, path 100", "short: limit 0, path 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReads(t *testing.T) {
	r := always(4).play(t, mustCompile(t, planOf(
		splitter("p", ""), command("one", "", "x=p"), command("all", "", "x=p*"), node("waits", "p"),
	)).mustExpand(t, nil))
	got := map[string]int64{}
	for _, seg := range r.segments[1:] {
		got[seg.Unit.Name()] = seg.Parents[0].Reads([]job.Made{{Bytes: 100, Paths: make([]string, 4)}})
	}
	if diff := cmp.Diff(map[string]int64{"one": 25, "all": 100, "waits": 0}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestExpansionsThatAreRefused(t *testing.T) {
	for _, tt := range []struct {
		want     string
		groups   [][]string
		upToDate []job.UpToDate
	}{
		{want: "its groups do not fit", groups: [][]string{{"u", "gone"}}},
		{want: "its groups do not fit", groups: [][]string{{"p", "u"}}},
		{want: "its groups do not fit", groups: [][]string{{"u", "p"}, {"u"}}},
		{want: "there is no such step", upToDate: []job.UpToDate{{Step: "gone"}}},
		{want: "their ranges do not rise", upToDate: []job.UpToDate{{Step: "u", Tasks: [][2]int{{1, 2}, {0, 1}}}}},
		{want: "needs what each has made", upToDate: []job.UpToDate{{Step: "p", Tasks: [][2]int{{0, 1}}}}},
	} {
		p := planOf(command("u", "", "x=a"), splitter("p", "", "x=u"))
		p.UpToDate = tt.upToDate
		_, err := mustCompile(t, p).Expand(tt.groups)
		checkRefusal(t, err, tt.want)
	}
}
