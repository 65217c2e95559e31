package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/jt"
	"github.com/gridwright/gridwright/internal/format/rows"
	"github.com/gridwright/gridwright/internal/job"
)

const (
	fileScheme = "file://"
	// submitDirVariable carries the current directory into a template's inputs.
	// As a variable's value, nothing in its name can be taken for a wildcard.
	submitDirVariable = "GW_SUBMIT_DIR"
)

// A draft is a request that remembers where its parts came from, so that a
// mistake can be shown there.
type draft struct {
	client.Request
	// cwd is the current directory, with symbolic links resolved.
	cwd string
	// file is nil for a command.
	file     *jt.File
	fileName string
	// flagged maps a template's key to the flag that set it.
	flagged  map[string]string
	warnings []string
}

// draft builds the request that the command line describes.
func (c *submitCommand) draft() (*draft, error) {
	wd, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("find the current directory: %w", err)
	}
	d := &draft{flagged: map[string]string{}}
	if d.cwd, err = filepath.EvalSymlinks(wd); err != nil {
		return nil, err
	}
	d.Home, d.Priority, d.Umask = d.cwd, c.priority, new(umask())
	if c.command == nil {
		err = c.readTemplate(d)
	} else {
		c.takeCommand(d, wd)
	}
	if err != nil {
		return nil, err
	}
	c.override(d, wd)
	if d.Array, err = c.readArray(); err != nil {
		return nil, err
	}
	if d.After, err = c.dependencies(d.file); err != nil {
		return nil, err
	}
	// GridWay needs -o to make dependencies count, and lifts that hold itself.
	d.Hold = c.hold && (!c.gridway || len(d.After) == 0)
	return d, nil
}

// umask can be read only by setting it. Nothing else makes files meanwhile.
func umask() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}

func (c *submitCommand) takeCommand(d *draft, wd string) {
	d.Template = client.Template{Name: filepath.Base(c.command[0]), Command: c.command}
	if len(c.keys.InputFiles)+len(c.keys.OutputFiles) == 0 {
		d.Template.Workdir = wd
	}
	d.Inherit = slices.DeleteFunc(os.Environ(), func(entry string) bool { return !utf8.ValidString(entry) })
}

func (c *submitCommand) readTemplate(d *draft) error {
	path := c.templatePath
	d.fileName = "stdin"
	if path != "-" {
		d.fileName = path
		d.Home = templateHome(d.cwd, path)
	} else if isTerminal(c.stdin) && !c.gridway {
		return usagef("name a template, or give a command after --")
	}
	r, err := c.open(path)
	if err != nil {
		return suggestCommand(path, err)
	}
	defer r.Close()
	if d.file, err = jt.Parse(d.fileName, r); err != nil {
		return gridwayError{suggestCommand(path, err), templateError}
	}
	d.Template, d.warnings = d.file.Template, d.file.Warnings
	d.Template.Name = cmp.Or(d.Template.Name, filepath.Base(d.fileName))
	if d.Template.InPlace() {
		d.Template.Workdir = job.LocalPath(d.Home, d.Template.Workdir)
	}
	return nil
}

const templateError = "job template parse error"

// templateHome returns the directory that holds a template, or cwd for one that
// comes through a pipe, as with <(...).
func templateHome(cwd, path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return cwd
	}
	return filepath.Dir(job.LocalPath(cwd, resolved))
}

// suggestCommand adds a hint to err if what was taken for a template is a program.
func suggestCommand(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the template %s does not exist", path)
	}
	if _, notProgram := exec.LookPath(path); notProgram == nil && filepath.Ext(path) != ".jt" {
		return fmt.Errorf("%w\nTo run it as a command: gw submit -- %s", err, path)
	}
	return err
}

