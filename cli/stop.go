package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

func newStop(a *app) *cobra.Command {
	var s aimer
	var async bool
	cmd := &cobra.Command{
		Use:   "stop [flags] ID...",
		Short: "Take jobs off their sites until gw resume",
		Long: `Take jobs off their sites, with their checkpoints, and keep them until gw resume.
A job with no RESTART_FILES then starts from the beginning.`,
		Example: "  gw stop 7 a0",
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := a.aimAt(cmd.Context(), &s, args)
			if err != nil {
				return err
			}
			return a.stopJobs(cmd.Context(), t, async)
		},
	}
	s.registerWithUser(cmd)
	cmd.Flags().BoolVarP(&async, "async", "a", false, "do not wait until the jobs are stopped")
	alias(cmd, "detach", "async")
	return cmd
}

func (a *app) stopJobs(ctx context.Context, t aim, async bool) error {
	effect, err := a.apply(ctx, client.Control{Action: client.Stop}, t)
	if err != nil {
		return err
	}
	if !async && effect.Changed > 0 {
		if err := a.awaitStop(ctx, withoutRefused(t.Selection, effect), effect.Changed); err != nil {
			return err
		}
	}
	return a.reportEffect(client.Stop, ofNamed(effect, t.named))
}

// awaitStop waits for the jobs that are leaving their sites, of so many that were told to stop.
func (a *app) awaitStop(ctx context.Context, sel client.Selection, told int) error {
	hint := time.AfterFunc(slowSite, func() {
		a.asidef("Some jobs have not yet left their sites. To see why: gw ps -s migrating %s", formatIDs(sel))
	})
	defer hint.Stop()
	return a.awaitUntil(ctx, sel, func(_ context.Context, t client.Tally) (bool, error) {
		if t.Migrating == 0 && t.Stopped < told {
			if t.Running > 0 {
				return true, fmt.Errorf("%s did not stop; to see why: gw ps %s", tell.Plural(told-t.Stopped, "job"), formatIDs(sel))
			}
			a.warn(tell.Plural(told-t.Stopped, "job") + " ended before the stop took effect")
		}
		return t.Migrating == 0, nil
	})
}

func withoutRefused(sel client.Selection, effect client.Effect) client.Selection {
	refused := make(map[client.JobID]bool, len(effect.Refusals))
	for _, r := range effect.Refusals {
		refused[r.Job] = true
	}
	sel.Jobs = slices.DeleteFunc(slices.Clone(sel.Jobs), func(id client.JobID) bool { return refused[id] })
	return sel
}
