package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

func newResume(a *app) *cobra.Command {
	var s selector
	cmd := &cobra.Command{
		Use:     "resume [flags] ID...",
		Short:   "Let stopped jobs go on",
		Example: "  gw resume 7 a0",
		RunE: func(cmd *cobra.Command, args []string) error {
			sel, err := a.selected(cmd.Context(), s.required, args)
			if err != nil {
				return err
			}
			return a.control(cmd.Context(), client.Control{Action: client.Resume, Selection: sel})
		},
	}
	s.register(cmd)
	return cmd
}
