package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

func newFlowStatus(a *app) *cobra.Command {
	var wait bool
	var l layout
	cmd := &cobra.Command{
		Use:     "status [flags] [RUN]",
		Aliases: []string{"list"},
		Short:   "List the runs of workflows, or show one step by step",
		Example: `  gw flow status
  gw flow status flow.yaml
  gw flow status --wait w3`,
		Args: atMostOneRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && !wait {
				return a.listFlows(cmd.Context(), l)
			}
			f, err := a.findFlow(cmd.Context(), args)
			switch {
			case err != nil:
				return err
			case wait:
				return a.awaitFlow(cmd.Context(), f.ID)
			case a.json:
				return printJSON(a, f)
			}
			a.printFlow(f)
			return nil
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the end of the run, by default the latest, and fail unless it succeeds")
	cmd.Flags().BoolVarP(&l.noHeader, "no-header", "n", false, "leave out the header of the list of runs")
	return cmd
}

func (a *app) listFlows(ctx context.Context, l layout) error {
	if a.json {
		return printJSONList(a, a.daemon.Flows(ctx, ""))
	}
	flows, err := collect(a.daemon.Flows(ctx, ""))
	if err != nil {
		return err
	}
	status, err := a.daemon.Status(ctx)
	if err != nil {
		return err
	}
	owners := ownerColumn(seesOthers(status))
	t := a.table(l, owners.with("USER", "RUN", "FILE", "STATE", "SUCCEEDED", "SUBMITTED", "TIME", "DETAIL")...)
	// The newest comes last, next to the prompt.
	for _, f := range slices.Backward(flows) {
		t.row(owners.with(f.User, tell.FlowName(f.ID), nearby(f.Source), string(f.State), fmt.Sprintf("%d/%d", f.Tally.Succeeded, f.Tally.Total),
			tell.Moment(f.SubmittedAt), tell.Span(tell.Elapsed(&f.SubmittedAt, f.EndedAt)), flowDetail(f.Tally, f.UpToDate))...)
	}
	t.flush()
	return nil
}

// flowDetail tells what a count of the tasks that succeeded leaves out.
func flowDetail(t client.Tally, upToDate int) string {
	t.Succeeded = upToDate
	return tell.FlowCounts(t, upToDate)
}

func (a *app) printFlow(f client.Flow) {
	a.printf("%s: %s\n", printable(nearby(f.Source)), flowStanding(f))
	a.printFlowSteps(f, math.MaxInt)
	if f.State != client.FlowSucceeded {
		for _, line := range flowTroubles(f) {
			a.printf("%s\n", printable(line))
		}
	}
}

// printFlowSteps prints the table of a run's steps, unless it has too many.
func (a *app) printFlowSteps(f client.Flow, most int) {
	if len(f.Steps) > most {
		return
	}
	t := a.table(layout{}, "STEP", "JOBS", "STATE", "SUCCEEDED", "DETAIL")
	for _, s := range f.Steps {
		succeeded := fmt.Sprintf("%d/%s", s.Tally.Succeeded, tell.SoFar(s.Tally.Total, s.Growing))
		t.row(tell.StepName(s), stepJobs(s.Selection), tell.StepState(f, s), succeeded, flowDetail(s.Tally, s.UpToDate))
	}
	t.flush()
}

// stepJobs names a step's jobs in one short word. After a split it may have many arrays.
func stepJobs(sel client.Selection) string {
	const shown = 3
	ids := strings.Fields(formatIDs(sel))
	if len(ids) > shown {
		ids = append(ids[:shown], "...")
	}
	return strings.Join(ids, ",")
}
