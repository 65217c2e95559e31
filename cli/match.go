package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/host"
)

type matchCommand struct {
	*app
	layout
	requirements, rank string
	hostsPath          string
}

func newMatch(a *app) *cobra.Command {
	c := &matchCommand{app: a}
	cmd := &cobra.Command{
		Use:   "match [flags]",
		Short: "Try REQUIREMENTS and RANK on every queue",
		Example: `  gw match --requirements 'ARCH = "x86_64" & FREE_MEM_MB > 4000' --rank CPU_MHZ
  gw match --hosts hosts.txt --rank 'QUEUE_FREENODECOUNT * 2'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	c.registerTable(cmd)
	f := cmd.Flags()
	f.StringVar(&c.requirements, "requirements", "", "the `EXPRESSION` that a queue must meet")
	f.StringVar(&c.rank, "rank", "", "the `EXPRESSION` that orders the queues")
	f.StringVar(&c.hostsPath, "hosts", "", "use the hosts in this `FILE` of GridWay's attribute lines, and no daemon")
	return cmd
}

func (c *matchCommand) run(ctx context.Context) error {
	requirements, err := host.CompileRequirements(c.requirements)
	if err != nil {
		return fmt.Errorf("--requirements: %w", err)
	}
	rank, err := host.CompileRank(c.rank)
	if err != nil {
		return fmt.Errorf("--rank: %w", err)
	}
	var p client.Preview
	if c.hostsPath != "" {
		p, err = c.matchFile(requirements, rank)
	} else {
		// A staged job of one core fits every queue, so only the expressions decide.
		dummy := client.Template{Command: []string{"true"}, Requirements: c.requirements, Rank: c.rank}
		p, err = c.daemon.Preview(ctx, client.Request{Home: "/", Template: dummy})
	}
	if err != nil {
		return err
	}
	c.warn(p.Warnings...)
	if c.json {
		return printJSONList(c.app, each(p.Queues))
	}
	c.printMatches(c.layout, p.Queues)
	return nil
}

func (c *matchCommand) matchFile(requirements *host.Requirements, rank *host.Rank) (p client.Preview, err error) {
	r, err := c.open(c.hostsPath)
	if err != nil {
		return p, fmt.Errorf("--hosts: %w", err)
	}
	defer r.Close()
	hosts, err := host.ReadHosts(c.hostsPath, r)
	if err != nil {
		return p, err
	}
	names := slices.Concat(requirements.Names(), rank.Names())
	slices.Sort(names)
	p.Warnings = host.UnknownNames(slices.Compact(names), hosts)
	for _, h := range hosts {
		for i, q := range h.Queues {
			scope := h.Scope(i)
			p.Queues = append(p.Queues, client.Match{
				Host: h.Name, Queue: q.Name,
				Match: requirements.Match(scope), Reason: requirements.Unmet(scope),
				Rank: rank.Value(scope), FreeSlots: int(scope[host.QueueFreeNodeCount].Number),
			})
		}
	}
	return p, nil
}

// queueOf names what a verdict is about: a queue, or the pilots that it starts.
func queueOf(m client.Match) string {
	if m.Pilots {
		return m.Queue + "(pilots)"
	}
	return m.Queue
}

func (a *app) printMatches(l layout, matches []client.Match) {
	t := a.table(l, "HOST", "QUEUE", "MATCH", "RANK", "FREE", "REASON")
	for _, m := range matches {
		verdict := "no"
		if m.Match {
			verdict = "yes"
		}
		t.row(m.Host, queueOf(m), verdict, strconv.FormatFloat(m.Rank, 'g', 10, 64), fmt.Sprint(m.FreeSlots), m.Reason)
	}
	t.flush()
}
