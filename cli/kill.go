package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

// slowKill is how long a kill may take before the user is told of --force.
const slowKill = 15 * time.Second

// atSite lists the states of a job that a site holds.
var atSite = []client.State{client.Staging, client.Queued, client.Running}

type killCommand struct {
	*app
	selector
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
			sel, err := c.required(args)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), sel)
		},
	}
	c.register(cmd)
	f := cmd.Flags()
	f.BoolVarP(&c.async, "async", "a", false, "do not wait for the jobs to end")
	f.BoolP("kill", "k", false, "kill the jobs; this is the default")
	f.BoolVarP(&c.force, "force", "9", false, "end the jobs at once, without an answer from their sites")
	f.BoolVarP(&c.hold, "hold", "o", false, "hold the jobs instead, as gw hold does")
	f.BoolVarP(&c.release, "release", "l", false, "release the jobs instead, as gw release --force does")
	f.BoolVarP(&c.reschedule, "reschedule", "s", false, "run failed jobs again instead, as gw retry does")
	f.BoolVarP(&c.stop, "stop", "t", false, "refused: this version cannot stop jobs")
	f.BoolVarP(&c.resume, "resume", "r", false, "refused: this version cannot resume jobs")
	cmd.MarkFlagsMutuallyExclusive("kill", "hold", "release", "reschedule", "stop", "resume")
	cmd.MarkFlagsMutuallyExclusive("force", "hold", "release", "reschedule", "stop", "resume")
	return cmd
}

func (c *killCommand) run(ctx context.Context, sel client.Selection) error {
	switch {
	case c.stop, c.resume:
		return errors.New("this version cannot stop or resume jobs; gw hold keeps a job from starting, and gw kill ends one")
	case c.hold:
		return c.control(ctx, client.Control{Action: client.Hold, Selection: sel})
	case c.release:
		return c.control(ctx, client.Control{Action: client.Release, Selection: sel, Force: true})
	case c.reschedule:
		return c.requeue(ctx, sel)
	}
	return c.kill(ctx, sel)
}

// requeue retries failed jobs. GridWay would also move the running ones.
func (c *killCommand) requeue(ctx context.Context, sel client.Selection) error {
	j, found, err := c.firstJob(ctx, client.Filter{Selection: sel, States: atSite}, nil)
	if err != nil {
		return err
	}
	if found {
		return wrongState(j.ID, fmt.Errorf("job %d is %s, and this version cannot move jobs; gw retry runs the failed ones again", j.ID, j.State))
	}
	return c.control(ctx, client.Control{Action: client.Retry, Selection: sel})
}

func (c *killCommand) kill(ctx context.Context, sel client.Selection) error {
	effect, err := c.daemon.Control(ctx, client.Control{Action: client.Kill, Selection: sel, Force: c.force})
	if err != nil {
		return err
	}
	if !c.async && effect.Changed > 0 {
		hint := time.AfterFunc(slowKill, func() {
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
	return c.reportEffect(client.Kill, effect)
}
