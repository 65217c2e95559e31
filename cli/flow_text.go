package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
	"github.com/gridwright/gridwright/internal/tell"
)

// flowStanding says in a sentence where a run stands.
func flowStanding(f client.Flow) string {
	verb, took := string(f.State)+" after", tell.Span(tell.Elapsed(&f.SubmittedAt, f.EndedAt))
	switch f.State {
	case client.FlowRunning:
		verb = "has run for"
	case client.FlowSucceeded:
		verb = "succeeded in"
	case client.FlowCancelled:
		verb = "was cancelled after"
	}
	text := fmt.Sprintf("%s %s %s: %s", tell.FlowName(f.ID), verb, took, tell.Plural(f.Tally.Total, "task"))
	return strings.TrimSuffix(text+"; "+tell.FlowCounts(f.Tally, f.UpToDate), "; ") + "."
}

// flowTroubles lists what failed, step by step, and says how to go on.
func flowTroubles(f client.Flow) (lines []string) {
	for _, problem := range f.Problems {
		lines = append(lines, "  "+problem)
	}
	if f.State == client.FlowCancelled {
		return append(lines, "To do what is left: "+rerunCommand(f))
	}
	failed := slices.DeleteFunc(slices.Clone(f.Steps), func(s client.FlowStep) bool { return len(s.Failures) == 0 })
	for _, s := range failed[:min(len(failed), maxListed)] {
		lines = append(lines, stepTroubles(s)...)
	}
	if len(failed) > maxListed {
		lines = append(lines, fmt.Sprintf("  and %s", tell.Plural(len(failed)-maxListed, "more step")))
	}
	if len(failed) > 0 {
		lines = append(lines, fmt.Sprintf("To look closer: gw logs %d, gw why %[1]d, gw ps --failed --flow %s", failed[0].Failures[0].Job, tell.FlowName(f.ID)))
	}
	if f.State == client.FlowFailed {
		lines = append(lines, "To do what is left, once that is mended: "+rerunCommand(f))
	}
	return lines
}

func stepTroubles(s client.FlowStep) []string {
	lines := []string{"  " + tell.StepName(s) + ":"}
	for _, failure := range s.Failures {
		what := fmt.Sprint("job ", failure.Job)
		if failure.Item != "" {
			what = fmt.Sprintf("%s (%s)", failure.Item, what)
		}
		lines = append(lines, fmt.Sprintf("    %s: %s", what, failure.Reason))
	}
	if more := s.Tally.Failed + s.Tally.Killed - len(s.Failures); more > 0 {
		lines = append(lines, fmt.Sprintf("    and %d more", more))
	}
	return lines
}

func rerunCommand(f client.Flow) string {
	path := shellWord(nearby(f.Source))
	// Only the nodes of a DAG have digests, whatever its file is called.
	if isDAG(f.Source) || slices.ContainsFunc(f.Steps, func(s client.FlowStep) bool { return s.Digest != "" }) {
		return "gw dag " + path
	}
	return "gw flow run " + path
}
