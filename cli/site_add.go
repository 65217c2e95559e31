package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/config"
)

func newSiteAdd(a *app) *cobra.Command {
	var flags siteFlags
	cmd := &cobra.Command{
		Use:   "add [flags] NAME",
		Short: "Add a site to the configuration",
		Long: `Add a site to the configuration. With neither --driver nor --slots, gw logs in to the
host and takes the batch system that answers there; with none, jobs run on the host itself.
A host that cannot be reached is then not added.`,
		Example: `  gw site add box --ssh me@box.example.org --slots 16
  gw site add cluster1 --ssh me@login.example.org \
      --workdir /scratch/me/gw --queue short --submit-option=--account=proj42
  gw site add ce.example.org --driver arc
  gw site add cluster2 --ssh me@hpc.example.org --driver slurm --pilots 20 --pilot-cores 32`,
		Args: exactlyOne("site"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(); err != nil {
				return err
			}
			s := config.Site{Name: args[0]}
			flags.lay(&s)
			return a.addSite(cmd.Context(), s)
		},
	}
	flags.register(cmd)
	return cmd
}

func (a *app) addSite(ctx context.Context, s config.Site) error {
	path, err := configPath()
	if err != nil {
		return err
	}
	var finding string
	if s.Driver == "" && s.Endpoint != "" {
		return usagef("say what answers at %s with --driver: arc, gram or htcondor", s.Endpoint)
	}
	if s.Driver == "" && s.GridFTP != "" {
		return usagef("--gridftp is for a Globus site; add --driver gram")
	}
	if s.Driver == "" && s.Slots == 0 { // only a site with no batch system has slots
		if s.Driver, finding, err = findDriver(ctx, path, s); err != nil {
			return err
		}
	}
	listedLocal, err := config.AddSite(path, s)
	if err != nil {
		return err
	}
	next := "To try it: gw site check"
	if s.ManualLogin {
		next = "To use it: gw site login"
	}
	if finding != "" {
		a.notef("%s", finding)
	}
	a.notef("Added %s to %s. %s %[1]s", s.Name, path, next)
	if s.SSH == "" && s.Driver == "" {
		a.notef("It runs jobs on this machine. For another, remove it and add it again with --ssh.")
	}
	if listedLocal {
		a.notef("This machine is now listed there too, as local. To run nothing here: gw site remove local")
	}
	if err := a.applySiteChange(ctx, s.Name, path); err != nil {
		return err
	}
	if s.SSH != "" && !s.ManualLogin && a.asksForTyping(ctx, s.Name) {
		a.notef("It asks for a password or a second factor. To log in: gw site login %s", s.Name)
	}
	return nil
}

// asksForTyping reports whether a running daemon soon finds that a site needs a login.
func (a *app) asksForTyping(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	way, err := a.running.Login(ctx, name)
	return err == nil && way.Host.State == client.HostNeedsLogin
}
