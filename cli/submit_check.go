package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/host"
	"github.com/gridwright/gridwright/internal/job"
)

// check finds the mistakes that would otherwise show only once jobs run. The
// daemon never opens a user's file, so this is the one place that can.
func (d *draft) check() (warnings []string, err error) {
	for _, check := range []func() error{d.Validate, d.checkExpressions, d.checkURLs, d.checkWorkdir, d.checkProgram, d.checkCompanions, d.checkInputs} {
		if err := check(); err != nil {
			return d.warnings, d.locate(err)
		}
	}
	d.warnOfUnknownVariables()
	d.warnOfUnusedColumns()
	d.warnOfColumnsInScript()
	d.warnOfIgnoredTargets()
	d.warnOfSharedTargets()
	d.warnOfNearURLs()
	d.warnOfIdleKeys()
	return d.warnings, nil
}

func (d *draft) checkExpressions() error {
	if _, err := host.CompileRequirements(d.Template.Requirements); err != nil {
		return &job.KeyError{Key: "REQUIREMENTS", Err: err}
	}
	if _, err := host.CompileRank(d.Template.Rank); err != nil {
		return &job.KeyError{Key: "RANK", Err: err}
	}
	return nil
}

// firstTask returns what a name stands for in the first task, by way of
// substitute. It is not known if it hangs on the job's ID or its site.
func (d *draft) firstTask(name string, substitute func(string, func(string) (string, bool)) string) (value string, known bool) {
	one, other := d.Variables(0, 0, 0), d.Variables(1, 1, 0)
	other.Arch = "other"
	value = substitute(name, d.Template.Lookup(one))
	return value, value == substitute(name, d.Template.Lookup(other))
}

// checkURLs reads the URLs as the first task will, and catches one that a variable holds,
// which would be taken for a path. No server is asked: the sites may reach what this
// machine does not.
func (d *draft) checkURLs() error {
	t := &d.Template
	names := [][2]string{{"EXECUTABLE", t.Program()}, {"STDIN_FILE", t.StdinFile}, {"CHECKPOINT_URL", t.CheckpointURL}}
	for _, in := range t.InputFiles {
		names = append(names, [2]string{"INPUT_FILES", in.Source})
	}
	for _, out := range t.OutputFiles {
		names = append(names, [2]string{"OUTPUT_FILES", out.Target})
	}
	vars := t.Lookup(d.Variables(0, 0, 0))
	for _, n := range names {
		key, name := n[0], n[1]
		if value := job.Substitute(name, vars); !job.IsURL(name) && job.IsURL(value) {
			return &job.KeyError{Key: key, Err: fmt.Errorf("%s stands for %.200s, but a variable's value is never read as a URL; write the server out and vary the path, as in https://HOST/${path}", name, job.Redact(value))}
		}
		if _, err := job.ExpandURL(name, vars); err != nil && job.IsURL(name) {
			return &job.KeyError{Key: key, Err: err}
		}
	}
	return nil
}

func (d *draft) checkWorkdir() error {
	dir, known := d.firstTask(d.Template.Workdir, job.Substitute)
	if !d.Template.InPlace() || !known {
		return nil
	}
	info, err := os.Stat(dir)
	if err == nil && info.IsDir() {
		return nil
	}
	problem := fmt.Errorf("%s is not a directory", dir)
	if err != nil {
		problem = missing(dir, err)
	}
	return d.lacks("WORKDIR", problem, mayRunElsewhere)
}

func (d *draft) checkProgram() error {
	t := &d.Template
	program, known := d.firstTask(t.Program(), job.Substitute)
	if !known || job.IsURL(program) {
		return nil
	}
	if t.StagesProgram(program) {
		err := checkFile(job.LocalPath(d.Home, program))
		if path, notFound := exec.LookPath(program); err != nil && notFound == nil && filepath.IsAbs(path) {
			err = fmt.Errorf("%w; a relative name is copied from here, so for the site's own program write %s", err, path)
		}
		return d.lacks("EXECUTABLE", err, nil)
	}
	dir, known := d.firstTask(t.Workdir, job.Substitute)
	switch {
	case job.OnSite(program):
		return d.lacks("EXECUTABLE", checkExecutable(program), mayRunElsewhere)
	case !strings.Contains(program, "/"):
		return d.lacks("EXECUTABLE", d.search(program, dir), mayRunElsewhere)
	case !known || !exists(dir):
		return nil // checkWorkdir has said what there is to say
	}
	return d.lacks("EXECUTABLE", checkExecutable(job.LocalPath(dir, program)), nil)
}

