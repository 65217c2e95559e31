package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

// An aimer is the part of a control's command line that chooses its jobs.
type aimer struct {
	selector
	user string
}

// registerWithUser is for the controls that apply to unfinished jobs.
func (s *aimer) registerWithUser(cmd *cobra.Command) {
	s.register(cmd)
	cmd.Flags().VarP(submit.Parsed(&s.user, submit.NonEmpty), "user", "u", "select all unfinished jobs of this `USER`")
}

// An aim is the jobs that a control is for.
type aim struct {
	client.Selection
	// named has those that the command line gives by number, sorted.
	named []client.JobID
}

// aimAt returns the jobs that the command line chooses. With -u they may be none.
func (a *app) aimAt(ctx context.Context, s *aimer, args []string) (t aim, err error) {
	if args, err = a.byNumber(ctx, args); err != nil {
		return t, err
	}
	switch {
	case s.user == "":
		numbered, _ := s.optional(args) // targets reports any mistake
		sel, err := a.targets(ctx, s.required, args)
		return aim{sel, numbered.Jobs}, err
	case len(args)+len(s.arrays) > 0:
		return t, usagef("give either --user or IDs")
	}
	for sub, err := range a.daemon.OverviewOf(ctx, s.user, -1, 0) {
		switch {
		case err != nil:
			return t, err
		case sub.User != s.user: // an older daemon knows of no filter
		case sub.ArrayID != nil:
			t.Arrays = append(t.Arrays, *sub.ArrayID)
		default:
			t.Jobs = append(t.Jobs, sub.FirstID)
		}
	}
	return t, nil
}

// ofNamed drops the refusals of jobs that only a run or a user stands for, as the daemon
// does those of an array's tasks.
func ofNamed(effect client.Effect, named []client.JobID) client.Effect {
	effect.Refusals = slices.DeleteFunc(effect.Refusals, func(r client.Refusal) bool {
		_, found := slices.BinarySearch(named, r.Job)
		return !found
	})
	return effect
}

// excuse is [ofNamed], unless the refusals are all that there is to tell.
func excuse(effect client.Effect, named []client.JobID) client.Effect {
	if effect.Changed == 0 {
		return effect
	}
	return ofNamed(effect, named)
}
