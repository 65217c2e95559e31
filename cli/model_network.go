package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/drawing"
	"github.com/gridwright/gridwright/internal/format"
	"github.com/gridwright/gridwright/internal/latency"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

type networkModelCommand struct {
	modelCommand
	network        latency.Network
	jobs, together int
	wait, work     float64
}

func newModelNetwork(a *app) *cobra.Command {
	c := &networkModelCommand{
		modelCommand: modelCommand{app: a},
		// But for the cost of a hop, this is the Spanish grid as it was measured.
		network: latency.Network{Hops: 4.24, HopCost: 1, Brokers: 5, Sites: 26, Nodes: 189},
		jobs:    100,
	}
	cmd := &cobra.Command{
		Use:     "network [flags]",
		Short:   "Tell what it saves to keep a sequence of jobs on one site",
		Example: `  gw model network --jobs 100 --together 60 --work 9m --wait 5m --hop-cost 2s`,
	}
	const most = 1_000_000
	f := c.register(cmd, c.run)
	c.registerTimeout(f)
	f.Var(countFlag(&c.jobs, 1, most), "jobs", "the sequence has `N` jobs (default 100)")
	f.Var(countFlag(&c.together, 0, most), "together", "`N` of them stay on one site")
	f.Var(submit.Parsed(&c.work, format.ParseSeconds), "work", "the `TIME` that each job runs")
	f.Var(submit.Parsed(&c.wait, format.ParseSeconds), "wait", "the `TIME` that each job waits, in place of a sample's mean")
	f.Var(submit.Parsed(&c.network.HopCost, format.ParseSeconds), "hop-cost", "the `TIME` that a hop takes (default 1s)")
	f.Var(numberFlag(&c.network.Hops, 0, 255), "hops", "the mean `NUMBER` of hops between sites (default 4.24)")
	f.Var(countFlag(&c.network.Brokers, 1, most), "brokers", "the grid has `N` brokers (default 5)")
	f.Var(countFlag(&c.network.Sites, 1, most), "sites", "the grid has `N` sites (default 26)")
	f.Var(countFlag(&c.network.Nodes, 1, most), "nodes", "the network has `N` nodes (default 189)")
	for _, ofSample := range []string{"latencies", "site", "fault-ratio", "timeout"} {
		cmd.MarkFlagsMutuallyExclusive("wait", ofSample)
	}
	return cmd
}

type networkAnswer struct {
	CriticalPath float64 `json:"critical_path"`
	AllTogether  float64 `json:"all_together"`
	AllApart     float64 `json:"all_apart"`
	Move         float64 `json:"move"`
	Wait         float64 `json:"wait"`

	jobs, together int
	run            float64
}

func (c *networkModelCommand) run(ctx context.Context) error {
	switch n := c.network; {
	case c.together > c.jobs:
		return usagef("--together %d is more than the %s", c.together, tell.Plural(c.jobs, "job"))
	case n.Nodes < max(n.Sites, n.Brokers):
		return usagef("a network of %s cannot hold %s and %s; give more --nodes", tell.Plural(n.Nodes, "node"), tell.Plural(n.Sites, "site"), tell.Plural(n.Brokers, "broker"))
	}
	if c.latencies+c.site != "" || c.faultRatio+c.timeout > 0 {
		sample, err := c.retried(ctx)
		if err != nil {
			return err
		}
		c.wait = sample.wait.Mean()
	}
	path := func(together int) float64 { return c.network.CriticalPath(c.jobs, together, c.wait, c.work) }
	return c.give(networkAnswer{
		CriticalPath: path(c.together), AllTogether: path(c.jobs), AllApart: path(0), Move: c.network.Move(), Wait: c.wait,
		jobs: c.jobs, together: c.together, run: c.work,
	})
}

func (a networkAnswer) rows() [][2]string {
	return [][2]string{
		{"Critical path", fmt.Sprintf("%s, with %d of %s together", modelTime(a.CriticalPath), a.together, tell.Plural(a.jobs, "job"))},
		{"All together", modelTime(a.AllTogether)},
		{"All apart", modelTime(a.AllApart)},
		{"Each job", fmt.Sprintf("waits %s and runs %s; apart, it adds %s", modelTime(a.Wait), modelTime(a.run), modelTime(a.Move))},
	}
}

func (a networkAnswer) chart() drawing.Chart {
	best := drawing.Point{X: float64(a.jobs), Y: a.AllTogether}
	c := drawing.Chart{
		Title:  "Critical path of " + tell.Plural(a.jobs, "job"),
		X:      drawing.Axis{Label: "jobs that stay on one site", Whole: true},
		Y:      drawing.Axis{Label: "critical path, s"},
		Series: []drawing.Series{{Points: []drawing.Point{{Y: a.AllApart}, best}}},
		Marks:  []drawing.Mark{{Point: best, Label: "best: " + modelSeconds(a.AllTogether)}},
	}
	if a.together < a.jobs {
		c.Marks = append(c.Marks, drawing.Mark{Point: drawing.Point{X: float64(a.together), Y: a.CriticalPath}, Label: modelSeconds(a.CriticalPath)})
	}
	return c
}
