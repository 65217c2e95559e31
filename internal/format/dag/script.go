package dag

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gridwright/gridwright/internal/job"
)

// A script is a program and its arguments, as they were typed.
type script struct {
	line  int
	words []string
}

var macros = []string{"$JOB", "$NODE", "$RETRY", "$MAX_RETRIES", "$RETURN"}

func (f *File) readScript(line int, words []string) error {
	const usage = "write SCRIPT PRE|POST name program [arguments]"
	if len(words) == 0 {
		return errors.New(usage)
	}
	kind := strings.ToUpper(words[0])
	switch {
	case kind != "PRE" && kind != "POST":
		return fmt.Errorf("%.60s is not supported; %s", kind, usage)
	case len(words) < 3 || words[2] == "":
		return errors.New(usage)
	}
	s, err := f.settingsOf(words[1])
	if err != nil {
		return err
	}
	target := &s.pre
	if kind == "POST" {
		target = &s.post
	}
	if target.line != 0 {
		return fmt.Errorf("line %d gives %s a %s script too; keep one", target.line, words[1], kind)
	}
	*target = script{line, words[2:]}
	return f.checkArguments(line, kind, words[3:])
}

func (f *File) checkArguments(line int, kind string, arguments []string) error {
	for _, word := range arguments {
		switch upper := strings.ToUpper(word); {
		case upper == "$RETURN" && kind == "PRE":
			return errors.New("$RETURN has no value before the job has run; use it in a POST script")
		case slices.Contains(macros, upper):
		case strings.HasPrefix(word, "$"):
			return fmt.Errorf("the macro %.60s is not supported; use one of %s, as a word of its own", word, strings.Join(macros, ", "))
		case slices.ContainsFunc(macros, func(macro string) bool { return strings.Contains(word, macro) }):
			f.warnf(line, "the script gets %.60s as it stands; a macro is replaced only as a word of its own", word)
		case slices.Contains([]string{">", ">>", "<", "|", "&&", ";"}, word):
			f.warnf(line, "the script gets %s as an argument, since no shell reads the line", word)
		}
	}
	return nil
}

// enter is the start of a command that runs the rest in the directory that comes next.
var enter = []string{"/bin/sh", "-c", `cd "$1" && shift && exec "$@"`, "sh"}

// command returns what runs a script in dir when it is started in the node's home.
func (l *loader) command(n *node, s script, dir string) ([]string, error) {
	if s.line == 0 {
		return nil, nil
	}
	program, err := l.program(dir, s.words[0])
	if err != nil && !n.follows() {
		return nil, l.errorf(s.line, "SCRIPT: %v", err)
	} else if err != nil {
		l.warnf(s.line, "SCRIPT: %v; node %s will fail unless an earlier one mends that", err, n.name)
	}
	n.sources = append(n.sources, source{path: program})
	var command []string
	if dir != n.step.Home {
		command = append(slices.Clone(enter), dir)
	}
	command = append(command, program)
	for _, word := range s.words[1:] {
		text, ours := n.argument(word)
		if !ours && strings.Contains(text, "${") {
			return nil, l.errorf(s.line, "SCRIPT: %.60s is not supported; an argument cannot hold ${", text)
		}
		command = append(command, text)
	}
	return command, nil
}

// argument returns what a word stands for, and whether the daemon is to fill that in.
func (n *node) argument(word string) (text string, variable bool) {
	switch strings.ToUpper(word) {
	case "$JOB", "$NODE":
		return n.name, false
	case "$MAX_RETRIES":
		return strconv.Itoa(n.retry.times), false
	case "$RETRY":
		return "${RETRY}", true
	case "$RETURN":
		return "${RETURN}", true
	}
	return word, false
}

// A program is the outcome of looking for one.
type program struct {
	path string
	err  error
}

// program finds a script in dir, beside the DAG file or in PATH. With an error, the path
// is where it would have to appear.
func (l *loader) program(dir, name string) (string, error) {
	key := [2]string{dir, name}
	p, known := l.programs[key]
	if !known {
		p.path, p.err = findProgram(name, dir, l.Plan.Home)
		l.programs[key] = p
	}
	return p.path, p.err
}

func findProgram(name string, dirs ...string) (string, error) {
	for _, dir := range dirs {
		if path := job.LocalPath(dir, name); isFile(path) {
			if _, err := exec.LookPath(path); err != nil {
				return path, fmt.Errorf("%s is not executable; run chmod +x on it", path)
			}
			return path, nil
		}
	}
	if path, err := exec.LookPath(name); err == nil && filepath.IsAbs(path) {
		return path, nil
	}
	path := job.LocalPath(dirs[0], name)
	return path, fmt.Errorf("the program %s does not exist", path)
}
