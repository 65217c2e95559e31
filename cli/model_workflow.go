package cli

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/latency"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

// A chain is sampled up to mostChainSamples times, with chainDraws waits in all. The largest
// is so sampled ten times.
const (
	mostChainSamples = 100_000
	chainDraws       = 10_000_000
	maxChainJobs     = chainDraws / 10
)

type workflowModelCommand struct {
	modelCommand
	steps        []float64
	inputs, seed int
}

func newModelWorkflow(a *app) *cobra.Command {
	c := &workflowModelCommand{modelCommand: modelCommand{app: a}, inputs: 100, seed: 1}
	cmd := &cobra.Command{
		Use:     "workflow --work TIME,... [flags]",
		Short:   "Compare a chain of steps with barriers and with pipelining",
		Example: `  gw model workflow --latencies waits.txt --work 2m,10m,1m --inputs 50`,
	}
	f := c.register(cmd, c.run)
	c.registerTimeout(f)
	f.Var(submit.Action(c.addSteps), "work", "the `TIMES` that the steps take for one input, such as 2m,10m,1m")
	f.Var(countFlag(&c.inputs, 1, maxChainJobs), "inputs", "pass `N` inputs through the steps (default 100)")
	f.Var(countFlag(&c.seed, 0, 1<<31-1), "seed", "draw the waits by this `NUMBER` (default 1)")
	return cmd
}

func (c *workflowModelCommand) addSteps(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		seconds, err := parsePositiveSeconds(text)
		if err != nil {
			return err
		}
		c.steps = append(c.steps, seconds)
	}
	return nil
}

type workflowAnswer struct {
	Barrier   float64 `json:"barrier"`
	Pipelined float64 `json:"pipelined"`
	Steps     int     `json:"steps"`
	Inputs    int     `json:"inputs"`
	Samples   int     `json:"samples"`
	retriedSample

	work   []float64
	chains []latency.Chain
}

func (c *workflowModelCommand) run(ctx context.Context) error {
	jobs := len(c.steps) * c.inputs
	switch {
	case jobs == 0:
		return usagef("say how long each step takes, as in --work 2m,10m,1m")
	case jobs > maxChainJobs:
		return usagef("the steps times the inputs are %d jobs, and the limit is %d", jobs, maxChainJobs)
	}
	sample, err := c.retried(ctx)
	if err != nil {
		return err
	}
	a := workflowAnswer{Steps: len(c.steps), Inputs: c.inputs, Samples: min(chainDraws/jobs, mostChainSamples), retriedSample: sample, work: c.steps}
	a.chains = sample.wait.Chains(c.steps, c.inputs, a.Samples, uint64(c.seed))
	a.Barrier, a.Pipelined = a.chains[c.inputs-1].Barrier, a.chains[c.inputs-1].Pipelined
	return c.give(a)
}

func (a workflowAnswer) rows() [][2]string {
	// They are told back, since 1,5h is two steps.
	var steps []string
	for _, seconds := range a.work {
		steps = append(steps, modelTime(seconds))
	}
	return a.after(
		[2]string{"Steps", few(steps)},
		[2]string{"With barriers", modelTime(math.Round(a.Barrier))},
		[2]string{"Pipelined", fmt.Sprintf("%s, %.2f times as fast", modelTime(math.Round(a.Pipelined)), a.Barrier/a.Pipelined)},
		[2]string{"Sampled", fmt.Sprintf("%d times, for %s and %s", a.Samples, tell.Plural(a.Steps, "step"), tell.Plural(a.Inputs, "input"))},
	)
}

func (a workflowAnswer) chart() drawing.Chart {
	return drawing.Chart{
		Title: fmt.Sprintf("Elapsed time of a chain of %s: %s", tell.Plural(a.Steps, "step"), a.source),
		X:     drawing.Axis{Label: "inputs", Whole: true, Log: a.Inputs > 1000},
		Y:     drawing.Axis{Label: "elapsed time, s", Zero: true},
		Series: []drawing.Series{
			{Name: "with barriers", Points: curveOver(a.Inputs, 1, func(n int) float64 { return a.chains[n-1].Barrier })},
			{Name: "pipelined", Points: curveOver(a.Inputs, 1, func(n int) float64 { return a.chains[n-1].Pipelined })},
		},
		Marks: []drawing.Mark{{Point: drawing.Point{X: float64(a.Inputs), Y: a.Pipelined}, Label: "pipelined: " + modelTime(math.Round(a.Pipelined))}},
	}
}
