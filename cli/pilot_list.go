package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

type pilotListCommand struct {
	*app
	layout
	query client.PilotQuery
}

func newPilotList(a *app) *cobra.Command {
	c := &pilotListCommand{app: a}
	cmd := &cobra.Command{
		Use:   "list [flags] [SITE]",
		Short: "List your pilots",
		Long: `List your pilots, at every site or at one. CORES, MEMORY and GPUS give what the tasks
take of what the pilot has, and LEFT is the time that it still has for tasks.
What keeps a site from being sent pilots is told on standard error.`,
		Example: `  gw pilot list
  gw pilot list --all cluster1`,
		Args: atMostOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.query.Site = strings.Join(args, "")
			return c.list(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&c.query.All, "all", false, "list the last few that have ended too")
	c.registerTable(cmd)
	return cmd
}

func (c *pilotListCommand) list(ctx context.Context) (err error) {
	fleets, err := c.daemon.Pilots(ctx, c.query)
	if err != nil {
		return err
	}
	switch pilots := pilotsOf(fleets); {
	case c.json:
		err = printJSONList(c.app, each(pilots))
	case len(pilots) > 0:
		c.printPilots(fleets)
	default:
		c.notef("%s", c.whyNone(fleets))
	}
	c.warnOfFleets(fleets)
	return err
}

func (a *app) warnOfFleets(fleets []client.Fleet) {
	for _, f := range fleets {
		if f.Trouble != "" {
			a.warn(fleetTrouble(f))
		}
	}
}

func (c *pilotListCommand) printPilots(fleets []client.Fleet) {
	t := c.table(c.layout, "PILOT", "STATE", "BATCH_ID", "NODE", "LINK", "CORES", "MEMORY", "GPUS", "TASKS", "DONE", "LEFT", "NOTE")
	for _, f := range fleets {
		for _, p := range f.Pilots {
			if p.Cause != "" && strings.Contains(f.Trouble, p.Note) {
				p.Note = "" // it is told once, for the site
			}
			t.row(pilotCells(p)...)
		}
	}
	t.flush()
}

func pilotCells(p client.Pilot) []string {
	var left string
	if p.EndsAt != nil {
		left = tell.Span(max(0, time.Until(*p.EndsAt)))
	}
	return []string{
		pilotName(p.Site, p.ID), string(p.State), p.Handle, p.Node, p.Link,
		usedOf(p.UsedCores, p.Cores), usedOf(p.UsedMemory, p.Memory), usedOf(p.UsedGPUs, p.GPUs),
		fmt.Sprint(p.Tasks), fmt.Sprint(p.Done), left, pilotNote(p.Cause, p.Note),
	}
}

// usedOf gives an amount as a part of a whole, or nothing if there is no whole.
func usedOf[T int | client.Megabytes](used, whole T) string {
	switch {
	case whole == 0:
		return ""
	case used == 0:
		return fmt.Sprintf("0/%v", whole)
	}
	return fmt.Sprintf("%v/%v", used, whole)
}

// pilotNote says in one line why a pilot waits, leaves or has ended.
func pilotNote(cause, note string) string {
	if note = tell.OneLine(note); cause == "" || note == "" {
		return cause + note
	}
	return cause + ": " + note
}

// whyNone explains an empty list, as far as the fleets' troubles do not.
func (c *pilotListCommand) whyNone(fleets []client.Fleet) string {
	text := "There are no pilots."
	sending := slices.DeleteFunc(slices.Clone(fleets), func(f client.Fleet) bool { return f.Max == 0 })
	if len(sending) == 0 {
		return text + " To have them sent to a cluster: gw site set SITE --pilots 10\n" +
			"To start one in an allocation of your own: gw pilot run"
	}
	if slices.ContainsFunc(sending, func(f client.Fleet) bool { return f.Trouble == "" }) {
		text += " They are sent while jobs that fit one are waiting; gw why JOB tells whether a job does."
	}
	if !c.query.All {
		text += "\nFor those that have ended: gw pilot list --all"
	}
	return text
}

// fleetTrouble tells what keeps a site from being sent pilots, and what comes next.
func fleetTrouble(f client.Fleet) string {
	var next string
	switch {
	case f.Until == nil:
		next = "To try again: gw reload if you have changed the site in config.yaml, or else gw site check " + f.Site
	case time.Now().Before(*f.Until):
		next = fmt.Sprintf("The next try is at %s.", tell.Moment(*f.Until))
	case slices.ContainsFunc(f.Pilots, func(p client.Pilot) bool { return p.State == client.PilotQueued }):
		next = "The next try is under way."
	default:
		next = "The next try comes when jobs wait for a pilot."
	}
	return fmt.Sprintf("%s: %s\n  %s", f.Site, hanging(f.Trouble), next)
}
