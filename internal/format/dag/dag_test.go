package dag

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/workflow"
)

var fixtures = map[string]string{
	"a.jt":        "EXECUTABLE = /bin/echo\n",
	"vars.jt":     "NAME = $(job)\nEXECUTABLE = /bin/echo\nARGUMENTS = $(TEXT) ${text} ${TEXT} $(pwd) $(JOB) $(RETRY)\nENVIRONMENT = A=$(text), B=2\n",
	"write.jt":    "EXECUTABLE = /bin/echo\nOUTPUT_FILES = out $(to)\n",
	"read.jt":     "EXECUTABLE = tool\nINPUT_FILES = $(from), parts/*\n",
	"stream.jt":   "EXECUTABLE = /bin/echo\nSTDOUT_FILE = log\nSTDERR_FILE = log\n",
	"rank.jt":     "EXECUTABLE = /bin/echo\nRANK = $(x)\n",
	"waits.jt":    "EXECUTABLE = /bin/echo\nJOB_DEPENDENCIES = 4\n",
	"empty.jt":    "NP = 1\n",
	"typo.jt":     "\nEXECUTABEL = /bin/echo\n",
	"condor.sub":  "executable = /bin/echo\nqueue\n",
	"tool":        "#!/bin/sh\n",
	"parts/1":     "",
	"sub/b.jt":    "EXECUTABLE = /bin/echo\nWORKDIR = .\n",
	"sub/near.sh": "#!/bin/sh\n",
}

func project(t testing.TB) string {
	dir := resolve(t.TempDir())
	for name, text := range fixtures {
		write(t, filepath.Join(dir, name), text)
	}
	return dir
}

