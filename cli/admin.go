package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func newAdmin(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:     "admin",
		Short:   "Back up, restore and check the store",
		Long:    "Back up, restore and check the store. None of these starts a daemon or a job.",
		Example: "  gw admin backup ~/gw.backup",
	}, newBackup(a), newRestore(a), newCheck(a))
}

// tidily makes a command of a function that cleans up after itself when it is interrupted.
func tidily(f func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		return f(ctx, args)
	}
}
