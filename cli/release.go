package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

func newRelease(a *app) *cobra.Command {
	ctl := &client.Control{Action: client.Release}
	cmd := a.controlCommand(ctl, &cobra.Command{
		Use:   "release [flags] ID...",
		Short: "Let held jobs start",
		Example: `  gw release a0
  gw release --force 7`,
	})
	cmd.Flags().BoolVar(&ctl.Force, "force", false, "release them even if their dependencies are not met, or their time has not come")
	return cmd
}
