package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/config/legacy"
	"github.com/gridwright/gridwright/internal/tell"
)

// An importReport is what gw config import prints as JSON. No list is null.
type importReport struct {
	Config   string `json:"config"`
	Written  bool   `json:"written"`
	Reloaded bool   `json:"reloaded"`
	// Sites, Sources, Rules, Users and Policy are what the files add.
	Sites   []string `json:"sites"`
	Sources []string `json:"sources"`
	Rules   int      `json:"rules"`
	Users   int      `json:"users"`
	Policy  bool     `json:"policy"`
	// Text is the whole of config.yaml, with the additions.
	Text     string        `json:"text"`
	LeftOut  []legacy.Note `json:"left_out"`
	Warnings []legacy.Note `json:"warnings"`
}

func newConfigImport(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "import [flags] [FILE|DIR...]",
		Short: "Add gwd.conf, sched.conf and resources.conf to config.yaml",
		Long: `Add GridWay's gwd.conf and sched.conf, and DRM4G's resources.conf, to config.yaml,
and list what could not be carried over. Nothing that config.yaml has is changed.

A directory stands for those files in it or in its etc. The default is $GW_LOCATION.`,
		Example: `  gw config import --dry-run /opt/gridway
  gw config import ~/.drm4g/etc/resources.conf`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			location := os.Getenv("GW_LOCATION")
			if len(paths) == 0 && location == "" {
				return usagef("name the files or GridWay's directory, since GW_LOCATION is not set")
			}
			if len(paths) == 0 {
				paths = []string{location}
			}
			imported, err := legacy.Read(paths, location)
			if err != nil {
				return err
			}
			return a.importConfig(cmd.Context(), imported, dryRun)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the resulting config.yaml, and write nothing")
	return cmd
}

func (a *app) importConfig(ctx context.Context, imported legacy.Import, dryRun bool) error {
	path, err := configPath()
	if err != nil {
		return err
	}
	result, err := config.Preview(path, imported.Additions)
	written := err == nil && !dryRun && !result.Added.IsEmpty()
	if written {
		result, err = config.Add(path, imported.Additions)
	}
	if err != nil {
		return fmt.Errorf("nothing is imported into %s: %w", path, err)
	}
	report := newImportReport(path, imported, result)
	if report.Written = written; !a.json {
		a.printImport(report, dryRun)
	}
	if result.ListedLocal && report.Written {
		a.notef("This machine is now listed there too, as local. To run nothing here: gw site remove local")
	}
	if report.Written {
		if report.Reloaded, err = a.reload(ctx); err != nil {
			return fmt.Errorf("%s is changed, but not in force until gw reload works: %w", path, err)
		}
	}
	if a.json {
		return printJSON(a, report)
	}
	return nil
}

func newImportReport(path string, imported legacy.Import, result config.Result) importReport {
	r := importReport{
		Config: path, Sites: []string{}, Sources: []string{}, Rules: len(imported.Rules),
		Users: len(result.Added.Users), Policy: result.Added.Policy != nil, Text: result.Text,
		LeftOut: append([]legacy.Note{}, imported.LeftOut...), Warnings: append([]legacy.Note{}, imported.Warnings...),
	}
	for _, s := range imported.Sites {
		r.Sites = append(r.Sites, s.Name)
	}
	for _, s := range imported.Sources {
		r.Sources = append(r.Sources, s.Name)
	}
	for _, what := range result.Overruled {
		r.Warnings = append(r.Warnings, legacy.Note{File: path, Reason: what + " stays as it is here, though sched.conf has it otherwise"})
	}
	return r
}

func (r importReport) isEmpty() bool { return len(r.Sites)+len(r.Sources)+r.Users == 0 && !r.Policy }

// added says what the files add, and to which file.
func (r importReport) added() string {
	parts := []string{tell.Plural(len(r.Sites), "site"), tell.Plural(len(r.Sources), "source"), tell.Plural(r.Rules, "rule")}
	if r.Users > 0 {
		parts = append(parts, tell.Plural(r.Users, "item")+" of users")
	}
	if r.Policy {
		parts = append(parts, "a policy")
	}
	return english.WordSeries(parts, "and") + " to " + r.Config
}

// printImport keeps standard output for the text of a dry run, so that it can be saved.
func (a *app) printImport(r importReport, dryRun bool) {
	if dryRun {
		a.printf("%s", r.Text)
	}
	if len(r.LeftOut) > 0 {
		a.notef("Not carried over:")
	}
	for _, n := range r.LeftOut {
		a.notef("  %s", n)
	}
	for _, n := range r.Warnings {
		a.warn(n.String())
	}
	switch {
	case r.isEmpty():
		a.notef("The files give nothing to add, so %s is unchanged. To add a site: gw site add", r.Config)
	case dryRun:
		a.notef("This would add %s.", r.added())
	default:
		a.notef("Added %s. To see the hosts: gw host", r.added())
	}
}
