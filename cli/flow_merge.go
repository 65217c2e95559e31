package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/format/flow"
	"github.com/gridwright/gridwright/internal/tell"
)

func newFlowMerge(a *app) *cobra.Command {
	var output, prefer string
	cmd := &cobra.Command{
		Use:   "merge [flags] A B",
		Short: "Join two workflows on the steps and inputs that they share",
		Long: `Join two workflows on the steps and inputs that they share. If they conflict, each
conflict is reported with its lines, and nothing is written.

The result's paths start at the directory of --output, or else at that of A.`,
		Example: `  gw flow merge align.yaml count.yaml -o both.yaml
  gw flow merge --prefer b ours.yaml theirs.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name two workflow files")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if prefer = strings.ToLower(prefer); prefer != "" && prefer != "a" && prefer != "b" {
				return usagef("--prefer is a, for the first file, or b, for the second")
			}
			if output == "-" {
				output = ""
			}
			merged, err := a.mergeWorkflows(args, prefer, output)
			if err != nil {
				return err
			}
			return a.deliverMerged(merged, output)
		},
	}
	cmd.Flags().VarP(outputFlag(&output), "output", "o", "write to this `FILE`, and not to standard output")
	cmd.Flags().StringVar(&prefer, "prefer", "", "settle conflicts for the first or the second file: `a|b`")
	return cmd
}

func (a *app) mergeWorkflows(paths []string, prefer, output string) (merged flow.Merged, err error) {
	var parts []flow.Part
	for i, path := range paths {
		if isDAG(path) {
			return merged, fmt.Errorf("%s is a DAG; only workflows in YAML can be merged", path)
		}
		if _, err := a.loadWorkflow(path); err != nil {
			return merged, err
		}
		text, err := a.open(path)
		if err != nil {
			return merged, err
		}
		defer text.Close()
		parts = append(parts, flow.Part{Name: path, Source: sourceOf(path), Text: text, Preferred: prefer == "ab"[i:i+1]})
	}
	dir := filepath.Dir(parts[0].Source)
	if output != "" {
		if dir, err = outputHome(output); err != nil {
			return merged, err
		}
	}
	return flow.Merge(parts[0], parts[1], dir)
}

// outputHome returns the directory where the paths of a file that is yet to be written start.
func outputHome(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file; leave --output out to print the result", path)
	}
	dir := sourceOf(filepath.Dir(sourceOf(path)))
	if _, err := os.Stat(dir); err != nil {
		return "", missing(filepath.Dir(path), err)
	}
	return dir, nil
}

func (a *app) deliverMerged(m flow.Merged, output string) error {
	if len(m.Conflicts) == 0 && output != "" {
		path := sourceOf(output)
		if err := renameio.WriteFile(path, []byte(m.Text), 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
			return err
		}
	}
	if a.json {
		if err := printJSON(a, m); err != nil {
			return err
		}
	} else {
		for _, note := range m.Notes {
			a.notef("%s", note)
		}
		for _, c := range m.Conflicts {
			a.notef("%s", c)
		}
		if output == "" {
			a.printf("%s", m.Text)
		}
	}
	if len(m.Conflicts) > 0 {
		return fmt.Errorf("%s; nothing was written", tell.Plural(len(m.Conflicts), "conflict"))
	}
	return nil
}
