package job

import (
	"errors"
	"math"
	"strings"
	"testing"
)

func validRequest() Request {
	return Request{
		Home:     "/home",
		Template: Template{Executable: "program", InputFiles: []Transfer{{Source: "file:///data/in", Target: "a/in"}}},
		Array:    &Array{Count: 2, Step: 1, Columns: []string{"a", "b"}, Rows: [][]string{{"", "\n"}, {"$", "é"}}},
		After:    []Dependency{{Condition: AfterEach, Array: new(ArrayID(0))}},
		Priority: MaxPriority,
	}
}

func TestValidateTemplate(t *testing.T) {
	for want, spoil := range map[string]func(*Template){
		"EXECUTABLE: the job names no program":  func(t *Template) { t.Executable = "" },
		"EXECUTABLE: the job has both":          func(t *Template) { t.Command = []string{"true"} },
		"ARGUMENTS: more than 512 KiB":          func(t *Template) { t.Arguments = strings.Repeat("x", MaxTextBytes) },
		`NAME: "caf\xe9" holds a NUL or is not`: func(t *Template) { t.Name = "caf\xe9" },
		`ENVIRONMENT: "1A" is not`:              func(t *Template) { t.Environment = []Variable{{Name: "1A"}} },
		`WORKDIR: "data" is not an absolute`:    func(t *Template) { t.Workdir = "data" },
		"WORKDIR: a job that runs in place":     func(t *Template) { t.Workdir = "/data" },
		"INPUT_FILES: an entry has no name":     func(t *Template) { t.InputFiles[0].Source = "" },
		`INPUT_FILES: "../in" lies outside`:     func(t *Template) { t.InputFiles[0].Target = "../in" },
		`OUTPUT_FILES: "/out" lies outside`:     func(t *Template) { t.OutputFiles = []Transfer{{Source: "/out"}} },
		"STDIN_FILE: srm://host/in: unknown":    func(t *Template) { t.StdinFile = "srm://host/in" },
		`TYPE: "openmp" is not`:                 func(t *Template) { t.Type = "openmp" },
		"GPUS: -1 is not between":               func(t *Template) { t.GPUs = -1 },
		"CORES: 1025 is not between 0 and 1024": func(t *Template) { t.NP, t.Cores = 1024, 1025 },
	} {
		r := validRequest()
		spoil(&r.Template)
		if err, ok := errors.AsType[*KeyError](r.Validate()); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", r.Validate(), want)
		}
	}
}

func TestValidateRequest(t *testing.T) {
	if r := validRequest(); r.Validate() != nil {
		t.Fatal(r.Validate())
	}
	for want, spoil := range map[string]func(*Request){
		"not an absolute path":           func(r *Request) { r.Home = "" },
		"key is longer":                  func(r *Request) { r.Key = strings.Repeat("k", maxKeyBytes+1) },
		"priority 21":                    func(r *Request) { r.Priority++ },
		"the job and its environment":    func(r *Request) { r.Inherit = []string{"A=\x00"} },
		"depend on an array instead":     func(r *Request) { r.After = make([]Dependency, maxDependencies+1) },
		"either a job or an array":       func(r *Request) { r.After[0].Job = new(ID(0)) },
		"an array on both sides":         func(r *Request) { r.Array = nil },
		`unknown condition "any"`:        func(r *Request) { r.After[0].Condition = "any" },
		"tasks, not 0":                   func(r *Request) { r.Array.Count = 0 },
		"tasks, not 10000001":            func(r *Request) { r.Array.Count = MaxTasks + 1 },
		"is negative":                    func(r *Request) { r.Array.MaxRunning = -1 },
		"start -9223372036854775808":     func(r *Request) { r.Array.Start = math.MinInt64 },
		"increment 9007199254740992":     func(r *Request) { r.Array.Step = maxParam },
		"3 tasks has 2 rows":             func(r *Request) { r.Array.Count = 3 },
		`two columns are named "a"`:      func(r *Request) { r.Array.Columns[1] = "a" },
		"name of a built-in variable":    func(r *Request) { r.Array.Columns[1] = "PARAM" },
		`column name "a}"`:               func(r *Request) { r.Array.Columns[1] = "a}" },
		"task 1 has 0 values":            func(r *Request) { r.Array.Rows[1] = nil },
		`the row of task 1: "\x00" hold`: func(r *Request) { r.Array.Rows[1][0] = "\x00" },
	} {
		r := validRequest()
		spoil(&r)
		if err := r.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestValidateControl(t *testing.T) {
	one := Selection{Jobs: []ID{0}}
	if err := (Control{Action: Retry, Selection: one, Memory: 1}).Validate(); err != nil {
		t.Error(err)
	}
	for want, c := range map[string]Control{
		`unknown action "pause"`: {Action: "pause", Selection: one},
		"no job or array":        {Action: Kill},
		"MEMORY: -1":             {Action: Retry, Selection: one, Memory: -1},
	} {
		if err := c.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
