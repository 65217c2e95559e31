package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

type pilotStopCommand struct {
	*app
	all, finish bool
	// fleets has the pilots that have not ended.
	fleets []client.Fleet
	states map[string]client.HostState
}

func newPilotStop(a *app) *cobra.Command {
	c := &pilotStopCommand{app: a}
	cmd := &cobra.Command{
		Use:   "stop [flags] PILOT... | SITE... | --all",
		Short: "Tell pilots to leave",
		Long: `Tell pilots to leave. They give their tasks back with their checkpoints, which uses
up no retries, or with --finish let them end. Queued pilots are cancelled.

A PILOT is SITE/ID as gw pilot list shows it, or an ID or a batch job's ID that only
one has. A SITE stands for all of your pilots there.

While work waits, other pilots are sent in their place. gw site drain prevents that.`,
		Example: `  gw pilot stop cluster1/3
  gw pilot stop --finish cluster1
  gw site drain cluster1 && gw pilot stop cluster1`,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	cmd.Flags().BoolVar(&c.all, "all", false, "stop all of your pilots, at every site")
	cmd.Flags().BoolVar(&c.finish, "finish", false, "let the tasks that they hold run to their end")
	return cmd
}

func (c *pilotStopCommand) run(ctx context.Context, args []string) error {
	switch {
	case c.all && len(args) > 0:
		return usagef("--all is for every site; leave out either it or %s", args[0])
	case !c.all && len(args) == 0, slices.Contains(args, ""):
		return usagef("name a pilot (cluster1/3) or a site, or give --all")
	}
	if err := c.survey(ctx); err != nil {
		return err
	}
	requests, err := c.requests(args)
	if err != nil {
		return err
	}
	var stopped []client.Pilot
	for _, r := range requests {
		r.Finish = c.finish
		pilots, refusal := c.daemon.StopPilots(ctx, r)
		stopped, err = append(stopped, pilots...), cmp.Or(err, refusal)
	}
	switch {
	case len(stopped) == 0 && err != nil:
	case c.json:
		return cmp.Or(printJSONList(c.app, each(stopped)), err)
	default:
		c.report(stopped)
	}
	return err
}

// survey learns the sites and their pilots.
func (c *pilotStopCommand) survey(ctx context.Context) error {
	hosts, err := c.daemon.Hosts(ctx)
	if err != nil {
		return err
	}
	c.states = make(map[string]client.HostState, len(hosts))
	for _, h := range hosts {
		c.states[h.Name] = h.State
	}
	c.fleets, err = c.daemon.Pilots(ctx, client.PilotQuery{})
	return err
}

// requests returns what the command line asks for, with one request at most for a site.
func (c *pilotStopCommand) requests(args []string) ([]client.StopPilots, error) {
	if c.all {
		return []client.StopPilots{{All: true}}, nil
	}
	bySite := map[string]client.StopPilots{}
	for _, arg := range args {
		r, err := c.resolve(arg)
		if err != nil {
			return nil, err
		}
		if before := bySite[r.Site]; before.All {
			continue
		} else if !r.All {
			r.IDs = slices.Compact(slices.Sorted(slices.Values(append(before.IDs, r.IDs...))))
		}
		bySite[r.Site] = r
	}
	bySiteName := func(a, b client.StopPilots) int { return cmp.Compare(a.Site, b.Site) }
	return slices.SortedFunc(maps.Values(bySite), bySiteName), nil
}

// resolve returns what one argument names.
func (c *pilotStopCommand) resolve(arg string) (client.StopPilots, error) {
	if site, id, ok := strings.Cut(arg, "/"); ok {
		if site == "" || id == "" {
			return client.StopPilots{}, usagef("%q is not a pilot; write SITE/ID, as gw pilot list shows it", arg)
		}
		return client.StopPilots{Site: site, IDs: []client.PilotID{client.PilotID(id)}}, nil
	}
	if _, isSite := c.states[arg]; isSite {
		return client.StopPilots{Site: arg, All: true}, nil
	}
	return pilotsCalled(arg, pilotsOf(c.fleets))
}

// pilotsCalled finds the pilot with an ID, or those of a batch job: one that its user has
// started by hand may hold several.
func pilotsCalled(name string, pilots []client.Pilot) (r client.StopPilots, err error) {
	var names []string
	jobs := map[[2]string]bool{}
	for _, p := range pilots {
		if string(p.ID) == name || p.Handle == name {
			r.Site, r.IDs = p.Site, append(r.IDs, p.ID)
			names, jobs[[2]string{p.Site, p.Handle}] = append(names, pilotName(p.Site, p.ID)), true
		}
	}
	switch len(jobs) {
	case 0:
		return r, fmt.Errorf("%q is no site, and no pilot that is still there has that ID or batch job; gw pilot list shows them", name)
	case 1:
		return r, nil
	}
	return r, fmt.Errorf("%s may be any of %s; write the one that you mean", name, few(names))
}

func (c *pilotStopCommand) report(stopped []client.Pilot) {
	if len(stopped) == 0 {
		c.notef("There is no pilot to stop.")
		return
	}
	var names []string
	tasks := 0
	for _, p := range stopped {
		names, tasks = append(names, pilotName(p.Site, p.ID)), tasks+p.Tasks
	}
	var fate string
	if tasks > 0 && c.finish {
		fate = " after " + tell.Plural(tasks, "more task")
	} else if tasks > 0 {
		fate = " and give back " + tell.Plural(tasks, "task")
	}
	c.notef("Told %s to leave%s: %s.", tell.Plural(len(stopped), "pilot"), fate, few(names))
	for _, f := range c.fleets {
		sends := f.Max > 0 && c.states[f.Site] != client.HostDrained
		if sends && slices.ContainsFunc(stopped, func(p client.Pilot) bool { return p.Site == f.Site }) {
			c.notef("While work waits, %s is sent other pilots. To prevent that: gw site drain %[1]s", f.Site)
		}
	}
}
