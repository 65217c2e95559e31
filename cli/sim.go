package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/sim"
	"github.com/gridwright/gridwright/internal/submit"
)

type simCommand struct {
	*app
	seeds    sim.Seeds
	policies []sim.Policy
}

func newSim(a *app) *cobra.Command {
	c := &simCommand{app: a, seeds: sim.Seeds{First: 1, Count: 10}}
	cmd := &cobra.Command{
		Use:   "sim [flags] SCENARIO.yaml",
		Short: "Compare scheduling policies on a simulated grid",
		Long: `Compare scheduling policies on a simulated grid.

The daemon's own engine runs the scenario's jobs on a virtual clock, once for each
policy and seed. It needs no daemon, and the same seeds give the same figures.
The first example is for a clone of the source, whose examples/sim has scenarios.`,
		Example: `  gw sim examples/sim/seven-sites.yaml
  gw sim grid.yaml --seeds 101-200 --policy lazy,learned --json`,
		Args: exactlyOne("scenario file"),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	f := cmd.Flags()
	f.Var(submit.Parsed(&c.seeds, parseSeeds), "seeds", "a `RANGE` such as 101-200, or a count from 1 (default 1-10)")
	f.Var(submit.Action(c.addPolicies), "policy", "a `LIST` whose first is the baseline (default eager,lazy,learned)")
	return cmd
}

func parseSeeds(text string) (sim.Seeds, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		from, to = "1", text
	}
	first, badFirst := strconv.ParseUint(strings.TrimSpace(from), 10, 53) // JSON's numbers hold no more
	last, badLast := strconv.ParseUint(strings.TrimSpace(to), 10, 53)
	switch {
	case badFirst != nil || badLast != nil || last < first:
		return sim.Seeds{}, errors.New("write a range such as 101-200 or 7-7, or how many seeds to take from 1")
	case last-first >= sim.MaxSeeds:
		return sim.Seeds{}, fmt.Errorf("these are more seeds than the limit of %d", sim.MaxSeeds)
	}
	return sim.Seeds{First: first, Count: int(last-first) + 1}, nil
}

func (c *simCommand) addPolicies(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		policy, err := sim.ParsePolicy(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		if slices.Contains(c.policies, policy) {
			return fmt.Errorf("%s is given twice", policy)
		}
		c.policies = append(c.policies, policy)
	}
	return nil
}

func (c *simCommand) run(ctx context.Context, path string) error {
	in, err := c.open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	scenario, err := sim.Read(path, in)
	if err != nil {
		return err
	}
	c.warn(scenario.Warnings...)
	comparison, err := c.compare(ctx, scenario)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if c.json {
		return printJSON(c.app, struct {
			Simulated bool `json:"simulated"`
			sim.Comparison
		}{true, comparison})
	}
	c.print(comparison)
	return nil
}

// compare leaves Ctrl-C to end the program, since a simulation has nothing to undo.
func (c *simCommand) compare(ctx context.Context, scenario *sim.Scenario) (sim.Comparison, error) {
	if c.policies == nil {
		c.policies = sim.Policies()
	}
	var mu sync.Mutex
	p, runs := newProgress(c.stderr), client.Tally{Total: len(c.policies) * c.seeds.Count}
	defer p.erase()
	return sim.Compare(ctx, scenario, c.policies, c.seeds, func() {
		mu.Lock()
		defer mu.Unlock()
		runs.Succeeded++
		p.show(client.Progress{Tally: runs})
	})
}
