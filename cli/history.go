package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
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
		Long:    "List a job's attempts: oldest first, or under gwhistory newest first.",
		Example: "  gw history 7",
		Args:    exactlyOne("job"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseJob(args[0])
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
	t := c.table(c.layout, "TRY", "WHERE", "BATCH_ID", "SENT", "WAITED", "RAN", "END", "EXIT", "DETAIL")
	for i, at := range attempts {
		var ran string
		if at.StartedAt != nil {
			ran = span(elapsed(at.StartedAt, at.ExitedAt, at.EndedAt))
		}
		waited := span(elapsed(&at.DispatchedAt, at.StartedAt, at.ExitedAt, at.EndedAt))
		t.row(fmt.Sprint(i+1), place(at.Host, at.Queue), at.Handle, moment(at.DispatchedAt), waited, ran,
			at.Reason, optional(at.ExitCode), cmp.Or(at.Detail, at.Signal))
	}
	t.flush()
	return nil
}

func (c *historyCommand) listGridWay(ctx context.Context, id client.JobID, attempts []client.Attempt) error {
	hosts, err := c.hostIndex(ctx)
	if err != nil {
		return err
	}
	slices.Reverse(attempts)
	if c.xml {
		d := c.document("gwhistory", field{"JOB_ID", fmt.Sprint(id)})
		for i, at := range attempts {
			d.begin("HISTORY", field{"HISTORY_ID", fmt.Sprint(i)})
			d.children(attemptFields(at, hosts)...)
			d.end()
		}
		d.close()
		return nil
	}
	const format = "%-3s %-8s %-8s %-7s %-7s %-7s %-7s %-6s %-8s %s"
	c.printHeader(c.layout, format, "HID", "START", "END", "PROLOG", "WRAPPER", "EPILOG", "MIGR", "REASON", "QUEUE", "HOST")
	for _, at := range attempts {
		var cells []string
		for _, f := range attemptFields(at, hosts) {
			cells = append(cells, f.value)
		}
		c.printRow(format, cells...)
	}
	return nil
}

// gridwayReasons gives GridWay's word for why a job left a host.
var gridwayReasons = map[string]string{"user": "kill", "error": "err", "lost": "err"}

func attemptFields(at client.Attempt, hosts hostIndex) []field {
	wrapped := cmp.Or(at.QueuedAt, at.StartedAt)
	return []field{
		{"HID", hosts.id(at.Host)},
		{"START_TIME", gridwayInstant(&at.DispatchedAt, gridwayTime)},
		{"EXIT_TIME", gridwayInstant(at.EndedAt, gridwayTime)},
		{"PROLOG", gridwaySpan(elapsed(&at.DispatchedAt, wrapped, at.ExitedAt, at.EndedAt).Seconds())},
		{"WRAPPER", gridwaySpan(elapsed(wrapped, at.ExitedAt, at.EndedAt).Seconds())},
		{"EPILOG", gridwaySpan(elapsed(at.ExitedAt, at.EndedAt).Seconds())},
		{"MIGRATION", gridwaySpan(0)},
		{"REASON", cmp.Or(gridwayReasons[at.Reason], "----")},
		{"QUEUE", cmp.Or(at.Queue, "--")},
		{"HOST", hosts.contact(at.Host)},
	}
}
