package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

type migrateCommand struct {
	*app
	selector
	to, from string
	wait     bool
	allUsers bool
}

func newMigrate(a *app) *cobra.Command {
	c := &migrateCommand{app: a}
	cmd := &cobra.Command{
		Use:   "migrate [flags] [ID...]",
		Short: "Move jobs to another site",
		Long: `Move jobs to another site, with their checkpoints. A job goes on where it is until
that site has a free slot or a place in its batch queue, where it may then have to wait.
One with no RESTART_FILES starts from the beginning.`,
		Example: `  gw migrate 7 --to cluster1
  gw migrate --wait --from box
  gwmigrate -A 0`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := c.byNumber(cmd.Context(), args)
			if err != nil {
				return err
			}
			sel, err := c.targets(cmd.Context(), c.optional, args)
			if err != nil {
				return err
			}
			if sel.Empty() && c.from == "" {
				return usagef("name " + idForms + ", or a site with --from")
			}
			numbered, _ := c.optional(args) // it has just been read
			return c.run(cmd.Context(), sel, numbered.Jobs)
		},
	}
	c.register(cmd)
	f := cmd.Flags()
	f.Var(submit.Parsed(&c.to, submit.NonEmpty), "to", "move them to this `SITE`, not to the best other one")
	f.Var(submit.Parsed(&c.from, submit.NonEmpty), "from", "move only those at this `SITE`; with no ID, all of yours that are there")
	f.BoolVar(&c.allUsers, "all-users", false, "with --from and no ID, move other users' jobs too; for administrators")
	f.BoolVar(&c.wait, "wait", false, "wait until the jobs have left")
	return cmd
}

func (c *migrateCommand) run(ctx context.Context, sel client.Selection, named []client.JobID) error {
	placed, err := c.placement(ctx, sel, c.from)
	if err != nil {
		return err
	}
	if sel.Empty() {
		if err := c.keepOwn(ctx, placed); err != nil {
			return err
		}
	}
	if c.from != "" {
		named = placed.among(named)
	}
	// Jobs are sent by their own IDs, so that the daemon says which of them stay, and why.
	ids := slices.Compact(slices.Sorted(slices.Values(slices.Concat(sel.Jobs, placed.ids()))))
	ctl := client.Control{Action: client.Migrate, Selection: client.Selection{Jobs: ids}, To: c.to, From: c.from}
	if ctl.Empty() {
		ctl.Selection = sel
	}
	effect, err := c.daemon.Control(ctx, ctl)
	if err != nil {
		return err
	}
	if effect.Changed == 0 && len(effect.Refusals) == 0 {
		return nothingAt(sel, c.from)
	}
	for _, r := range effect.Refusals {
		delete(placed, r.Job)
	}
	c.announce(effect.Changed)
	refusal := c.reportEffect(client.Migrate, excuse(effect, named))
	if c.wait && len(placed) > 0 {
		if err := c.awaitDeparture(ctx, placed); err != nil {
			return err
		}
	}
	return refusal
}

// keepOwn leaves other users' jobs where they are, unless those were asked for.
func (c *migrateCommand) keepOwn(ctx context.Context, placed placement) error {
	status, err := c.daemon.Status(ctx)
	switch {
	case err != nil, !status.Shared:
		return err
	case c.allUsers && !status.Admin:
		return &client.Error{Code: client.Denied, Message: "only an administrator may move the jobs of all users"}
	case c.allUsers, !status.Admin:
		return nil
	}
	all := len(placed)
	maps.DeleteFunc(placed, func(_ client.JobID, j client.Job) bool { return j.User != status.User })
	if others := all - len(placed); others > 0 {
		c.notef("Leaving %s of other users at %s. To move those too, add --all-users.", tell.Plural(others, "job"), c.from)
	}
	return nil
}

func nothingAt(sel client.Selection, site string) error {
	what := "job"
	if !sel.Empty() {
		what = "task of " + formatIDs(sel)
	}
	return fmt.Errorf("nothing to move: no %s is queued or running at %s", what, cmp.Or(site, "a site"))
}

// announce speaks under both names, since GridWay has no gwmigrate to be silent like.
func (c *migrateCommand) announce(moving int) {
	if moving > 0 && !c.json {
		c.notef("%s", tell.Moving(moving, c.to))
	}
}

// awaitDeparture waits until none of the jobs is in the attempt that it was in.
func (c *migrateCommand) awaitDeparture(ctx context.Context, placed placement) error {
	var moved, ended int
	var failures []error
	sel := client.Selection{Jobs: placed.ids()}
	err := c.awaitUntil(ctx, sel, func(ctx context.Context, _ client.Tally) (bool, error) {
		for j, err := range c.daemon.Jobs(ctx, client.Filter{Selection: client.Selection{Jobs: placed.ids()}}) {
			switch before := placed[j.ID]; {
			case err != nil:
				return false, err
			case j.Attempts > before.Attempts, j.Host == "":
				moved++
			case j.State == client.Failed, j.Stays:
				failures = append(failures, errors.New(tell.Standing(j)))
			case j.State.Finished():
				ended++
			default:
				continue
			}
			delete(placed, j.ID)
		}
		return len(placed) == 0, nil
	})
	if err != nil {
		return err
	}
	if ended > 0 {
		c.notef("%s ended without moving.", tell.Plural(ended, "job"))
	}
	if moved > 0 {
		c.notef("%s moved. To see where to: gw ps %s", tell.Plural(moved, "job"), formatIDs(sel))
	}
	return errors.Join(failures[:min(len(failures), maxListed)]...)
}
