package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/format/flow"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/ledger"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
	"github.com/gridwright/gridwright/internal/workflow"
)

// A planner is the flags that decide what a run of a workflow does.
type planner struct {
	*app
	settings       []flow.Setting
	force, noGroup bool
}

func (p *planner) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Var(submit.Action(p.set), "set", "replace an input, as `NAME=VALUE`; a list takes 1,2,3 or 1..3")
	f.BoolVar(&p.force, "force", false, "take no task to be up to date")
	f.BoolVar(&p.noGroup, "no-group", false, "give each step its own jobs")
}

func (p *planner) set(text string) error {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write it as NAME=VALUE")
	}
	p.settings = append(p.settings, flow.Setting{Name: name, Value: value, Dir: sourceOf(".")})
	return nil
}

// load reads a workflow, and the record of what has been made in its directory.
func (p *planner) load(path string) (*workflow.Graph, *ledger.Ledger, error) {
	if isDAG(path) {
		return nil, nil, usagef("%s is a DAG; gw dag runs it, and gw dag --dry-run checks it", path)
	}
	g, err := p.loadWorkflow(path, p.settings...)
	if err != nil {
		return nil, nil, err
	}
	g.Plan.Group = !p.noGroup
	l, err := ledger.Open(g.Plan.Home)
	return g, l, err
}

// witness returns what vouches for tasks, which under --force is nothing.
func (p *planner) witness(l *ledger.Ledger) workflow.Witness {
	if p.force {
		return nil
	}
	return func(s *job.Step, stage *job.Stage) ([]job.Made, bool) { return l.Witness(&s.Template, stage) }
}

type flowRunCommand struct {
	planner
	detach, dryRun bool
	priority       int
}

func newFlowRun(a *app) *cobra.Command {
	c := &flowRunCommand{planner: planner{app: a}}
	cmd := &cobra.Command{
		Use:   "run [flags] FILE",
		Short: "Run what a workflow has yet to do",
		Long: `Run the tasks of a workflow that are not up to date, and wait for them. The daemon
holds the run, so it goes on if this command ends.

A task is up to date if it has succeeded with the same command, values and input
files, and its outputs are still there.`,
		Example: `  gw flow run flow.yaml
  gw flow run --detach --set seed=1..100 flow.yaml`,
		Args: exactlyOne("workflow file"),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	c.register(cmd)
	cmd.Flags().BoolVar(&c.detach, "detach", false, "print the run's name, and do not wait")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "do as gw flow check does; submit nothing")
	priorityFlag(cmd, &c.priority)
	alias(cmd, "async", "detach")
	return cmd
}

// priorityFlag is for the commands that start a run.
func priorityFlag(cmd *cobra.Command, priority *int) {
	cmd.Flags().VarP(countFlag(priority, 0, job.MaxPriority), "priority", "p", "the priority `N` of the run's jobs, from 0 to 20")
}

func (c *flowRunCommand) run(ctx context.Context, path string) error {
	if c.dryRun {
		return c.check(path)
	}
	g, l, err := c.load(path)
	if err != nil {
		return err
	}
	forecast, err := g.Forecast(c.witness(l))
	if err != nil {
		return err
	}
	if forecast.Idle() {
		return c.rest(g.Plan.Source, forecast)
	}
	plan := *g.Plan
	plan.UpToDate, plan.Priority = forecast.UpToDate, c.priority
	for i := range plan.Steps {
		if mean, known := l.MeanRun(plan.Steps[i].Name); known {
			plan.Steps[i].Estimate = max(1, job.Seconds(mean/time.Second))
		}
	}
	return c.launchFlow(ctx, plan, c.detach)
}

// An idleRun is the JSON of a run that was not needed. It has the fields of a
// [client.Flow] that a script would look at.
type idleRun struct {
	ID       *client.FlowID   `json:"id"`
	Source   string           `json:"source"`
	State    client.FlowState `json:"state"`
	Tally    client.Tally     `json:"tally"`
	UpToDate int              `json:"up_to_date"`
}

func (c *flowRunCommand) rest(source string, f workflow.Forecast) error {
	n := 0
	for _, s := range f.Steps {
		n += s.Tasks
	}
	why := fmt.Sprintf("%s up to date", tell.Plural(n, "task"))
	if n == 0 {
		why = "the workflow has no tasks"
	}
	c.notef("Nothing to do: %s.", why)
	if !c.json {
		return nil
	}
	return printJSON(c.app, idleRun{Source: source, State: client.FlowSucceeded, Tally: client.Tally{Total: n, Succeeded: n}, UpToDate: n})
}
