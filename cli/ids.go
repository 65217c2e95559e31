package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
	"github.com/gridwright/gridwright/internal/tell"
)

const idForms = "a job (7), a range of jobs (3-9), an array (a0) or a run (w3)"

// A selector is the -A flag, which names jobs together with the arguments.
type selector struct{ arrays []string }

func (s *selector) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&s.arrays, "array", "A", nil, "select every task of array `N`; the same as the argument aN")
}

// optional returns the selected jobs, which may be none. It passes over runs.
func (s *selector) optional(args []string) (client.Selection, error) {
	return parseIDs(slices.Concat(args, submit.AsArrays(s.arrays)))
}

// onlyRun returns the run of a workflow that is selected, if nothing else is.
func (s *selector) onlyRun(args []string) (client.FlowID, bool) {
	if len(args) != 1 || len(s.arrays) > 0 {
		return 0, false
	}
	return parseFlowName(args[0])
}

// required returns the selected jobs, of which there must be some.
func (s *selector) required(args []string) (client.Selection, error) {
	sel, err := s.optional(args)
	if err == nil && sel.Empty() && len(runsIn(args)) == 0 {
		err = usagef("name " + idForms)
	}
	return sel, err
}

// selected returns the jobs that read finds in args, less the purged ones that only a
// range names, and with those of the runs that args name.
func (a *app) selected(ctx context.Context, read func([]string) (client.Selection, error), args []string) (client.Selection, error) {
	args, err := a.byNumber(ctx, args)
	if err != nil {
		return client.Selection{}, err
	}
	sel, err := read(args)
	if err != nil {
		return sel, err
	}
	if sel, err = a.withoutPurged(ctx, sel, inRanges(sel, args)); err != nil {
		return sel, err
	}
	return a.withRuns(ctx, sel, args)
}

// withoutPurged drops those of ranged that are gone. If nothing else is left they stay, so
// that the command fails on them.
func (a *app) withoutPurged(ctx context.Context, sel client.Selection, ranged []client.JobID) (client.Selection, error) {
	if len(ranged) == 0 {
		return sel, nil
	}
	gone, err := a.daemon.Gone(ctx, ranged)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code != client.UnknownJob {
		return sel, nil // a daemon from before purges has no such route
	}
	if left := (client.Selection{Jobs: without(sel.Jobs, gone), Arrays: sel.Arrays}); !left.Empty() {
		sel = left
	}
	return sel, err
}

// withRuns adds the jobs that the runs in args have by now.
func (a *app) withRuns(ctx context.Context, sel client.Selection, args []string) (client.Selection, error) {
	for _, id := range runsIn(args) {
		f, err := a.daemon.Flow(ctx, id)
		if err != nil {
			return sel, err
		}
		for _, s := range f.Steps {
			sel.Jobs, sel.Arrays = append(sel.Jobs, s.Jobs...), append(sel.Arrays, s.Arrays...)
		}
		if sel.Empty() { // which would stand for all jobs
			return sel, fmt.Errorf("%s has no jobs", tell.FlowName(id))
		}
		if f.State == client.FlowRunning && slices.ContainsFunc(f.Steps, func(s client.FlowStep) bool { return s.Growing }) {
			a.warn(tell.FlowName(id) + " will gain jobs as its splits end, and those are left out")
		}
	}
	slices.Sort(sel.Jobs)
	slices.Sort(sel.Arrays)
	return client.Selection{Jobs: slices.Compact(sel.Jobs), Arrays: slices.Compact(sel.Arrays)}, nil
}

func runsIn(args []string) (runs []client.FlowID) {
	for _, word := range submit.SplitIDs(args) {
		if id, ok := parseFlowName(word); ok {
			runs = append(runs, id)
		}
	}
	return runs
}

// targets is [app.selected] for a command that changes jobs. Users' IDs are interleaved, so
// an administrator's range that has the jobs of two of them is taken for a slip.
func (a *app) targets(ctx context.Context, read func([]string) (client.Selection, error), args []string) (client.Selection, error) {
	args, err := a.byNumber(ctx, args)
	if err != nil {
		return client.Selection{}, err
	}
	sel, err := a.selected(ctx, read, args)
	numbered, _ := read(args) // any mistake is in err
	purged := without(numbered.Jobs, sel.Jobs)
	ranged := without(inRanges(numbered, args), purged)
	if err != nil || len(ranged) == 0 {
		return sel, err
	}
	if status, err := a.daemon.Status(ctx); err != nil || !seesOthers(status) {
		return sel, err
	}
	var later *client.Submission
	for s, err := range a.daemon.Submissions(ctx, client.Selection{Jobs: ranged}, -1) {
		if err != nil {
			return sel, err
		}
		if later != nil && later.User != s.User {
			return sel, usagef("a range may hold the jobs of one user only, and job %d is %s's while job %d is %s's; name the jobs one by one, or one user's at a time",
				s.FirstID, s.User, later.FirstID, later.User)
		}
		later = &s
	}
	return sel, nil
}

// seesOthers reports whether the caller's lists may have other users' jobs.
func seesOthers(s client.Status) bool { return s.Shared && s.Admin }

// inRanges returns those of the selected jobs that only a range in args names.
func inRanges(sel client.Selection, args []string) []client.JobID {
	var alone []client.JobID
	for _, word := range submit.SplitIDs(args) {
		if n, ok := submit.ParseNumber(word); ok {
			alone = append(alone, client.JobID(n))
		}
	}
	slices.Sort(alone)
	return without(sel.Jobs, alone)
}

// without returns the IDs that are not among some sorted others.
func without(ids, others []client.JobID) []client.JobID {
	return slices.DeleteFunc(slices.Clone(ids), func(id client.JobID) bool {
		_, found := slices.BinarySearch(others, id)
		return found
	})
}

// parseIDs is [submit.ParseIDs] for the command line. It passes over runs, which only the daemon can spell out.
func parseIDs(lists []string) (client.Selection, error) {
	sel, err := submit.ParseIDs(slices.DeleteFunc(submit.SplitIDs(lists), func(word string) bool {
		_, isRun := parseFlowName(word)
		return isRun
	}))
	return sel, usage(err)
}

// parseJob reads the ID of one job.
func parseJob(text string) (client.JobID, error) {
	n, ok := submit.ParseNumber(strings.TrimSpace(text))
	if !ok {
		return 0, usagef("%q is not the ID of one job, such as 7; gw ps a0 lists the jobs of array 0", text)
	}
	return client.JobID(n), nil
}

// formatIDs writes a sorted selection the way that parseIDs reads it.
func formatIDs(sel client.Selection) string {
	var ids []string
	for jobs := sel.Jobs; len(jobs) > 0; {
		run := 1
		for run < len(jobs) && jobs[run] == jobs[run-1]+1 {
			run++
		}
		if run == 1 {
			ids = append(ids, fmt.Sprint(jobs[0]))
		} else {
			ids = append(ids, fmt.Sprintf("%d-%d", jobs[0], jobs[run-1]))
		}
		jobs = jobs[run:]
	}
	for _, id := range sel.Arrays {
		ids = append(ids, fmt.Sprintf("a%d", id))
	}
	return strings.Join(ids, " ")
}

func oneJob(id client.JobID) client.Selection { return client.Selection{Jobs: []client.JobID{id}} }
