package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

type historyCommand struct {
	*app
	layout
}

func newHistory(a *app) *cobra.Command {
	c := &historyCommand{app: a}
	cmd := &cobra.Command{
		Use:     "history [flags] JOB",
		Short:   "List a job's attempts",
		Long:    "List a job's attempts: oldest first, or under gwhistory newest first.\nFor a finished job, gw history adds the CPU time and memory that it used.",
		Example: "  gw history 7",
		Args:    exactlyOne("job"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := c.jobNamed(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return c.show(cmd.Context(), c.layout, func(ctx context.Context) error { return c.list(ctx, id) })
		},
	}
	c.register(cmd)
	return cmd
}

func (c *historyCommand) list(ctx context.Context, id client.JobID) error {
	attempts, err := c.daemon.History(ctx, id)
	switch {
	case err != nil:
		return err
	case c.json:
		return printJSONList(c.app, each(attempts))
	case c.gridway || c.xml:
		return c.listGridWay(ctx, id, attempts)
	}
	pilots := pilotColumn(slices.ContainsFunc(attempts, func(at client.Attempt) bool { return at.Pilot != "" }))
	t := c.table(c.layout, pilots.with("PILOT", "TRY", "WHERE", "BATCH_ID", "SENT", "WAITED", "RAN", "REASON", "EXIT", "DETAIL")...)
	for i, at := range attempts {
		var ran string
		if at.StartedAt != nil {
			ran = tell.Span(tell.Elapsed(at.StartedAt, at.ExitedAt, at.EndedAt))
		}
		waited := tell.Span(tell.Elapsed(&at.DispatchedAt, at.StartedAt, at.ExitedAt, at.EndedAt))
		t.row(pilots.with(pilotName(at.Host, at.Pilot), fmt.Sprint(i+1), tell.Place(at.Host, at.Queue), at.Handle, tell.Moment(at.DispatchedAt), waited, ran,
			at.Reason, tell.Optional(at.ExitCode), cmp.Or(at.Detail, at.Signal))...)
	}
	t.flush()
	if len(attempts) == 0 && !c.noHeader {
		c.notef("Job %d has not been sent to a site; to see why: gw why %[1]d", id)
	}
	return c.printUsage(ctx, id)
}

// printUsage leaves alone the bare rows that -n gives to scripts.
func (c *historyCommand) printUsage(ctx context.Context, id client.JobID) error {
	if c.noHeader {
		return nil
	}
	j, err := c.daemon.Job(ctx, id)
	if u := j.Usage; u != nil {
		c.printf("\nUsed: CPU time %.2fs (user %.2fs, system %.2fs) in %.2fs, max RSS %s\n",
			u.UserSeconds+u.SystemSeconds, u.UserSeconds, u.SystemSeconds, u.WallSeconds, humanize.IBytes(uint64(u.MaxRSSBytes)))
	}
	return err
}

// A pilotColumn says whether a table tells which pilot had each row's job.
type pilotColumn bool

// with returns a row's cells, with its pilot before the last if the table has that column.
func (shown pilotColumn) with(pilot string, cells ...string) []string {
	if shown {
		return slices.Insert(cells, len(cells)-1, pilot)
	}
	return cells
}
