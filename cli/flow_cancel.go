package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

func newFlowCancel(a *app) *cobra.Command {
	var async bool
	cmd := &cobra.Command{
		Use:   "cancel [flags] [RUN]",
		Short: "End a run of a workflow",
		Long: `Kill the unfinished jobs of a run, by default the latest, and wait until their sites
have ended them. What has been made stays, and a new run goes on from there.`,
		Example: `  gw flow cancel w3
  gw flow cancel flow.yaml`,
		Args: atMostOneRun,
		RunE: func(cmd *cobra.Command, args []string) error { return a.cancelFlow(cmd.Context(), args, async) },
	}
	cmd.Flags().BoolVarP(&async, "async", "a", false, "do not wait for the jobs to end")
	alias(cmd, "detach", "async")
	return cmd
}

func (a *app) cancelFlow(ctx context.Context, args []string, async bool) error {
	f, err := a.findFlow(ctx, args)
	if err != nil {
		return err
	}
	name := tell.FlowName(f.ID)
	if f.State == client.FlowSucceeded {
		return fmt.Errorf("cannot cancel %s: it has succeeded", name)
	}
	placed := a.placedJobs(ctx, client.Filter{Flow: &f.ID})
	effect, err := a.daemon.CancelFlow(ctx, f.ID)
	if err != nil {
		return err
	}
	hint := time.AfterFunc(slowSite, func() {
		a.asidef("A site has not yet ended its jobs. gw ps --flow %s lists them; to go on without its answer: gw kill --force ID", name)
	})
	defer hint.Stop()
	if !async {
		if _, err := a.daemon.WaitFlow(ctx, f.ID, nil); err != nil {
			return err
		}
	}
	a.warnOfSurvivors(ctx, placed)
	a.warn(effect.Warnings...)
	if a.json {
		return printJSON(a, effect)
	}
	a.notef("Cancelled %s, and killed %s.", name, tell.Plural(effect.Changed, "job"))
	return nil
}
