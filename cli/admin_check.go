package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/gwd"
	"github.com/gridwright/gridwright/internal/home"
	"github.com/gridwright/gridwright/internal/tell"
)

func newCheck(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Verify the store",
		Long: `Verify the store's checksums, that every record can be read, and that the records
agree with each other. Each problem is printed with what to do about it, and makes
the command fail.`,
		Example: "  gw admin check",
		Args:    cobra.NoArgs,
		RunE:    tidily(func(ctx context.Context, _ []string) error { return a.checkStore(ctx) }),
	}
}

func (a *app) checkStore(ctx context.Context) error {
	checkup, err := a.running.Check(ctx)
	if errors.Is(err, client.ErrNoDaemon) {
		var dir home.Dir
		if dir, err = homeInstead(err); err == nil {
			checkup, err = gwd.Check(ctx, dir)
		}
	}
	switch {
	case err != nil:
		return err
	case a.json:
		err = printJSON(a, checkup)
	case len(checkup.Problems) == 0:
		a.printf("The store is ok: %s, %s.\n", tell.Plural(checkup.Jobs, "job"), tell.Plural(checkup.Records, "record"))
	default:
		for _, p := range checkup.Problems {
			a.printf("%s\n    %s\n", printable(p.Problem), p.Remedy)
		}
	}
	if n := len(checkup.Problems); n > 0 {
		return fmt.Errorf("found %s in the store", tell.Plural(n, "problem"))
	}
	return err
}
