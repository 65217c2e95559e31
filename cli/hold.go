package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

func newHold(a *app) *cobra.Command {
	ctl := &client.Control{Action: client.Hold}
	cmd := a.controlCommand(ctl, &cobra.Command{
		Use:   "hold [flags] ID...",
		Short: "Keep waiting jobs from starting",
		Example: `  gw hold a0
  gw hold --force 7`,
	})
	cmd.Flags().BoolVar(&ctl.Force, "force", false, "also take back the jobs that wait at a site; they lose their place in its queue")
	return cmd
}
