package cli

import (
	"fmt"
	"math"
	"slices"

	"github.com/gridwright/gridwright/internal/sim"
)

func (c *simCommand) print(comparison sim.Comparison) {
	name, seeds, outcomes := printable(comparison.Scenario), comparison.Seeds, comparison.Outcomes
	if seeds.Count == 1 {
		c.printf("Simulated: %s, seed %d. One seed gives no confidence intervals.\n\n", name, seeds.First)
	} else {
		c.printf("Simulated: %s, seeds %d-%d. Means, with 95%% confidence intervals.\n\n", name, seeds.First, seeds.First+uint64(seeds.Count)-1)
	}
	t := c.table(layout{noHeader: true})
	row := func(title string, cell func(sim.Outcome) string) {
		cells := []string{title}
		for _, o := range outcomes {
			cells = append(cells, cell(o))
		}
		t.row(cells...)
	}
	const minutes = 60
	row("POLICY", func(o sim.Outcome) string { return string(o.Policy) })
	row("Turnaround, min", func(o sim.Outcome) string { return withMargin(o.Turnaround, minutes) })
	row("Jobs per hour", func(o sim.Outcome) string { return withMargin(o.JobsPerHour, 1) })
	row("Execution per job, min", func(o sim.Outcome) string { return withMargin(o.Execution, minutes) })
	row("  deviation among jobs", func(o sim.Outcome) string { return withMargin(o.ExecutionDeviation, minutes) })
	row("Wait and execution, min", func(o sim.Outcome) string { return withMargin(o.Stay, minutes) })
	row("  deviation among jobs", func(o sim.Outcome) string { return withMargin(o.StayDeviation, minutes) })
	row("Transfer per job, min", func(o sim.Outcome) string { return withMargin(o.Transfer, minutes) })
	row("Overhead per job, min", func(o sim.Outcome) string { return withMargin(o.Overhead, minutes) })
	row("Parallelism U", func(o sim.Outcome) string { return withMargin(o.Parallelism, 1) })
	row("Resubmissions", func(o sim.Outcome) string { return withMargin(o.Resubmissions, 1) })
	row("Migrations", func(o sim.Outcome) string { return withMargin(o.Migrations, 1) })
	if slices.ContainsFunc(outcomes, func(o sim.Outcome) bool { return o.Pilots.Mean > 0 }) {
		row("Pilots sent", func(o sim.Outcome) string { return withMargin(o.Pilots, 1) })
	}
	row("r∞, jobs per hour", func(o sim.Outcome) string { return withMargin(o.RInfinity, 1) })
	row("n½", func(o sim.Outcome) string { return withMargin(o.NHalf, 1) })
	if first := outcomes[0].Policy; len(outcomes) > 1 {
		row("Throughput over "+string(first)+"'s", func(o sim.Outcome) string {
			if o.Policy == first {
				return "1"
			}
			return withBounds(o.Ratio)
		})
	}
	t.flush()
}

// withMargin gives a mean, in a unit, and half the width of its interval.
func withMargin(i *sim.Interval, unit float64) string {
	if i == nil {
		return "-"
	}
	mean, decimals := i.Mean/unit, 2
	if math.Abs(mean) >= 1000 {
		decimals = 0
	}
	if i.High == nil {
		return fmt.Sprintf("%.*f", decimals, mean)
	}
	return fmt.Sprintf("%.*f ± %.*f", decimals, mean, decimals, *i.High/unit-mean)
}

// withBounds gives a ratio, whose interval is wider above than below.
func withBounds(i *sim.Interval) string {
	if i.High == nil {
		return fmt.Sprintf("%.3f", i.Mean)
	}
	return fmt.Sprintf("%.3f (%.3f to %.3f)", i.Mean, *i.Low, *i.High)
}
