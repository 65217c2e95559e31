package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

type waitCommand struct {
	*app
	selector
	any, verbose, keep bool
	timeout            client.Seconds
}

func newWait(a *app) *cobra.Command {
	c := &waitCommand{app: a, timeout: noTimeout}
	cmd := &cobra.Command{
		Use:   "wait [flags] ID...",
		Short: "Wait for jobs to end",
		Long: `Wait until jobs have ended, or are blocked: by a dependency that cannot be met,
or by their array's MAX_FAILURES.

gw wait fails unless every job exited with 0. gwwait succeeds whatever the jobs'
exit codes, and removes them from gwps.`,
		Example: `  gw wait a0
  gw wait --timeout 10m 3-9
  gwwait -v -A 0`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if id, ok := c.onlyRun(args); ok && !c.gridway && !c.any && !c.verbose {
				return c.awaitRun(cmd.Context(), id)
			}
			find := c.selected
			if c.gridway && !c.keep { // it removes them from gwps
				find = c.targets
			}
			sel, err := find(cmd.Context(), c.required, args)
			if err != nil {
				return err
			}
			return attached(cmd.Context(), sel, func(ctx context.Context) error { return c.run(ctx, sel) })
		},
	}
	c.register(cmd)
	f := cmd.Flags()
	f.BoolVarP(&c.any, "any", "a", false, "wait for any one of the jobs")
	f.BoolVarP(&c.verbose, "verbose", "v", false, "print the exit codes")
	f.BoolVarP(&c.keep, "keep", "k", false, "under gwwait, leave the jobs in gwps")
	f.VarP(submit.Parsed(&c.timeout, parseTimeout), "timeout", "t", "give up after this `TIME`, such as 30 or 10m; 0 only looks")
	return cmd
}

// parseTimeout also takes -1, GridWay's "for ever".
func parseTimeout(text string) (client.Seconds, error) {
	if text == "-1" {
		return noTimeout, nil
	}
	return job.ParseDuration(text)
}

func (c *waitCommand) run(ctx context.Context, sel client.Selection) error {
	last, err := c.await(ctx, client.Wait{Selection: sel, Any: c.any}, c.timeout, !c.gridway)
	if c.json && (err == nil || errors.Is(err, errTimeout)) {
		err = cmp.Or(printJSON(c.app, last), err)
	}
	if err != nil {
		return err
	}
	if c.any && last.Job != nil {
		sel = oneJob(*last.Job)
	}
	if !c.gridway && !c.verbose && !c.any {
		return c.verdict(ctx, sel, last.Tally)
	}
	ended, err := c.review(ctx, sel)
	switch {
	case err != nil:
		return err
	case c.gridway:
		return c.concludeGridWay(ctx, sel, ended)
	case !c.any:
		return c.verdict(ctx, sel, last.Tally)
	case !ended.last.Succeeded():
		return errors.New(tell.Standing(ended.last))
	}
	c.notef("%s", tell.Standing(ended.last))
	return nil
}

// awaitRun waits for a run as a whole, since it may yet get more jobs.
func (c *waitCommand) awaitRun(ctx context.Context, id client.FlowID) error {
	f, err := c.daemon.Flow(ctx, id)
	if err == nil && f.State == client.FlowRunning && c.timeout != noTimeout {
		limited, cancel := context.WithTimeoutCause(ctx, c.timeout.Duration(), errTimeout)
		defer cancel()
		if _, err = c.watchFlow(limited, id); err != nil && errors.Is(context.Cause(limited), errTimeout) {
			err = fmt.Errorf("%w while %s still runs", errTimeout, tell.FlowName(id))
		}
	}
	if err != nil {
		return err
	}
	return c.awaitFlow(ctx, id)
}

// An ending is what gwwait needs to know of the jobs that it waited for.
type ending struct {
	done []client.JobID
	// trouble is the first job that is not done.
	trouble *client.Job
	last    client.Job
}

// review goes through the settled jobs, and prints their exit codes under -v.
func (c *waitCommand) review(ctx context.Context, sel client.Selection) (e ending, err error) {
	for j, err := range c.daemon.Jobs(ctx, client.Filter{Selection: sel}) {
		if err != nil {
			return e, err
		}
		if e.last = j; j.State != client.Done {
			e.trouble = cmp.Or(e.trouble, &j)
			continue
		}
		e.done = append(e.done, j.ID)
		switch code := tell.Optional(j.ExitCode); {
		case !c.verbose || c.json:
		case c.any:
			c.printf("%d: %s\n", j.ID, code)
		case len(sel.Jobs) == 1 && len(sel.Arrays) == 0:
			c.printf("%s\n", code)
		default:
			c.printf("%-4d: %s\n", j.ID, code)
		}
	}
	return e, nil
}

// concludeGridWay removes the jobs that are done from gwps, and fails if there
// are others.
func (c *waitCommand) concludeGridWay(ctx context.Context, sel client.Selection, e ending) error {
	if e.trouble == nil {
		return c.remove(ctx, sel)
	}
	for ids := range slices.Chunk(e.done, submit.MaxNamedJobs) {
		if err := c.remove(ctx, client.Selection{Jobs: ids}); err != nil {
			return err
		}
	}
	words := "job execution failed"
	if e.trouble.State == client.Killed {
		words = "the job was killed"
	}
	return gridwayError{errors.New(tell.Standing(*e.trouble)), words}
}

func (c *waitCommand) remove(ctx context.Context, sel client.Selection) error {
	if c.keep {
		return nil
	}
	return c.dismiss(ctx, sel)
}