func write(t testing.TB, path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, dir, text string) *File {
	t.Helper()
	f, err := Read("x.dag", strings.NewReader(text), dir)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

const sample = `# Lines come in any order.
parent a A2 child \
  # even here
  b    # and here
Retry ALL_NODES 1
retry B 3 unless-exit 7
PRIORITY b -2
Script post B tool $RETURN $job $RETRY $MAX_RETRIES "two words"
SCRIPT PRE A tool
JOB A a.jt
NODE A2 gone.jt DONE
JOB B sub/b.jt
JOB C gone.jt NOOP
JOB D b.jt DIR sub
SCRIPT PRE D near.sh
DONE c
PARENT A CHILD B
`

func TestRead(t *testing.T) {
	dir := project(t)
	sub, tool := dir+"/sub", dir+"/tool"
	nothing, inPlace := job.Template{Command: []string{"true"}}, job.Template{Executable: "/bin/echo", Workdir: sub}
	want := job.Plan{
		Source: dir + "/x.dag", Home: dir,
		Steps: []job.Step{
			{Name: "A", Home: dir, Template: job.Template{Executable: "/bin/echo"}, Retry: 1, Pre: []string{tool}},
			{Name: "A2", Home: dir, Template: nothing},
			{
				Name: "B", Home: sub, Template: inPlace, After: []string{"A", "A2"}, Retry: 3, UnlessExit: new(7), Priority: -2,
				Post: slices.Concat(enter, []string{dir, tool, "${RETURN}", "B", "${RETRY}", "3", "two words"}),
			},
			{Name: "C", Home: dir, Template: nothing},
			{Name: "D", Home: sub, Template: inPlace, Retry: 1, Pre: []string{sub + "/near.sh"}},
		},
		UpToDate: []job.UpToDate{{Step: "A2", Tasks: [][2]int{{0, 1}}}, {Step: "C", Tasks: [][2]int{{0, 1}}}},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":  sample,
		"CRLF":   "\uFEFF" + strings.ReplaceAll(sample, "\n", " \r\n"),
		"UTF-16": utf16,
		"tabs":   strings.TrimSpace(strings.ReplaceAll(sample, "JOB ", "\tJOB\t\u00a0")),
	} {
		if diff := cmp.Diff(want, read(t, dir, text).Plan); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPathsFallBackOnTheFilesDirectory(t *testing.T) {
	dir := project(t)
	const text = "JOB A a.jt\nJOB B b.jt\nSCRIPT PRE ALL_NODES near.sh\n"
	write(t, dir+"/sub/x.dag", text)
	write(t, dir+"/sub/a.jt", "not the one")
	f, err := Read("sub/x.dag", strings.NewReader(text), dir)
	if err != nil {
		t.Fatal(err)
	}
	for i, home := range []string{dir, dir + "/sub"} {
		if s := f.Plan.Steps[i]; s.Home != home || !slices.Equal(s.Pre, []string{dir + "/sub/near.sh"}) {
			t.Errorf("node %s runs %q in %s", s.Name, s.Pre, s.Home)
		}
	}
}

func TestVars(t *testing.T) {
	f := read(t, project(t), `JOB A vars.jt
JOB B vars.jt
JOB C vars.jt
VARS C text="overridden"
VARS ALL_NODES text="all"
VARS A text="first" unused=""
VARS A APPEND text = "\"$(job)\" \\ \n #; $(other) ${JOB_ID}" # a comment
VARS B text="try $(RETRY)."
`)
	for i, want := range []struct{ arguments, environment, text string }{
		{"${text} ${text} ${TEXT} $(pwd) ${JOB} ${RETRY}", "${text}", `"A" \ \n #; $(other) ${JOB_ID}`},
		{"${text.0}${RETRY}${text.1} ${text.0}${RETRY}${text.1} ${TEXT} $(pwd) ${JOB} ${RETRY}", "${text.0}${RETRY}${text.1}", "try 0."},
		{"${text} ${text} ${TEXT} $(pwd) ${JOB} ${RETRY}", "${text}", "all"},
	} {
		n := f.nodes[i]
		got := n.step.Template
		text := job.Substitute(got.Environment[0].Value, n.variables().Lookup)
		if got.Arguments != want.arguments || got.Environment[0].Value != want.environment || text != want.text || got.Name != n.name {
			t.Errorf("node %s has %+v, and the text %q", n.name, got, text)
		}
	}
}

func TestWarnings(t *testing.T) {
	f := read(t, project(t), "JOB A write.jt\nJOB B a.jt\nPARENT A CHILD B\nSCRIPT POST A tool code=$RETURN >\nSCRIPT PRE B later.sh\n")
	for i, want := range []string{"x.dag:4: the script gets code=$RETURN as", "x.dag:4: the script gets > as", "x.dag:1: write.jt has $(to)", "x.dag:5: SCRIPT: the program"} {
		if len(f.Warnings) != 4 || !strings.HasPrefix(f.Warnings[i], want) {
			t.Errorf("no %q in %q", want, f.Warnings)
		}
	}
}

func TestMistakes(t *testing.T) {
	dir := project(t)
	const two = "JOB A a.jt\nJOB B a.jt\n"
	const writers = "JOB A write.jt\nJOB B write.jt\nVARS ALL_NODES to=\"result\"\n"
	for text, want := range map[string]string{
		"# nothing":                         "x.dag: the file has no nodes",
		two + "Abort-dag-on A 2":            "x.dag:3: ABORT-DAG-ON is not supported",
		two + "DOT a.dot":                   "x.dag:3: DOT is not supported; a line starts",
		two + "PARNET A CHILD B":            "did you mean PARENT?",
		two + "JOB A a.jt":                  "x.dag:3: JOB: line 1 has a node A too",
		"JOB A":                             "x.dag:1: JOB: write JOB",
		"JOB CHILD a.jt":                    "CHILD is a keyword",
		"JOB A {":                           "inline submit description",
		"JOB A a.jt DIR":                    "DIR needs a directory",
		"JOB A a.jt SOON":                   "SOON is not supported",
		"JOB A \"a.jt":                      "is not closed",
		"JOB A \xe9.jt":                     "x.dag:1: the line is not UTF-8",
		"JOB A gone.jt":                     "x.dag:1: node A: there is no template gone.jt",
		"JOB A x NOOP DIR gone":             "there is no directory gone",
		"JOB A condor.sub":                  "x.dag:1: node A: condor.sub is an HTCondor submit file",
		"JOB A typo.jt":                     "x.dag:1: node A: typo.jt:2: unknown key",
		"JOB A waits.jt":                    "waits.jt:2: JOB_DEPENDENCIES",
		"JOB A rank.jt\nVARS A x=\"1\"":     "rank.jt:2: RANK: $(x) cannot stand",
		two + "PARENT A B":                  "x.dag:3: PARENT: write PARENT",
		two + "PARENT A CHILD Zed":          `there is no node "Zed"`,
		two + "PARENT A,B CHILD B":          "no commas",
		two + "PARENT ALL_NODES CHILD B":    "ALL_NODES works only with",
		"JOB ab a.jt\nJOB AB a.jt\nDONE Ab": "differ from Ab only in case",
		two + "RETRY A -1":                  "is negative",
		two + "RETRY A 1 UNLESS-EXIT":       "write RETRY",
		two + "PRIORITY A high":             `"high" is not a whole number`,
		two + "SCRIPT HOLD A tool":          "x.dag:3: SCRIPT: HOLD is not supported",
		two + "SCRIPT DEFER 1 2 PRE A tool": "DEFER is not supported",
		two + "SCRIPT PRE A":                "write SCRIPT",
		two + "SCRIPT PRE A gone.sh":        "x.dag:3: SCRIPT: the program",
		two + "SCRIPT PRE A tool $RETURN":   "$RETURN has no value",
		two + "SCRIPT POST A tool $JOBID":   "the macro $JOBID is not supported",
		two + "SCRIPT POST A tool a${ARCH}": "cannot hold ${",
		two + "VARS A x=1":                  "needs straight double quotes",
		two + `VARS A x="1\"`:               "no closing quote",
		two + `VARS A +Owner="me"`:          "+Owner is not supported",
		two + `VARS A a-b="1"`:              "is not a variable's name",
		two + `VARS A TASK_ID="1"`:          "built-in variable",

		two + "SCRIPT PRE A tool\nSCRIPT PRE a tool":                                            "x.dag:4: SCRIPT: line 3 gives",
		"JOB A write.jt\nJOB B write.jt\nVARS A to=\"a\"":                                       "x.dag:2: node B: write.jt uses the variable to",
		two + "PARENT A CHILD A":                                                                "x.dag:3: there is a cycle at node A: it depends on itself: A -> A",
		two + "JOB C a.jt\nPARENT A CHILD B\nPARENT B CHILD C\nPARENT C CHILD A":                "x.dag:4: there is a cycle at node A: it depends on itself: A -> B -> C -> A",
		"JOB A stream.jt\nJOB B stream.jt":                                                      "x.dag:2: node B writes " + dir + "/log, as does node A on line 1",
		writers + "JOB C a.jt DONE\nPARENT A CHILD C\nPARENT C CHILD B":                         "node B writes " + dir + "/result",
		two + "PARENT" + strings.Repeat(" A", 50_000) + " CHILD" + strings.Repeat(" B", 50_000): "2500000000 dependencies",
	} {
		_, err := Read("x.dag", strings.NewReader(text), dir)
		if _, ok := errors.AsType[*format.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestLocate(t *testing.T) {
	f := read(t, project(t), "JOB A a.jt\nJOB B empty.jt\n")
	_, err := workflow.Compile(&f.Plan)
	if got, want := fmt.Sprint(f.Locate(err)), "x.dag:2: node B: EXECUTABLE: the job names no program to run"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJobsLeavesOutRepeats(t *testing.T) {
	f := read(t, project(t), `JOB A read.jt
JOB B read.jt
JOB C read.jt
JOB D read.jt
VARS ALL_NODES from="one"
VARS C from="two"
PARENT A CHILD D`)
	got := map[string]bool{}
	for name, j := range f.Jobs() {
		got[name] = j.Preceded
	}
	if want := map[string]bool{"A": false, "C": false, "D": true}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSettleAgreesWithASearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 150 // more than two sweeps' worth
		var text strings.Builder
		names := rapid.Permutation(strings.Fields(strings.Trim(fmt.Sprint(indexes(size)), "[]"))).Draw(t, "names")
		for i := range size {
			fmt.Fprintf(&text, "JOB %d a.jt\n", i)
			for _, parent := range rapid.SliceOfN(rapid.IntRange(0, max(0, i-1)), 0, min(i, 2)).Draw(t, "parents") {
				fmt.Fprintf(&text, "PARENT %s CHILD %s\n", names[parent], names[i])
			}
		}
		f, err := Parse("x.dag", strings.NewReader(text.String()))
		if err != nil || f.sort() != nil {
			t.Fatal(err)
		}
		var questions []question
		answers := 0
		for _, then := range f.nodes[:20] {
			ancestors := map[*node]bool{}
			for open := []*node{then}; len(open) > 0; open = open[1:] {
				for _, e := range open[0].parents {
					if !ancestors[e.parent] {
						ancestors[e.parent], open = true, append(open, e.parent)
					}
				}
			}
			for _, first := range f.nodes {
				questions = append(questions, question{first, then, func(got bool) {
					if answers++; got != (ancestors[first] || first == then) {
						t.Fatalf("%s before %s: %v", first.name, then.name, got)
					}
				}})
			}
		}
		if f.settle(questions); answers != len(questions) {
			t.Fatalf("%d answers to %d questions", answers, len(questions))
		}
	})
}

func indexes(n int) (all []int) {
	for i := range n {
		all = append(all, i)
	}
	return all
}

func TestResume(t *testing.T) {
	const text = `JOB make write.jt
JOB use read.jt
JOB other read.jt
JOB late read.jt
JOB last a.jt
VARS make to="made"
VARS use from="made"
VARS other from="given"
VARS late from="appears"
PARENT make CHILD use
PARENT use CHILD last
`
	content := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			return ""
		}
		return "=" + string(text)
	}
	for name, c := range map[string]struct{ file, line, failed, runs string }{
		"nothing":                   {},
		"a failure":                 {failed: "use", runs: "use last"},
		"a failure behind DONE":     {failed: "make", line: "DONE use", runs: "make"},
		"what an ancestor makes":    {file: "made"},
		"what appeared in the run":  {file: "appears"},
		"an input":                  {file: "given", runs: "other"},
		"a new match":               {file: "parts/2", runs: "use other late last"},
		"the program":               {file: "tool", runs: "use other late last"},
		"a template":                {file: "a.jt", runs: "last"},
		"a variable":                {line: `VARS other from="tool"`, runs: "other"},
		"a script":                  {line: "SCRIPT POST use tool", runs: "use last"},
		"retries, and the priority": {line: "RETRY make 2\nPRIORITY use 3"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := project(t)
			write(t, dir+"/given", "old")
			write(t, dir+"/made", "old")
			before, succeeded := read(t, dir, text), map[string]string{}
			before.Resume(nil, content)
			for _, s := range before.Plan.Steps {
				succeeded[s.Name] = s.Digest
			}
			if delete(succeeded, c.failed); c.file != "" {
				write(t, filepath.Join(dir, c.file), "EXECUTABLE = new")
			}
			f := read(t, dir, text+c.line)
			f.Resume(succeeded, content)
			var runs []string
			for _, s := range f.Plan.Steps {
				if !slices.ContainsFunc(f.Plan.UpToDate, func(u job.UpToDate) bool { return u.Step == s.Name }) {
					runs = append(runs, s.Name)
				}
			}
			if got := strings.Join(runs, " "); got != c.runs {
				t.Errorf("%q run, want %q", got, c.runs)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("JOB A a\nVARS A x=\"\\\"$(JOB)\" y = \"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Parse("x.dag", strings.NewReader(text))
		if _, located := errors.AsType[*format.Error](err); err != nil && !located {
			t.Errorf("%v names no file", err)
		}
	})
}

// BenchmarkRead has 100,000 nodes, each with a variable, an output and a parent.
func BenchmarkRead(b *testing.B) {
	dir := project(b)
	var text strings.Builder
	text.WriteString("JOB n0 a.jt\n")
	for i := 1; i < 100_000; i++ {
		fmt.Fprintf(&text, "JOB n%d write.jt\nVARS n%[1]d to=\"out.%[1]d\"\nPARENT n%d CHILD n%[1]d\n", i, i/2)
	}
	for b.Loop() {
		read(b, dir, text.String()).Resume(nil, func(string) string { return "" })
	}
}
