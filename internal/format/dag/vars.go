package dag

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A variable is one name="value" of a VARS line.
type variable struct {
	line        int
	name, value string
}

const varsUsage = `write VARS name variable="value"`

func (f *File) readVars(line int, text string) error {
	name, text := cutWord(text)
	// A template defines no macros, so it makes no difference which come first.
	if word, rest := cutWord(text); (strings.EqualFold(word, "PREPEND") || strings.EqualFold(word, "APPEND")) && !strings.HasPrefix(rest, "=") {
		text = rest
	}
	if text == "" {
		return errors.New(varsUsage)
	}
	s, err := f.settingsOf(name)
	if err != nil {
		return err
	}
	if s.vars == nil {
		s.vars = map[string]variable{}
	}
	for text != "" && text[0] != '#' {
		v := variable{line: line}
		if v.name, v.value, text, err = cutVariable(text); err != nil {
			return err
		}
		s.vars[strings.ToUpper(v.name)] = v
	}
	return nil
}

// cutVariable takes name="value" from the start of text. In the value, \" stands for a
// quote and \\ for a backslash.
func cutVariable(text string) (name, value, rest string, err error) {
	name, rest, found := strings.Cut(text, "=")
	if !found {
		return "", "", "", fmt.Errorf("%.60q has no value; %s", text, varsUsage)
	}
	name = strings.TrimSpace(name)
	if err := checkName(name); err != nil {
		return "", "", "", err
	}
	rest, quoted := strings.CutPrefix(trimLeft(rest), `"`)
	if !quoted {
		return "", "", "", fmt.Errorf(`the value of %s needs straight double quotes around it: %[1]s="value"`, name)
	}
	var out strings.Builder
	for i := 0; i < len(rest); i++ {
		switch {
		case rest[i] == '"':
			return name, out.String(), trimLeft(rest[i+1:]), nil
		case strings.HasPrefix(rest[i:], `\"`), strings.HasPrefix(rest[i:], `\\`):
			i++
		}
		out.WriteByte(rest[i])
	}
	return "", "", "", fmt.Errorf(`the value of %s has no closing quote; within it, write \" for a quote and \\ for a backslash`, name)
}

func checkName(name string) error {
	_, builtin := job.Variables{}.Builtin(name)
	switch {
	case strings.HasPrefix(name, "+") || strings.HasPrefix(strings.ToUpper(name), "MY."):
		return fmt.Errorf("%.60s is not supported, since a job has no ClassAd; remove it", name)
	case name == "" || strings.Trim(name, nameCharacters) != "":
		return fmt.Errorf("%.60q is not a variable's name; use letters, digits and _", name)
	case builtin || name == "RETRY" || name == "RETURN":
		return fmt.Errorf("%s is a built-in variable; choose another name", name)
	}
	return nil
}

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

var (
	// reference matches $(name) and ${name}.
	reference = regexp.MustCompile(`\$\(\w+\)|\$\{\w+\}`)
	// nodeMacro matches what is replaced within a value.
	nodeMacro = regexp.MustCompile(`(?i)\$\((JOB|RETRY)\)`)
)

// variable returns a node's variable, whose name is given in upper case.
func (f *File) variable(n *node, upper string) (variable, bool) {
	v := n.vars[upper]
	if shared := f.all.vars[upper]; shared.line > v.line {
		v = shared
	}
	if v.line == 0 && upper == "JOB" {
		return variable{value: "$(JOB)"}, true
	}
	return v, v.line != 0
}

// bind gives a node's step the values that its template uses.
func (f *File) bind(n *node) error {
	step := n.step
	for _, name := range n.template.uses {
		v, ok := f.variable(n, strings.ToUpper(name))
		if !ok {
			return fmt.Errorf(`%s uses the variable %s, which only other nodes have; give it a value, or all a default with VARS ALL_NODES %[2]s="" above their own`, n.path, name)
		}
		parts := splitAtRetry(v.value, n.name)
		if len(parts) == 1 {
			step.Vars = append(step.Vars, job.Variable{Name: name, Value: parts[0]})
			continue
		}
		// The daemon fills in ${RETRY} only in the template, so the value goes there in parts.
		references := make([]string, len(parts))
		for i, part := range parts {
			piece := job.Variable{Name: name + "." + strconv.Itoa(i), Value: part}
			step.Vars, references[i] = append(step.Vars, piece), "${"+piece.Name+"}"
		}
		rewrite(&step.Template, func(_ role, text string) string {
			return strings.ReplaceAll(text, "${"+name+"}", strings.Join(references, "${RETRY}"))
		})
	}
	if slices.ContainsFunc(step.Vars, func(v job.Variable) bool { return len(v.Value) > job.MaxTextBytes }) {
		return fmt.Errorf("a value has more than %d KiB of text; put it in a file", job.MaxTextBytes>>10)
	}
	// A name is only shown, so nothing reads what is put into it.
	if strings.Contains(step.Template.Name, "${") {
		step.Template.Name = job.Substitute(step.Template.Name, n.variables().Column)
	}
	return nil
}

// splitAtRetry replaces $(JOB) in a value, and returns what lies around each $(RETRY).
func splitAtRetry(value, name string) []string {
	if !strings.Contains(value, "$(") {
		return []string{value}
	}
	const nul = "\x00" // no line holds one
	return strings.Split(nodeMacro.ReplaceAllStringFunc(value, func(macro string) string {
		if strings.EqualFold(macro, "$(JOB)") {
			return name
		}
		return nul
	}), nul)
}

// variables returns those of the first try of a node's job, but for its ID and its site.
func (n *node) variables() job.Variables {
	v := job.Variables{ArrayID: -1, Columns: []string{"RETRY"}, Row: []string{"0"}}
	for _, given := range n.step.Vars {
		v.Columns, v.Row = append(v.Columns, given.Name), append(v.Row, given.Value)
	}
	return v
}