// override lays the flags over the template.
func (c *submitCommand) override(d *draft, wd string) {
	t, k := &d.Template, &c.keys
	for _, o := range []struct {
		flag, key string
		apply     func()
	}{
		{"name", "NAME", func() { t.Name = k.Name }},
		{"cores", "CORES", func() { t.Cores = k.Cores }},
		{"gpus", "GPUS", func() { t.GPUs = k.GPUs }},
		{"memory", "MEMORY", func() { t.Memory = k.Memory }},
		{"walltime", "WALLTIME", func() { t.Walltime = k.Walltime }},
		{"type", "TYPE", func() { t.Type = k.Type }},
		{"np", "NP", func() { t.NP = k.NP }},
		{"requirements", "REQUIREMENTS", func() { t.Requirements = k.Requirements }},
		{"rank", "RANK", func() { t.Rank = k.Rank }},
		{"env", "ENVIRONMENT", func() { t.Environment = slices.Concat(t.Environment, k.Environment) }},
		{"workdir", "WORKDIR", func() { t.Workdir = job.LocalPath(wd, k.Workdir) }},
		{"input", "INPUT_FILES", func() { t.InputFiles = appendMapped(t.InputFiles, k.InputFiles, d.input) }},
		{"output", "OUTPUT_FILES", func() { t.OutputFiles = appendMapped(t.OutputFiles, k.OutputFiles, d.output) }},
		{"stdin", "STDIN_FILE", func() { t.StdinFile = d.stdin(k.StdinFile, c.stage) }},
		{"stdout", "STDOUT_FILE", func() { t.StdoutFile = new(d.absolute(c.stdoutPath)) }},
		{"stderr", "STDERR_FILE", func() { t.StderrFile = new(d.absolute(c.stderrPath)) }},
		{"restart-file", "RESTART_FILES", func() { t.RestartFiles = slices.Concat(t.RestartFiles, k.RestartFiles) }},
		{"checkpoint-interval", "CHECKPOINT_INTERVAL", func() { t.CheckpointInterval = k.CheckpointInterval }},
		{"checkpoint-signal", "CHECKPOINT_SIGNAL", func() { t.CheckpointSignal = k.CheckpointSignal }},
		{"checkpoint-grace", "CHECKPOINT_GRACE", func() { t.CheckpointGrace = k.CheckpointGrace }},
		{"suspension-timeout", "SUSPENSION_TIMEOUT", func() { t.SuspensionTimeout = k.SuspensionTimeout }},
		{"retries", "NUMBER_OF_RETRIES", func() { t.NumberOfRetries = k.NumberOfRetries }},
		{"retry-on-exit", "RETRY_ON_EXIT", func() { t.RetryOnExit = k.RetryOnExit }},
		{"retry-growth", "RETRY_GROWTH", func() { t.RetryGrowth = k.RetryGrowth }},
		{"max-failures", "MAX_FAILURES", func() { t.MaxFailures = k.MaxFailures }},
		{"speculate", "SPECULATE", func() { t.Speculate = k.Speculate }},
	} {
		if c.set.Changed(o.flag) {
			o.apply()
			d.flagged[o.key] = o.flag
		}
	}
	if c.stage {
		t.Workdir = ""
	}
}

func appendMapped(list, more []client.Transfer, convert func(client.Transfer) client.Transfer) []client.Transfer {
	list = slices.Clip(list)
	for _, f := range more {
		list = append(list, convert(f))
	}
	return list
}

// input turns an --input into an entry of INPUT_FILES, where an absolute path
// would not be copied and a relative one starts at the job's home.
func (d *draft) input(f client.Transfer) client.Transfer {
	switch {
	case filepath.IsAbs(f.Source):
		f.Source = fileScheme + f.Source
	case d.Home != d.cwd && !strings.Contains(f.Source, "://"):
		f.Target = cmp.Or(f.Target, sameName(f.Source))
		f.Source = fileScheme + "${" + submitDirVariable + "}/" + f.Source
		if v := (client.Variable{Name: submitDirVariable, Value: d.cwd}); !slices.Contains(d.Template.Environment, v) {
			d.Template.Environment = append(slices.Clip(d.Template.Environment), v)
		}
	}
	return f
}

// output turns an --output into an entry of OUTPUT_FILES.
func (d *draft) output(f client.Transfer) client.Transfer {
	if d.Home == d.cwd || strings.Contains(f.Target, "://") {
		return f
	}
	target := d.absolute(cmp.Or(f.Target, sameName(f.Source)))
	if strings.HasSuffix(f.Target, "/") {
		target += "/" // says that it is a directory
	}
	return client.Transfer{Source: f.Source, Target: target}
}

