package cli

import "github.com/spf13/cobra"

func newConfig(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Import GridWay's or DRM4G's configuration",
		Example: "  gw config import --dry-run /opt/gridway",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("say import; gw reload checks and applies config.yaml")
		},
	}
	cmd.AddCommand(newConfigImport(a))
	return cmd
}
