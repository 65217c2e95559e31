package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/suggest"
)

type acctCommand struct {
	*app
	layout
	csv   bool
	by    []string
	query client.AccountingQuery
}

func newAcct(a *app) *cobra.Command {
	c := &acctCommand{app: a}
	cmd := &cobra.Command{
		Use:   "acct [flags]",
		Short: "Add up what jobs have used, by user, host and period",
		Long: `Add up what jobs have used, by user, host and period.

An attempt counts once it has ended, in the period of its end, and stays counted
after a purge. Only an admin sees other users. gwacct needs either -u or -r.
The idle time of pilots is not counted, though a centre charges for it.`,
		Example: `  gw acct
  gw acct --by user,month --from 2030-01 --to 2030-06 --csv
  gwacct -u ana -w 2`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if _, err := parseIDs(args); err == nil {
				return fmt.Errorf("the accounts are by user, host and period; for what jobs took: gw report %s", strings.Join(args, " "))
			}
			return fmt.Errorf("%q is no flag; name a user with -u, or a site with -r", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context(), cmd.Flags().Changed("by")) },
	}
	c.register(cmd)
	f, q, now := cmd.Flags(), &c.query, time.Now()
	f.VarP(submit.Parsed(&q.User, submit.NonEmpty), "user", "u", "only the jobs of this `USER`, a name or a number")
	f.VarP(submit.Parsed(&q.Host, submit.NonEmpty), "host", "r", "only the attempts at this `SITE`")
	f.VarP(ago(&q.From, func(n int) time.Time { return now.AddDate(0, 0, -n) }), "days", "d", "only the last `N` days")
	f.VarP(ago(&q.From, func(n int) time.Time { return now.AddDate(0, 0, -7*n) }), "weeks", "w", "only the last `N` weeks")
	f.VarP(ago(&q.From, func(n int) time.Time { return monthsBefore(now, n) }), "months", "m", "only the last `N` months")
	f.VarP(submit.Parsed(&q.From, parseEpoch), "epoch", "t", "only from this time on, in `SECONDS` since 1970")
	f.Var(bound(&q.From, func(s stretch) time.Time { return s.start }), "from", "only from the start of this `DATE`: today, 2030-01-31, 2030-01, 2030 or '2030-01-31 18:00'")
	f.Var(bound(&q.To, func(s stretch) time.Time { return s.end }), "to", "only up to the end of this `DATE`")
	f.StringSliceVar(&c.by, "by", []string{"user", "host"}, "give a row to each of these `KEYS`: user, host, and one of day, week, month and year")
	f.BoolVar(&c.csv, "csv", false, "print the result as CSV")
	alias(cmd, "site", "host")
	cmd.MarkFlagsMutuallyExclusive("days", "weeks", "months", "epoch", "from")
	return cmd
}

func (c *acctCommand) run(ctx context.Context, grouped bool) error {
	if err := c.oneFormat(c.layout, c.csv); err != nil {
		return err
	}
	if q := c.query; !q.To.IsZero() && !q.From.Before(q.To) {
		return usagef("the period ends before it starts; give a later --to")
	}
	if c.xml || c.gridway && !c.json && !c.csv {
		if grouped {
			return usagef("GridWay's listing has no room for --by; use gw acct, --csv or --json")
		}
		return c.listGridWay(ctx)
	}
	for _, name := range c.by {
		by := client.Grouping(strings.ToLower(strings.TrimSpace(name)))
		if by == "site" {
			by = client.ByHost
		}
		c.query.By = append(c.query.By, by)
	}
	c.query.Zone = zoneName(time.Local.String())
	switch {
	case c.json:
		return printJSONList(c.app, c.rows(ctx))
	case c.csv:
		return c.listCSV(ctx)
	}
	return c.listTable(ctx)
}

// rows yields the totals. It is the daemon that knows what they can be grouped by.
func (c *acctCommand) rows(ctx context.Context) iter.Seq2[client.Totals, error] {
	return func(yield func(client.Totals, error) bool) {
		empty := true
		for row, err := range c.daemon.Accounting(ctx, c.query) {
			if empty = false; errors.Is(err, client.Invalid) {
				err = usage(err)
			}
			if !yield(row, err) {
				return
			}
		}
		if !empty || c.query.Host == "" || c.gridway {
			return
		}
		if err := c.checkHost(ctx); err != nil {
			yield(client.Totals{}, err)
		}
	}
}

// checkHost fails unless the query's host is a site, or was one and is in the accounts.
func (c *acctCommand) checkHost(ctx context.Context) error {
	var names []string
	for row, err := range c.daemon.Accounting(ctx, client.AccountingQuery{By: []client.Grouping{client.ByHost}}) {
		if err != nil || row.Host == c.query.Host {
			return err
		}
		names = append(names, row.Host)
	}
	hosts, err := c.daemon.Hosts(ctx)
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	if err != nil || slices.Contains(names, c.query.Host) {
		return err
	}
	advice := "gw acct --by host lists those in the accounts"
	if near, ok := suggest.Nearest(c.query.Host, names); ok {
		advice = "did you mean " + near + "?"
	}
	return fmt.Errorf("there is no site %q; %s", c.query.Host, advice)
}

