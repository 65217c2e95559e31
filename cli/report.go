package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/report"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

type reportCommand struct {
	*app
	selector
	flow, html, user string
	filter           client.Filter
}

func newReport(a *app) *cobra.Command {
	c := &reportCommand{app: a}
	cmd := &cobra.Command{
		Use:   "report [flags] [ID...]",
		Short: "Say how jobs fared: throughput, where the time went, and by site",
		Long: `Say how jobs fared: turnaround, throughput, where the time went, what was tried
again or moved, and each site's part. With no ID it covers all of your jobs.`,
		Example: `  gw report -A 0
  gw report --flow w3 --html w3.html
  gw report --from 2030-01-31 --json`,
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	c.register(cmd)
	f := cmd.Flags()
	f.Var(submit.Parsed(&c.flow, submit.NonEmpty), "flow", "only the jobs of this `RUN` of a workflow: w3, or a file for its latest")
	f.Var(bound(&c.filter.From, func(s stretch) time.Time { return s.start }), "from", "only the jobs submitted from the start of this `DATE`: 2030-01-31, 2030-01, 2030 or '2030-01-31 18:00'")
	f.Var(submit.Parsed(&c.filter.Session, submit.ParseSession), "session", "only the jobs that were submitted with this session `NAME`")
	f.VarP(submit.Parsed(&c.user, submit.NonEmpty), "user", "u", "only the jobs of this `USER`")
	f.Var(outputFlag(&c.html), "html", "also write a page with the job graph and the completion curve to `FILE`; with - print only that")
	return cmd
}

func (c *reportCommand) run(ctx context.Context, args []string) error {
	if c.html == "-" && c.json {
		return usagef("--html - and --json would both go to standard output; give --html a file")
	}
	if err := c.spareInput(c.flow, "--html", c.html); err != nil {
		return err
	}
	if err := c.choose(ctx, args); err != nil {
		return err
	}
	if c.html == "" {
		b := report.NewBuilder(time.Now())
		if _, err := c.read(ctx, func(t report.Task, _ client.Job) { b.Add(t) }); err != nil {
			return err
		}
		return c.print(b.Summary())
	}
	page := report.NewPage(time.Now())
	name, err := c.read(ctx, func(t report.Task, j client.Job) { page.Add(t, abridged(j.Name)+": "+tell.Standing(j)) })
	if err != nil {
		return err
	}
	if c.html == "-" {
		c.printf("%s", page.HTML(c.title(name)))
		return nil
	}
	if err := os.WriteFile(c.html, []byte(page.HTML(c.title(name))), 0o666); err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	return c.print(page.Summary())
}

// choose completes the filter.
func (c *reportCommand) choose(ctx context.Context, args []string) (err error) {
	c.filter.User = c.user
	if c.filter.Selection, err = c.selected(ctx, c.optional, args); err != nil {
		return err
	}
	switch {
	case c.flow != "":
		f, err := c.findFlow(ctx, []string{c.flow})
		c.filter.Flow = &f.ID
		return err
	case c.filter.Empty() && c.user == "":
		status, err := c.daemon.Status(ctx)
		if seesOthers(status) {
			c.filter.User = status.User
		}
		return err
	}
	return nil
}

// read gives add each job. It returns their name, if they all have the same.
func (c *reportCommand) read(ctx context.Context, add func(report.Task, client.Job)) (name string, err error) {
	n := 0
	for line, err := range c.daemon.Timelines(ctx, c.filter) {
		if err != nil {
			return "", err
		}
		if n++; n == 1 {
			name = line.Job.Name
		} else if name != line.Job.Name {
			name = ""
		}
		add(tell.Task(line), line.Job)
	}
	switch {
	case n > 0:
		return name, nil
	case c.filter.Session != "":
		return "", fmt.Errorf("nothing to report: none of the jobs is of the session %s", c.filter.Session)
	case !c.filter.From.IsZero():
		return "", fmt.Errorf("nothing to report: none of the jobs was submitted from %s on; give an earlier --from", c.filter.From.Format(time.DateTime))
	case c.filter.Flow != nil:
		return "", fmt.Errorf("nothing to report: run %s has none of these jobs", tell.FlowName(*c.filter.Flow))
	case c.user != "":
		return "", fmt.Errorf("nothing to report: %s has none of these jobs", c.user)
	}
	return "", errors.New("nothing to report: you have no jobs, or all were purged; gw submit makes some")
}

func (c *reportCommand) title(name string) string {
	subject := abridged(formatIDs(c.filter.Selection))
	if len(c.filter.Jobs) > 0 {
		subject = "jobs " + subject
	}
	if c.filter.Flow != nil {
		subject = strings.TrimSpace(tell.FlowName(*c.filter.Flow) + " " + subject)
	}
	parts := []string{"Report on " + cmp.Or(subject, "all jobs"), printable(abridged(name))}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

func (c *reportCommand) print(s report.Summary) error {
	if c.json {
		return printJSON(c.app, s)
	}
	t := c.table(layout{noHeader: true})
	for _, l := range s.Lines() {
		t.row(l.Name, l.Value)
	}
	t.flush()
	if titles, rows := s.SiteTable(); len(rows) > 0 {
		for i, title := range titles {
			titles[i] = strings.ToUpper(strings.ReplaceAll(title, " ", "_"))
		}
		c.printf("\n")
		t = c.table(layout{}, titles...)
		for _, row := range rows {
			t.row(row...)
		}
		t.flush()
	}
	if s.Unfinished > 0 {
		c.notef("These are the figures so far, with %s.", tell.Plural(s.Unfinished, "unfinished job"))
	}
	return nil
}
