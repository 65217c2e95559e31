package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/format/dag"
	"github.com/gridwright/gridwright/internal/tell"
)

type dagCommand struct {
	*app
	dot, detach, force, dryRun bool
	priority                   int
}

func newDag(a *app) *cobra.Command {
	c := &dagCommand{app: a}
	cmd := &cobra.Command{
		Use:   "dag [flags] FILE",
		Short: "Run a DAGMan file of job templates",
		Long: `Submit all the nodes of a DAGMan file at once, and wait for them. The daemon holds
the graph, so it goes on if this command ends.

After a run that did not succeed, the next skips the nodes that did, unless they have
changed or follow one that runs.`,
		Example: `  gw dag pipeline.dag
  gw dag --detach pipeline.dag
  gwdagman -d pipeline.dag`,
		Args: exactlyOne("DAG file"),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	f := cmd.Flags()
	f.BoolVarP(&c.dot, "dot", "d", false, "print the graph in DOT; submit nothing")
	f.BoolVar(&c.detach, "detach", false, "print the run's name, and do not wait")
	f.BoolVar(&c.force, "force", false, "run every node, even one that succeeded in a run that failed")
	f.BoolVar(&c.dryRun, "dry-run", false, "check the file and list the nodes that would run; submit nothing")
	priorityFlag(cmd, &c.priority)
	alias(cmd, "async", "detach")
	cmd.MarkFlagsMutuallyExclusive("dot", "detach", "dry-run")
	return cmd
}

func (c *dagCommand) run(ctx context.Context, path string) error {
	if _, err := os.Stat(path); err != nil {
		return missing(path, err)
	}
	if ext := strings.ToLower(filepath.Ext(path)); ext == ".yaml" || ext == ".yml" {
		return usagef("%s is a workflow of steps; gw flow run runs it", path)
	}
	r, err := c.open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	if c.dot {
		return c.printDot(path, r)
	}
	f, _, err := c.readDAG(path, r)
	if err != nil {
		return err
	}
	f.Plan.Priority = c.priority
	return c.launch(ctx, f)
}

// launch starts a run of a graph that has been checked.
func (c *dagCommand) launch(ctx context.Context, f *dag.File) error {
	if err := c.resume(ctx, f); err != nil {
		return err
	}
	if c.dryRun {
		return c.preview(f)
	}
	err := c.launchFlow(ctx, f.Plan, c.detach)
	if _, failed := errors.AsType[statusError](err); failed && c.gridway {
		return statusError(gridwayExitFailure)
	}
	return err
}

// printDot needs no template. GridWay prints the edges alone, in upper case.
func (c *dagCommand) printDot(path string, r io.Reader) error {
	read := dag.Parse
	if isJDL(path) {
		read = c.loadDAG
	}
	f, err := read(path, r)
	if err != nil {
		return err
	}
	var text strings.Builder
	text.WriteString("digraph gwdag {\n  node [color=lightblue2, style=filled];\n")
	for i := 0; i < len(f.Plan.Steps) && !c.gridway; i++ {
		fmt.Fprintf(&text, "  %s;\n", drawing.ID(f.Plan.Steps[i].Name))
	}
	for parent, child := range f.Edges() {
		if c.gridway {
			parent, child = strings.ToUpper(parent), strings.ToUpper(child)
		}
		fmt.Fprintf(&text, "  %s -> %s;\n", drawing.ID(parent), drawing.ID(child))
	}
	return c.printPicture(picture{Format: dotFormat, Text: text.String() + "}\n"})
}

// A nodePreview is an item of what gw dag --dry-run --json prints.
type nodePreview struct {
	Name     string   `json:"name"`
	Parents  []string `json:"parents"`
	UpToDate bool     `json:"up_to_date"`
}

func (c *dagCommand) preview(f *dag.File) error {
	skipped := map[string]bool{}
	for _, u := range f.Plan.UpToDate {
		skipped[u.Step] = true
	}
	nodes := make([]nodePreview, len(f.Plan.Steps))
	for i, s := range f.Plan.Steps {
		nodes[i] = nodePreview{s.Name, append([]string{}, s.After...), skipped[s.Name]}
	}
	if c.json {
		return printJSON(c.app, nodes)
	}
	t := c.table(layout{}, "NODE", "STATE", "PARENTS")
	for _, n := range nodes {
		state := "to run"
		if n.UpToDate {
			state = "up to date"
		}
		t.row(n.Name, state, strings.Join(n.Parents, " "))
	}
	t.flush()
	c.notef("Nothing was submitted; without --dry-run this runs %d of %s.", len(nodes)-len(skipped), tell.Plural(len(nodes), "node"))
	return nil
}
