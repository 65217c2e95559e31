package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/internal/tell"
)

func newSiteDrain(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "drain [flags] SITE",
		Short: "Close a site to jobs, and move those that can leave",
		Long: `Close a site to jobs until gw site resume. The jobs there that have not started,
or have RESTART_FILES, move once another site has room. The others run to their end.`,
		Example: "  gw site drain cluster1",
		Args:    exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			h, err := a.daemon.Drain(cmd.Context(), args[0])
			switch held := h.Running + h.Waiting; {
			case err != nil:
				return err
			case a.json:
				return printJSON(a, h)
			case held > 0:
				a.notef("%s takes no more jobs, and still holds %s. To follow them: gw ps -r %[1]s", h.Name, tell.Plural(held, "job"))
			default:
				a.notef("%s takes no more jobs. To open it again: gw site resume %[1]s", h.Name)
			}
			return nil
		},
	}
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
