package cli

import (
	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

func newAlter(a *app) *cobra.Command {
	ctl := client.Control{Action: client.Alter}
	cmd := a.controlCommand(&ctl, &cobra.Command{
		Use:   "alter [flags] ID...",
		Short: "Change the priority, requirements or rank of waiting jobs",
		Long: `Change the priority, requirements or rank of jobs that are not at a site.
An empty expression takes the old one away.`,
		Example: `  gw alter --priority 10 7
  gw alter --requirements 'HOSTNAME != "cluster1"' a0`,
	})
	f := cmd.Flags()
	priority := new(int)
	f.VarP(submit.Decimal(priority), "priority", "p", "the new priority `N`, from 0 to 20; higher goes first")
	requirements := f.String("requirements", "", "the new `EXPRESSION` that a host must meet")
	rank := f.String("rank", "", "the new `EXPRESSION` by which the best host is chosen")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		ctl.Priority, ctl.Requirements, ctl.Rank = ifSet(f.Changed("priority"), priority), ifSet(f.Changed("requirements"), requirements), ifSet(f.Changed("rank"), rank)
		if ctl.Priority == nil && ctl.Requirements == nil && ctl.Rank == nil {
			return usagef("say what to change: --priority, --requirements or --rank")
		}
		return nil
	}
	return cmd
}

func ifSet[T any](set bool, value *T) *T {
	if !set {
		return nil
	}
	return value
}
