package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
	var site config.Site
	cfg, _ := config.Load(dir.Config()) // a site may be removed for the very mistake in it
	if i := slices.IndexFunc(cfg.Sites, func(s config.Site) bool { return s.Name == name }); i >= 0 {
		site = cfg.Sites[i]
	}
	abandons := site.Pilots != nil && exists(dir.Store()) && !a.awaitContact(ctx, name)
	if err := config.RemoveSite(dir.Config(), name); err != nil {
		return err
	}
	a.notef("Removed %s from %s.", name, dir.Config())
	if abandons {
		a.warn(name + " is out of reach, so any pilots there stay until their idle_timeout; its batch system can cancel them sooner")
	}
	if site.SSH != "" || site.Workdir != "" {
		a.notef("The agent's program and logs stay in %s on %s. Delete that once no site or pilot uses it.",
			cmp.Or(site.Workdir, mad.RemoteWorkdir), cmp.Or(site.SSH, "this machine"))
	}
	if err := a.applySiteChange(ctx, name, dir.Config()); err != nil || force {
		return err // any jobs there are still collected through its login
	}
	_, err = mad.Logout(ctx, string(dir), name)
	return err
}

// awaitContact reports whether a daemon that runs is in touch with a site, once that has had its
// time to answer. Only then are the site's pilots told to leave when it is removed.
func (a *app) awaitContact(ctx context.Context, name string) bool {
	hosts, _ := a.running.Hosts(ctx) // with no daemon there is no contact
	inTouch := []client.HostState{client.HostUp, client.HostFull, client.HostBanned, client.HostDrained}
	return slices.ContainsFunc(hosts, func(h client.Host) bool { return h.Name == name && slices.Contains(inTouch, h.State) })
}

func (a *app) checkIdle(ctx context.Context, name string) error {
	held, err := a.placement(ctx, client.Selection{}, name)
	if err != nil {
		return fmt.Errorf("ask whether %s holds jobs, which --force skips: %w", name, err)
	}
	if len(held) > 0 {
		return fmt.Errorf("%s holds %s, which %s lists; empty it with gw site drain --wait %[1]s, or use --force", name, tell.Plural(len(held), "job"), listHeld(name))
	}
	return nil
}
