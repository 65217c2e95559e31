package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

type execCommand struct{ standIn }

func newExec(a *app) *cobra.Command {
	c := &execCommand{standIn{app: a}}
	cmd := &cobra.Command{
		Use:   "exec [flags] JOB -- COMMAND...",
		Short: "Run a command inside a running job",
		Long: `Run a command on the node of one of your running jobs, in its directory and with
its environment, and exit with the command's code. The command ends with the job,
and when this one does.`,
		Example: `  gw exec 7 -- tail -n 5 progress.log
  gw exec --pty 7 -- bash
  gw exec 7 -- tar c results | tar x`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); len(args) < 2 || dash == 0 || dash > 1 {
				return usagef("give one job, and a command after --")
			}
			ids, err := c.byNumber(cmd.Context(), args[:1])
			if err != nil {
				return err
			}
			sel, err := submit.ParseIDs(ids)
			if err != nil {
				return usage(err)
			}
			if len(sel.Jobs) != 1 || len(sel.Arrays) > 0 {
				return usagef("%s is not one job; gw ps %[1]s lists the jobs", args[0])
			}
			return c.run(cmd.Context(), sel.Jobs[0], args[1:])
		},
	}
	c.register(cmd.Flags())
	return cmd
}

func (c *execCommand) run(ctx context.Context, id client.JobID, command []string) error {
	if err := c.check(); err != nil {
		return err
	}
	console, err := c.daemon.Exec(ctx, id, command, c.terminal())
	if err != nil {
		return err
	}
	err = c.converse(ctx, console)
	if _, plain := errors.AsType[statusError](err); !plain {
		err = fmt.Errorf("job %d: %w", id, err)
	}
	return err
}
