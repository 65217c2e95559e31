package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
	"github.com/gridwright/gridwright/internal/tell"
	"github.com/gridwright/gridwright/mad"
)

func newSiteRemove(a *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "remove [flags] SITE",
		Short:   "Take a site out of the configuration",
		Example: "  gw site remove cluster1",
		Args:    exactlyOne("site"),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.removeSite(cmd.Context(), args[0], force) },
	}
	cmd.Flags().BoolVar(&force, "force", false, "remove it even if it holds jobs")
	return cmd
}

func (a *app) removeSite(ctx context.Context, name string, force bool) error {
	dir, err := ownHome()
	if err != nil {
		return err
	}
	// Sites go on with their jobs while no daemon runs, so one is started to ask.
	if !force && exists(dir.Store()) {
		if err := a.checkIdle(ctx, name); err != nil {
			return err
		}
	}
	if err := config.RemoveSite(dir.Config(), name); err != nil {
		return err
	}
	a.notef("Removed %s from %s.", name, dir.Config())
	if err := a.applySiteChange(ctx, name, dir.Config()); err != nil || force {
		return err // any jobs there are still collected through its login
	}
	_, err = mad.Logout(ctx, string(dir), name)
	return err
}

func (a *app) checkIdle(ctx context.Context, name string) error {
	held, err := a.placement(ctx, client.Selection{}, name)
	if err != nil {
		return fmt.Errorf("ask whether %s holds jobs, which --force skips: %w", name, err)
	}
	if len(held) > 0 {
		return fmt.Errorf("%s holds %s, which gw ps -r %[1]s lists; empty it with gw site drain %[1]s, or use --force", name, tell.Plural(len(held), "job"))
	}
	return nil
}
