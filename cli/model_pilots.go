package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

type pilotsModelCommand struct {
	modelCommand
	work, at float64
	pilots   int
}

func newModelPilots(a *app) *cobra.Command {
	c := &pilotsModelCommand{modelCommand: modelCommand{app: a}}
	cmd := &cobra.Command{
		Use:     "pilots --work TIME --pilots N [flags]",
		Short:   "Tell when so many pilots will have done some work",
		Example: `  gw model pilots --latencies waits.txt --work 11h --pilots 10`,
	}
	f := c.register(cmd, c.run)
	f.Var(submit.Parsed(&c.work, parsePositiveSeconds), "work", "the `TIME` that all the work takes on one pilot, such as 39600 or 11h")
	f.Var(countFlag(&c.pilots, 1, 1_000_000), "pilots", "send `N` pilots at once")
	f.Var(submit.Parsed(&c.at, parsePositiveSeconds), "at", "count the pilots that run after this `TIME` (default the makespan)")
	return cmd
}

type pilotsAnswer struct {
	Makespan float64 `json:"makespan"`
	Pilots   int     `json:"pilots"`
	// Mean and Variance are those of the number of pilots that run at At.
	At       float64 `json:"at"`
	Mean     float64 `json:"running_mean"`
	Variance float64 `json:"running_variance"`
	waitSample

	work float64
}

func (c *pilotsModelCommand) run(ctx context.Context) error {
	if c.work == 0 || c.pilots == 0 {
		return usagef("say how much work there is and how many pilots, as in --work 11h --pilots 10")
	}
	sample, err := c.sample(ctx)
	if err != nil {
		return err
	}
	a := pilotsAnswer{Makespan: sample.distribution.Makespan(c.work, c.pilots), Pilots: c.pilots, waitSample: sample, work: c.work}
	a.At = cmp.Or(c.at, a.Makespan)
	a.Mean, a.Variance = sample.distribution.Running(c.pilots, a.At)
	return c.give(a)
}

func (a pilotsAnswer) rows() [][2]string {
	return [][2]string{
		{"Makespan", modelTime(a.Makespan)},
		{"Pilots running", fmt.Sprintf("%.2f of %d after %s, with a variance of %.2f", a.Mean, a.Pilots, modelTime(a.At), a.Variance)},
		a.row(),
	}
}

// chart marks the number that was asked about, since more pilots are always sooner.
func (a pilotsAnswer) chart() drawing.Chart {
	most := 10 * a.Pilots
	return drawing.Chart{
		Title: fmt.Sprintf("Makespan of %s of work: %s", modelTime(a.work), a.source),
		X:     drawing.Axis{Label: "pilots", Log: true},
		Y:     drawing.Axis{Label: "makespan, s", Log: true},
		Series: []drawing.Series{
			{Name: "with these waits", Points: curveOver(most, a.Pilots, func(n int) float64 { return a.distribution.Makespan(a.work, n) })},
			{Name: "if all started at once", Dashed: true, Points: []drawing.Point{{X: 1, Y: a.work}, {X: float64(most), Y: a.work / float64(most)}}},
		},
		Marks: []drawing.Mark{{Point: drawing.Point{X: float64(a.Pilots), Y: a.Makespan}, Label: tell.Plural(a.Pilots, "pilot") + ": " + modelTime(a.Makespan)}},
	}
}
