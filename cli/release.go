package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

func newRelease(a *app) *cobra.Command {
	var s selector
	ctl := client.Control{Action: client.Release}
	cmd := &cobra.Command{
		Use:   "release [flags] ID...",
		Short: "Let held jobs start",
		Example: `  gw release a0
  gw release --force 7`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if ctl.Selection, err = a.selected(cmd.Context(), s.required, args); err != nil {
				return err
			}
			return a.control(cmd.Context(), ctl)
		},
	}
	s.register(cmd)
	cmd.Flags().BoolVar(&ctl.Force, "force", false, "release them even if their dependencies are not met")
	return cmd
}