// keys returns the titles of the columns that tell rows apart, and a row's cells in them.
func (c *acctCommand) keys(row client.Totals) (titles, cells []string) {
	isPeriod := func(by client.Grouping) bool { return by != client.ByUser && by != client.ByHost }
	if i := slices.IndexFunc(c.query.By, isPeriod); i >= 0 {
		titles, cells = append(titles, string(c.query.By[i])), append(cells, row.Period)
	}
	if slices.Contains(c.query.By, client.ByUser) {
		titles, cells = append(titles, "user"), append(cells, row.User)
	}
	if slices.Contains(c.query.By, client.ByHost) {
		titles, cells = append(titles, "host"), append(cells, row.Host)
	}
	return titles, cells
}

func (c *acctCommand) listTable(ctx context.Context) error {
	titles, blanks := c.keys(client.Totals{})
	header := strings.Fields(strings.ToUpper(strings.Join(titles, " ")) + " JOBS ATTEMPTS SUCCEEDED CORE_TIME GPU_TIME RUN QUEUED TRANSFER MOVES DETAIL")
	t, total := c.table(c.layout, header...), client.Totals{Reasons: map[string]int64{}}
	for row, err := range c.rows(ctx) {
		if err != nil {
			return err
		}
		_, cells := c.keys(row)
		t.row(append(cells, totalsCells(row)...)...)
		addTotals(&total, row)
	}
	// -n gives scripts bare rows, which they may add up themselves.
	if len(blanks) > 0 && !c.noHeader {
		blanks[0] = "total"
		t.row(append(blanks, totalsCells(total)...)...)
	}
	t.flush()
	return nil
}

func totalsCells(t client.Totals) []string {
	var reasons []string
	for _, reason := range accountedReasons {
		if n := t.Reasons[string(reason)]; n > 0 && reason != job.ReasonExit {
			reasons = append(reasons, fmt.Sprintf("%d %s", n, reason))
		}
	}
	return []string{
		fmt.Sprint(t.Jobs), fmt.Sprint(t.Attempts), fmt.Sprint(t.Succeeded),
		gridwaySpan(t.CoreSeconds), gridwaySpan(t.GPUSeconds), gridwaySpan(t.RunSeconds), gridwaySpan(t.QueueSeconds), gridwaySpan(t.TransferSeconds),
		countEnded(t, job.Moves...), strings.Join(reasons, ", "),
	}
}

// countEnded counts the attempts that ended for any of the reasons.
func countEnded(t client.Totals, reasons ...job.Reason) string {
	var n int64
	for _, reason := range reasons {
		n += t.Reasons[string(reason)]
	}
	return fmt.Sprint(n)
}

func addTotals(sum *client.Totals, t client.Totals) {
	sum.Jobs += t.Jobs
	sum.Attempts += t.Attempts
	sum.Succeeded += t.Succeeded
	for reason, n := range t.Reasons {
		sum.Reasons[reason] += n
	}
	sum.CoreSeconds += t.CoreSeconds
	sum.GPUSeconds += t.GPUSeconds
	sum.RunSeconds += t.RunSeconds
	sum.QueueSeconds += t.QueueSeconds
	sum.TransferSeconds += t.TransferSeconds
}

// accountedReasons has every reason, in the order of the CSV's last columns.
var accountedReasons = []job.Reason{
	job.ReasonExit, job.ReasonKill, job.ReasonError, job.ReasonLost, job.ReasonStop, job.ReasonSpeculation,
	job.ReasonUser, job.ReasonSuspension, job.ReasonDiscovery, job.ReasonPerformance, job.ReasonSelf, job.ReasonTimeLimit,
	job.ReasonPilot,
}

func (c *acctCommand) listCSV(ctx context.Context) error {
	header, _ := c.keys(client.Totals{})
	header = append(header, "jobs", "attempts", "succeeded", "core_seconds", "gpu_seconds", "run_seconds", "queue_seconds", "transfer_seconds", "moves")
	for _, reason := range accountedReasons {
		header = append(header, "reason_"+string(reason))
	}
	s := c.sheet(c.layout, header...)
	for t, err := range c.rows(ctx) {
		if err != nil {
			return err
		}
		_, cells := c.keys(t)
		cells = append(cells, fmt.Sprint(t.Jobs), fmt.Sprint(t.Attempts), fmt.Sprint(t.Succeeded),
			decimal(t.CoreSeconds), decimal(t.GPUSeconds), decimal(t.RunSeconds), decimal(t.QueueSeconds), decimal(t.TransferSeconds), countEnded(t, job.Moves...))
		for _, reason := range accountedReasons {
			cells = append(cells, countEnded(t, reason))
		}
		s.row(cells...)
	}
	s.flush()
	return nil
}
