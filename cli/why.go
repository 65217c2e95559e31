package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/submit"
)

func newWhy(a *app) *cobra.Command {
	var s selector
	cmd := &cobra.Command{
		Use:   "why [flags] ID...",
		Short: "Explain why a job waits, or how it ended",
		Long: `Explain why a job waits, or how it ended, what each queue makes of it, and each
policy's part in its place in line. Of a job that failed, show the last errors.
Of an array, a range or a run, explain the first that waits or did not succeed.`,
		Example: "  gw why 7\n  gw why a0 'a1[25]'",
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := a.byNumber(cmd.Context(), args)
			if err == nil {
				_, err = s.required(args)
			}
			if err != nil {
				return err
			}
			return a.whyEach(cmd.Context(), slices.Concat(submit.SplitIDs(args), submit.AsArrays(s.arrays)))
		},
	}
	s.register(cmd)
	return cmd
}

// whyEach explains one job for each of the IDs.
func (a *app) whyEach(ctx context.Context, ids []string) error {
	var all []client.Explanation
	for i, word := range ids {
		sel, err := a.selected(ctx, parseIDs, []string{word})
		if err != nil {
			return err
		}
		id, err := a.mostTelling(ctx, sel)
		if err != nil {
			return err
		}
		why, err := a.daemon.Why(ctx, id)
		if err != nil {
			return err
		}
		if a.json {
			all = append(all, why)
			continue
		}
		if i > 0 {
			a.printf("\n")
		}
		if a.printWhy(why); len(sel.Jobs) > 1 || len(sel.Arrays) > 0 {
			a.notef("That is one job of %s; gw ps %[1]s lists them all.", word)
		}
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return printJSON(a, all[0])
	}
	return printJSONList(a, each(all))
}

func (a *app) printWhy(why client.Explanation) {
	a.printf("%s\n", hanging(why.Summary))
	for _, line := range why.Details {
		a.printf("  %s\n", hanging(line))
	}
	for _, line := range lastWords(why) {
		a.printf("  %s\n", printableLines(line))
	}
	if len(why.Queues) > 0 && !why.Job.State.Finished() {
		a.printf("\n")
		a.printMatches(layout{}, why.Queues)
		a.printSiteScores(why.Queues)
		a.printForecasts(why.Queues)
	}
	if why.Standing != nil {
		a.printf("\n")
		a.printStanding(why.Job, why.Standing)
	}
}

// lastWords quotes the errors of a job that ran and did not succeed, and says where the rest is.
func lastWords(why client.Explanation) (lines []string) {
	j := why.Job
	if len(why.Stderr) > 0 {
		lines = append(lines, "Its standard error ends with:")
	} else if j.ExitCode == nil || j.Succeeded() {
		return nil
	}
	for _, line := range why.Stderr {
		lines = append(lines, "  "+line)
	}
	return append(lines, fmt.Sprintf("For all that it wrote: gw logs %d", j.ID))
}

// hanging indents a text's later lines, which are a site's or a job's words, so that they
// cannot pass for the daemon's.
func hanging(text string) string { return strings.ReplaceAll(printableLines(text), "\n", "\n    ") }

// mostTelling picks the first job that waits or did not succeed, or else the
// first of all.
func (a *app) mostTelling(ctx context.Context, sel client.Selection) (client.JobID, error) {
	if len(sel.Jobs) == 1 && len(sel.Arrays) == 0 {
		return sel.Jobs[0], nil
	}
	troubled := func(j client.Job) bool { return !j.Succeeded() && j.State != client.Running }
	for _, test := range []func(client.Job) bool{troubled, nil} {
		if j, found, err := a.firstJob(ctx, client.Filter{Selection: sel}, test); found || err != nil {
			return j.ID, err
		}
	}
	return 0, fmt.Errorf("%s holds no job", formatIDs(sel))
}
