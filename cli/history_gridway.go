package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/tell"
)

func (c *historyCommand) listGridWay(ctx context.Context, id client.JobID, attempts []client.Attempt) error {
	hosts, err := c.hostIndex(ctx)
	if err != nil {
		return err
	}
	rows := make([][]field, len(attempts))
	for i, moved := range moveTimes(attempts) {
		rows[i] = attemptFields(attempts[i], moved, hosts)
	}
	slices.Reverse(rows)
	if c.xml {
		d := c.document("gwhistory", field{"JOB_ID", fmt.Sprint(id)})
		for i, row := range rows {
			d.begin("HISTORY", field{"HISTORY_ID", fmt.Sprint(i)})
			d.children(row...)
			d.end()
		}
		d.close()
		return nil
	}
	const format = "%-3s %-8s %-8s %-7s %-7s %-7s %-7s %-6s %-8s %s"
	c.printHeader(c.layout, format, "HID", "START", "END", "PROLOG", "WRAPPER", "EPILOG", "MIGR", "REASON", "QUEUE", "HOST")
	for _, row := range rows {
		var cells []string
		for _, f := range row {
			cells = append(cells, f.value)
		}
		c.printRow(format, cells...)
	}
	return nil
}

// gridwayReasons gives GridWay's word for why a job left a host. It has none for
// the last four.
var gridwayReasons = map[job.Reason]string{
	job.ReasonUser:        "user",
	job.ReasonSuspension:  "susp",
	job.ReasonDiscovery:   "disc",
	job.ReasonSelf:        "self",
	job.ReasonPerformance: "perf",
	job.ReasonStop:        "s/r",
	job.ReasonError:       "err",
	job.ReasonKill:        "kill",
	job.ReasonTimeLimit:   "time",
	job.ReasonLost:        "lost",
	job.ReasonSpeculation: "spec",
	job.ReasonPilot:       "pilot",
}

// moveTimes returns how long the job took to reach each attempt, oldest first, from
// the end of the program in the one that it moved from.
func moveTimes(attempts []client.Attempt) []time.Duration {
	took := make([]time.Duration, len(attempts))
	var left *client.Attempt
	for i, at := range attempts {
		// An attempt that began while the other ran is a spare, not its successor.
		if left != nil && !at.DispatchedAt.Before(*left.EndedAt) {
			took[i] = tell.Elapsed(cmp.Or(left.ExitedAt, left.EndedAt), at.QueuedAt, at.StartedAt, at.EndedAt)
			left = nil
		}
		if at.EndedAt != nil && slices.Contains(job.Moves, job.Reason(at.Reason)) {
			left = &at
		}
	}
	return took
}

func attemptFields(at client.Attempt, moved time.Duration, hosts hostIndex) []field {
	wrapped := cmp.Or(at.QueuedAt, at.StartedAt)
	return []field{
		{"HID", hosts.id(at.Host)},
		{"START_TIME", gridwayInstant(&at.DispatchedAt, gridwayTime)},
		{"EXIT_TIME", gridwayInstant(at.EndedAt, gridwayTime)},
		{"PROLOG", gridwaySpan(tell.Elapsed(&at.DispatchedAt, wrapped, at.ExitedAt, at.EndedAt).Seconds())},
		{"WRAPPER", gridwaySpan(tell.Elapsed(wrapped, at.ExitedAt, at.EndedAt).Seconds())},
		{"EPILOG", gridwaySpan(tell.Elapsed(at.ExitedAt, at.EndedAt).Seconds())},
		{"MIGRATION", gridwaySpan(moved.Seconds())},
		{"REASON", cmp.Or(gridwayReasons[job.Reason(at.Reason)], "----")},
		{"QUEUE", cmp.Or(at.Queue, "--")},
		{"HOST", hosts.contact(at.Host)},
	}
}
