package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
)

const gridwayAcctFormat = "%-30s %-8s %-8s %-8s %-4s %-4s %-4s %-4s %-4s %-4s %-4s %-4s %-4s %-4s"

// listGridWay lists one user's totals by host, or one host's by user.
func (c *acctCommand) listGridWay(ctx context.Context) error {
	if (c.query.User == "") == (c.query.Host == "") {
		return usagef("GridWay's listing is of one user or one host; give either -u or -r")
	}
	name, of, by := c.query.User, client.ByUser, client.ByHost
	if name == "" {
		name, of, by = c.query.Host, client.ByHost, client.ByUser
	}
	c.query.By = []client.Grouping{by}
	rows, err := collect(c.rows(ctx))
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		c.notef("FAILED: No records found for %s.", printable(name))
		if c.gridway {
			return statusError(gridwayExitFailure)
		}
		return statusError(exitFailure)
	}
	if c.xml {
		c.printAcctXML(field{strings.ToUpper(string(of)) + "NAME", name}, strings.ToUpper(string(by)), rows)
		return nil
	}
	if !c.noHeader {
		c.printf("\nAccounting statistics for %s %s\n\n", of, printable(name))
	}
	c.printHeader(c.layout, gridwayAcctFormat, strings.Fields(strings.ToUpper(string(by))+" XFR EXE SUSP TOTS SUCC ERR KILL USER SUSP DISC SELF PERF S-R")...)
	for _, row := range rows {
		cells := []string{cmp.Or(row.Host, row.User)}
		for _, f := range acctFields(row) {
			cells = append(cells, f.value)
		}
		c.printRow(gridwayAcctFormat, cells...)
	}
	return nil
}

func (c *acctCommand) printAcctXML(subject field, record string, rows []client.Totals) {
	d := c.document("gwacct", subject)
	for _, row := range rows {
		d.begin(record, field{record + "NAME", cmp.Or(row.Host, row.User)})
		d.children(acctFields(row)...)
		d.end()
	}
	d.close()
}

// acctFields counts the four reasons that GridWay lacks with their nearest, so that the
// counts add up to TOTS.
func acctFields(t client.Totals) []field {
	clock := func(seconds float64) string { return fmt.Sprintf("%08s", gridwaySpan(seconds)) }
	return []field{
		{"TRANSFER", clock(t.TransferSeconds)},
		{"EXECUTION", clock(t.RunSeconds)},
		{"SUSPENSION", clock(t.QueueSeconds)},
		{"TOTS", fmt.Sprint(t.Attempts)},
		{"SUCC", countEnded(t, job.ReasonExit)},
		{"ERR", countEnded(t, job.ReasonError, job.ReasonLost)},
		{"KILL", countEnded(t, job.ReasonKill, job.ReasonSpeculation)},
		{"USER", countEnded(t, job.ReasonUser)},
		{"SUSP", countEnded(t, job.ReasonSuspension)},
		{"DISC", countEnded(t, job.ReasonDiscovery)},
		{"SELF", countEnded(t, job.ReasonSelf, job.ReasonTimeLimit, job.ReasonPilot)},
		{"PERF", countEnded(t, job.ReasonPerformance)},
		{"S-R", countEnded(t, job.ReasonStop)},
	}
}