// sameName returns the target that keeps a source's relative path: for a glob,
// the directory above its first wildcard.
func sameName(source string) string {
	for job.IsGlob(source) {
		source = filepath.Dir(source)
		if !filepath.IsLocal(source) {
			return "."
		}
	}
	return job.SiteName(source)
}

func (d *draft) stdin(name string, stage bool) string {
	switch {
	case name == "" || name == os.DevNull:
		return ""
	case d.Template.InPlace() && !stage:
		return d.absolute(name)
	}
	return d.input(client.Transfer{Source: name}).Source
}

// absolute resolves a flag's path. An empty one stays empty.
func (d *draft) absolute(name string) string {
	if name == "" {
		return ""
	}
	return job.LocalPath(d.cwd, name)
}

func (c *submitCommand) readArray() (*client.Array, error) {
	array := c.array
	switch {
	case c.set.Changed("tasks"):
		return &array, nil
	case !c.set.Changed("each"):
		return nil, c.refuseArrayFlags()
	case c.each == "-" && c.templatePath == "-":
		return nil, usagef("the template and --each cannot both come from standard input")
	}
	r, err := c.open(c.each)
	if err != nil {
		return nil, fmt.Errorf("--each: %w", err)
	}
	defer r.Close()
	name := c.each
	if name == "-" {
		name = "stdin"
	}
	table, err := rows.Read(name, r)
	array.Count, array.Columns, array.Rows = len(table.Rows), table.Columns, table.Rows
	return &array, err
}

// refuseArrayFlags catches a forgotten -n. GridWay lets its own flags pass.
func (c *submitCommand) refuseArrayFlags() error {
	flags := []string{"max-running", "after-each"}
	if !c.gridway {
		flags = append(flags, "start", "increment")
	}
	if i := slices.IndexFunc(flags, c.set.Changed); i >= 0 {
		return usagef("--%s is for arrays; add -n or --each", flags[i])
	}
	return nil
}

func (c *submitCommand) dependencies(file *jt.File) (all []client.Dependency, err error) {
	add := func(condition client.Condition, parents client.Selection) {
		for _, id := range parents.Jobs {
			all = append(all, client.Dependency{Condition: condition, Job: &id})
		}
		for _, id := range parents.Arrays {
			all = append(all, client.Dependency{Condition: condition, Array: &id})
		}
	}
	if file != nil && c.afterDone == nil {
		add(client.AfterDone, client.Selection{Jobs: file.Dependencies})
	}
	for _, given := range []struct {
		flag      string
		condition client.Condition
		ids       []string
	}{
		{"after-done", client.AfterDone, c.afterDone},
		{"after", client.AfterSuccess, c.afterSuccess},
		{"after-each", client.AfterEach, asArrays(c.afterEach)},
	} {
		parents, err := parseIDs(given.ids)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", given.flag, err)
		}
		// An ID that a script failed to capture must not start the child early.
		if parents.Empty() && c.set.Changed(given.flag) && given.condition != client.AfterDone {
			return nil, usagef("--%s names no job or array", given.flag)
		}
		add(given.condition, parents)
	}
	return all, nil
}

// locate shows a mistake in a key at the flag or the line that set the key.
func (d *draft) locate(err error) error {
	mistake, ok := errors.AsType[*job.KeyError](err)
	if !ok {
		return err
	}
	flag, flagged := d.flagged[mistake.Key]
	switch {
	case flagged && d.listsBoth(mistake.Key):
		return err
	case flagged:
		return fmt.Errorf("--%s: %w", flag, mistake.Err)
	case d.file == nil:
		return mistake.Err
	}
	if err = d.file.Locate(err); errors.Is(err, mistake) {
		err = fmt.Errorf("%s: %w", d.fileName, err) // no line sets the key
	}
	return gridwayError{err, templateError}
}

// listsBoth reports whether key is a list that the file began, and flags only
// added to.
func (d *draft) listsBoth(key string) bool {
	if d.file == nil {
		return false
	}
	t := &d.file.Template
	return map[string]int{
		"ENVIRONMENT":   len(t.Environment),
		"INPUT_FILES":   len(t.InputFiles),
		"OUTPUT_FILES":  len(t.OutputFiles),
		"RESTART_FILES": len(t.RestartFiles),
	}[key] > 0
}
