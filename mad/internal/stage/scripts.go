package stage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/words"
)

// scripts remembers the scripts of steps, so that each is parsed once for all its tasks.
type scripts struct {
	known memo[scriptKey, *words.Script]
}

type scriptKey struct{ run, names string }

var builtins = [...]string{"ARCH", "JOB_ID", "ARRAY_ID", "TASK_ID", "TOTAL_TASKS", "PARAM", "MAX_PARAM"}

// bind returns a stage's script with its values, and those of the job's that it names.
func (c *scripts) bind(s *job.Stage, v job.Variables) (string, error) {
	bindings := slices.Clip(s.Bindings)
	for _, name := range builtins {
		if strings.Contains(s.Run, "${"+name+"}") {
			value, _ := v.Builtin(name)
			bindings = append(bindings, job.Binding{Name: name, Values: []string{value}})
		}
	}
	script, err := c.parse(s.Run, bindings)
	if err != nil {
		return "", err
	}
	return script.Bind(bindings)
}

func (c *scripts) parse(run string, bindings []job.Binding) (*words.Script, error) {
	key, names := scriptKey{run: run}, make([]job.Binding, len(bindings))
	for i, b := range bindings {
		key.names, names[i] = fmt.Sprint(key.names, b.Name, b.List, ","), job.Binding{Name: b.Name, List: b.List}
	}
	return c.known.of(key, func() (*words.Script, error) { return words.ParseScript(run, names) })
}
