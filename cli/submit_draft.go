package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/job"
)

// A draft is a request that remembers where its parts came from, so that a
// mistake can be shown there.
type draft struct {
	client.Request
	// file is nil for a command.
	file *format.Job
	// each is the file that --each names, if it is given.
	each string
	// flagged maps a template's key to the flag that set it.
	flagged  map[string]string
	warnings []string
}

// draft builds the request that the command line describes.
func (c *submitCommand) draft(s *source) (d *draft, err error) {
	d = &draft{}
	d.Home, d.Umask = s.home, new(umask())
	if c.command == nil {
		c.takeFile(d, s)
	} else {
		c.takeCommand(d, s.wd)
	}
	if d.Array != nil {
		err = c.refuseSecondArray(s.name)
	} else {
		d.Array, err = c.readArray()
	}
	if err != nil {
		return nil, err
	}
	if d.flagged, err = c.job.Lay(&d.Request, s.wd, s.cwd); err != nil {
		return nil, usage(err)
	}
	d.each, d.warnings = c.each, append(d.warnings, c.job.Warnings()...)
	// GridWay needs -o to make dependencies count, and lifts that hold itself.
	d.Hold = d.Hold && (!c.gridway || len(d.After) == 0)
	return d, nil
}

// environment returns the user's variables, less any that JSON cannot carry.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return !utf8.ValidString(entry) })
}

// umask can be read only by setting it. Nothing else makes files meanwhile.
func umask() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}

func (c *submitCommand) takeCommand(d *draft, wd string) {
	d.Template = client.Template{Name: filepath.Base(job.Redact(c.command[0])), Command: c.command}
	if !c.job.Stages() && !job.IsURL(c.command[0]) {
		d.Template.Workdir = wd
	}
	d.Inherit = environment()
}

func (c *submitCommand) takeFile(d *draft, s *source) {
	d.file, d.warnings = &s.Jobs[0], s.Warnings()
	d.Template, d.Array = d.file.Template, d.file.Array
	d.Template.Name = cmp.Or(d.Template.Name, filepath.Base(s.name))
	if d.Template.InPlace() {
		d.Template.Workdir = job.LocalPath(d.Home, d.Template.Workdir)
	}
	if !c.job.Given("after-done") {
		for _, id := range d.file.Dependencies {
			d.After = append(d.After, client.Dependency{Condition: client.AfterDone, Job: &id})
		}
	}
}

// refuseSecondArray catches the flags that make an array, for a file that makes its own.
func (c *submitCommand) refuseSecondArray(file string) error {
	for _, name := range []string{"tasks", "each", "start", "increment"} {
		if c.set.Changed(name) {
			return usagef("%s makes an array by itself; drop --%s", file, name)
		}
	}
	return nil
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
	table, err := c.readRows(c.each)
	array.Count, array.Columns, array.Rows = len(table.Rows), table.Columns, table.Rows
	return &array, err
}

// refuseArrayFlags catches a forgotten -n. GridWay lets its own flags pass.
func (c *submitCommand) refuseArrayFlags() error {
	flags := []string{"max-running", "after-each"}
	if !c.gridway {
		flags = append(flags, "start", "increment")
	}
	if i := slices.IndexFunc(flags, func(name string) bool { return c.set.Changed(name) || c.job.Given(name) }); i >= 0 {
		return usagef("--%s is for arrays; add -n or --each", flags[i])
	}
	return nil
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
		err = fmt.Errorf("%s: %w", d.file.File, err) // no line sets the key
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
