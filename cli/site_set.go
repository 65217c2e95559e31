package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/config"
)

func newSiteSet(a *app) *cobra.Command {
	var flags siteFlags
	cmd := &cobra.Command{
		Use:   "set [flags] SITE",
		Short: "Change a site's settings, with no job disturbed",
		Long: `Change a site's settings in the configuration, with no job disturbed. What is not
named stays. A repeatable flag replaces its whole list, and an empty text takes a setting out.`,
		Example: `  gw site set cluster1 --pilots 10
  gw site set cluster1 --queue short --queue long
  gw site set cluster1 --reservation ''`,
		Args: exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			name := args[0]
			if !flags.lay(new(config.Site)) {
				return usagef("say what to change, as in: gw site set %s --pilots 10", name)
			}
			path, err := configPath()
			if err != nil {
				return err
			}
			if err := config.SetSite(path, name, func(s *config.Site) { flags.lay(s) }); err != nil {
				return err
			}
			a.notef("Changed %s in %s.", name, path)
			return a.applySiteChange(cmd.Context(), name, path)
		},
	}
	flags.register(cmd)
	cmd.Flag("driver").Usage = "run jobs with this `DRIVER`: " + driverNames
	return cmd
}
