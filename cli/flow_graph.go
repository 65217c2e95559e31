package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/tell"
	"github.com/gridwright/gridwright/internal/workflow"
)

const (
	dotFormat = "dot"
	svgFormat = "svg"
)

// A picture is what a command that draws prints with --json.
type picture struct {
	Format string `json:"format"`
	Text   string `json:"text"`
}

func newFlowGraph(a *app) *cobra.Command {
	var format, output string
	cmd := &cobra.Command{
		Use:   "graph [flags] [FILE | RUN]",
		Short: "Draw a workflow or a DAG, as DOT or SVG",
		Long: `Draw the steps of a run, by default the latest, coloured by their states. A file is
drawn as it is now, in the colours of its latest run if it has one.`,
		Example: `  gw flow graph flow.yaml -o flow.svg
  gw flow graph w3 | dot -Tpdf > w3.pdf`,
		Args: atMostOneRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := pictureFormat(format, output)
			if err != nil {
				return err
			}
			for _, input := range args {
				if err := a.spareInput(input, "--output", output); err != nil {
					return err
				}
			}
			g, err := a.sketch(cmd.Context(), args)
			if err != nil {
				return err
			}
			return a.draw(g, format, output)
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "`dot|svg`; by default as the name of --output ends, or else dot")
	cmd.Flags().VarP(outputFlag(&output), "output", "o", "write to this `FILE`, and not to standard output")
	return cmd
}

func pictureFormat(format, output string) (string, error) {
	suffix := strings.ToLower(strings.TrimPrefix(filepath.Ext(output), "."))
	switch chosen := cmp.Or(strings.ToLower(format), suffix, dotFormat); {
	case chosen == dotFormat, chosen == "gv":
		return dotFormat, nil
	case chosen == svgFormat:
		return svgFormat, nil
	case format == "":
		return "", usagef("%s ends in neither .dot nor .svg; rename it, or add --format", output)
	}
	return "", usagef("--format is dot or svg, not %q; Graphviz makes other formats from dot", format)
}

func (a *app) draw(g *drawing.Graph, format, output string) (err error) {
	p := picture{Format: format}
	if format == dotFormat {
		p.Text = g.DOT()
	} else if p.Text, err = g.SVG(); err != nil {
		return fmt.Errorf("%w; use --format dot", err)
	}
	if output == "" || output == "-" {
		return a.printPicture(p)
	}
	if err := os.WriteFile(output, []byte(p.Text), 0o666); err != nil || !a.json {
		return err
	}
	return a.printPicture(p)
}

func (a *app) printPicture(p picture) error {
	if a.json {
		return printJSON(a, p)
	}
	a.printf("%s", p.Text)
	return nil
}

// sketch returns the graph of the file or the run that args name.
func (a *app) sketch(ctx context.Context, args []string) (*drawing.Graph, error) {
	if len(args) == 1 && exists(args[0]) {
		if _, isRun := parseFlowName(args[0]); !isRun {
			return a.sketchFile(ctx, args[0])
		}
	}
	run, err := a.findFlow(ctx, args)
	if err != nil {
		return nil, err
	}
	return tell.FlowGraph(nearby(run.Source)+", "+tell.FlowName(run.ID), run), nil
}

func (a *app) sketchFile(ctx context.Context, path string) (*drawing.Graph, error) {
	graph, err := a.loadWorkflow(path)
	if err != nil {
		return nil, err
	}
	steps, err := plannedSteps(graph)
	if err != nil {
		return nil, err
	}
	g := &drawing.Graph{Title: path}
	run, err := a.findFlow(ctx, []string{path})
	if err == nil {
		g.Title += ", " + tell.FlowName(run.ID)
	} else if !errors.Is(err, errNeverRun) {
		return nil, err
	}
	// The run may have had other steps, or other groups.
	ran := map[string]*client.FlowStep{}
	for i, s := range run.Steps {
		for _, name := range s.Names {
			ran[name] = &run.Steps[i]
		}
	}
	for _, s := range steps {
		n := tell.Box(s)
		if last := ran[s.Names[len(s.Names)-1]]; last != nil {
			s.Tally, s.Growing = last.Tally, last.Growing
			n = tell.Paint(tell.Box(s), run, *last)
		}
		g.Nodes = append(g.Nodes, n)
	}
	return g, nil
}

// plannedSteps returns the steps that a run of a workflow would start with.
func plannedSteps(g *workflow.Graph) ([]client.FlowStep, error) {
	x, err := g.Expand(g.Groups())
	if err != nil {
		return nil, err
	}
	steps := make([]client.FlowStep, len(x.Units))
	for i, u := range x.Units {
		steps[i] = client.FlowStep{Names: u.Names, Growing: u.Growing()}
		for _, parent := range u.Parents {
			steps[i].Parents = append(steps[i].Parents, parent.Index)
		}
	}
	for _, seg := range x.Take() {
		steps[seg.Unit.Index].Tally.Total += seg.Count
	}
	return steps, nil
}
