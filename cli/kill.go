package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// slowSite is how long a kill or a stop may take before the user is told what to do.
const slowSite = 15 * time.Second

type killCommand struct {
	*app
	aimer
	async, force              bool
	hold, release, reschedule bool
	stop, resume              bool
}

func newKill(a *app) *cobra.Command {
	c := &killCommand{app: a}
	cmd := &cobra.Command{
		Use:   "kill [flags] ID...",
		Short: "Kill jobs",
		Long: `Kill jobs, and wait until their sites have ended them.

gwkill also removes them from gwps, finished ones included.`,
		Example: `  gw kill 7 a0
  gwkill -l -A 0`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, ok := c.onlyRun(args); ok && c.plain() {
				return c.cancelFlow(cmd.Context(), args, c.async)
			}
			t, err := c.aimAt(cmd.Context(), &c.aimer, args)
			switch {
			case err != nil:
				return err
			case t.Empty():
				return c.reportEffect(client.Kill, client.Effect{})
			}
			return c.run(cmd.Context(), t)
		},
	}
	c.registerWithUser(cmd)
	alias(cmd, "detach", "async")
	f := cmd.Flags()
	f.BoolVarP(&c.async, "async", "a", false, "do not wait for the jobs to end or stop")
	f.BoolP("kill", "k", false, "kill the jobs; this is the default")
	f.BoolVarP(&c.force, "force", "9", false, "end the jobs at once, without an answer from their sites")
	f.BoolVarP(&c.hold, "hold", "o", false, "hold the jobs instead, as gw hold does")
	f.BoolVarP(&c.release, "release", "l", false, "release the jobs instead, as gw release --force does")
	f.BoolVarP(&c.reschedule, "reschedule", "s", false, "move the jobs instead, or retry those that failed")
	f.BoolVarP(&c.stop, "stop", "t", false, "stop the jobs instead, as gw stop does")
	f.BoolVarP(&c.resume, "resume", "r", false, "resume the jobs instead, as gw resume does")
	cmd.MarkFlagsMutuallyExclusive("kill", "hold", "release", "reschedule", "stop", "resume")
	cmd.MarkFlagsMutuallyExclusive("force", "hold", "release", "reschedule", "stop", "resume")
	return cmd
}

// plain reports whether the command is gw kill with no flag that gw flow cancel lacks.
func (c *killCommand) plain() bool {
	return c.user == "" && !cmp.Or(c.gridway, c.force, c.hold, c.release, c.reschedule, c.stop, c.resume)
}

func (c *killCommand) run(ctx context.Context, t aim) error {
	switch {
	case c.stop:
		return c.stopJobs(ctx, t, c.async)
	case c.resume:
		return c.control(ctx, client.Control{Action: client.Resume}, t)
	case c.hold:
		return c.control(ctx, client.Control{Action: client.Hold}, t)
	case c.release:
		return c.control(ctx, client.Control{Action: client.Release, Force: true}, t)
	case c.reschedule:
		return c.requeue(ctx, t)
	}
	return c.kill(ctx, t)
}

// requeue moves the jobs that are at sites, and retries the others.
func (c *killCommand) requeue(ctx context.Context, t aim) error {
	sel := t.Selection
	placed, err := c.placement(ctx, sel, "")
	if err != nil {
		return err
	}
	rest := client.Selection{Jobs: slices.DeleteFunc(slices.Clone(sel.Jobs), placed.has), Arrays: sel.Arrays}
	var sum client.Effect
	for _, ctl := range []client.Control{
		{Action: client.Migrate, Selection: client.Selection{Jobs: placed.ids()}},
		{Action: client.Retry, Selection: rest},
	} {
		if ctl.Empty() {
			continue
		}
		effect, err := c.daemon.Control(ctx, ctl)
		if err != nil {
			return err
		}
		sum.Changed += effect.Changed
		sum.Refusals = append(sum.Refusals, effect.Refusals...)
		sum.Warnings = append(sum.Warnings, effect.Warnings...)
	}
	if sum.Changed == 0 && len(sum.Refusals) == 0 {
		idle := fmt.Errorf("nothing to reschedule: no task of %s is at a site or has failed", formatIDs(sel))
		return gridwayError{idle, "could not signal one or more jobs!"}
	}
	return c.reportEffect(tell.Reschedule, excuse(sum, t.named))
}

func (c *killCommand) kill(ctx context.Context, t aim) error {
	sel := t.Selection
	var placed []client.Job
	if !c.gridway {
		placed = c.placedJobs(ctx, client.Filter{Selection: sel})
	}
	effect, err := c.daemon.Control(ctx, client.Control{Action: client.Kill, Selection: sel, Force: c.force})
	if err != nil {
		return err
	}
	if !c.async && effect.Changed > 0 {
		hint := time.AfterFunc(slowSite, func() {
			c.asidef("A site has not yet ended its jobs. To go on without its answer: gw kill --force %s", formatIDs(sel))
		})
		defer hint.Stop()
		if _, err := c.daemon.Wait(ctx, client.Wait{Selection: sel}, nil); err != nil {
			return err
		}
	}
	if c.gridway {
		// Only a finished job refuses a kill, and gwkill is how to remove one.
		effect.Refusals = nil
		if err := c.dismiss(ctx, sel); err != nil {
			return err
		}
	}
	c.warnOfSurvivors(ctx, placed)
	return c.reportEffect(client.Kill, ofNamed(effect, t.named))
}
