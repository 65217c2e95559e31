package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

func newSiteDrain(a *app) *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:   "drain [flags] SITE",
		Short: "Close a site to jobs, and move those that can leave",
		Long: `Close a site to jobs until gw site resume. The jobs there that have not started,
or have RESTART_FILES, move once another site has room. The others run to their end.
The pilots that it was sent leave as soon as they have no task.`,
		Example: `  gw site drain cluster1
  gw site drain --wait cluster1 && gw site remove cluster1`,
		Args: exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.drain(cmd.Context(), args[0], wait) },
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until the site holds no jobs")
	return cmd
}

func (a *app) drain(ctx context.Context, name string, wait bool) error {
	h, err := a.daemon.Drain(ctx, name)
	if err != nil {
		return err
	}
	held := h.Running + h.Waiting
	if held > 0 && !a.json {
		a.notef("%s takes no more jobs, and still holds %s. To follow them: %s", h.Name, tell.Plural(held, "job"), listHeld(h.Name))
	}
	if held > 0 && wait {
		if err := a.awaitEmpty(ctx, h.Name); err != nil {
			return err
		}
		h.Running, h.Waiting, h.UsedSlots = 0, 0, 0
	}
	switch {
	case a.json:
		return printJSON(a, h)
	case held == 0 || wait:
		a.notef("%s takes no more jobs. To open it again: gw site resume %[1]s", h.Name)
	}
	return nil
}

// awaitEmpty waits until the jobs that a drained site holds have ended or left.
func (a *app) awaitEmpty(ctx context.Context, site string) error {
	held, err := a.placement(ctx, client.Selection{}, site)
	if err != nil || len(held) == 0 {
		return err
	}
	sel := client.Selection{Jobs: held.ids()}
	return a.awaitUntil(ctx, sel, func(ctx context.Context, _ client.Tally) (bool, error) {
		left, err := a.placement(ctx, sel, site)
		return len(left) == 0, err
	})
}

// listHeld returns the command that lists the jobs at a site, and not all that ever were.
func listHeld(site string) string {
	states := make([]string, len(atSite))
	for i, s := range atSite {
		states[i] = string(s)
	}
	return "gw ps -r " + site + " -s " + strings.Join(states, ",")
}

func newSiteResume(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "resume [flags] SITE",
		Short:   "Open a drained site to jobs again",
		Example: "  gw site resume cluster1",
		Args:    exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := a.daemon.Undrain(cmd.Context(), args[0])
			switch {
			case err != nil:
				return err
			case a.json:
				return printJSON(a, h)
			}
			a.notef("%s is open to jobs again.", h.Name)
			return nil
		},
	}
}