// checkCompanions looks for the staged programs that run around the job's own, and at
// the place for its checkpoints.
func (d *draft) checkCompanions() error {
	t := &d.Template
	for _, companion := range []struct{ key, name string }{
		{"MONITOR", t.OwnMonitor()}, {"WRAPPER", t.OwnWrapper()}, {"PRE_WRAPPER", t.PreWrapper},
	} {
		name, known := d.firstTask(companion.name, job.Substitute)
		if name == "" || !known || t.InPlace() || job.OnSite(name) {
			continue
		}
		if err := d.lacks(companion.key, checkFile(job.LocalPath(d.Home, name)), nil); err != nil {
			return err
		}
	}
	dir, _ := d.firstTask(t.CheckpointURL, job.Substitute)
	if info, err := os.Stat(job.LocalPath(d.Home, dir)); err == nil && !info.IsDir() {
		return &job.KeyError{Key: "CHECKPOINT_URL", Err: fmt.Errorf("%s is not a directory", dir)}
	}
	return nil
}

// search looks for a program that is named without a slash, for a job in dir.
func (d *draft) search(program, dir string) error {
	path := os.Getenv("PATH")
	for _, v := range d.Template.Environment {
		if v.Name == "PATH" {
			path = v.Value + ":" + path
		}
	}
	if !d.Template.IsCommand() {
		path = ".:" + path // as in GridWay
	}
	dir = cmp.Or(dir, d.Home)
	for _, entry := range filepath.SplitList(path) {
		if checkExecutable(filepath.Join(job.LocalPath(dir, entry), program)) == nil {
			return nil
		}
	}
	if checkExecutable(filepath.Join(dir, program)) == nil {
		return fmt.Errorf("%s is not in PATH; for the file of that name write ./%[1]s", program)
	}
	if d.Template.IsCommand() {
		return fmt.Errorf("%s is not in PATH on this machine (if only the site has it, write env %[1]s)", program)
	}
	return fmt.Errorf("%s is not in PATH on this machine", program)
}

func (d *draft) checkInputs() error {
	if len(d.After) > 0 {
		return nil // a parent may make them
	}
	for _, in := range d.Template.InputFiles {
		if err := d.checkInput(in.Source); err != nil {
			return &job.KeyError{Key: "INPUT_FILES", Err: err}
		}
	}
	return d.checkStdin()
}

func (d *draft) checkInput(source string) error {
	name, known := d.firstTask(source, job.Substitute)
	if !known || job.OnSite(name) || job.IsURL(name) {
		return nil
	}
	path := job.LocalPath(d.Home, name)
	if !job.IsGlob(source) {
		_, err := os.Stat(path)
		return missing(path, err)
	}
	// The home goes in as a value, so that nothing in its name is a wildcard.
	home := job.Glob("${home}", func(string) (string, bool) { return d.Home, true })
	pattern, _ := d.firstTask(source, job.Glob)
	matches, err := doublestar.FilepathGlob(job.LocalPath(home, pattern))
	switch {
	case len(matches) > 0:
		return nil
	case exists(path):
		return fmt.Errorf(`%s is read as a glob, and matches nothing; put \ before each * ? [ that is part of the name`, path)
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	}
	return fmt.Errorf("nothing matches %s", path)
}

func (d *draft) checkStdin() error {
	name, known := d.firstTask(d.Template.StdinFile, job.Substitute)
	dir, dirKnown := d.firstTask(d.Template.Workdir, job.Substitute)
	switch {
	case name == "" || !known || !dirKnown || job.IsURL(name):
		return nil
	case d.Template.InPlace():
		return d.lacks("STDIN_FILE", checkFile(job.LocalPath(dir, name)), mayRunElsewhere)
	case job.OnSite(name):
		return nil
	}
	return d.lacks("STDIN_FILE", checkFile(job.LocalPath(d.Home, name)), nil)
}

// lacks makes a problem with a key's file an error. It is only a warning if a
// parent may yet make the file, or if elsewhere reports that a site may have it.
func (d *draft) lacks(key string, problem error, elsewhere func() bool) error {
	var hope string
	switch {
	case problem == nil:
		return nil
	case len(d.After) > 0:
		hope = "unless a job that it depends on mends that"
	case elsewhere != nil && elsewhere():
		hope = "on each site where that is so too"
	default:
		return &job.KeyError{Key: key, Err: problem}
	}
	d.warnf("%v; the job will fail %s", d.locate(&job.KeyError{Key: key, Err: problem}), hope)
	return nil
}

// mayRunElsewhere reports whether some site has files or a PATH that this
// machine cannot see.
func mayRunElsewhere() bool {
	path, err := configPath()
	if err != nil {
		return true
	}
	// With a broken file, the daemon knows better what the sites are.
	cfg, err := config.Load(path)
	return err != nil || slices.ContainsFunc(cfg.Sites, func(s config.Site) bool { return s.SSH != "" || s.Setup != "" })
}

func checkExecutable(path string) error {
	if err := checkFile(path); err != nil {
		return err
	}
	if _, err := exec.LookPath(path); err != nil {
		return fmt.Errorf("%s is not executable; run chmod +x on it", path)
	}
	return nil
}
