package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// slowStart is how long --wait stays silent about a command that has not started.
const slowStart = 3 * time.Second

type submitCommand struct {
	*app
	submitFlags
	verbose, wait, dryRun bool
}

func newSubmit(a *app) *cobra.Command {
	c := &submitCommand{app: a}
	cmd := &cobra.Command{
		Use:   "submit [flags] [TEMPLATE | -- COMMAND...]",
		Short: "Submit a job or an array",
		Long: `Submit a job or an array, from a template or as a command after --.
With neither, the template is read from standard input.

A template's job is staged: it runs in a fresh directory on a site, and its files
travel there and back. A command runs in the current directory, on the sites that
share it, unless --stage, --input or --output makes it staged too.

Flags override the template. Their relative paths start at the current directory.`,
		Example: `  gw submit --wait -- echo hello
  gw submit -n 1000 --output 'out.${TASK_ID}' -- ./simulate --seed '${TASK_ID}'
  gw submit --each samples.csv --memory 4G align.jt
  gwsubmit -v -t sweep.jt -n 50`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.takeArguments(args, cmd.ArgsLenAtDash()); err != nil {
				return err
			}
			return c.run(cmd.Context())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.BoolVar(&c.wait, "wait", false, "wait for the end; for one command, print its output and exit with its code")
	f.BoolVar(&c.dryRun, "dry-run", false, "show the first task, the queues that match and their batch scripts; submit nothing")
	f.BoolVarP(&c.verbose, "verbose", "v", false, "print the IDs as GridWay does")
	c.register(cmd)
	return cmd
}

func (c *submitCommand) run(ctx context.Context) (err error) {
	if c.job, err = c.spelledOut(ctx, c.job); err != nil {
		return err
	}
	s, err := c.source()
	if err != nil {
		return err
	}
	if s.Graph {
		return c.runGraph(ctx, s)
	}
	d, err := c.draft(s)
	if err != nil {
		return err
	}
	warnings, err := d.check()
	c.warn(warnings...)
	if err != nil {
		return err
	}
	if c.dryRun {
		return c.preview(ctx, d.Request)
	}
	receipt, err := c.daemon.Submit(ctx, d.Request)
	if err != nil {
		return err
	}
	c.warn(receipt.Warnings...)
	if c.wait {
		c.noteWarned(ctx, receipt)
	}
	if c.json {
		if err := printJSON(c.app, receipt); err != nil {
			return err
		}
	}
	sel := receipt.Selection()
	if c.wait && d.Array == nil && d.Template.IsCommand() {
		return attached(ctx, sel, func(ctx context.Context) error { return c.follow(ctx, receipt.FirstID, &d.Template) })
	}
	c.announce(receipt, &d.Request)
	if c.wait {
		return c.awaitSuccess(ctx, sel)
	}
	return nil
}

func (c *submitCommand) announce(r client.Receipt, request *client.Request) {
	id := formatIDs(r.Selection())
	switch {
	case c.json:
		return
	case c.verbose && r.ArrayID == nil:
		c.printf("JOB ID: %d\n", r.FirstID)
	case c.verbose:
		c.printf("ARRAY ID: %d\n\nTASK JOB \n", *r.ArrayID)
		for task := range r.Count {
			c.printf("%-4d %-4d\n", task, r.FirstID+client.JobID(task))
		}
		c.printf("\n")
	case !c.gridway:
		c.printf("%s\n", id)
	}
	if c.gridway {
		return
	}
	what := "job " + id
	if r.ArrayID != nil {
		what = fmt.Sprintf("array %s: %s from job %d", id, tell.Plural(r.Count, "task"), r.FirstID)
	}
	switch {
	case request.Hold:
		c.notef("Submitted %s, held. To let it start: gw release %s", what, id)
	case request.Template.IsCommand() && c.wait:
		c.notef("Submitted %s. To read the output: gw logs %s", what, id)
	case request.Template.IsCommand():
		c.notef("Submitted %s. To follow it: gw wait %s, gw logs -f %[2]s", what, id)
	case c.wait:
		c.notef("Submitted %s.", what)
	default:
		c.notef("Submitted %s. To follow it: gw wait %s", what, id)
	}
}

// follow stands in for a command that runs elsewhere: it prints what that
// prints, and exits as that does.
func (c *submitCommand) follow(ctx context.Context, id client.JobID, t *client.Template) error {
	if err := c.out.Flush(); err != nil {
		return err
	}
	defer c.tellOfTroubles(ctx, nil, client.Filter{Selection: oneJob(id)})()
	if isTerminal(c.stderr) {
		defer time.AfterFunc(slowStart, func() { c.tellIfWaiting(ctx, id) }).Stop()
	}
	var stdout, stderr io.Writer
	if _, packed := t.Destination(client.Stdout); packed && !c.json {
		stdout = c.stdout
	}
	if _, packed := t.Destination(client.Stderr); packed {
		stderr = c.stderr
	}
	var err error
	if stdout == nil && stderr == nil {
		_, err = c.daemon.Wait(ctx, client.Wait{Selection: oneJob(id)}, nil)
	} else {
		err = c.copyStreams(ctx, id, true, stdout, stderr)
	}
	if err != nil {
		return err
	}
	j, err := c.daemon.Job(ctx, id)
	switch {
	case err != nil:
		return err
	case j.State != client.Done || j.ExitCode == nil:
		return errors.New(tell.Standing(j))
	case j.Signal != "":
		c.notef("gw: %s", tell.Standing(j))
	}
	return statusError(*j.ExitCode)
}

// tellIfWaiting tells of a plain wait, which [app.tellOfTroubles] passes over.
func (c *submitCommand) tellIfWaiting(ctx context.Context, id client.JobID) {
	// A failure here also reaches the wait, which reports it.
	if j, err := c.daemon.Job(ctx, id); err == nil && j.StartedAt == nil && j.Trouble == "" {
		c.asidef("gw: %s", tell.Standing(j))
	}
}

func (c *submitCommand) preview(ctx context.Context, r client.Request) error {
	p, err := c.daemon.Preview(ctx, r)
	if err != nil {
		return err
	}
	c.warn(p.Warnings...)
	first := foretell(ctx, &r)
	if c.json {
		return printJSON(c.app, struct {
			client.Preview
			First foretaste `json:"first"`
		}{p, first})
	}
	c.printForetaste(first, r.Array != nil)
	c.printMatches(layout{}, p.Queues)
	for _, s := range p.Scripts {
		var unless string
		if slices.ContainsFunc(p.Queues, func(m client.Match) bool { return m.Pilots && m.Match && m.Host == s.Host }) {
			unless = ", which is not sent if a pilot takes the job"
		}
		c.printf("\nThe batch script for %s%s:\n%s\n", printable(tell.Place(s.Host, s.Queue)), unless, printableLines(s.Text))
	}
	c.notef("Nothing was submitted; without --dry-run this makes %s.", tell.Plural(r.Count(), "job"))
	return nil
}
