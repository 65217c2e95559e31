package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

func newRetry(a *app) *cobra.Command {
	var s aimer
	var wait bool
	var each string
	var units submit.Units
	ctl := client.Control{Action: client.Retry}
	cmd := &cobra.Command{
		Use:   "retry [flags] ID...",
		Short: "Run again the jobs that did not succeed",
		Long: `Run again the jobs that did not succeed. They keep their IDs, and take the
executable and the inputs as those are now. A job with a checkpoint resumes from
it, unless --fresh is given.

The tasks of an array keep the rows that they were submitted with, whatever has
become of the file. With --each they take theirs from the file as it is now. It
must have the same columns and all the rows, each in its old place. A task whose
row has changed starts fresh.`,
		Example: `  gw retry a0
  gw retry --each samples.csv a0
  gw retry --memory 8G --walltime 2h --wait a0`,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := a.aimAt(cmd.Context(), &s, args)
			if err != nil {
				return err
			}
			a.warn(units.Warnings()...)
			if err := a.retry(cmd.Context(), ctl, t, each); err != nil || !wait {
				return err
			}
			if id, ok := s.onlyRun(args); ok {
				f, err := a.watchFlow(cmd.Context(), id)
				if err != nil {
					return err
				}
				return a.flowVerdict(f)
			}
			return a.awaitSuccess(cmd.Context(), t.Selection)
		},
	}
	s.register(cmd)
	f := cmd.Flags()
	f.Var(submit.Parsed(&each, submit.NonEmpty), "each", "take the tasks' rows from this `FILE`, as it is now")
	f.Var(units.Memory(&ctl.Memory), "memory", "give each job this `SIZE` of memory, such as 8G")
	f.Var(units.Walltime(&ctl.Walltime), "walltime", "give each job this much `TIME`, such as 2h")
	f.BoolVar(&ctl.Force, "force", false, "also give up on the attempts at sites that are out of reach, and on parents that were purged")
	f.BoolVar(&ctl.Fresh, "fresh", false, "start from the beginning, and drop the checkpoint")
	f.BoolVar(&wait, "wait", false, "wait for the jobs, and fail unless all succeed")
	return cmd
}

// retry also tells what became of the jobs' rows. each names the file that has new ones, if any.
func (a *app) retry(ctx context.Context, ctl client.Control, t aim, each string) error {
	if each != "" {
		table, err := a.readRows(each)
		if err != nil {
			return err
		}
		ctl.Columns, ctl.Rows = table.Columns, table.Rows
	}
	effect, err := a.apply(ctx, ctl, t)
	if err != nil {
		return err
	}
	err = a.reportEffect(ctl.Action, ofNamed(effect, t.named))
	switch {
	case a.json || effect.Changed+effect.Revised == 0:
	case each != "":
		a.notef("Took %s from the file.", tell.Plural(effect.Revised, "changed row"))
	case a.haveRows(ctx, t.Selection):
		a.notef("The rows stay as they were; --each FILE takes mended ones.")
	}
	return err
}
