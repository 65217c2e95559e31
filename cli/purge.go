package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/job"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

// purging names a purge in messages.
const purging client.Action = "purge"

func newPurge(a *app) *cobra.Command {
	var s selector
	var p client.Purge
	cmd := &cobra.Command{
		Use:   "purge [flags] [ID...]",
		Short: "Remove finished jobs for good",
		Long: `Remove finished jobs and whole arrays for good, with their history, their
checkpoints and the output that gw logs prints. Files that the jobs wrote or
delivered to your own directories stay.

A job that an unfinished one depends on is kept. IDs are never given out again.`,
		Example: `  gw purge 7 a0
  gw purge --older-than 30d
  gw purge --all --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if args, err = a.byNumber(cmd.Context(), args); err != nil {
				return err
			}
			if p.Selection, err = s.optional(args); err != nil {
				return err
			}
			if p.Selection, err = a.withRuns(cmd.Context(), p.Selection, args); err != nil {
				return err
			}
			aged := cmd.Flags().Changed("older-than")
			switch {
			case p.All && !p.Empty():
				return usagef("--all and IDs do not go together; give one")
			case p.Empty() && !p.All && !aged:
				return usagef("name " + idForms + ", or give --older-than or --all")
			}
			if _, err := a.targets(cmd.Context(), s.optional, args); err != nil && !errors.Is(err, client.UnknownJob) {
				return err // the purge itself tells an ID that is gone from one that never was
			}
			p.All = p.Empty()
			return a.purge(cmd.Context(), p)
		},
	}
	s.register(cmd)
	f := cmd.Flags()
	f.BoolVar(&p.All, "all", false, "remove every finished job and array of yours")
	f.BoolVar(&p.AllUsers, "all-users", false, "with --all or --older-than, remove other users' too; for administrators")
	f.Var(submit.Parsed(&p.OlderThan, parseAge), "older-than", "remove only what ended at least this `TIME` ago, such as 12h or 30d")
	f.BoolVar(&p.DryRun, "dry-run", false, "print the IDs of what would go, and remove nothing")
	return cmd
}

// parseAge refuses a bare number: 30 seconds where days were meant cannot be undone.
func parseAge(text string) (client.Seconds, error) {
	age, err := job.ParseDuration(text)
	if _, notNumber := strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || age != 0 && notNumber == nil {
		return 0, fmt.Errorf("%q is not a span of time with its unit, of up to ten years; write it like 30d or 12h", text)
	}
	return age, nil
}

func (a *app) purge(ctx context.Context, p client.Purge) error {
	purged, err := a.daemon.Purge(ctx, p)
	if err != nil {
		return err
	}
	a.warn(purged.Warnings...)
	if a.json {
		return errors.Join(printJSON(a, purged), refused(purging, purged.Refusals))
	}
	verb := "Purged"
	if p.DryRun {
		if verb = "Would purge"; purged.Changed > 0 {
			a.printf("%s\n", formatIDs(purged.Selection))
		}
	}
	if purged.Changed > 0 || len(purged.Refusals) == 0 {
		a.notef("%s %s.", verb, tell.Plural(purged.Changed, "job"))
	}
	if p.All && purged.Kept > 0 {
		a.notef("Unfinished jobs depend on %s more, which must stay.", tell.Plural(purged.Kept, "job"))
	}
	return refused(purging, purged.Refusals)
}
