package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
)

func newSuspend(a *app) *cobra.Command {
	return a.controlCommand(&client.Control{Action: client.Suspend}, &cobra.Command{
		Use:   "suspend [flags] ID...",
		Short: "Pause running jobs where they are until gw resume",
		Long: `Pause the processes of running jobs until gw resume. They lose no work, and keep
their cores and memory. To give those up, use gw stop.`,
		Example: "  gw suspend 7 a0",
	})
}
