package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

// A siteChange is what gw site add, set and remove print as JSON.
type siteChange struct {
	Name     string `json:"name"`
	Config   string `json:"config"`
	Reloaded bool   `json:"reloaded"`
}

func newSite(a *app) *cobra.Command {
	return parent(&cobra.Command{
		Use:   "site",
		Short: "Add, change, list, check, log in to, drain and remove sites",
		Example: `  gw site add cluster1 --ssh me@login.example.org --driver slurm
  gw site check cluster1`,
	}, newSiteAdd(a), newSiteSet(a), newSiteList(a), newSiteRemove(a), newSiteCheck(a), newSiteLogin(a), newSiteLogout(a), newSiteDrain(a), newSiteResume(a))
}

// newSiteList is gw host, where one would look for it beside gw pilot list and gw token list.
func newSiteList(a *app) *cobra.Command {
	cmd := newHost(a)
	cmd.Use, cmd.Short, cmd.Example = "list [flags] [SITE]", "List the sites, as gw host does", "  gw site list"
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
