package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

func newHold(a *app) *cobra.Command {
	var s selector
	cmd := &cobra.Command{
		Use:     "hold [flags] ID...",
		Short:   "Keep waiting jobs from starting",
		Example: "  gw hold a0",
		RunE: func(cmd *cobra.Command, args []string) error {
			sel, err := a.selected(cmd.Context(), s.required, args)
			if err != nil {
				return err
			}
			return a.control(cmd.Context(), client.Control{Action: client.Hold, Selection: sel})
		},
	}
	s.register(cmd)
	return cmd
}
