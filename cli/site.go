package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

// A siteChange is what gw site add and gw site remove print as JSON.
type siteChange struct {
	Name     string `json:"name"`
	Config   string `json:"config"`
	Reloaded bool   `json:"reloaded"`
}

func newSite(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "site",
		Short: "Add, check, log in to, drain and remove sites",
		Example: `  gw site add cluster1 --ssh me@login.example.org --driver slurm
  gw site check cluster1`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("say add, check, login, logout, drain, resume or remove; gw host lists the sites")
		},
	}
	cmd.AddCommand(newSiteAdd(a), newSiteRemove(a), newSiteCheck(a), newSiteLogin(a), newSiteLogout(a), newSiteDrain(a), newSiteResume(a))
	return cmd
}

// applySiteChange tells a running daemon of an edit to the file at path.
func (a *app) applySiteChange(ctx context.Context, name, path string) error {
	reloaded, err := a.reload(ctx)
	if err != nil {
		return fmt.Errorf("%s is changed, but not in force until gw reload works: %w", path, err)
	}
	if a.json {
		return printJSON(a, siteChange{name, path, reloaded})
	}
	return nil
}
