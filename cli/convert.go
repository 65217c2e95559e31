package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/tell"
)

// A conversion is what gw convert --json prints.
type conversion struct {
	// Files starts with the one to submit, which needs the others.
	Files []convertedFile `json:"files"`
	// Command runs the result.
	Command  []string `json:"command"`
	Written  bool     `json:"written"`
	Warnings []string `json:"warnings"`
	LeftOut  []string `json:"left_out"`
}

type convertedFile struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

type convertCommand struct {
	*app
	partial bool
}

func newConvert(a *app) *cobra.Command {
	c := &convertCommand{app: a}
	cmd := &cobra.Command{
		Use:   "convert [flags] FILE [OUTPUT]",
		Short: "Turn a JSDL or JDL file into a job template",
		Long: `Print the job template that a JSDL or JDL file stands for, or write it to OUTPUT.
FILE may be - for standard input. gw submit takes such files as they are, too.

If the file asks for what cannot be honoured, all of that is named, and there is no
template unless you give --partial.`,
		Example: `  gw convert job.jsdl
  gw convert --partial job.jdl job.jt`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 || slices.Contains(args, "") {
				return errors.New("name the file to convert, and at most one to write")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return c.run(args[0], "-")
			}
			return c.run(args[0], args[1])
		},
	}
	cmd.Flags().BoolVar(&c.partial, "partial", false, "leave out what cannot be honoured, and list it in the template's comments")
	return cmd
}

func (c *convertCommand) run(input, output string) error {
	s, unread := c.readSource(input)
	if s == nil {
		return unread
	}
	name := output
	if stem := strings.TrimSuffix(s.name, filepath.Ext(s.name)); output == "-" && s.Graph {
		name = stem + ".dag"
	} else if output == "-" {
		name = stem + ".jt"
	}
	result, unwritten := convertSource(s, name)
	result.Warnings, result.LeftOut = append([]string{}, s.Warnings()...), causes([]string{}, errors.Join(unread, unwritten))
	refused := refusals(s)
	if all := slices.Concat(result.LeftOut, refused); len(all) > 0 && !c.partial {
		c.warn(result.Warnings...)
		return fmt.Errorf("%s\nFor the template of the rest, add --partial.", strings.Join(all, "\n")) //nolint:revive,staticcheck // the last line is advice
	}
	for _, cause := range refused {
		result.Warnings = append(result.Warnings, "kept, though gw submit refuses it: "+cause)
	}
	result.Files[0].Text = result.header(s.name) + result.Files[0].Text
	if output != "-" {
		if err := c.write(&result, s, input); err != nil {
			return err
		}
	}
	return c.print(result)
}

// causes appends the text of each of the errors that err joins.
func causes(texts []string, err error) []string {
	switch e := err.(type) { //nolint:errorlint // this walks the tree itself
	case nil:
		return texts
	case gridwayError:
		return causes(texts, e.error)
	case interface{ Unwrap() []error }:
		for _, one := range e.Unwrap() {
			texts = causes(texts, one)
		}
		return texts
	}
	return append(texts, err.Error())
}

// header returns the comments that open the first file.
func (r *conversion) header(from string) string {
	lines := []string{fmt.Sprintf("Converted from %s. To run it: %s", from, commandLine(r.Command...))}
	for _, cause := range r.LeftOut {
		lines = append(lines, "Left out: "+cause)
	}
	return comment(printableLines(strings.Join(lines, "\n"))) + "\n\n"
}

func comment(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString("# " + line)
	}
	return out.String()
}

// write replaces no file until all are whole, and the first one last.
func (c *convertCommand) write(r *conversion, s *source, input string) error {
	var pending []*renameio.PendingFile
	for _, f := range slices.Backward(r.Files) {
		if err := c.spareInput(input, "the output", f.Name); err != nil {
			return err
		}
		path := sourceOf(f.Name)
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file; name one, or none to print the result", f.Name)
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return missing(filepath.Dir(f.Name), err)
		}
		p, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o666), renameio.WithExistingPermissions(), renameio.WithTempDir(filepath.Dir(path)))
		if err == nil {
			defer p.Cleanup() //nolint:errcheck // only removes the temporary file after a failure
			_, err = p.WriteString(f.Text)
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", f.Name, err)
		}
		pending = append(pending, p)
	}
	for _, p := range pending {
		if err := p.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	r.Written = true
	if home := templateHome(s.cwd, r.Files[0].Name); home != s.home {
		r.Warnings = append(r.Warnings, fmt.Sprintf("relative names in %s start at %s, and no longer at %s", r.Files[0].Name, home, s.home))
	}
	return nil
}

func (c *convertCommand) print(r conversion) error {
	c.warn(r.Warnings...)
	for _, cause := range r.LeftOut {
		c.warn("left out: " + cause)
	}
	switch {
	case c.json:
		return printJSON(c.app, r)
	case r.Written && !c.gridway:
		c.notef("Wrote %s. To run it: %s", tell.Plural(len(r.Files), "file"), commandLine(r.Command...))
	case !r.Written:
		// The other files are comments, so that what is printed is still one valid file.
		c.printf("%s", r.Files[0].Text)
		for _, f := range r.Files[1:] {
			c.printf("\n%s", comment(printable(f.Name)+":\n"+f.Text))
		}
		if len(r.Files) > 1 {
			c.notef("The result is %s; to write them, name the first after FILE.", tell.Plural(len(r.Files), "file"))
		}
	}
	return nil
}
