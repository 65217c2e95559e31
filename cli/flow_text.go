package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gridwright/gridwright/client"
)

// flowStanding says in a sentence where a run stands.
func flowStanding(f client.Flow) string {
	verb, took := string(f.State)+" after", span(elapsed(&f.SubmittedAt, f.EndedAt))
	switch f.State {
	case client.FlowRunning:
		verb = "has run for"
	case client.FlowSucceeded:
		verb = "succeeded in"
	case client.FlowCancelled:
		verb = "was cancelled after"
	}
	text := fmt.Sprintf("%s %s %s: %s", flowName(f.ID), verb, took, plural(f.Tally.Total, "task"))
	return strings.TrimSuffix(text+"; "+flowCounts(f.Tally, f.UpToDate), "; ") + "."
}

// flowCounts is [counts], with the tasks that did not have to run apart from the rest.
func flowCounts(t client.Tally, upToDate int) string {
	if t.Succeeded -= upToDate; upToDate == 0 {
		return counts(t)
	}
	return strings.TrimSuffix(fmt.Sprintf("%d up to date, %s", upToDate, counts(t)), ", ")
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
		lines = append(lines, fmt.Sprintf("  and %s", plural(len(failed)-maxListed, "more step")))
	}
	if len(failed) > 0 {
		lines = append(lines, fmt.Sprintf("To look closer: gw logs %d, gw why %[1]d, gw ps --failed --flow %s", failed[0].Failures[0].Job, flowName(f.ID)))
	}
	if f.State == client.FlowFailed {
		lines = append(lines, "To do what is left, once that is mended: "+rerunCommand(f))
	}
	return lines
}

func stepTroubles(s client.FlowStep) []string {
	lines := []string{"  " + stepName(s) + ":"}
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

func stepName(s client.FlowStep) string { return strings.Join(s.Names, "+") }

func rerunCommand(f client.Flow) string {
	path := shellWord(nearby(f.Source))
	// Only the nodes of a DAG have digests, whatever its file is called.
	if isDAG(f.Source) || slices.ContainsFunc(f.Steps, func(s client.FlowStep) bool { return s.Digest != "" }) {
		return "gw dag " + path
	}
	return "gw flow run " + path
}
