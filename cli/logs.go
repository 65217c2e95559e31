package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

type logsCommand struct {
	*app
	selector
	follow, onlyStderr bool
}

// A jobLog is what gw logs --json prints for one job.
type jobLog struct {
	ID      client.JobID    `json:"id"`
	ArrayID *client.ArrayID `json:"array_id"`
	TaskID  *int            `json:"task_id"`
	Stdout  string          `json:"stdout"`
	Stderr  string          `json:"stderr"`

	started bool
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
  gw logs --stderr 7 | less`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if id, ok := c.onlyRun(args); ok {
				if _, err := c.daemon.Flow(cmd.Context(), id); err != nil {
					return err
				}
				return c.run(cmd.Context(), client.Filter{Flow: &id})
			}
			sel, err := c.selected(cmd.Context(), c.required, args)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), client.Filter{Selection: sel})
		},
	}
	c.register(cmd)
	cmd.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the jobs have ended")
	cmd.Flags().BoolVar(&c.onlyStderr, "stderr", false, "print only the jobs' standard error, on standard output")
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
		logs = append(logs, jobLog{ID: j.ID, ArrayID: j.ArrayID, TaskID: j.TaskID, started: j.Attempts > 0, upToDate: j.Attempts == 0 && j.Succeeded()})
	}
	if c.follow {
		defer c.tellOfTroubles(ctx, nil, f)()
	} else if stuck != nil {
		c.notef("gw: warning: the output of job %d may be missing for now: %s", stuck.ID, tell.OneLine(stuck.Reason))
	}
	if c.json {
		return printJSONList(c.app, func(yield func(jobLog, error) bool) {
			for _, l := range logs {
				if !yield(c.filled(ctx, l)) {
					return
				}
			}
		})
	}
	if len(logs) == 1 && logs[0].upToDate {
		c.notef("Job %d was up to date, and did not run; gw flow trace names the job that made its files.", logs[0].ID)
	} else if len(logs) == 1 && !logs[0].started && !c.follow {
		c.notef("Job %d has not started; gw why %[1]d says why.", logs[0].ID)
	}
	stdout, stderr := io.Writer(c.stdout), io.Writer(c.stderr)
	if c.onlyStderr {
		stderr = c.stdout
	}
	for _, l := range logs {
		if err := c.copy(ctx, l, stdout, stderr); err != nil {
			return err
		}
	}
	return nil
}

func (c *logsCommand) filled(ctx context.Context, l jobLog) (jobLog, error) {
	var stdout, stderr strings.Builder
	err := c.copy(ctx, l, &stdout, &stderr)
	l.Stdout, l.Stderr = stdout.String(), stderr.String()
	return l, err
}

func (c *logsCommand) copy(ctx context.Context, l jobLog, stdout, stderr io.Writer) error {
	if !l.started && !c.follow {
		return nil
	}
	if c.onlyStderr {
		stdout = nil
	}
	return c.copyStreams(ctx, l.ID, c.follow, stdout, stderr)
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
