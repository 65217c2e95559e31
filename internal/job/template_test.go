package job

import "testing"

func TestResources(t *testing.T) {
	limits := []Variable{{Name: "MAXWALLTIME", Value: "1"}, {Name: "MAXWALLTIME", Value: "2"}, {Name: "MINMEMORY", Value: "300"}}
	for name, c := range map[string]struct {
		template Template
		want     Resources
	}{
		"nothing set":           {Template{}, Resources{Cores: 1}},
		"copies on one node":    {Template{Type: Multiple, NP: 3, Cores: 2, GPUs: 1}, Resources{Cores: 6, GPUs: 1}},
		"MPI":                   {Template{Type: MPI, NP: 4, Cores: 2}, Resources{Cores: 8, Ranks: 4}},
		"GridWay's variables":   {Template{Environment: limits}, Resources{Cores: 1, Memory: 300, Walltime: 120}},
		"keys before variables": {Template{Environment: limits, Memory: 5, Walltime: 6}, Resources{Cores: 1, Memory: 5, Walltime: 6}},
		"a command's variables": {Template{Environment: limits, Command: []string{"true"}}, Resources{Cores: 1}},
		"no number":             {Template{Environment: []Variable{{Name: "MAXTIME", Value: "long"}}}, Resources{Cores: 1}},
	} {
		if got := c.template.Resources(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTries(t *testing.T) {
	for want, template := range map[int]Template{3: {}, 1: {RescheduleOnFailure: new(false)}, 5: {NumberOfRetries: new(5)}} {
		if got := template.Tries(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestSubstitute(t *testing.T) {
	r := Request{
		Template: Template{Environment: []Variable{{Name: "DIR", Value: "run${TASK_ID}"}}},
		Array:    &Array{Count: 2, Start: 10, Step: -3, Columns: []string{"my name"}, Rows: [][]string{{""}, {"${JOB_ID}*"}}},
	}
	lookup := r.Template.Lookup(r.Variables(20, 4, 1))
	for text, want := range map[string]string{
		"${JOB_ID}.${ARRAY_ID}.${TASK_ID}/${TOTAL_TASKS}": "21.4.1/2",
		"${PARAM} ${MAX_PARAM}":                           "7 7",
		"${my name}":                                      "${JOB_ID}*",
		"${DIR}/out":                                      "run1/out",
		"${HOME} $TASK_ID ${} } ${TASK_ID":                "${HOME} $TASK_ID ${} } ${TASK_ID",
		"${X:-${TASK_ID}}":                                "${X:-1}",
	} {
		if got := Substitute(text, lookup); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	if got, want := Glob("${my name}.*", lookup), `$\{JOB_ID\}\*.*`; got != want {
		t.Errorf("in a glob: got %s, want %s", got, want)
	}
	r = Request{Template: Template{Command: []string{"true"}, Environment: r.Template.Environment}}
	if got := Substitute("${ARRAY_ID} ${DIR}", r.Template.Lookup(r.Variables(20, 4, 0))); got != "-1 ${DIR}" {
		t.Errorf("in a single command: got %s", got)
	}
}

func TestFileNames(t *testing.T) {
	for _, c := range []struct {
		name, local, site string
		staged            bool
	}{
		{"./data/in", "/home/data/in", "data/in", true},
		{"../in", "/in", "in", true},
		{"file:///data//in", "/data/in", "in", true},
		{"/data/in", "/data/in", "in", false},
	} {
		local, site, staged := LocalPath("/home", c.name), SiteName(c.name), new(Template).StagesProgram(c.name)
		if local != c.local || site != c.site || staged != c.staged {
			t.Errorf("got %s, %s, %t; want %+v", local, site, staged, c)
		}
	}
	command, inPlace := Template{Command: []string{"any"}}, Template{Workdir: "/data"}
	if command.StagesProgram("echo") || !command.StagesProgram("./echo") || inPlace.StagesProgram("./echo") {
		t.Error("only a path is staged for a command, and nothing for a job in place")
	}
}

func TestDestination(t *testing.T) {
	for _, c := range []struct {
		template Template
		file     string
		packed   bool
	}{
		{Template{StdoutFile: new("out")}, "stderr.${JOB_ID}", false},
		{Template{Command: []string{"true"}}, "", true},
		{Template{Command: []string{"true"}, StderrFile: new("err")}, "err", false},
		{Template{StderrFile: new("")}, "", false},
		{Template{StderrFile: new("/dev/null")}, "", false},
	} {
		if file, packed := c.template.Destination(Stderr); file != c.file || packed != c.packed {
			t.Errorf("got %q, %t; want %q, %t", file, packed, c.file, c.packed)
		}
	}
}
