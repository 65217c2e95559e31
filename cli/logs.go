package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

type logsCommand struct {
	*app
	selector
	follow, onlyStderr, failed bool
}

// A jobLog is what gw logs --json prints for one job.
type jobLog struct {
	ID      client.JobID    `json:"id"`
	ArrayID *client.ArrayID `json:"array_id"`
	TaskID  *int            `json:"task_id"`
	Stdout  string          `json:"stdout"`
	Stderr  string          `json:"stderr"`

	started, finished bool
	// upToDate is set for a workflow's job that did not have to run.
	upToDate bool
}

func newLogs(a *app) *cobra.Command {
	c := &logsCommand{app: a}
	cmd := &cobra.Command{
		Use:   "logs [flags] ID...",
		Short: "Print what jobs wrote",
		Long: `Print what jobs wrote, also while they run: standard output to standard output,
and standard error to standard error. An array comes task by task, in order.`,
		Example: `  gw logs -f 7
  gw logs a0 > results.txt
  gw logs --failed a0
  gw logs --stderr 7 | less`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if id, ok := c.onlyRun(args); ok {
				if _, err := c.daemon.Flow(cmd.Context(), id); err != nil {
					return err
				}
				return c.run(cmd.Context(), client.Filter{Flow: &id, Failed: c.failed})
			}
			sel, err := c.selected(cmd.Context(), pick(c.failed, c.optional, c.required), args)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), client.Filter{Selection: sel, Failed: c.failed})
		},
	}
	c.register(cmd)
	cmd.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the jobs have ended")
	cmd.Flags().BoolVar(&c.onlyStderr, "stderr", false, "print only the jobs' standard error, on standard output")
	cmd.Flags().BoolVar(&c.failed, "failed", false, "only the jobs that failed, each line after its job's ID; with no ID, all such")
	cmd.MarkFlagsMutuallyExclusive("failed", "follow")
	return cmd
}

func (c *logsCommand) run(ctx context.Context, f client.Filter) error {
	// The list is read to its end first, since following may outlast a daemon.
	var logs []jobLog
	var stuck *client.Job
	for j, err := range c.daemon.Jobs(ctx, f) {
		if err != nil {
			return err
		}
		if stuck == nil && j.Host != "" && j.Trouble != "" {
			stuck = &j
		}
		logs = append(logs, jobLog{ID: j.ID, ArrayID: j.ArrayID, TaskID: j.TaskID, started: j.Attempts > 0, finished: j.State.Finished(), upToDate: j.Attempts == 0 && j.Succeeded()})
	}
	if c.follow {
		defer c.tellOfTroubles(ctx, nil, f)()
	} else if stuck != nil {
		c.notef("gw: warning: the output of job %d may be missing for now: %s", stuck.ID, tell.OneLine(stuck.Reason))
	}
	r := c.newLogReader(ctx, f, len(logs))
	defer r.stop()
	if c.json {
		return printJSONList(c.app, func(yield func(jobLog, error) bool) {
			for _, l := range logs {
				if !yield(r.filled(ctx, l)) {
					return
				}
			}
		})
	}
	switch {
	case len(logs) == 0 && c.failed:
		c.notef("No job has failed.")
	case len(logs) != 1:
	case logs[0].upToDate:
		c.notef("Job %d was up to date, and did not run; gw flow trace names the job that made its files.", logs[0].ID)
	case !logs[0].started && !c.follow:
		c.notef("Job %d has not started; gw why %[1]d says why.", logs[0].ID)
	}
	stdout, stderr := io.Writer(c.stdout), io.Writer(pick(c.onlyStderr, c.stdout, c.stderr))
	for _, l := range logs {
		if err := pick(c.failed, r.copyLabelled, r.copy)(ctx, l, stdout, stderr); err != nil {
			return err
		}
	}
	return nil
}

// copyStreams copies each of a job's streams whose writer is not nil. Unless it
// follows them, standard output comes first.
func (a *app) copyStreams(ctx context.Context, id client.JobID, follow bool, stdout, stderr io.Writer) error {
	group, ctx := errgroup.WithContext(ctx)
	if !follow {
		group.SetLimit(1)
	}
	if stdout != nil {
		group.Go(func() error { return a.daemon.Log(ctx, id, client.Stdout, follow, stdout) })
	}
	if stderr != nil {
		group.Go(func() error { return a.daemon.Log(ctx, id, client.Stderr, follow, stderr) })
	}
	return group.Wait()
}
