package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

type granularityCommand struct {
	modelCommand
	work     float64
	maxTasks int
}

func newModelGranularity(a *app) *cobra.Command {
	c := &granularityCommand{modelCommand: modelCommand{app: a}, maxTasks: 10_000}
	cmd := &cobra.Command{
		Use:     "granularity --work TIME [flags]",
		Short:   "Find into how many tasks to cut some work",
		Example: `  gw model granularity --latencies waits.txt --work 10h`,
	}
	f := c.register(cmd, c.run)
	c.registerTimeout(f)
	f.Var(submit.Parsed(&c.work, parsePositiveSeconds), "work", "the `TIME` that all the work takes on one core, such as 3600 or 10h")
	f.Var(countFlag(&c.maxTasks, 1, 1_000_000), "max-tasks", "try up to `N` tasks (default 10000)")
	return cmd
}

type granularityAnswer struct {
	Tasks   int     `json:"tasks"`
	Elapsed float64 `json:"elapsed"`
	AsOne   float64 `json:"elapsed_as_one"`
	retriedSample

	work     float64
	maxTasks int
}

func (c *granularityCommand) run(ctx context.Context) error {
	if c.work == 0 {
		return usagef("say how much work there is, as in --work 10h")
	}
	sample, err := c.retried(ctx)
	if err != nil {
		return err
	}
	a := granularityAnswer{AsOne: sample.wait.Elapsed(c.work, 1), retriedSample: sample, work: c.work, maxTasks: c.maxTasks}
	if a.Tasks, a.Elapsed = sample.wait.BestTasks(c.work, c.maxTasks); a.Tasks == c.maxTasks {
		c.warn(fmt.Sprintf("%d is as many as --max-tasks allows; the model knows no wait above the sample's longest, and no limit of a site", a.Tasks))
	}
	return c.give(a)
}

func (a granularityAnswer) rows() [][2]string {
	return a.after(
		[2]string{"Best number of tasks", fmt.Sprintf("%d, of %s each", a.Tasks, modelTime(a.work/float64(a.Tasks)))},
		[2]string{"Elapsed time", modelTime(a.Elapsed)},
		[2]string{"As one task", modelTime(a.AsOne)},
	)
}

func (a granularityAnswer) chart() drawing.Chart {
	most := min(max(10*a.Tasks, 20), a.maxTasks)
	return drawing.Chart{
		Title:  fmt.Sprintf("Elapsed time of %s of work: %s", modelTime(a.work), a.source),
		X:      drawing.Axis{Label: "tasks", Whole: true, Log: most > 100},
		Y:      drawing.Axis{Label: "elapsed time, s", Zero: true},
		Series: []drawing.Series{{Points: curveOver(most, a.Tasks, func(n int) float64 { return a.wait.Elapsed(a.work, n) })}},
		Marks:  []drawing.Mark{{Point: drawing.Point{X: float64(a.Tasks), Y: a.Elapsed}, Label: "best: " + tell.Plural(a.Tasks, "task")}},
	}
}
