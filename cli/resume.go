package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

func newResume(a *app) *cobra.Command {
	return a.controlCommand(&client.Control{Action: client.Resume}, &cobra.Command{
		Use:     "resume [flags] ID...",
		Short:   "Let stopped or suspended jobs go on",
		Example: "  gw resume 7 a0",
	})
}
