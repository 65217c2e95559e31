package cli

import (
	"context"
	"path"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/tell"
)

func newRestore(a *app) *cobra.Command {
	var o gwd.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore [flags] FILE",
		Short: "Put a backup in the place of the store",
		Long: `Put a backup in the place of the store. The daemon must be stopped.

A job that was unfinished in the backup may have run since, or be running now, and
the restored daemon cannot see or stop that run. So such jobs are held until you
let them go with gw release.`,
		Example: `  gw admin restore ~/gw.backup
  gw daemon stop && gw admin restore --force ~/gw.backup`,
		Args: exactlyOne("file"),
		RunE: tidily(func(ctx context.Context, args []string) error {
			dir, err := ownHome()
			if err != nil {
				return err
			}
			o.Home, o.File = dir, args[0]
			restored, err := gwd.Restore(ctx, o)
			if err != nil {
				return err
			}
			return a.reportRestore(dir, restored)
		}),
	}
	cmd.Flags().BoolVar(&o.Force, "force", false, "replace a store that has had jobs; it is kept aside")
	cmd.Flags().BoolVar(&o.Release, "release", false, "do not hold the unfinished jobs, though they may run a second time")
	return cmd
}

func (a *app) reportRestore(dir home.Dir, r gwd.Restored) error {
	if a.json {
		return printJSON(a, r)
	}
	a.notef("Restored the backup of %s, with %s. The next job is %d.", tell.Moment(r.BackupAt), tell.Plural(r.Unfinished, "unfinished job"), r.NextID)
	a.notef("It is now the state in %s.", dir)
	if r.Replaced != "" {
		a.notef("The earlier state is in %s.", r.Replaced)
	}
	if len(r.Abandoned) > 0 {
		a.notef("These may still be running, and neither a daemon nor gw kill can reach them:")
	}
	for i, left := range r.Abandoned {
		switch {
		case i == maxListed:
			a.notef("  and %d more", len(r.Abandoned)-i)
		case i > maxListed:
		case left.Handle != "":
			a.notef("  job %d on %s, as batch job %s", left.Job, left.Host, left.Handle)
		default:
			a.notef("  job %d on %s", left.Job, left.Host)
		}
	}
	a.noteAgents(r.Abandoned)
	if !r.Held.Empty() {
		a.notef("Unfinished jobs are held, as they may have run since the backup, or be running now.")
		a.notef("Once none is running, let them go on with: gw release %s", formatIDs(r.Held))
	}
	return nil
}

// noteAgents tells how to find and end what an earlier life has left running.
func (a *app) noteAgents(abandoned []gwd.Abandoned) {
	told := map[string]bool{}
	for _, left := range abandoned {
		if told[left.Agent] {
			continue
		}
		told[left.Agent] = true
		where := left.Host
		if left.SSH != "" {
			where += " (ssh " + left.SSH + ")"
		}
		life, site := path.Base(path.Dir(left.Agent)), path.Base(left.Agent)
		a.notef("On %s, their agent's directory is %s. This prints its PID there:", where, left.Agent)
		a.notef("  pgrep -f 'agent serve .*/%s/%s$'", life, site)
	}
	if len(told) > 0 {
		a.notef("pgrep -l -s PID lists an agent and its jobs, and pkill -KILL -s PID ends them. End a batch job with scancel.")
	}
}
