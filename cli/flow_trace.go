package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/tell"
)

// How much of a lineage is shown without --all.
const (
	tracedInputs = 5
	tracedTasks  = 50
)

func newFlowTrace(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "trace [flags] FILE",
		Short: "Show the inputs, commands and hosts that made a file",
		Long: `Show the inputs, commands and hosts that made one of a workflow's outputs, and which
of the files have changed since. It needs no daemon.`,
		Example: "  gw flow trace results/best.txt",
		Args:    exactlyOne("output of a workflow"),
		RunE: func(_ *cobra.Command, args []string) error {
			l, err := traceFile(args[0])
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a, l)
			}
			a.printLineage(l, all)
			return nil
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "show every input of every task")
	return cmd
}

// A lineagePrinter shows a lineage as a tree, and each task once.
type lineagePrinter struct {
	*app
	tasks []*tracedTask
	shown map[int]bool
	all   bool
	cwd   string
}

func (a *app) printLineage(l lineage, all bool) {
	cwd, _ := os.Getwd() // without it, paths stay absolute
	p := &lineagePrinter{app: a, tasks: l.Tasks, shown: map[int]bool{}, all: all, cwd: cwd + "/"}
	p.file(0, tracedFile{Path: l.File, Changed: l.Changed, Task: new(0)})
	changed := map[string]bool{}
	for _, t := range l.Tasks {
		for _, in := range t.Inputs {
			if in.Changed {
				changed[in.Path] = true
			}
		}
	}
	if len(changed) > 0 {
		a.printf("Changed or gone since: %s that went into it.\n", tell.Plural(len(changed), "file"))
	}
}

func (p *lineagePrinter) line(depth int, text string) {
	p.printf("%s%s\n", strings.Repeat("  ", depth), printable(text))
}

func (p *lineagePrinter) file(depth int, f tracedFile) {
	name := strings.TrimPrefix(f.Path, p.cwd)
	if f.Changed && exists(f.Path) {
		name += " (changed since)"
	} else if f.Changed {
		name += " (gone)"
	}
	if depth > 0 {
		name = "from " + name
	}
	p.line(depth, name)
	switch {
	case f.Task == nil:
	case p.shown[*f.Task]:
		p.line(depth+1, "made by "+p.tasks[*f.Task].name()+", as above")
	case len(p.shown) >= tracedTasks && !p.all:
		p.line(depth+1, "made by "+p.tasks[*f.Task].name()+"; --all shows how")
	default:
		p.shown[*f.Task] = true
		p.task(depth+1, p.tasks[*f.Task])
	}
}

func (p *lineagePrinter) task(depth int, t *tracedTask) {
	p.line(depth, fmt.Sprintf("made by %s on %s: job %d of %s, at %s, in %s",
		t.name(), tell.Place(t.Host, t.Queue), t.Job, tell.FlowName(t.Flow), tell.Moment(t.StartedAt), tell.Span(t.EndedAt.Sub(t.StartedAt))))
	if t.Container != "" {
		p.line(depth, "in the container "+t.Container)
	}
	for line := range strings.SplitSeq(printableLines(t.Run), "\n") {
		p.line(depth, "$ "+line)
	}
	if values := p.values(t.Values); values != "" {
		p.line(depth, "with "+values)
	}
	inputs := firstFew(t.Inputs, p.all)
	for _, in := range inputs {
		p.file(depth, in)
	}
	if more := len(t.Inputs) - len(inputs); more > 0 {
		p.line(depth, fmt.Sprintf("and from %d more; --all shows them", more))
	}
}

func (p *lineagePrinter) values(bindings []job.Binding) string {
	var parts []string
	for _, b := range bindings {
		if b.Name == "item" { // which the task's name has
			continue
		}
		var values []string
		for _, value := range firstFew(b.Values, p.all) {
			values = append(values, shellWord(value))
		}
		if len(values) < len(b.Values) {
			values = append(values, "...")
		}
		text := strings.Join(values, " ")
		if b.List {
			text = "(" + text + ")"
		}
		parts = append(parts, b.Name+"="+text)
	}
	return strings.Join(parts, " ")
}

func firstFew[T any](values []T, all bool) []T {
	if all {
		return values
	}
	return values[:min(len(values), tracedInputs)]
}

func (t *tracedTask) name() string {
	if t.Item == "" {
		return "step " + t.Step
	}
	return fmt.Sprintf("step %s (%s)", t.Step, t.Item)
}
