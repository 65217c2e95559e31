package cli

import (
	"github.com/spf13/cobra"
)

func newConfig(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:     "config",
		Short:   "Import GridWay's or DRM4G's configuration",
		Long:    "Import GridWay's or DRM4G's configuration. gw reload checks and applies config.yaml.",
		Example: "  gw config import --dry-run /opt/gridway",
	}, newConfigImport(a))
}
